package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"bridle.dev/bridle/internal/record"
)

// Run is a Run as the store lists it.
type Run struct {
	UID       string
	Namespace string
	Harness   string
	Name      string
	Session   string
	Admitted  time.Time
	State     record.RunState
}

// runRow is a row of runs. Its JSON is the state column, and so a storage format.
type runRow struct {
	Run `json:"-"`

	Tenant string `json:"tenant,omitempty"`
	User   string `json:"user,omitempty"`
	// Subject and Labels are the Agent and the Labels of a UsageKey.
	Subject string `json:"subject,omitempty"`
	Labels  string `json:"labels,omitempty"`
	// Unbooked is the usage that is not yet in the daily totals.
	Unbooked []unbookedUsage `json:"unbooked,omitempty"`
	// AnonymousUser and AnonymousTenant keep a name that was erased out of the daily totals.
	AnonymousUser   bool `json:"anonymousUser,omitempty"`
	AnonymousTenant bool `json:"anonymousTenant,omitempty"`
	// Root is the Run whose per-Run budget this one draws on.
	Root string `json:"root,omitempty"`
	// Boot is the runner process that the live attempt went to, once the pod has one.
	Boot string `json:"boot,omitempty"`
	// Batch is the number of the attempt's last committed batch.
	Batch int64 `json:"batch,omitempty"`
	// Bytes is the size of the journal.
	Bytes int64 `json:"bytes,omitempty"`
	// PromptBytes is the size of its ModelPrompt entries, which Bytes leaves out.
	PromptBytes int64 `json:"promptBytes,omitempty"`
	// Retries is the name of the Run that this one is a retry of.
	Retries string `json:"retries,omitempty"`
	// BlobBytes is how much the Run's attempts have stored in blobs.
	BlobBytes int64 `json:"blobBytes,omitempty"`
	// FirstAnswer is the Seq of the first answer to a Wait that came during the live attempt.
	FirstAnswer int64 `json:"firstAnswer,omitempty"`
	// Closed says that the runner itself ended the latest attempt, so that it may repeat End.
	Closed bool `json:"closed,omitempty"`
	// Permits says that the attempt has taken a permit.
	Permits bool `json:"permits,omitempty"`
	// Erased says that the Run's content went with its session.
	Erased bool `json:"erased,omitempty"`
}

// storedRun is the JSON of the state column.
type storedRun struct {
	*runRow
	State *record.RunState `json:"state"`
}

func (r *runRow) encode() ([]byte, error) { return record.Marshal(storedRun{r, &r.State}) }

const (
	selectRuns  = `SELECT uid, namespace, harness, name, session, admitted, state FROM runs `
	selectRun   = selectRuns + `WHERE uid = $1`
	updateState = `UPDATE runs SET state = $2 WHERE uid = $1`
)

func scanRun(rows cursor) (*runRow, error) {
	var r runRow
	var admitted int64
	var state sql.RawBytes
	if err := rows.Scan(&r.UID, &r.Namespace, &r.Harness, &r.Name, &r.Session, &admitted, &state); err != nil {
		return nil, err
	}
	r.Admitted = fromNanos(admitted)
	return &r, json.Unmarshal(state, &storedRun{&r, &r.State})
}

func (r *runRow) change(kind ChangeKind) Change {
	return Change{
		Kind: kind, Namespace: r.Namespace, Harness: r.Harness, Name: r.Name, UID: r.UID,
		Session: r.Session, Stage: r.State.Stage, PodUID: r.State.Pod.UID, Stopping: r.State.Stopping != nil,
	}
}

func (r *runRow) livePod() sql.NullString {
	return sql.NullString{String: r.State.Pod.UID, Valid: r.State.Stage == record.StageLive}
}

func (t *tx) run(uid string) (*runRow, error) {
	return one(t.ctx, t.db, scanRun, t.locking(selectRun), uid)
}

// runs locks the Runs that a WHERE clause selects.
func (t *tx) runs(where string, args ...any) ([]*runRow, error) {
	return all(t.ctx, t.db, scanRun, t.locking(selectRuns+where+` ORDER BY uid`), args...)
}

// saveQuietly writes a Run whose Stage is unchanged. It touches no index and tells no one.
func (t *tx) saveQuietly(r *runRow) error {
	state, err := r.encode()
	if err != nil {
		return err
	}
	return t.exec(updateState, r.UID, state)
}

func (t *tx) save(r *runRow) error {
	if err := t.bookUsage(r); err != nil {
		return err
	}
	state, err := r.encode()
	if err != nil {
		return err
	}
	t.notify(r.change(RunChanged))
	return t.exec(`UPDATE runs SET stage = $2, live_pod = $3, attempt = $4, state = $5 WHERE uid = $1`,
		r.UID, string(r.State.Stage), r.livePod(), r.State.Attempt, state)
}

// public returns the Run with its lease as it is to be judged: no runner can
// renew while the manager or the database is away, so each gets time to, once they are back.
func (s *Store) public(r *runRow) Run {
	run := r.Run
	grace := fromNanos(s.reachable.Load()).Add(s.lease / 5)
	if run.State.Stage == record.StageLive && run.State.LeaseExpiry.Before(grace) {
		run.State.LeaseExpiry = grace
	}
	if stopping, back := run.State.Stopping, fromNanos(s.reachable.Load()); stopping != nil && stopping.Since.Before(back) {
		// Nor could a stopping runner record its last calls.
		run.State.Stopping = &record.Stopping{Cause: stopping.Cause, Since: back, SideEffects: stopping.SideEffects}
	}
	return run
}

// State returns what the store knows of a Run, or ErrNotFound.
func (s *Store) State(ctx context.Context, uid string) (record.RunState, error) {
	r, err := one(ctx, s.driver.reader(), scanRun, selectRun, uid)
	if err != nil {
		return record.RunState{}, err
	}
	return s.public(r).State, nil
}

// FindRun returns the latest Run of that name, or ErrNotFound.
func (s *Store) FindRun(ctx context.Context, namespace, name string) (Run, error) {
	r, err := one(ctx, s.driver.reader(), scanRun, selectRuns+`WHERE namespace = $1 AND name = $2 ORDER BY admitted DESC LIMIT 1`, namespace, name)
	if err != nil {
		return Run{}, err
	}
	return s.public(r), nil
}

// Unfinished lists a Harness's Runs that have not ended, in the order of their admission.
func (s *Store) Unfinished(ctx context.Context, namespace, harness string) ([]Run, error) {
	return s.listRuns(ctx, `WHERE namespace = $1 AND harness = $2 AND stage <> 'Ended'`, namespace, harness)
}

// UnfinishedInSession is Unfinished for one session.
func (s *Store) UnfinishedInSession(ctx context.Context, session SessionKey) ([]Run, error) {
	return s.listRuns(ctx, `WHERE namespace = $1 AND harness = $2 AND session = $3 AND stage <> 'Ended'`, session.args()...)
}

func (s *Store) listRuns(ctx context.Context, where string, args ...any) ([]Run, error) {
	return all(ctx, s.driver.reader(), func(rows cursor) (Run, error) {
		r, err := scanRun(rows)
		if err != nil {
			return Run{}, err
		}
		return s.public(r), nil
	}, selectRuns+where+` ORDER BY admitted, uid`, args...)
}

// Task returns what the Run was admitted with, or ErrNotFound.
func (s *Store) Task(ctx context.Context, uid string) (record.Task, error) {
	return one(ctx, s.driver.reader(), scanJSON[record.Task], `SELECT body FROM jobs WHERE run = $1`, uid)
}

// Plan returns a pinned Plan's JSON, or ErrNotFound.
func (s *Store) Plan(ctx context.Context, namespace, digest string) (json.RawMessage, error) {
	return one(ctx, s.driver.reader(), scanValue[[]byte], `SELECT body FROM plans WHERE namespace = $1 AND digest = $2`, namespace, digest)
}

// RunPlan returns the JSON of the Plan that a Run pinned, or ErrNotFound.
func (s *Store) RunPlan(ctx context.Context, uid string) (json.RawMessage, error) {
	return one(ctx, s.driver.reader(), scanValue[[]byte],
		`SELECT plans.body FROM runs JOIN plans ON plans.namespace = runs.namespace AND plans.digest = runs.plan WHERE runs.uid = $1`, uid)
}

// LatestPlan returns the Plan of the Harness's newest Run, or ErrNotFound.
func (s *Store) LatestPlan(ctx context.Context, namespace, harness string) (json.RawMessage, error) {
	return one(ctx, s.driver.reader(), scanValue[[]byte], `SELECT body FROM plans WHERE namespace = $1 AND digest =
		(SELECT plan FROM runs WHERE namespace = $1 AND harness = $2 ORDER BY admitted DESC LIMIT 1)`, namespace, harness)
}
