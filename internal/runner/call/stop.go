package call

import (
	"context"
	"errors"
	"time"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/tool"
)

// A caller's context can end in three ways. Each of them starts nothing new and cuts off read-only tools
// and, except in a drain, model calls. They differ in what happens to a side effect in flight, whose outcome would be lost:
//
//   - Plain cancellation, as when another step fails, lets it finish within its own timeout.
//   - An interrupt (WithInterrupt, WithMovingDeadline) kills a command, and gives an HTTP or MCP call record.StopGrace.
//   - The end of the context that was given to WithInterrupt cuts it off, since nothing can be recorded any more.
type stops struct {
	interrupted, recording context.Context
}

type stopsKey struct{}

func stopsOf(ctx context.Context) stops {
	if found, ok := ctx.Value(stopsKey{}).(stops); ok {
		return found
	}
	return stops{interrupted: ctx, recording: ctx}
}

// WithInterrupt returns the context of an attempt's work, and the function that interrupts it.
// recording must end when the attempt can record nothing more.
func WithInterrupt(recording context.Context) (context.Context, context.CancelCauseFunc) {
	interrupted, interrupt := context.WithCancelCause(recording)
	return context.WithValue(interrupted, stopsKey{}, stops{interrupted, recording}), interrupt
}

// minRecheck keeps a deadline that moves along with the clock from being checked without a pause.
const minRecheck = 10 * time.Millisecond

// WithMovingDeadline returns a context that is interrupted, with that cause, at a deadline that may be put off before it has passed.
func WithMovingDeadline(ctx context.Context, deadline func() time.Time, cause error) (context.Context, context.CancelFunc) {
	own := stopsOf(ctx)
	timed, cancel := context.WithCancelCause(ctx)
	var interrupt context.CancelCauseFunc
	own.interrupted, interrupt = context.WithCancelCause(own.interrupted)
	var check func()
	check = func() {
		if left := time.Until(deadline()); left > 0 {
			timer := time.AfterFunc(max(left, minRecheck), check)
			context.AfterFunc(own.interrupted, func() { timer.Stop() })
			return
		}
		cancel(cause)
		interrupt(cause)
	}
	check()
	return context.WithValue(timed, stopsKey{}, own), func() { cancel(nil); interrupt(nil) }
}

// finishing returns the context under which a call of the tool is sent and its result is screened.
func finishing(ctx context.Context, called *tool.Tool) (context.Context, func()) {
	if called.ReadOnly {
		return ctx, func() {}
	}
	own := stopsOf(ctx)
	sending, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stopInterrupting := context.AfterFunc(own.interrupted, func() {
		// The end of recording is an interrupt too, so most calls needn't watch for it.
		defer context.AfterFunc(own.recording, func() { cancel(context.Cause(own.recording)) })()
		// A timeout has two timers. The caller must see its own end before the call's.
		<-ctx.Done()
		cause := context.Cause(own.interrupted)
		// A timeout needn't wait for a call that can safely be sent again.
		if isRemote(called) && (!called.Idempotent || record.AsError(cause).Code != record.CodeTimeout) {
			_ = sleep(sending, record.StopGrace)
		}
		cancel(cause)
	})
	return sending, func() {
		stopInterrupting()
		cancel(nil)
	}
}

func isRemote(called *tool.Tool) bool {
	return called.Kind == tool.KindHTTP || called.Kind == tool.KindMCP
}

// stopReason returns why the work of ctx has been given up. It is nil while ctx
// lasts, and when only the attempt is ending and the next one will carry on.
func stopReason(ctx context.Context) *record.Error {
	reason, _ := errors.AsType[*record.Error](context.Cause(ctx))
	return reason
}
