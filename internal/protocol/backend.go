// Package protocol defines what a runner may ask of the manager, and carries
// those calls over the network.
package protocol

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"bridle.dev/bridle/internal/record"
)

// ErrFenced means that the attempt is no longer the Run's live one, or never
// was the caller's. The runner stops at once and records nothing more.
var ErrFenced = errors.New("the attempt is not live")

// Backend is the manager as the runner of one pod sees it. Every call is safe
// to repeat, and the network client repeats each until it is answered or ctx
// ends. So an error is ErrFenced, ctx's own, or a *record.Error that refuses.
type Backend interface {
	// Next marks the pod ready and blocks until it has an attempt that the runner is not yet executing.
	Next(ctx context.Context, runner Runner) (Assignment, error)
	// Renew extends the attempt's lease, then blocks for up to a third of it,
	// so that the runner hears of a fence at once. If the Run is cancelled or has
	// timed out, the lease is extended and the error is that cause, with its code.
	Renew(ctx context.Context, attempt Attempt) error
	// Append commits the entries, in order and all or none.
	Append(ctx context.Context, attempt Attempt, batch Batch) error
	// End commits the last entries and ends the attempt.
	End(ctx context.Context, attempt Attempt, ending Ending) error
	// Answers blocks until there are entries after afterSeq that answer Waits, and returns the first of them.
	Answers(ctx context.Context, attempt Attempt, afterSeq int64) ([]record.Entry, error)

	// Skill returns the archive of a Skill in the Run's Plan.
	Skill(ctx context.Context, attempt Attempt, digest string) ([]byte, error)
	// Collect keeps a workspace file with the Run.
	Collect(ctx context.Context, attempt Attempt, file record.File) error

	Blobs

	// Memory reads or changes one scope. The backend derives the scope's owner from the Run.
	Memory(ctx context.Context, attempt Attempt, request MemoryRequest) (MemoryReply, error)

	// Acquire reserves an estimate against the Harness's budgets. It waits for
	// a free call slot, and refuses with BUDGET_EXCEEDED and the budget as Scope.
	Acquire(ctx context.Context, attempt Attempt, permit Permit) error
	// Settle replaces a permit's estimate with what was used. Only the first settlement counts.
	Settle(ctx context.Context, attempt Attempt, permit Permit) error

	// AwaitTurn paces the requests of all Runs to an alias that is rate limited.
	AwaitTurn(ctx context.Context, attempt Attempt, request TurnRequest) (Turn, error)
	// ReportModel shares what a request has found out about an alias.
	ReportModel(ctx context.Context, attempt Attempt, report ModelReport) error
	// RefreshSecrets has the pod's Secrets mounted anew. It returns the stamp that comes with them.
	RefreshSecrets(ctx context.Context, attempt Attempt) (string, error)
}

// Runner describes the process that calls Next.
type Runner struct {
	// Boot is new for each process. An attempt that went to another Boot of this pod is lost.
	Boot string `json:"boot"`
	// Holding lists the attempts that it is executing.
	Holding []Attempt `json:"holding,omitempty"`
	// Room is how many attempts it could begin at once, besides the one that it asks for.
	Room int `json:"room,omitempty"`
	// Kept has, for each Run whose journal it still holds, the Seq of the last entry.
	Kept map[string]int64 `json:"kept,omitempty"`
	// PlanDigest is that of its last Assignment. Next leaves out that Plan.
	PlanDigest string `json:"planDigest,omitempty"`
	// ReadsBlobs is false for a runner of 0.1.0, which finishes the Runs that it began. Its History has the content itself.
	ReadsBlobs bool `json:"readsBlobs,omitempty"`
	// NoLoopback says that the pod's kernel can't give commands the loopback that the Harness asks for.
	NoLoopback bool `json:"noLoopback,omitempty"`
}

// Attempt identifies one execution of a Run.
type Attempt struct {
	Run    string `json:"run"`
	Number int32  `json:"number"`
}

// Assignment is all that a runner needs to start or resume a Run.
type Assignment struct {
	Attempt Attempt `json:"attempt"`
	// Task keeps the name that runners of every release know on the wire.
	Task       record.Task     `json:"job"`
	PlanDigest string          `json:"planDigest"`
	Plan       json.RawMessage `json:"plan,omitempty"`
	// Journal holds the replayed entries of earlier attempts. Next leaves out those that the runner has Kept.
	Journal []record.Entry `json:"journal,omitempty"`
	// Waits are those that are open, without their content.
	Waits []record.Wait `json:"waits,omitempty"`
	// ChangedFiles says that the workspace holds changes of earlier attempts.
	ChangedFiles bool `json:"changedFiles,omitempty"`
	// SavedFiles are the Files of the last Ending that had any. Unless ChangedFiles is set, they are all that has changed.
	SavedFiles *record.Blob `json:"savedFiles,omitempty"`
	// History, Context and LastTurn are the fields of the record.History of the session.
	History  []record.Turn  `json:"history,omitempty"`
	Context  record.Context `json:"context,omitzero"`
	LastTurn int64          `json:"lastTurn,omitempty"`
	// Models has an entry for each alias that has answered before.
	Models map[string]ModelStatus `json:"models,omitempty"`
	// Active is how much of Task.Timeout earlier attempts have used.
	Active time.Duration `json:"active,omitempty"`
	Lease  time.Duration `json:"lease"`
}

// Batch is a group of entries.
type Batch struct {
	// Number counts an attempt's batches from 1, so that a repeated one is committed once.
	Number  int64          `json:"number"`
	Entries []record.Entry `json:"entries,omitempty"`
}

// Ending ends an attempt: with a Result for good, with Waits until one of them
// is answered, and with neither because the pod is going away.
type Ending struct {
	Batch  Batch          `json:"batch"`
	Result *record.Result `json:"result,omitempty"`
	Waits  []record.Wait  `json:"waits,omitempty"`
	// Files is an archive of all that the Run has changed in its workspace, so that it can go on in another pod.
	Files *record.Blob `json:"files,omitempty"`
	// Turn joins the session's history with a Result that is no error. After an error, the journal gives the turn.
	Turn []record.Message `json:"turn,omitempty"`
}

// Permit covers one model call.
type Permit struct {
	Key record.Key `json:"key"`
	// Usage is the estimate in Acquire, and what was used in Settle.
	Usage record.Usage `json:"usage"`
}
