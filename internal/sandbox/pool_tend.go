package sandbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	// Starting or stopping a pod costs the node far more than a warm Run does.
	// So both wait until Runs have stopped arriving for quietPeriod, but no longer than maxDeferral.
	quietPeriod = 150 * time.Millisecond
	maxDeferral = 2 * time.Second
	// A finished Run's pod is left alone until the pods that were starting then have started, but no longer than maxBurst.
	maxBurst = 30 * time.Second

	// stopGrace is the grace period, in seconds, of the pods that the pool deletes. They have no call to finish.
	stopGrace = 2
	// takeoverLinger keeps a pod that a new leader finds until its Run or its Harness has been reconciled.
	takeoverLinger = 15 * time.Second

	tendInterval = 25 * time.Millisecond
	tendWorkers  = 8
)

// round is one pass over every pod. It decides under the lock, and collects the API calls to make without it.
type round struct {
	*Pool
	now   time.Time
	calls []func(context.Context) error
	// next is the earliest time at which something will be due.
	next time.Time
	// awaitedSince is when the longest wait of a Run for a pod that is starting normally began. It is zero if no Run waits.
	awaitedSince time.Time
}

// Start refills the warm pools, labels pods that are in use and deletes those that are no longer needed, until ctx ends.
func (p *Pool) Start(ctx context.Context) error {
	for {
		r := p.plan()
		var workers errgroup.Group
		workers.SetLimit(tendWorkers)
		for _, do := range r.calls {
			workers.Go(func() error { return do(ctx) })
		}
		pause := tendInterval
		if err := workers.Wait(); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Could not tend the sandbox pods")
			pause = time.Second
			p.wake()
		}
		if !p.sleep(ctx, pause, nil) || !p.sleep(ctx, r.next.Sub(p.clock.Now()), p.changed) {
			return nil
		}
	}
}

func (p *Pool) sleep(ctx context.Context, d time.Duration, interrupt <-chan struct{}) bool {
	timer := p.clock.NewTimer(d)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return false
	case <-interrupt:
	case <-timer.C():
	}
	return true
}

func (p *Pool) plan() *round {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := &round{Pool: p, now: p.clock.Now(), next: p.clock.Now().Add(time.Hour)}
	for _, m := range p.pods {
		awaited := len(m.holders) > 0 && m.state == starting && !m.trouble().Blocks()
		if awaited && (r.awaitedSince.IsZero() || m.heldSince.Before(r.awaitedSince)) {
			r.awaitedSince = m.heldSince
		}
	}
	for _, f := range p.fleets {
		warm := r.refill(f)
		for m := range f.members {
			if m.pod.UID != "" && !slices.Contains(warm, m) {
				r.deleteIfDone(m)
			}
			r.label(m)
			r.noteSilence(m)
			r.offerReadySlots(m)
		}
		if len(f.members) == 0 && (f.warm == nil || f.warm.Template == nil) && !r.now.Before(f.retryAt) {
			delete(p.fleets, f.harness)
		}
	}
	return r
}

// due reports whether the time has come, and otherwise schedules the next round for it.
func (r *round) due(at time.Time) bool {
	if at.After(r.now) && at.Before(r.next) {
		r.next = at
	}
	return !at.After(r.now)
}

// quiet reports whether Runs have stopped arriving, or else work that has waited since then has waited long enough.
func (r *round) quiet(since time.Time) bool {
	return r.due(r.lastAcquire.Add(quietPeriod)) || r.due(since.Add(maxDeferral))
}

// refill creates the warm pods that the fleet lacks, and returns those that it keeps.
func (r *round) refill(f *fleet) []*member {
	if f.warm == nil || f.warm.Template == nil {
		return nil
	}
	needed, until := f.demand.pods(r.now)
	r.due(until)
	count := max(f.warm.Count, min(needed, f.warm.Max))
	warm := f.available(f.warm.Template)
	if len(warm) >= count {
		f.shortSince = time.Time{}
		slices.SortFunc(warm, byPreference)
		return warm[:count]
	}
	if f.shortSince.IsZero() {
		f.shortSince = r.now
	}
	if r.quiet(f.shortSince) && r.due(f.retryAt) {
		for range count - len(warm) {
			warm = append(warm, r.addWarm(*f.warm))
		}
		f.shortSince = time.Time{}
	}
	return warm
}

func (r *round) addWarm(warm Warm) *member {
	pod, claim := warm.Template.newWarmPod(r.owners(warm.Template.Harness.Name, warm.HarnessUID))
	m := r.add(pod)
	m.linger = 0
	r.calls = append(r.calls, func(ctx context.Context) error {
		if claim != nil {
			if err := r.client.Create(ctx, claim); err != nil {
				r.mu.Lock()
				defer r.mu.Unlock()
				r.abandon(m, claimRefused(err))
				return nil
			}
		}
		r.create(ctx, m, warm.Template, pod)
		return nil
	})
	return m
}

// offerReadySlots has as many of a starting pod's Runs ask again as a ready pod could take.
func (r *round) offerReadySlots(m *member) {
	free := m.fleet.readySlotsBeside(m)
	for _, run := range m.holders {
		if free--; free < 0 {
			return
		}
		r.listener.Run(run)
	}
}

// deleteIfDone handles a pod that is not one of the warm ones.
func (r *round) deleteIfDone(m *member) {
	var done bool
	switch {
	case m.state == terminating || m.state == stopped:
	case m.state == condemned || m.state == exited:
		done = true
	case len(m.holders) > 0:
	case m.state == draining:
		done = true
	case m.usage != unused && !m.shared && m.session == "":
		bursting := !r.awaitedSince.IsZero() && !r.awaitedSince.After(m.since)
		done = r.quiet(m.since) && (!bursting || r.due(m.since.Add(maxBurst)))
	default:
		done = r.due(m.since.Add(m.idleLimit()))
	}
	if done {
		r.delete(m)
	}
}

// idleLimit is how long a pod without a holder is kept.
func (m *member) idleLimit() time.Duration {
	warm := m.fleet.warm
	switch {
	case warm == nil:
		return m.linger
	case warm.Template == nil || (m.session == "" && m.template != warm.Template.hash()):
		return 0
	case m.session != "" || m.shared:
		return warm.Template.idleTimeout
	default:
		return m.linger
	}
}

func (r *round) delete(m *member) {
	r.apply(m, deletionStarted)
	pod := m.pod
	r.calls = append(r.calls, func(ctx context.Context) error {
		object := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}}
		err := r.client.Delete(ctx, object, client.GracePeriodSeconds(stopGrace))
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case apierrors.IsNotFound(err):
			r.remove(m)
		case err != nil:
			r.apply(m, deletionFailed)
			return fmt.Errorf("deleting pod %s/%s: %w", pod.Namespace, pod.Name, err)
		}
		return nil
	})
}
