//go:build chaos

package chaos_test

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/chaos"
	"bridle.dev/bridle/test/cluster"
	st "bridle.dev/bridle/test/storetest"
)

// The first node also runs the control plane, so only the others can be killed or cut off.
var nodeNames = []string{"bridle", "bridle-2", "bridle-3"}

// scratchKind changes files that no volume holds, before and after an approval.
var scratchKind = kind{name: "scratch", share: 25, workflow: "scratch", order: chaos.Order{
	Payments: []string{"a"}, Guarded: "a", Files: true, Attempts: 2, End: v1alpha1.RunSucceeded,
}}

func (t *tenant) scratchDefinitions() string {
	return "\n" + t.harness("scratch", "sandbox: {exec: true, maxConcurrentRuns: 3, idleTimeout: 3s}") +
		workflow("scratch", "scratch", "${steps.last.output.stdout}",
			`{name: first, `+script(`echo "$run/first" >>log; sleep 2`)+`}`,
			`{name: ask, approval: {message: Go on}, after: [first]}`,
			`{name: pay, tool: pay, input: {run: "${input}", step: a}, after: [ask]}`,
			`{name: last, after: [pay], `+script(`sleep 2; echo "$run/last" >>log; cat log`)+`}`)
}

var _ = Describe("On three nodes, with two replicas on PostgreSQL, Runs survive", Label("nodes", "postgres"), func() {
	var r *release
	var t *tenant
	BeforeEach(func(ctx SpecContext) {
		r = newRelease(ctx, 1)
		onPostgres(ctx, r)
		t = r.tenants[0]
		// Slow calls keep some in flight on every node. Kubernetes takes 2 minutes to give up a silent node's pods.
		t.latency, t.patience = 3*time.Second, 4*time.Minute
	})

	// during lets Runs arrive from before the fault until it is over, and audits them.
	during := func(ctx context.Context, kinds []kind, fault func()) chaos.Totals {
		GinkgoHelper()
		t.apply(ctx, t.workspaceDefinitions()+t.definitions()+t.scratchDefinitions())
		var arriving sync.WaitGroup
		var over atomic.Bool
		defer arriving.Wait()
		defer over.Store(true)
		arriving.Go(func() {
			defer GinkgoRecover()
			t.stream(ctx, kinds, time.Second, func(created int) bool {
				return over.Load() && (created >= *leastRuns || CurrentSpecReport().Failed())
			})
		})
		fault()
		over.Store(true)
		arriving.Wait()
		totals := t.audit(ctx)
		Expect(totals.Resumed).To(BeNumerically(">", 0), "the fault should have hit Runs")
		return totals
	}

	It("a rolling drain of every node, with none failed and no outcome unknown", func(ctx SpecContext) {
		r.install(ctx, "extraArgs={--sweep-interval=5s}")
		t.maxPodRestarts = 3
		// One kind has its payments answered with 504, and so has unknown outcomes without any fault.
		kinds := slices.DeleteFunc(append([]kind{scratchKind}, allKinds...), func(k kind) bool { return k.order.Retry != nil && k.order.Retry.Unanswered })
		totals := during(ctx, kinds, func() {
			for _, node := range nodeNames {
				t.steerTo(ctx, node)
				began, busy := time.Now(), t.busyOn(ctx, node)
				sh(ctx, "kubectl", "drain", node, "--delete-emptydir-data", "--timeout=4m")
				report("drained node %s in %s, under %v", node, time.Since(began).Round(time.Second), busy)
				sh(ctx, "kubectl", "uncordon", node)
			}
		})
		Expect(totals.Unknown).To(BeZero())
		r.expectNothingLeft(ctx, t)
	})

	DescribeTable("the loss of the leader's node", func(ctx SpecContext, lose func(context.Context, string) (restore func())) {
		// With the first node closed, the leader is on one that can be lost.
		sh(ctx, "kubectl", "cordon", nodeNames[0])
		r.install(ctx, "extraArgs={--lease=45s,--sweep-interval=5s}", "podLabels.chaos="+t.namespace)
		Expect(r.managerNodes(ctx)).To(ConsistOf(nodeNames[1:]), "an update should leave the replicas on different nodes")
		sh(ctx, "kubectl", "uncordon", nodeNames[0])
		during(ctx, allKinds, func() {
			leader, _ := r.awaitLeader(ctx)
			node := leader.Spec.NodeName
			t.steerTo(ctx, node)
			stranded := t.busyOn(ctx, node)
			restore := lose(ctx, node)
			began := time.Now()
			for _, run := range stranded {
				Eventually(ctx, func() bool { return t.ledger.Status(run).Phase.Finished() }).WithTimeout(t.patience).Should(BeTrue(), run)
			}
			report("the %d Runs of node %s had ended after %s", len(stranded), node, time.Since(began).Round(time.Second))
			restore()
		})
		r.expectNothingLeft(ctx, t)
	},
		Entry("when it dies", func(ctx context.Context, node string) func() {
			sh(ctx, "hack/cluster.sh", "kill", node)
			return func() { sh(ctx, "hack/cluster.sh", "start", node) }
		}),
		Entry("when it is cut off from all but the model and the tools", func(ctx context.Context, node string) func() {
			// The first node routes for the others, over links that bear their names.
			st.Must(cluster.Command(ctx, fmt.Sprintf(`table ip chaos {
				chain from { type filter hook prerouting priority raw; iifname %[1]q tcp dport != %[2]s drop; }
				chain to { type filter hook postrouting priority 0; oifname %[1]q tcp sport != %[2]s drop; }
			}`, node, st.Must(url.Parse(t.url)).Port()), "nft", "--file", "-"))
			return func() { sh(ctx, "nft", "delete table ip chaos") }
		}),
	)
})

// managerNodes returns the node of each replica that isn't stopping.
func (r *release) managerNodes(ctx context.Context) (nodes []string) {
	GinkgoHelper()
	var pods corev1.PodList
	Expect(r.List(ctx, &pods, client.InNamespace(cluster.SystemNamespace), client.MatchingLabels{"app.kubernetes.io/name": "bridle"})).To(Succeed())
	for i := range pods.Items {
		if pods.Items[i].DeletionTimestamp == nil {
			nodes = append(nodes, pods.Items[i].Spec.NodeName)
		}
	}
	return nodes
}

// steerTo closes the other nodes until Runs execute on this one, so that a fault there has something to hit.
func (t *tenant) steerTo(ctx context.Context, node string) {
	GinkgoHelper()
	others := slices.DeleteFunc(slices.Clone(nodeNames), func(name string) bool { return name == node })
	sh(ctx, "kubectl", append([]string{"cordon"}, others...)...)
	Eventually(ctx, func() int { return len(t.busyOn(ctx, node)) }).WithPolling(200 * time.Millisecond).Should(BeNumerically(">=", 5))
	sh(ctx, "kubectl", append([]string{"uncordon"}, others...)...)
}

// busyOn returns the Runs of the ledger that are executing on the node.
func (t *tenant) busyOn(ctx context.Context, node string) (names []string) {
	GinkgoHelper()
	var runs v1alpha1.RunList
	Expect(t.watched.List(ctx, &runs, client.UnsafeDisableDeepCopy)).To(Succeed())
	for i := range runs.Items {
		run, pod := &runs.Items[i], &corev1.Pod{}
		if run.Status.Phase != v1alpha1.RunRunning || t.ledger.Order(run.Name).Name == "" {
			continue
		}
		if t.watched.Get(ctx, t.key(run.Status.Sandbox.Pod), pod) == nil && pod.Spec.NodeName == node {
			names = append(names, run.Name)
		}
	}
	return names
}
