package journal

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"

	"bridle.dev/bridle/internal/record"
)

// Group is a set of branches that run side by side. A branch that suspends is run again as
// soon as one of its Waits is answered, for as long as another branch is at work. Once
// all have ended or suspended the Group is at rest, and the Suspensions pass up.
type Group struct {
	journal *Journal
	rest    chan struct{}

	mu sync.Mutex
	// members counts the branches that have not ended, and working those of them that are not suspended.
	members, working int
	resting          bool
}

// NewGroup returns a Group without branches.
func (j *Journal) NewGroup() *Group { return &Group{journal: j, rest: make(chan struct{})} }

// Add changes the number of branches, as for a sync.WaitGroup. Count a branch before it
// starts. When one ends and others start in its place, make both changes in one call.
func (g *Group) Add(delta int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.members += delta
	g.addWorking(delta)
}

func (g *Group) addWorking(delta int) {
	if g.working += delta; g.working == 0 && !g.resting {
		g.resting = true
		close(g.rest)
	}
}

// Run does the work of a branch, which records its entries within key, and returns its last error.
// Running it again replays what it has done so far, as a new attempt would.
func (g *Group) Run(ctx context.Context, key record.Key, work func() error) error {
	growStack()
	g.mu.Lock()
	alone := g.members == 1
	g.mu.Unlock()
	if alone {
		return work()
	}
	defer g.journal.Remember(key)()
	for {
		err := work()
		if waits := Suspended(err); waits == nil || !g.park(ctx, waits) {
			return err
		}
	}
}

// growStack gives a new goroutine the stack that a call needs, while there is little to copy.
// Growing it in steps, deep within the call, took an eighth of a wide fan-out's time.
//
//go:noinline
func growStack() {
	var room [16 << 10]byte
	runtime.KeepAlive(&room)
}

// park reports whether one of the Waits was answered before the Group came to rest.
func (g *Group) park(ctx context.Context, waits []record.Wait) (answered bool) {
	g.mu.Lock()
	g.addWorking(-1)
	g.mu.Unlock()
	defer func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.working++
		answered = answered && !g.resting && ctx.Err() == nil
	}()

	j, due := g.journal, firstTimer(waits)
	for {
		found, news := j.anyAnswered(waits)
		select {
		case <-g.rest:
			return false
		default:
		}
		if found {
			return true
		}
		if j.waits.listen != nil {
			j.waits.listening.Do(func() { go j.follow() })
		}
		select {
		case <-news:
		case <-due:
			return true
		case <-g.rest:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

// firstTimer returns nil if none of the Waits is a timer.
func firstTimer(waits []record.Wait) <-chan time.Time {
	timers := slices.DeleteFunc(slices.Clone(waits), func(wait record.Wait) bool { return !wait.IsTimer() })
	if len(timers) == 0 {
		return nil
	}
	first := slices.MinFunc(timers, func(a, b record.Wait) int { return a.Until.Compare(b.Until) })
	return time.After(time.Until(first.Until))
}
