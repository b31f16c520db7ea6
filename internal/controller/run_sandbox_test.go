package controller_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/sandbox"
	"bridle.dev/bridle/internal/store"
)

var _ = Describe("scheduling", func() {
	It("queues Runs past maxConcurrentRuns, oldest first, and follows a raised limit", func() {
		w := newWorld().define("sandbox: {maxConcurrentRuns: 1}")
		w.create("c", "")
		first := w.next()
		w.create("b", "")
		w.create("a", "")
		w.await("a", inPhase(v1alpha1.RunQueued), because("ConcurrencyLimit", "maxConcurrentRuns of 1"))
		first.succeed(`"ok"`)
		Expect(w.next().Task.Name).To(Equal("b"))
		w.expectNoAttempt()
		w.harness("sandbox: {maxConcurrentRuns: 2}")
		Expect(w.next().Task.Name).To(Equal("a"))
	})

	It("runs a session's turns in the order of their creation, in one pod, also across a restart", func() {
		w := newWorld().define("")
		names := []string{"f", "e", "d", "c", "b", "a"}
		for _, name := range names {
			w.create(name, "session: s")
		}
		first := w.next()
		for _, name := range names[1:] {
			w.await(name, because("SessionBusy", `"s"`))
		}
		// An edit gives the oldest waiting Run the newest resource version.
		w.patch("e", `{"metadata":{"labels":{"edited":"yes"}}}`)
		w.restart()
		Expect(first.Task.Name).To(Equal("f"))
		first.succeed(`"ok"`)
		for _, name := range names[1:] {
			turn := w.next()
			Expect(turn.Task.Name).To(Equal(name))
			Expect(turn.pod).To(Equal(first.pod))
			turn.succeed(`"ok"`)
		}

		w.create("other", "session: t")
		Expect(w.next().pod).NotTo(Equal(first.pod))
		Expect(w.store.DeleteSession(w.ctx, store.SessionKey{Namespace: w.namespace, Harness: "h", Name: "s"})).To(Succeed())
		Eventually(w.pods).ShouldNot(ContainElement(first.pod.Name))
	})

	It("doesn't wait for the lease of an interrupted turn whose runner doesn't answer", func() {
		w := newWorld().define("")
		w.create("first", "session: s")
		silent := w.next()
		w.awaitAnnouncement(silent)
		w.create("second", "session: s, whenBusy: Interrupt")
		w.await("first", inPhase(v1alpha1.RunCancelled))
		Expect(w.next().Task.Name).To(Equal("second"))
		silent.expectFenced()
	})

	It("refuses another user's session, and gives up an idle session's pod", func() {
		w := newWorld().define("sandbox: {idleTimeout: 200ms, warm: 0}")
		w.create("mine", "session: s, metadata: {userId: ann}")
		w.next().succeed(`"ok"`)
		w.create("theirs", "session: s, metadata: {userId: bob}")
		w.await("theirs", failedWith("PERMISSION_DENIED", "another tenant or user"))
		Eventually(w.pods).Should(BeEmpty())
	})

	It("runs a session's turns in order in a shared pod, which another user's turn leaves alone", func() {
		w := newWorld().define("sandbox: {isolation: Shared}")
		w.awaitWarm(1)
		w.create("first", "session: s, metadata: {userId: ann}")
		first := w.next()
		w.create("second", "session: s, metadata: {userId: ann}")
		w.expectNoAttempt()
		first.succeed(`"ok"`)
		w.next().succeed(`"ok"`)
		w.await("second", inPhase(v1alpha1.RunSucceeded))

		w.create("theirs", "session: s, metadata: {userId: bob}")
		w.await("theirs", failedWith("PERMISSION_DENIED", "another tenant or user"))
		w.create("third", "session: s, metadata: {userId: ann}")
		Expect(w.next()).To(And(HaveField("Task.Name", "third"), HaveField("Attempt.Number", BeEquivalentTo(1))))
		Expect(w.pods()).To(ContainElement(first.pod.Name))
	})

	It("makes a long Run the owner of its pod", func() {
		w := newWorld().define("")
		w.create("r", "")
		attempt := w.next()
		Eventually(get[corev1.Pod](w, attempt.pod.Name)).Should(And(
			HaveField("Labels", HaveKeyWithValue(sandbox.RunLabel, attempt.Task.UID)),
			HaveField("OwnerReferences", ConsistOf(HaveField("Name", "r")))))
	})

	It("gives a slot that falls free to a Shared Run whose own pod doesn't start", func() {
		w := newWorld().define("sandbox: {isolation: Shared, slots: 2}")
		w.create("a", "")
		w.create("b", "")
		running := []*attempt{w.next(), w.next()}
		w.node.down.Store(true)
		for _, name := range []string{"c", "d", "e"} {
			w.create(name, "")
			w.await(name, because("PodStarting", ""))
		}
		for i := range 3 {
			running[i].succeed(`"ok"`)
			running = append(running, w.next())
			w.expectNoAttempt()
		}
		Expect(running).To(HaveEach(HaveField("Attempt.Number", BeEquivalentTo(1))))
		Expect(running[4].pod).To(Equal(running[0].pod))
	})

	It("packs Shared Runs into as many pods as they need, resumes all of a lost pod's, and shrinks again", func() {
		w := newWorld().define("sandbox: {isolation: Shared, slots: 3, idleTimeout: 500ms}")
		byPod := map[string][]*attempt{}
		for i := range 6 {
			w.create(fmt.Sprint("r", i), "")
		}
		var lost string
		for range 6 {
			attempt := w.next()
			lost = attempt.pod.Name
			byPod[lost] = append(byPod[lost], attempt)
		}
		Expect(byPod).To(And(HaveLen(2), HaveEach(HaveLen(3))))

		w.delete(&corev1.Pod{ObjectMeta: w.meta(lost)})
		delete(byPod, lost)
		for range 3 {
			attempt := w.next()
			Expect(attempt.Attempt.Number).To(BeEquivalentTo(2))
			byPod[attempt.pod.Name] = append(byPod[attempt.pod.Name], attempt)
		}
		Expect(byPod).To(HaveEach(HaveLen(3)))
		for _, attempts := range byPod {
			for _, attempt := range attempts {
				attempt.succeed(`"ok"`)
			}
		}
		Eventually(w.pods).Should(HaveLen(1))
	})
})
