// Package busygc has a busy program collect its garbage less often, and an idle one keep no more memory than usual.
// With a heap of a few MiB, Go collects dozens of times a second under load, and scans every goroutine's stack each time.
package busygc

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	usualPercent = 100
	// leastHeap is the size below which Go doesn't collect, at usualPercent.
	leastHeap = 4 << 20
	// maxGarbage is how much may gather between two collections, unless usualPercent allows more.
	maxGarbage = 32 << 20
	// GOGC doubles after two collections within busyGap, and is as usual again after none for idleGap.
	busyGap = 2 * time.Second
	idleGap = 10 * time.Second
)

// Pace adjusts GOGC until ctx ends, unless the environment sets it. GOMEMLIMIT still applies.
func Pace(ctx context.Context) {
	if os.Getenv("GOGC") == "" {
		pace(ctx, idleGap)
	}
}

func pace(ctx context.Context, idleGap time.Duration) {
	percent, collected := usualPercent, nextCollection()
	var last time.Time
	var idle <-chan time.Time
	for {
		select {
		case <-collected:
			if time.Since(last) < busyGap {
				percent *= 2
			}
			percent = min(percent, highestPercent())
			collected, last, idle = nextCollection(), time.Now(), time.After(idleGap)
		case <-idle:
			percent = usualPercent
		case <-ctx.Done():
			return
		}
		debug.SetGCPercent(percent)
	}
}

func nextCollection() <-chan struct{} {
	collected := make(chan struct{})
	runtime.AddCleanup(new(*int), func(collected chan struct{}) { close(collected) }, collected)
	return collected
}

// highestPercent returns the GOGC at which maxGarbage gathers.
func highestPercent() int {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/stack:bytes"}, {Name: "/gc/scan/globals:bytes"}}
	metrics.Read(samples)
	var kept uint64
	for _, sample := range samples {
		kept += sample.Value.Uint64()
	}
	return max(usualPercent, int(100*maxGarbage/max(kept, leastHeap)))
}
