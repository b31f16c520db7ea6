// Package tool turns a Harness's tools, its MCP servers and the built-ins into
// one kind of thing that can be called. Journalling, schemas, timeouts,
// permissions and retries are the caller's.
package tool

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/toolserver"
)

// MaxResultBytes bounds what an HTTP tool, a command, a script or an MCP server may return.
const MaxResultBytes = 8 << 20

// Kind says where a Tool comes from.
type Kind string

// The kinds.
const (
	KindBuiltin Kind = "builtin"
	KindHTTP    Kind = "http"
	KindCommand Kind = "command"
	KindMCP     Kind = "mcp"
)

// Tool is something that a model or a step can call. It is immutable and safe for concurrent use.
type Tool struct {
	// Name is what users write: search_docs, tracker/create_issue, bash.
	Name string
	// ProviderName is what models see: at most 64 letters, digits, underscores and hyphens.
	ProviderName string
	Description  string
	// InputSchema and OutputSchema may be empty, for anything. An MCP server's
	// come from the server, so one that doesn't compile is no fault of the user.
	InputSchema  json.RawMessage
	OutputSchema json.RawMessage
	Kind         Kind
	// Idempotent says that a call whose outcome is unknown may be repeated.
	Idempotent bool
	ReadOnly   bool
	// Timeout is zero where the Harness's toolTimeout applies.
	Timeout   time.Duration
	RetryWhen string

	// Run does the work. Use Call.
	Run func(ctx context.Context, call Call) (Result, error)
}

// Call is one use of a Tool.
type Call struct {
	Key            record.Key
	Input          json.RawMessage
	IdempotencyKey string
	Traceparent    string
	// Metadata is the variable "metadata" of URL and header templates. If it is nil, the Task's is.
	Metadata map[string]string
	// Rights are variables that give a command rights of its own. They win over sandbox.env, and lose to a step's env.
	Rights []string
	// WorkingDir is where relative paths and commands start, itself relative to /workspace.
	WorkingDir string
	// Skills names the folders of /skills that the file tools show.
	Skills []string
	// JudgedPath is what Toolbox.ResolvePath gave for the path of a write or an
	// edit. If it is set, the call fails should the path now lead elsewhere.
	JudgedPath string
}

// Outcome says what is known of a call's side effects.
type Outcome int

// The outcomes.
const (
	// Answered means that the tool reported success or failure.
	Answered Outcome = iota
	// NotStarted means that the call surely had no effect, so any tool may be called again.
	NotStarted
	// Unknown means that the call was sent and no answer came.
	Unknown
	// Completed goes with an error: the tool reported success, but its output can't be used.
	Completed
)

// Result is what a call gave. ChangedFiles and Outcome are valid beside an error too.
// Its Output comes from record.Marshal, so that it has the bytes that the journal will give back.
type Result struct {
	record.ToolResult
	// ChangedFiles says that the workspace changed, or may have. The changes are on disk.
	ChangedFiles bool
	Outcome      Outcome
}

// Call runs the tool until ctx ends. Its error is always a *record.Error, whose
// Status is the HTTP status or the exit code if there was one.
func (t *Tool) Call(ctx context.Context, call Call) (Result, error) {
	if err := ctx.Err(); err != nil {
		return notStarted(record.AsError(err))
	}
	result, err := t.Run(ctx, call)
	if err != nil {
		return result, record.AsError(err)
	}
	return result, nil
}

func notStarted(err error) (Result, error) { return Result{Outcome: NotStarted}, err }

func answer[T any](output T) (Result, error) {
	encoded, err := record.Marshal(output)
	return Result{ToolResult: record.ToolResult{Output: encoded}}, err
}

// outcomeOf reads the marks that sandboxes and MCP servers put on their errors.
func outcomeOf(err error) Outcome {
	switch {
	case errors.Is(err, toolserver.ErrNoAnswer):
		return Unknown
	case errors.Is(err, toolserver.ErrNotSent):
		return NotStarted
	default:
		return Answered
	}
}
