package controller_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/store"
)

const annsSession = "session: s, metadata: {userId: ann}"

// converse leaves a turn in a session, and an item in its user's memory.
func (w *world) converse() *world {
	GinkgoHelper()
	w.create("old", annsSession)
	old := w.next()
	Expect(old.manager.Memory(w.ctx, old.Attempt, protocol.MemoryRequest{
		Operation: protocol.MemoryWrite, Scope: protocol.ScopeUser, Key: "k", Value: json.RawMessage(`"private"`),
	})).Error().NotTo(HaveOccurred())
	turn := []record.Message{{Role: record.RoleUser, Text: "private"}, {Role: record.RoleAssistant, Text: "ok"}}
	old.end(protocol.Ending{Result: &record.Result{}, Turn: turn})
	w.await("old", inPhase(v1alpha1.RunSucceeded))
	return w
}

func (w *world) deleteHarness() { w.delete(&v1alpha1.Harness{ObjectMeta: w.meta("h")}) }

func (w *world) retained() ([]store.RetainedHarness, error) {
	return w.store.RetainedHarnesses(w.ctx, w.namespace)
}

func (w *world) sessions() ([]store.Session, error) { return w.store.Sessions(w.ctx, w.namespace, "") }

var _ = Describe("a deleted Harness", func() {
	DescribeTable("leaves its history and memory to the next of its name", func(spec string, meanwhile func(*world), inherited bool) {
		w := newWorld().define(spec).converse()
		w.delete(&v1alpha1.Run{ObjectMeta: w.meta("old")})
		meanwhile(w)
		w.define("").create("new", annsSession)
		w.start()
		next := w.next()
		memory, err := next.manager.Memory(w.ctx, next.Attempt, protocol.MemoryRequest{Operation: protocol.MemoryList, Scope: protocol.ScopeUser})
		Expect(err).NotTo(HaveOccurred())
		Expect([]bool{len(next.History) > 0, len(memory.Items) > 0}).To(HaveEach(inherited))
		Expect(w.retained()).To(BeEmpty())
	},
		Entry("by default", "", func(w *world) {
			w.deleteHarness()
			Eventually(w.retained).Should(ConsistOf(And(HaveField("Sessions", int64(1)), HaveField("MemoryItems", int64(1)))))
			w.stop()
		}, true),
		Entry("also when no manager saw it go", "", func(w *world) { w.stop(); w.deleteHarness() }, true),
		Entry("but not with deletionPolicy Erase", "deletionPolicy: Erase", func(w *world) { w.stop(); w.deleteHarness() }, false),
		Entry("but not in a new namespace of the same name", "", func(w *world) {
			w.deleteHarness()
			Eventually(w.retained).Should(HaveLen(1))
			w.stop()
			server.ReplaceNamespace(w.ctx, w.namespace)
		}, false),
	)

	DescribeTable("loses its data", func(spec string, then func(*world)) {
		w := newWorld().define("").converse()
		w.harness(spec)
		Eventually(w.store.Identity).WithArguments(w.ctx, w.namespace, "h").Should(HaveField("Erase", spec != ""))
		w.deleteHarness()
		then(w)
		Eventually(w.sessions).Should(BeEmpty())
		// A sweep may erase a namespace's sessions before the Harness is listed as retained.
		Eventually(w.store.Identity).WithArguments(w.ctx, w.namespace, "h").Should(BeZero())
		Consistently(w.retained, time.Second).Should(BeEmpty(), "its finished Run should not bring it back")
	},
		Entry("at once with deletionPolicy Erase", "deletionPolicy: Erase", func(*world) {}),
		Entry("with its namespace", "", func(w *world) { w.delete(&corev1.Namespace{ObjectMeta: w.meta(w.namespace)}) }),
		Entry("after 7 days", "", func(w *world) {
			var retained store.RetainedHarness
			Eventually(w.retained).Should(ContainElement(HaveField("Name", "h"), &retained))
			older := retained.Identity
			older.Deleted = older.Deleted.Add(-7 * 24 * time.Hour)
			Consistently(w.sessions).Should(HaveLen(1))
			Expect(w.store.Identify(w.ctx, w.namespace, "h", retained.Identity, older)).To(Succeed())
		}),
	)

	It("starts its 7 days again in a restored store", func() {
		w := newWorld().define("").converse()
		w.stop()
		w.deleteHarness()
		Expect(w.store.MarkRestored(w.ctx)).To(Succeed())
		w.start()
		Eventually(w.retained).Should(ConsistOf(HaveField("Sessions", int64(1))))
	})
})
