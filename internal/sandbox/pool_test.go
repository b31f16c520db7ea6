package sandbox

import (
	"context"
	"time"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"bridle.dev/bridle/internal/lifecycle"
	"bridle.dev/bridle/internal/record"
)

// testPool has no API server: its specs look at what the pool decides, and make none of its calls.
type testPool struct {
	*Pool
	clock    *clocktesting.FakeClock
	template *Template
	// missing holds the pods whose runner the store doesn't know.
	missing map[string]bool
	logged  []string
}

func newTestPool(spec string, warm int) *testPool {
	t := &testPool{clock: clocktesting.NewFakeClock(time.Now()), template: templateOf(spec), missing: map[string]bool{}}
	isConnected := func(_ context.Context, uid string) (bool, bool, error) { return !t.missing[uid], false, nil }
	ignore := func(types.NamespacedName) {}
	t.Pool = NewPool(nil, nil, isConnected, t.clock, Listener{Run: ignore, Harness: ignore})
	t.log = funcr.New(func(_, line string) { t.logged = append(t.logged, line) }, funcr.Options{Verbosity: 1})
	t.SetWarm(t.template.Harness, Warm{Template: t.template, Count: warm})
	return t
}

func (t *testPool) object(name string) *corev1.Pod {
	pod := t.template.newPod(nil, "")
	pod.Name, pod.UID, pod.Spec.NodeName = name, types.UID(name), "node"
	return pod
}

// pod adds a pod to which the events have happened. It is younger than those before it.
func (t *testPool) pod(name string, events ...event) *member {
	t.clock.Step(time.Millisecond)
	t.Observe(t.object(name))
	m := t.pods[types.NamespacedName{Namespace: "default", Name: name}]
	for _, e := range events {
		t.apply(m, e)
	}
	return m
}

func (t *testPool) request(run, session string) Request {
	return Request{Run: types.NamespacedName{Namespace: "default", Name: run}, UID: run, Session: session, Template: t.template}
}

func (t *testPool) acquire(run, session string) {
	GinkgoHelper()
	Expect(t.Acquire(context.Background(), t.request(run, session))).Error().NotTo(HaveOccurred())
}

const sharedByTwo = "sandbox: {isolation: Shared, slots: 2}"

var _ = Describe("the pool", func() {
	DescribeTable("moves a pod through its states", func(want state, phase lifecycle.PodPhase, events ...event) {
		m := newTestPool("", 0).pod("a", events...)
		Expect(m.state).To(Equal(want))
		Expect(m.describe().Phase).To(Equal(phase))
	},
		Entry("a new pod", starting, lifecycle.PodStarting),
		Entry("whose runner has yet to connect", starting, lifecycle.PodStarting, runnerMissing),
		Entry("whose runner connects", ready, lifecycle.PodReady, runnerConnected),
		Entry("whose runner leaves", disconnected, lifecycle.PodStarting, runnerConnected, runnerMissing),
		Entry("whose runner restarts", ready, lifecycle.PodReady, runnerConnected, runnerMissing, runnerConnected),
		Entry("whose runner connects too late", condemned, lifecycle.PodStopping, unwanted, runnerConnected),
		Entry("that is evicted", draining, lifecycle.PodDraining, runnerConnected, evicted, runnerMissing),
		Entry("that is evicted, and then not waited for", condemned, lifecycle.PodStopping, evicted, unwanted, evicted),
		Entry("that is deleted by force", terminating, lifecycle.PodStopping, runnerConnected, evicted, deletionStarted, unwanted),
		Entry("whose deletion is to be repeated", condemned, lifecycle.PodStopping, deletionStarted, deletionFailed),
		Entry("that fails", exited, lifecycle.PodStopped, runnerConnected, containersEnded, unwanted),
		Entry("that ends during its deletion", stopped, lifecycle.PodStopped, deletionStarted, containersEnded),
		Entry("that has ended and can't be deleted", exited, lifecycle.PodStopped, containersEnded, deletionStarted, deletionFailed),
	)

	It("never brings back a pod that is stopping, or restarts one that has stopped", func() {
		for from, next := range transitions {
			Expect(phases).To(HaveKey(from))
			for e, to := range next {
				Expect(transitions).To(HaveKey(to))
				if phases[from] >= lifecycle.PodDraining {
					Expect(phases[to]).To(BeNumerically(">=", phases[from]), "%s, %s", from, e)
				}
			}
		}
	})

	DescribeTable("reads a pod's object", func(change func(*corev1.Pod), want state, backsOff bool) {
		t := newTestPool("", 0)
		m, pod := t.pod("a"), t.object("a")
		change(pod)
		t.Observe(pod)
		Expect(m.state).To(Equal(want))
		Expect(m.fleet.retryAt.After(t.clock.Now())).To(Equal(backsOff))
	},
		Entry("running", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodRunning }, starting, false),
		Entry("failed before it connected", func(pod *corev1.Pod) { pod.Status.Phase = corev1.PodFailed }, exited, true),
		Entry("deleted", func(pod *corev1.Pod) { pod.DeletionTimestamp = new(metav1.Now()) }, draining, false),
		Entry("deleted before it had a node", func(pod *corev1.Pod) {
			pod.DeletionTimestamp, pod.Spec.NodeName = new(metav1.Now()), ""
		}, stopped, false),
	)

	DescribeTable("chooses for a Run of session s", func(spec string, arrange func(*testPool), want string) {
		t := newTestPool(spec, 0)
		arrange(t)
		m, why := t.choose(t.request("r", "s"))
		Expect(why).NotTo(BeEmpty())
		if want == "" {
			Expect(m).To(BeNil())
		} else {
			Expect(m.pod.Name).To(Equal(want))
		}
	},
		Entry("the oldest ready pod", "", func(t *testPool) {
			t.pod("a")
			t.pod("b", runnerConnected)
			t.pod("c", runnerConnected)
		}, "b"),
		Entry("a starting pod over a new one", "", func(t *testPool) { t.pod("a") }, "a"),
		Entry("no pod that is stopping", "", func(t *testPool) { t.pod("a", runnerConnected, deletionStarted) }, ""),
		Entry("no pod on a silent node", "", func(t *testPool) { t.pod("a", runnerConnected).cause.Reason = reasonNodeNotReady }, ""),
		Entry("no pod of an older Harness", "", func(t *testPool) { t.pod("a", runnerConnected).template = "old" }, ""),
		Entry("no pod that another session has used", "", func(t *testPool) {
			t.pod("a", runnerConnected)
			t.acquire("other", "t")
			t.Release("other")
		}, ""),
		Entry("its session's pod", "", func(t *testPool) {
			t.pod("a")
			t.pod("b", runnerConnected)
			t.acquire("last", "s")
			t.Release("last")
			t.pod("c", runnerConnected)
		}, "b"),
		Entry("the fullest shared pod that has a slot", sharedByTwo, func(t *testPool) {
			t.pod("a", runnerConnected)
			t.hold(t.pod("b", runnerConnected), "1", types.NamespacedName{})
			full := t.pod("c", runnerConnected)
			t.hold(full, "2", types.NamespacedName{})
			t.hold(full, "3", types.NamespacedName{})
		}, "b"),
		Entry("a ready shared pod over the starting one that it holds", sharedByTwo, func(t *testPool) {
			t.take(t.pod("a"), t.request("r", ""), "")
			t.pod("b", runnerConnected)
		}, "b"),
		Entry("its own starting pod over a warm one", "", func(t *testPool) {
			t.take(t.pod("a"), t.request("r", "s"), "")
			t.pod("b", runnerConnected)
		}, "a"),
		Entry("a warm pod over its own that is stuck", "", func(t *testPool) {
			stuck := t.pod("a")
			stuck.cause.Reason = corev1.PodReasonUnschedulable
			t.take(stuck, t.request("r", "s"), "")
			t.pod("b", runnerConnected)
		}, "b"),
		Entry("the shared pod that may have its files, whose runner a new leader has yet to hear from", sharedByTwo, func(t *testPool) {
			t.take(t.pod("a"), t.request("r", ""), "")
			t.RestoreUse(record.Pod{Namespace: "default", Name: "a"}, "", false)
			t.pod("b", runnerConnected)
		}, "a"),
		Entry("no shared pod whose runner has left", sharedByTwo, func(t *testPool) { t.pod("a", runnerConnected, runnerMissing) }, ""),
	)

	DescribeTable("deletes", func(spec string, arrange func(*testPool), after time.Duration) {
		t := newTestPool(spec, 0)
		m := t.pod("a", runnerConnected)
		arrange(t)
		if after > 0 {
			t.clock.Step(after - time.Millisecond)
			t.plan()
			Expect(m.state).To(Equal(ready))
			t.clock.Step(time.Millisecond)
		}
		t.plan()
		Expect(m.state).To(Equal(terminating))
	},
		Entry("a discarded pod at once", "", func(t *testPool) { t.acquire("r", "s"); t.Discard("r") }, time.Duration(0)),
		Entry("a finished Run's pod once Runs stop arriving", "", func(t *testPool) { t.acquire("r", ""); t.Release("r") }, quietPeriod),
		Entry("a finished Run's pod later while others start", "", func(t *testPool) {
			t.acquire("r", "")
			t.hold(t.pod("b"), "next", types.NamespacedName{})
			t.Release("r")
		}, maxBurst),
		Entry("a finished Run's pod without waiting for the pods of later Runs", "", func(t *testPool) {
			t.acquire("r", "")
			t.Release("r")
			t.hold(t.pod("b"), "next", types.NamespacedName{})
		}, quietPeriod-time.Millisecond),
		Entry("a session's pod after idleTimeout", "sandbox: {idleTimeout: 1m}", func(t *testPool) { t.acquire("r", "s"); t.Release("r") }, time.Minute),
		Entry("a deleted session's pod at once", "", func(t *testPool) {
			t.acquire("r", "s")
			t.Release("r")
			t.EndSession(t.template.Harness, "s")
		}, time.Duration(0)),
		Entry("a retired shared pod, whoever else holds it", sharedByTwo, func(t *testPool) {
			t.acquire("r", "")
			t.acquire("other", "")
			t.Retire("r")
		}, time.Duration(0)),
		Entry("an evicted pod at once, if it is idle", "", func(t *testPool) { t.pod("a", evicted) }, time.Duration(0)),
		Entry("the warm pod of a deleted Harness at once", "", func(t *testPool) { t.SetWarm(t.template.Harness, Warm{}) }, time.Duration(0)),
	)

	It("leaves an evicted pod to the Run that holds it", func() {
		t := newTestPool("", 0)
		t.pod("a", runnerConnected)
		t.acquire("r", "")
		t.pod("a", evicted)
		t.clock.Step(time.Hour)
		Expect(t.plan().calls).To(BeEmpty())
	})

	DescribeTable("frees the slot of a Run that has ended", func(spec string, holders int) {
		t := newTestPool(spec, 0)
		m := t.pod("a", runnerConnected)
		t.acquire("r", "")
		t.FreeSlot("r")
		t.FreeSlot("unknown")
		Expect(m.holders).To(HaveLen(holders))
	},
		Entry("in a shared pod", sharedByTwo, 0),
		Entry("but not its own pod, whose files may have to be saved", "", 1),
	)

	It("doesn't label the pod of a short Run that has waited long for it", func() {
		t := newTestPool("", 0)
		m := t.pod("a")
		t.missing["a"] = true
		t.acquire("r", "")
		t.clock.Step(time.Minute)
		t.connected(m, false)
		t.acquire("r", "")
		Expect(t.plan().calls).To(BeEmpty())
		t.clock.Step(labelAfter)
		Expect(t.plan().calls).To(HaveLen(1))
	})

	It("counts the pods that it is still creating", func() {
		t := newTestPool("", 2)
		Expect(t.plan().calls).To(HaveLen(2))
		Expect(t.plan().calls).To(BeEmpty())
	})

	It("asks the store before it hands over a pod for the second time", func() {
		t := newTestPool("", 0)
		t.pod("a", runnerConnected)
		t.acquire("first", "s")
		t.Release("first")
		t.missing["a"] = true
		t.acquire("second", "s")
		Expect(t.Look("second").Phase).To(Equal(lifecycle.PodStarting))
	})

	It("logs once which pod a Run got, and why", func() {
		t := newTestPool("", 0)
		t.pod("a", runnerConnected)
		t.logged = nil
		t.acquire("r", "")
		t.acquire("r", "")
		Expect(t.logged).To(ConsistOf(And(ContainSubstring(`"run"="r" "pod"="a"`), ContainSubstring("it is warm"))))
	})
})
