package controller_test

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"

	"bridle.dev/bridle/internal/backend"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/store"
)

// node dials in for each pod, as its runner would, and hands the attempts to the spec.
type node struct {
	world    *world
	attempts chan *attempt

	mu      sync.Mutex
	backend *backend.Backend
	// down keeps new pods from dialling in.
	down    atomic.Bool
	runners map[string]context.CancelFunc
}

func withNodeDown(w *world) { w.nodeDown = true }

func newNode(w *world) *node {
	n := &node{world: w, attempts: make(chan *attempt, 1000), runners: map[string]context.CancelFunc{}}
	n.down.Store(w.nodeDown)
	return n
}

func (n *node) connect(s *store.Store) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.backend = backend.New(s)
}

func (n *node) podChanged(event watch.Event) {
	pod, ok := event.Object.(*corev1.Pod)
	if !ok {
		return
	}
	if event.Type == watch.Added && !n.down.Load() {
		n.boot(record.Pod{Namespace: pod.Namespace, Name: pod.Name, UID: string(pod.UID)}, "first")
	} else if event.Type == watch.Deleted {
		n.kill(pod.Name)
	}
}

func (n *node) kill(pod string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if stop := n.runners[pod]; stop != nil {
		stop()
	}
}

// boot starts a runner in the pod, in place of any other.
func (n *node) boot(pod record.Pod, boot string) {
	n.kill(pod.Name)
	n.mu.Lock()
	defer n.mu.Unlock()
	ctx, stop := context.WithCancel(n.world.ctx)
	n.runners[pod.Name] = stop
	manager := n.backend.ForPod(pod)
	go func() {
		runner := protocol.Runner{Boot: boot, NoLoopback: n.world.oldKernel}
		for {
			assignment, err := manager.Next(ctx, runner)
			if err != nil {
				return
			}
			runner.Holding = append(runner.Holding, assignment.Attempt)
			n.attempts <- &attempt{Assignment: assignment, ctx: n.world.ctx, manager: manager, pod: pod}
		}
	}()
}

// next returns the next attempt that any runner is given.
func (w *world) next() (given *attempt) {
	GinkgoHelper()
	Eventually(w.node.attempts).WithPolling(time.Millisecond).Should(Receive(&given))
	return given
}

// awaitAnnouncement returns once the Run is one that is stopped through its runner.
func (w *world) awaitAnnouncement(of *attempt) {
	GinkgoHelper()
	Eventually(w.store.State).WithArguments(w.ctx, of.Task.UID).Should(HaveField("Announced", true))
}

func (w *world) expectNoAttempt() {
	GinkgoHelper()
	Consistently(w.node.attempts).ShouldNot(Receive())
}

type attempt struct {
	protocol.Assignment
	ctx     context.Context
	manager protocol.Backend
	pod     record.Pod
	batches int64
}

func (a *attempt) batch(entries []record.Entry) protocol.Batch {
	a.batches++
	for i := range entries {
		entries[i].At = time.Now()
	}
	return protocol.Batch{Number: a.batches, Entries: entries}
}

func (a *attempt) append(entries ...record.Entry) error {
	return a.manager.Append(a.ctx, a.Attempt, a.batch(entries))
}

func (a *attempt) changeFiles() {
	GinkgoHelper()
	key := record.Key("").Nth("change", int(a.Attempt.Number))
	Expect(a.append(record.Entry{Type: record.ToolStarted, Key: key}, record.Entry{Type: record.ToolFinished, Key: key, ChangedFiles: true})).To(Succeed())
}

func (a *attempt) end(ending protocol.Ending, entries ...record.Entry) {
	GinkgoHelper()
	ending.Batch = a.batch(entries)
	Expect(a.manager.End(a.ctx, a.Attempt, ending)).To(Succeed())
}

func (a *attempt) succeed(output string, entries ...record.Entry) {
	GinkgoHelper()
	a.end(protocol.Ending{Result: &record.Result{Output: json.RawMessage(output)}}, entries...)
}

func (a *attempt) fail(err *record.Error) {
	GinkgoHelper()
	a.end(protocol.Ending{Result: &record.Result{Error: err}})
}

func (a *attempt) suspend(waits ...record.Wait) {
	GinkgoHelper()
	a.end(protocol.Ending{Waits: waits})
}

func (a *attempt) expectFenced() {
	GinkgoHelper()
	Eventually(func() error {
		return a.manager.Append(a.ctx, a.Attempt, protocol.Batch{Number: a.batches})
	}).Should(MatchError(protocol.ErrFenced))
}

// answer returns the replayed entry under a Wait's key.
func (a *attempt) answer(key record.Key) record.Entry {
	GinkgoHelper()
	var entry record.Entry
	Expect(a.Journal).To(ContainElement(HaveField("Key", key), &entry))
	return entry
}

func approval(id string, within time.Duration) record.Wait {
	expires := time.Now().Add(within)
	return record.Wait{Key: record.Key("call:" + id), Until: expires, Approval: &record.ApprovalRequest{
		ID: id, Tool: "pay", Input: json.RawMessage(`{"to":null,"amount":9007199254740993}`), Message: "Large refund", Expires: expires,
	}}
}

func approve(id string) string {
	return `{"spec":{"approvals":[{"id":"` + id + `","decision":"Approved","approver":"ann"}]}}`
}
