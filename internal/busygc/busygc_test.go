package busygc

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func percent() uint64 {
	sample := []metrics.Sample{{Name: "/gc/gogc:percent"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

func percentAfterCollection() uint64 {
	runtime.GC()
	return percent()
}

func startPacing(t *testing.T, idleGap time.Duration) {
	before := debug.SetGCPercent(usualPercent)
	var pacing sync.WaitGroup
	pacing.Go(func() { pace(t.Context(), idleGap) })
	t.Cleanup(func() {
		pacing.Wait()
		debug.SetGCPercent(before)
	})
}

func TestOnlyASmallHeapGetsMoreRoom(t *testing.T) {
	g := NewWithT(t)
	startPacing(t, time.Hour)
	g.Eventually(percentAfterCollection, "10s").Should(BeEquivalentTo(100 * maxGarbage / leastHeap))

	large := make([]byte, maxGarbage)
	g.Eventually(percentAfterCollection, "10s").Should(BeEquivalentTo(usualPercent))
	g.Consistently(percentAfterCollection).Should(BeEquivalentTo(usualPercent))
	runtime.KeepAlive(large)
}

func TestAnIdleProgramGivesTheRoomUp(t *testing.T) {
	g := NewWithT(t)
	startPacing(t, 200*time.Millisecond)
	g.Eventually(percentAfterCollection, "10s").Should(BeNumerically(">", usualPercent))
	g.Eventually(percent, "10s").Should(BeEquivalentTo(usualPercent))
}

func TestTheEnvironmentWins(t *testing.T) {
	t.Setenv("GOGC", "50")
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
	defer cancel()
	Pace(ctx)
	NewWithT(t).Expect(ctx.Err()).NotTo(HaveOccurred(), "Pace went on")
}
