package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// tx is one transaction.
type tx struct {
	ctx context.Context
	db  writer
	now time.Time
	// concurrent says that other transactions run beside this one, so that it must take locks.
	concurrent bool
	// unnumbered says that the database takes ? for a parameter.
	unnumbered bool
	changes    []Change
	// released are the ids of blobs that lost a holder.
	released []string
}

func (t *tx) exec(query string, args ...any) error { return t.db.exec(t.ctx, query, args...) }

// lock excludes other transactions that name the same parts, until this one ends.
func (t *tx) lock(parts ...string) error {
	if !t.concurrent {
		return nil
	}
	return t.exec(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, strings.Join(parts, "/"))
}

// locking makes a SELECT hold the rows that it returns.
func (t *tx) locking(query string) string {
	if !t.concurrent {
		return query
	}
	return query + ` FOR NO KEY UPDATE`
}

func (t *tx) notify(change Change) { t.changes = append(t.changes, change) }

// queryFunc is a querier over a QueryContext of database/sql.
type queryFunc func(ctx context.Context, query string, args ...any) (*sql.Rows, error)

func (f queryFunc) each(ctx context.Context, visit func(cursor) (bool, error), query string, args ...any) error {
	rows, err := f(ctx, query, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if more, err := visit(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}

func all[T any](ctx context.Context, db querier, scan func(cursor) (T, error), query string, args ...any) ([]T, error) {
	var values []T
	err := db.each(ctx, func(rows cursor) (bool, error) {
		value, err := scan(rows)
		values = append(values, value)
		return true, err
	}, query, args...)
	if err != nil {
		return nil, err
	}
	return values, nil
}

// one returns the query's only row, or ErrNotFound.
func one[T any](ctx context.Context, db querier, scan func(cursor) (T, error), query string, args ...any) (T, error) {
	var none T
	values, err := all(ctx, db, scan, query, args...)
	if err != nil {
		return none, err
	}
	if len(values) == 0 {
		return none, ErrNotFound
	}
	return values[0], nil
}

func scanValue[T any](rows cursor) (T, error) {
	var value T
	err := rows.Scan(&value)
	return value, err
}

func scanJSON[T any](rows cursor) (T, error) {
	var value T
	var body sql.RawBytes
	if err := rows.Scan(&body); err != nil {
		return value, err
	}
	err := json.Unmarshal(body, &value)
	return value, err
}

// placeholders returns count parameters, numbered from first and separated by commas.
func placeholders(first, count int) string {
	numbered := make([]string, count)
	for i := range numbered {
		numbered[i] = "$" + strconv.Itoa(first+i)
	}
	return strings.Join(numbered, ", ")
}

// maxInsertRows bounds the number of statement shapes that stay prepared.
const maxInsertRows = 16

// insert completes an "INSERT INTO table (columns)" with rows, in few statements.
func (t *tx) insert(into string, rows [][]any) error {
	for len(rows) > 0 {
		count := min(len(rows), maxInsertRows)
		tuples := make([]string, count)
		args := make([]any, 0, count*len(rows[0]))
		for i, row := range rows[:count] {
			tuples[i] = t.tuple(len(args)+1, len(row))
			args = append(args, row...)
		}
		if err := t.exec(into+" VALUES "+strings.Join(tuples, ", "), args...); err != nil {
			return err
		}
		rows = rows[count:]
	}
	return nil
}

// tuple has no numbers where it can, since SQLite looks each numbered parameter up in a list of all.
func (t *tx) tuple(first, count int) string {
	if t.unnumbered {
		return "(?" + strings.Repeat(",?", count-1) + ")"
	}
	return "(" + placeholders(first, count) + ")"
}

func fromNanos(nanos int64) time.Time { return time.Unix(0, nanos).UTC() }
