// Package runner executes the attempts that a Backend assigns to one pod.
package runner

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"bridle.dev/bridle/internal/plan"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/agent"
	"bridle.dev/bridle/internal/runner/call"
	"bridle.dev/bridle/internal/runner/outbound"
	"bridle.dev/bridle/internal/runner/standin"
	"bridle.dev/bridle/internal/secret"
	"bridle.dev/bridle/internal/telemetry"
)

// shutdownTimeout bounds what a stopping runner sends that no Run depends on, such as telemetry.
const shutdownTimeout = 1500 * time.Millisecond

// Config is what a runner is made from.
type Config struct {
	Backend protocol.Backend
	Secrets secret.Source
	Roots   outbound.Roots
	Sites   Sites
	// NoLoopback is passed on in protocol.Runner.
	NoLoopback bool
	// Slots is how many attempts run at once.
	Slots int
	// DrainTimeout is how long side effects in flight may go on once the runner is told to stop.
	DrainTimeout time.Duration
	// OTLPEndpoint is the collector for a Harness that names none.
	OTLPEndpoint string
	Log          *slog.Logger
	// StandIn, if set, returns what answers an attempt's calls for a user's test. It may change the Task.
	StandIn func(*record.Task) standin.StandIn
	// Work, if set, runs in place of each Task's agent or workflow. Tests use it to make single calls.
	Work Work
}

// Work is what an attempt does once its workspace and tools are ready.
type Work func(ctx context.Context, calls *call.Calls) (agent.Result, error)

type runner struct {
	Config
	boot       string
	plans      planCache
	collectors *telemetry.Collectors
	files      knownFiles

	mu      sync.Mutex
	holding map[protocol.Attempt]struct{}
}

// Serve executes attempts until ctx ends, and then hands back those that are unfinished.
func Serve(ctx context.Context, config Config) error {
	r := &runner{Config: config, boot: rand.Text(), plans: newPlanCache(), holding: map[protocol.Attempt]struct{}{}}
	r.collectors = &telemetry.Collectors{Default: config.OTLPEndpoint, Log: config.Log}
	if r.Work == nil {
		r.Work = runTask
	}
	go warmUpOnce()
	idle := time.AfterFunc(idleAfter, prepareIdleOnce)

	// Attempts need the backend for longer than ctx lasts, to record their last calls and hand their Runs over.
	connected, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	context.AfterFunc(ctx, func() { time.AfterFunc(r.stopTimeout(), stop) })
	defer func() {
		limited, cancel := context.WithTimeout(connected, shutdownTimeout)
		defer cancel()
		r.collectors.Shutdown(limited)
	}()

	var attempts sync.WaitGroup
	defer attempts.Wait()
	var journals keptJournals
	var lastPlan plan.Pinned
	slots := make(chan struct{}, config.Slots)
	for {
		slots <- struct{}{}
		assignment, err := r.Backend.Next(ctx, protocol.Runner{
			Boot: r.boot, Holding: r.held(), Room: cap(slots) - len(slots), Kept: journals.lastSeqs(), PlanDigest: lastPlan.Digest,
			ReadsBlobs: true, NoLoopback: r.NoLoopback,
		})
		idle.Stop()
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		assignment.Journal = journals.complete(assignment.Attempt.Run, assignment.Journal)
		if assignment.Plan != nil {
			lastPlan = plan.Pinned{Digest: assignment.PlanDigest, Encoded: assignment.Plan}
		}
		assignment.Plan = lastPlan.Encoded
		r.hold(assignment.Attempt)
		attempts.Go(func() {
			cleanUp := r.execute(ctx, connected, &assignment)
			r.release(assignment.Attempt)
			<-slots
			cleanUp()
		})
	}
}

// stopTimeout is the longest that a runner goes on once it is told to stop.
func (r *runner) stopTimeout() time.Duration {
	if r.DrainTimeout == 0 {
		return shutdownTimeout
	}
	return r.DrainTimeout + protocol.HandoverTimeout
}

func (r *runner) hold(attempt protocol.Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.holding[attempt] = struct{}{}
}

func (r *runner) release(attempt protocol.Attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.holding, attempt)
}

func (r *runner) held() []protocol.Attempt {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Keys(r.holding))
}
