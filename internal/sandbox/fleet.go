package sandbox

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"bridle.dev/bridle/internal/lifecycle"
)

// Warm is what a Harness wants kept ready.
type Warm struct {
	Template *Template
	// Count pods are always kept, and as many as Max while Runs call for them.
	Count, Max int
	HarnessUID types.UID
}

// fleet is the pods of one Harness.
type fleet struct {
	harness types.NamespacedName
	members map[*member]struct{}

	// warm is nil until the Harness has been reconciled.
	warm   *Warm
	demand demand
	// shortSince is when it began to have fewer warm pods than it should.
	shortSince time.Time
	// failure is why the last pod could not be made. No other is tried before retryAt.
	failure  lifecycle.Cause
	failures int
	retryAt  time.Time
	// loopback describes the last pod that dialled in, if its commands got no loopback.
	loopback missingLoopback
}

// noteDemand records that a Run wants a pod that no other has used.
func (f *fleet) noteDemand(now time.Time) {
	if f.warm != nil && f.warm.Max > f.warm.Count {
		f.demand.note(now, f.warm.Max)
	}
}

// available returns the pods of the Template that any Run may have.
func (f *fleet) available(template *Template) []*member {
	var found []*member
	for m := range f.members {
		if m.template == template.hash() && m.available() {
			found = append(found, m)
		}
	}
	return found
}

// vacancy returns the best available pod that has a free slot, or nil.
func (f *fleet) vacancy(template *Template) *member {
	free := slices.DeleteFunc(f.available(template), func(m *member) bool { return len(m.holders) >= template.slots })
	if len(free) == 0 {
		return nil
	}
	return slices.MinFunc(free, byPreference)
}

// readySlotsBeside counts the free slots of ready pods that could take over the Runs of a pod which has yet to start.
func (f *fleet) readySlotsBeside(awaited *member) (free int) {
	// A Run's own pod is thrown away when it leaves, so it leaves only one that is stuck.
	mayLeave := awaited.shared || awaited.claim == "" && awaited.trouble().Blocks()
	if !mayLeave || awaited.state != starting || awaited.usage >= assigned {
		return 0
	}
	for m := range f.members {
		if m.template == awaited.template && m.state == ready && m.available() {
			free += max(awaited.slots-len(m.holders), 0)
		}
	}
	return free
}

// byPreference puts first the pods that are ready, then the fullest, so that other shared pods empty, then the oldest.
func byPreference(a, b *member) int {
	switch {
	case a.state == ready && b.state != ready:
		return -1
	case a.state != ready && b.state == ready:
		return 1
	default:
		return cmp.Or(cmp.Compare(len(b.holders), len(a.holders)), a.since.Compare(b.since))
	}
}

// backOff delays the next pod. The delay doubles once for each round of failures, however many Runs tried at the same time.
func (f *fleet) backOff(cause lifecycle.Cause, now time.Time) {
	f.failure = cause
	if !now.Before(f.retryAt) {
		f.retryAt = now.Add(250 * time.Millisecond << min(f.failures, 6))
		f.failures++
	}
}

func (f *fleet) resetBackoff() { f.failure, f.failures, f.retryAt = lifecycle.Cause{}, 0, time.Time{} }
