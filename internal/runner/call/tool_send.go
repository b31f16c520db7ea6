package call

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/host"
	"bridle.dev/bridle/internal/runner/tool"
)

// maxTries is how often one call is sent, where repeating it is safe.
const maxTries = 3

func retryDelay(try int) time.Duration { return 100 * time.Millisecond << (try - 1) }

// execute commits the intent, sends the call and checks its result. It sets t.conclusive.
func (t *toolCall) execute(ctx context.Context) (record.ToolResult, error) {
	var none record.ToolResult
	sending, release := finishing(ctx, t.called)
	defer release()

	if !t.resumed {
		t.entry.MayChangeFiles, t.entry.SideEffect = t.mayChangeFiles(), !t.called.ReadOnly
	}
	t.Journal.Append(record.Entry{
		Type: record.ToolStarted, Key: t.key, Name: t.Name, Data: t.call.Input, Usage: record.Usage{ToolCalls: 1},
		MayChangeFiles: t.entry.MayChangeFiles, SideEffect: t.entry.SideEffect, Idempotent: t.called.Idempotent,
	})
	t.entry.NotSent = !t.resumed
	if t.called.Kind != tool.KindBuiltin || !t.called.ReadOnly {
		if err := t.Journal.Sync(sending); err != nil && stopReason(ctx) == nil {
			return none, uncommitted{err}
		}
	}
	if reason := stopReason(ctx); reason != nil {
		// Without a result, the intent would pass for a call whose outcome is unknown.
		t.conclusive = t.entry.SideEffect && t.entry.NotSent
		return none, reason.In("tool %q was not called", t.Name)
	}

	started := time.Now()
	result, failure := t.send(ctx, sending)
	t.entry.At = time.Now()
	t.entry.Took = t.entry.At.Sub(started)
	if failure != nil && sending.Err() != nil {
		t.conclusive = !t.called.Idempotent && stopReason(ctx) != nil
		if t.Host.Gate.Screens() {
			// The message may quote a command's output, and nothing can be screened any more.
			withheld := *failure
			withheld.Message = "tool " + strconv.Quote(t.Name) + " was cut off: " + context.Cause(sending).Error()
			failure = &withheld
		}
		return none, failure
	}

	if failure == nil {
		t.entry.TookEffect = !t.called.Idempotent
		result.Output = record.OrNull(result.Output)
		if err := t.validate(t.called.OutputSchema, result.Output); err != nil {
			failure = record.Errorf(record.CodeValidation, "tool %q ran, but its output breaks its outputSchema: %v", t.Name, err)
		}
	}
	screened, err := t.screenResult(sending, result, failure)
	t.conclusive = sending.Err() == nil
	return screened, err
}

// uncommitted hides the code of the journal's failure, which is no result of a tool.
type uncommitted struct{ cause error }

func (u uncommitted) Error() string { return "the journal can't be written: " + u.cause.Error() }

func (u uncommitted) Is(target error) bool { return errors.Is(u.cause, target) }

// send makes the call, and makes it again where that is safe and the caller has not given up.
func (t *toolCall) send(ctx, sending context.Context) (record.ToolResult, *record.Error) {
	for try := 1; ; try++ {
		result, failure := t.sendOnce(sending)
		t.entry.ChangedFiles = t.entry.ChangedFiles || result.ChangedFiles
		t.entry.NotSent = t.entry.NotSent && result.Outcome == tool.NotStarted
		switch {
		case failure == nil:
			return result.ToolResult, nil
		case result.Outcome == tool.Unknown && !t.called.Idempotent:
			unknown := t.unknown(failure.Error())
			unknown.Scope, unknown.Limit = failure.Scope, failure.Limit
			return record.ToolResult{}, unknown
		case result.Outcome == tool.Completed && !t.called.Idempotent:
			t.entry.TookEffect = true
			return record.ToolResult{}, failure
		}
		if try == maxTries || !t.maySendAgain(result.Outcome, failure) || sleep(sending, retryDelay(try)) != nil || stopReason(ctx) != nil {
			return record.ToolResult{}, failure
		}
	}
}

func (t *toolCall) maySendAgain(outcome tool.Outcome, failure *record.Error) bool {
	if outcome == tool.Unknown && t.called.Kind != tool.KindBuiltin {
		return true
	}
	return t.Host.Classifier != nil && t.Host.Classifier.Retryable(host.Failure{
		RetryWhen: t.called.RetryWhen, Error: failure, Input: t.call.Input, Metadata: t.Metadata,
	})
}

func (t *toolCall) sendOnce(ctx context.Context) (tool.Result, *record.Error) {
	limit := cmp.Or(t.Timeout, t.called.Timeout, t.Plan.Harness.Defaults.ToolTimeout.Duration)
	timeout := record.Timeout("tool", "tool "+strconv.Quote(t.Name), limit)
	limited, cancel := context.WithTimeoutCause(ctx, limit, timeout)
	defer cancel()
	result, err := t.callTool(limited)
	failure := record.AsError(err)
	// A killed command reports the cause itself, with the end of its output.
	if failure != nil && limited.Err() != nil && failure.Scope == "" {
		failure = record.AsError(context.Cause(limited))
	}
	return result, failure
}
