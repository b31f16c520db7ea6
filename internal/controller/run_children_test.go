package controller_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/record"
)

func child(key record.Key) record.Wait {
	return record.Wait{Key: key, Child: &record.ChildRun{Agent: "a", Input: json.RawMessage(`"` + key + `"`)}}
}

func reconciles() (total float64) {
	GinkgoHelper()
	families, err := metrics.Registry.Gather()
	Expect(err).NotTo(HaveOccurred())
	for _, family := range families {
		for _, series := range family.GetMetric() {
			if family.GetName() == "controller_runtime_reconcile_total" && series.GetLabel()[0].GetValue() == "run" {
				total += series.GetCounter().GetValue()
			}
		}
	}
	return total
}

var _ = Describe("a waiting Run", func() {
	It("shows its approvals, gives up its pod, costs no reconciles, and resumes on a decision", func() {
		w := newWorld().define("sandbox: {idleTimeout: 0s, warm: 0}")
		w.create("r", "")
		w.next().suspend(approval("one", time.Hour), approval("two", time.Hour))
		run := w.await("r", inPhase(v1alpha1.RunWaiting), HaveField("PendingApprovals", HaveLen(2)))
		Expect(string(run.Status.PendingApprovals[0].Input)).To(Equal(`{"amount":9007199254740993,"to":null}`))
		Eventually(w.pods).Should(BeEmpty())
		Eventually(func(g Gomega) {
			g.Consistently(reconciles).WithTimeout(1200 * time.Millisecond).Should(Equal(reconciles()))
		}).Should(Succeed())

		w.restart()
		w.patch("r", approve("two"))
		resumed := w.next()
		Expect(resumed.answer("call:two").Data).To(MatchJSON(`{"id":"two","approved":true,"approver":"ann"}`))
		w.await("r", HaveField("PendingApprovals", ConsistOf(HaveField("ID", "one"))))
	})

	It("keeps a pod that holds changed files, and is rejected at the approval's timeout", func() {
		w := newWorld().define("sandbox: {idleTimeout: 0s}")
		w.create("r", "")
		first := w.next()
		first.changeFiles()
		first.suspend(approval("one", 500*time.Millisecond))
		resumed := w.next()
		Expect(resumed.pod).To(Equal(first.pod))
		Expect(string(resumed.answer("call:one").Data)).To(ContainSubstring(`"approved":false`))
	})

	It("resumes when its timer fires", func() {
		w := newWorld().define("")
		w.create("r", "")
		until := time.Now().Add(200 * time.Millisecond)
		w.next().suspend(record.Wait{Key: "round:0", Until: until})
		Expect(w.next().Attempt.Number).To(BeEquivalentTo(2))
		Expect(time.Now()).To(BeTemporally(">=", until))
	})

	It("holds no slot while its child runs its pinned Plan, and gets the child's output and usage", func() {
		w := newWorld().define("sandbox: {maxConcurrentRuns: 1}")
		w.apply("Run", "parent", "workflow: w, metadata: {tenantId: t}")
		parent := w.next()
		w.apply("Agent", "a", "harness: h, instructions: edited")
		parent.suspend(child("step:one"))

		first := w.next()
		Expect(first.PlanDigest).To(Equal(parent.PlanDigest))
		Expect(first.pod).NotTo(Equal(parent.pod))
		Expect(first.Task).To(And(HaveField("Root", parent.Task.UID), HaveField("Metadata", HaveKeyWithValue("tenantId", "t"))))
		Expect(string(first.Task.Input)).To(Equal(`"step:one"`))
		first.succeed(`"done"`, record.Entry{Type: record.ModelMessage, Key: "round:0", Usage: record.Usage{OutputTokens: 5}})

		resumed := w.next()
		Expect(resumed.pod).To(Equal(parent.pod))
		Expect(string(resumed.answer("step:one").Data)).To(Equal(`"done"`))
		resumed.succeed(`"ok"`)
		w.await("parent", inPhase(v1alpha1.RunSucceeded), HaveField("Usage.OutputTokens", BeEquivalentTo(5)))
	})

	DescribeTable("finishes only after its children when it is cancelled", func(await func(*world, *attempt)) {
		w := newWorld().define("")
		w.apply("Run", "parent", "workflow: w")
		w.next().suspend(child("step:one"), child("step:two"))
		children := []*attempt{w.next(), w.next()}
		for _, attempt := range children {
			await(w, attempt)
		}
		w.patch("parent", `{"spec":{"cancel":true}}`)
		w.await("parent", inPhase(v1alpha1.RunCancelled))
		for _, attempt := range children {
			Expect(get[v1alpha1.Run](w, attempt.Task.Name)()).To(HaveField("Status.Phase", v1alpha1.RunCancelled))
			attempt.expectFenced()
		}
	},
		Entry("as they start", func(*world, *attempt) {}),
		Entry("and their runners don't answer", (*world).awaitAnnouncement),
	)

	It("takes a deleted child for cancelled, and doesn't start it again", func() {
		w := newWorld().define("")
		w.apply("Run", "parent", "workflow: w")
		w.next().suspend(child("step:one"))
		w.delete(&v1alpha1.Run{ObjectMeta: w.meta(w.next().Task.Name)})
		resumed := w.next()
		Expect(resumed.Task.Name).To(Equal("parent"))
		Expect(resumed.answer("step:one").Error.Code).To(Equal(record.CodeCancelled))
	})
})
