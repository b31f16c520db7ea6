package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"
)

const (
	sqliteReaders = 4
	// maxGroup bounds how long the first of a group waits for its commit.
	maxGroup = 64
)

var errClosed = errors.New("the store is closed")

// sqliteDriver has one writer, which commits together all the transactions
// that queued up during the previous commit, so that they share one fsync.
type sqliteDriver struct {
	path    string
	db      *sql.DB
	conn    *sql.Conn
	reads   *prepared
	writes  *prepared
	queue   chan *queued
	closing chan struct{}
	stop    func()
	stopped chan struct{}
}

type queued struct {
	work func(*tx) error
	err  error
	done chan struct{}
}

func openSQLite(ctx context.Context, path string) (driver, error) {
	d := &sqliteDriver{path: path, queue: make(chan *queued), closing: make(chan struct{}), stopped: make(chan struct{})}
	if err := d.open(ctx); err != nil {
		return nil, fmt.Errorf("store %s: %w", path, explainSQLite(err))
	}
	d.stop = sync.OnceFunc(func() { close(d.closing) })
	go d.commitGroups()
	return d, nil
}

func (d *sqliteDriver) open(ctx context.Context) (err error) {
	if err := swapInRestored(d.path); err != nil {
		return err
	}
	if err := createPrivate(d.path); err != nil {
		return err
	}
	// It is as durable as fsync, which also waits for the file system to journal a timestamp. Where it is missing, fsync stays.
	_, _ = sqlite.Fdatasync(true)
	settings := url.Values{"_txlock": {"immediate"}, "_pragma": {
		"busy_timeout(30000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)",
		// The manager's root file system is read-only.
		"temp_store(MEMORY)",
		// What is erased must not linger in free pages.
		"secure_delete(ON)",
		"journal_size_limit(16777216)",
	}}
	if d.db, err = openFile(d.path, settings); err != nil {
		return err
	}
	d.db.SetMaxOpenConns(sqliteReaders + 1)
	d.db.SetMaxIdleConns(sqliteReaders + 1)
	if err = d.migrate(ctx); err == nil {
		d.conn, err = d.db.Conn(ctx)
	}
	if err != nil {
		return errors.Join(err, d.db.Close())
	}
	d.reads = &prepared{prepare: d.db.PrepareContext}
	d.writes = &prepared{prepare: d.conn.PrepareContext}
	return nil
}

// migrate tries again because goose has no lock for SQLite: of two processes
// that start together, one fails and then finds the work done.
func (d *sqliteDriver) migrate(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, migrate(ctx, goose.DialectSQLite3, d.db)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxTries(5))
	return err
}

func openFile(path string, settings url.Values) (*sql.DB, error) {
	location := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	return sql.Open("sqlite", "file:"+location.EscapedPath()+"?"+settings.Encode())
}

// createPrivate makes a missing file, since SQLite would let everyone read it.
// It never opens one that exists: closing that would drop this process's locks on it.
func createPrivate(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, os.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

func (d *sqliteDriver) reader() querier { return d.reads }

func (d *sqliteDriver) close() error {
	d.stop()
	<-d.stopped
	return d.db.Close()
}

func (d *sqliteDriver) transact(ctx context.Context, work func(*tx) error) error {
	request := &queued{work: work, done: make(chan struct{})}
	select {
	case d.queue <- request:
	case <-d.closing:
		return errClosed
	case <-ctx.Done():
		return ctx.Err()
	}
	<-request.done
	return explainSQLite(request.err)
}

func (d *sqliteDriver) commitGroups() {
	defer close(d.stopped)
	for {
		select {
		case first := <-d.queue:
			group := d.gather(first)
			d.commit(group)
			for _, request := range group {
				close(request.done)
			}
		case <-d.closing:
			d.writes.close()
			_ = d.conn.Close()
			return
		}
	}
}

func (d *sqliteDriver) gather(first *queued) []*queued {
	group := []*queued{first}
	for len(group) < maxGroup {
		select {
		case next := <-d.queue:
			group = append(group, next)
		default:
			return group
		}
	}
	return group
}

// commit sets each request's err.
func (d *sqliteDriver) commit(group []*queued) {
	err := d.commitTogether(group)
	switch {
	case err == nil:
	case len(group) == 1:
		group[0].err = err
	default:
		// One member's failure, such as a file too large for the disk, must not be the others'.
		for i := range group {
			d.commit(group[i : i+1])
		}
	}
}

func (d *sqliteDriver) commitTogether(group []*queued) (err error) {
	// No caller's context may interrupt a statement: that would undo the whole group.
	begin := func() *tx { return &tx{ctx: context.Background(), db: d.writes, unnumbered: true} }
	outer := begin()
	if err := outer.exec(`BEGIN IMMEDIATE`); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			// SQLite has already rolled back after some errors, and then refuses this.
			_ = outer.exec(`ROLLBACK`)
		}
	}()

	if len(group) == 1 {
		if group[0].err = group[0].work(begin()); group[0].err != nil {
			return group[0].err
		}
		return outer.exec(`COMMIT`)
	}
	for _, request := range group {
		if err := outer.exec(`SAVEPOINT member`); err != nil {
			return err
		}
		if request.err = request.work(begin()); request.err != nil {
			if err := outer.exec(`ROLLBACK TO member`); err != nil {
				return err
			}
		}
		if err := outer.exec(`RELEASE member`); err != nil {
			return err
		}
	}
	return outer.exec(`COMMIT`)
}

// IsStorageFault reports whether err comes from the disk under the store, which is full or can't be written.
func IsStorageFault(err error) bool {
	failure, ok := errors.AsType[*sqlite.Error](err)
	return errors.Is(err, ErrFull) || ok && failure.Code()&0xff == sqlitelib.SQLITE_IOERR
}

func explainSQLite(err error) error {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok && failure.Code()&0xff == sqlitelib.SQLITE_FULL {
		return fmt.Errorf("%w (%w)", ErrFull, err)
	}
	return err
}

// prepared compiles each statement once. SQLite's driver keeps no cache of its own.
type prepared struct {
	prepare    func(context.Context, string) (*sql.Stmt, error)
	statements sync.Map
}

func (p *prepared) statement(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, found := p.statements.Load(query); found {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.prepare(ctx, query)
	if err != nil {
		return nil, err
	}
	if known, raced := p.statements.LoadOrStore(query, statement); raced {
		return known.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

func (p *prepared) exec(ctx context.Context, query string, args ...any) error {
	statement, err := p.statement(ctx, query)
	if err == nil {
		_, err = statement.ExecContext(ctx, args...)
	}
	return err
}

func (p *prepared) each(ctx context.Context, visit func(cursor) (bool, error), query string, args ...any) error {
	return queryFunc(p.query).each(ctx, visit, query, args...)
}

func (p *prepared) query(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	statement, err := p.statement(ctx, query)
	if err != nil {
		return nil, err
	}
	// Reads are short, and a context that can end costs each of them two goroutines.
	return statement.QueryContext(context.WithoutCancel(ctx), args...)
}

func (p *prepared) close() {
	for _, statement := range p.statements.Range {
		_ = statement.(*sql.Stmt).Close()
	}
}
