// Package telemetry derives spans, metrics and logs from a Run's journal.
//
// Trace and span ids are digests of the Run's UID and an entry's key, so every
// attempt, in whichever pod, adds to the same trace without sharing any state.
package telemetry

import (
	"context"
	"crypto/sha256"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"bridle.dev/bridle/internal/record"
)

// TraceparentAnnotation on a Run makes its spans part of the caller's trace.
const TraceparentAnnotation = "traceparent"

// TraceID returns the id of the Run's trace.
func TraceID(task record.Task) string { return spanContext(task, root).TraceID().String() }

// Traceparent returns the W3C header that continues the trace inside the tool call under key.
func Traceparent(task record.Task, key record.Key) string {
	return header(spanContext(task, spanKey{record.ToolFinished, key}))
}

// RunTraceparent returns the W3C header that continues the trace under the Run as a whole.
func RunTraceparent(task record.Task) string { return header(spanContext(task, root)) }

// StepTraceparent returns the W3C header that continues the trace under the step, or the item of one, that key lies in.
func StepTraceparent(task record.Task, key record.Key) string {
	for ; key != ""; key = key.Parent() {
		if kind, _ := key.Last(); kind == record.SegmentStep || kind == record.SegmentItem || kind == record.SegmentCode {
			return header(spanContext(task, spanKey{record.StepFinished, key}))
		}
	}
	return RunTraceparent(task)
}

func header(span trace.SpanContext) string {
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(trace.ContextWithSpanContext(context.Background(), span), carrier)
	return carrier.Get(TraceparentAnnotation)
}

// caller returns the span that the Run continues, which is invalid when there is none.
func caller(task record.Task) trace.SpanContext {
	carrier := propagation.MapCarrier{TraceparentAnnotation: task.Traceparent}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func spanContext(task record.Task, at spanKey) trace.SpanContext {
	traceID := caller(task).TraceID()
	if !traceID.IsValid() {
		digest := sha256.Sum256([]byte(task.UID))
		traceID = trace.TraceID(digest[:])
	}
	digest := sha256.Sum256([]byte(task.UID + "\x00" + string(at.end) + "\x00" + string(at.key)))
	return trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: traceID, SpanID: trace.SpanID(digest[:]), TraceFlags: trace.FlagsSampled,
	})
}
