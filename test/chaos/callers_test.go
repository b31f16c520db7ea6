//go:build chaos

package chaos_test

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/clients"
)

const (
	callerKey = "chaos"
	// callerGap is the time between the requests of applications, beside the Runs that are applied.
	callerGap = 3 * time.Second
)

func callerDefinitions() string {
	return "---\n{apiVersion: v1, kind: Secret, metadata: {name: callers}, stringData: {app: " + callerKey + "}}\n" +
		object("Entrypoint", "desk", "agents: [clerk]", "workflows: [signoff]",
			"callers: [{name: app, apiKey: {secretKeyRef: {name: callers, key: app}}, actsForUsers: true}]")
}

// asOrdered gives a caller's Run the name and the bare metadata by which the ledger knows a Run.
func asOrdered(run *v1alpha1.Run) *v1alpha1.Run {
	if run.Labels[v1alpha1.EntrypointLabel] == "" {
		return run
	}
	run = run.DeepCopy()
	run.Name, run.Labels, run.Annotations = run.Spec.Metadata["userId"], nil, nil
	return run
}

// call streams Runs through the Entrypoint until enough have begun. Each client must get every event once, from one Run.
func (t *tenant) call(ctx context.Context, enough func() bool) {
	address := "http://" + sh(ctx, "kubectl", "get", "service/desk", "--namespace", t.namespace, "--output=jsonpath={.spec.clusterIP}")
	patient, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var calling sync.WaitGroup
	count := 0
	for ; ctx.Err() == nil && !enough(); pause(ctx, callerGap) {
		count++
		order, route := clerkOrder, "POST /v1/agents/clerk/runs"
		if count%3 == 0 {
			order, route = approvedKind.order, "POST /v1/workflows/signoff/runs"
		}
		order.Name = fmt.Sprint("caller-", count)
		t.ledger.Open(order)
		calling.Go(func() {
			defer GinkgoRecover()
			user := clients.As(address, callerKey).With("Bridle-User", order.Name)
			received := slices.Collect(user.With("Idempotency-Key", "only").Persist(patient, route, clients.Say(order.Name, "")))
			Expect(received).To(ContainElement(HaveField("ID", "end")), "%s heard of no end. Its Run: %+v", order.Name, t.ledger.Status(order.Name))
			run := gjson.Parse(received[len(received)-1].Data)
			Expect(run.Get("output").Str).To(Equal(order.Name), run.Raw)
			Expect(slices.Collect(user.Persist(patient, "GET /v1/runs/"+run.Get("id").Str+"/events", ""))).To(Equal(received))
		})
	}
	defer time.AfterFunc(2*t.patience, giveUp).Stop()
	calling.Wait()

	var runs v1alpha1.RunList
	Expect(insist(ctx, func() error {
		return t.kube.List(ctx, &runs, client.InNamespace(t.namespace), client.HasLabels{v1alpha1.EntrypointLabel})
	})).To(Succeed())
	Expect(runs.Items).To(HaveLen(count), "one Run for each request")
	report("%d callers got every event once", count)
}
