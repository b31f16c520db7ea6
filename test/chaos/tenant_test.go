//go:build chaos

package chaos_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/test/chaos"
	"bridle.dev/bridle/test/cluster"
	"bridle.dev/bridle/test/scripted"
	st "bridle.dev/bridle/test/storetest"
)

var seed = flag.Uint64("seed", 1, "decides the order of Runs and of faults, and whom each fault hits")

// seeded gives each purpose numbers of its own, so that their interleaving changes none of them.
func seeded(purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(*seed, uint64(crc32.ChecksumIEEE([]byte(purpose)))))
}

// held begins the name of a Run whose approval is left to the spec.
const held = "held"

// tenant is one user of Bridle: a namespace, the servers that its Runs call, and someone who approves.
type tenant struct {
	*outside
	kube           *cluster.Cluster
	namespace, url string
	modelTimeout   time.Duration
	maxPodRestarts int
	// patience is how long no Run at all may finish before the rest count as stuck.
	patience time.Duration
	ttl      *metav1.Duration
	// watched outlasts a restart of the API server.
	watched  cache.Cache
	approver string
	decided  sync.Map
}

func newTenant(kube *cluster.Cluster, namespace string) *tenant {
	GinkgoHelper()
	ctx, stop := context.WithCancel(context.Background())
	DeferCleanup(stop)
	t := &tenant{kube: kube, namespace: namespace, modelTimeout: 5 * time.Minute, maxPodRestarts: 100, patience: 90 * time.Second, outside: &outside{
		ledger: chaos.NewLedger(), latency: 400 * time.Millisecond, mishaps: make(chan scripted.Script), open: make(chan struct{}),
	}}
	close(t.open)
	t.cancel = t.cancelRun
	server := st.Must(kube.Serve(ctx, t.handler()))
	DeferCleanup(server.Close)
	t.url = server.URL

	var me authenticationv1.SelfSubjectReview
	Expect(kube.Create(ctx, &me)).To(Succeed())
	t.approver = me.Status.UserInfo.Username

	t.watched = st.Must(cache.New(kube.Config, cache.Options{
		Scheme: kube.Scheme(), DefaultNamespaces: map[string]cache.Config{namespace: {}}, DefaultTransform: cache.TransformStripManagedFields(),
	}))
	see := func(object any) { t.see(ctx, object.(*v1alpha1.Run)) }
	st.Must(st.Must(t.watched.GetInformer(ctx, &v1alpha1.Run{})).AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: see, UpdateFunc: func(_, object any) { see(object) },
	}))
	go func() { _ = t.watched.Start(ctx) }()
	Expect(t.watched.WaitForCacheSync(ctx)).To(BeTrue())
	return t
}

func (t *tenant) apply(ctx context.Context, manifests string) {
	GinkgoHelper()
	Expect(t.kube.ApplyWithModel(ctx, t.namespace, manifests, cluster.Model{BaseURL: t.url + "/v1"})).To(Succeed())
}

// create makes a Run whose input is its name, by which the model and the tools know it.
func (t *tenant) create(ctx context.Context, k kind, name, session string) {
	GinkgoHelper()
	k.order.Name, k.order.Session = name, session
	t.ledger.Open(k.order)
	var timeout *metav1.Duration
	if k.timeout > 0 {
		timeout = &metav1.Duration{Duration: k.timeout}
	}
	Expect(insist(ctx, func() error {
		return client.IgnoreAlreadyExists(t.kube.Create(ctx, &v1alpha1.Run{
			ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: name},
			Spec: v1alpha1.RunSpec{
				Agent: k.agent, Workflow: k.workflow, Input: json.RawMessage(strconv.Quote(name)), Session: session, TTLAfterFinished: t.ttl, Timeout: timeout,
			},
		}))
	})).To(Succeed())
}

// label gives a Run a later resource version than the turns that were created after it.
func (t *tenant) label(ctx context.Context, name string) {
	GinkgoHelper()
	Expect(t.patch(ctx, name, `{"metadata":{"labels":{"`+chaos.EditLabel+`":"yes"}}}`)).To(Succeed())
}

func (t *tenant) patch(ctx context.Context, name, patch string) error {
	run := &v1alpha1.Run{ObjectMeta: metav1.ObjectMeta{Namespace: t.namespace, Name: name}}
	return insist(ctx, func() error {
		return client.IgnoreNotFound(t.kube.Patch(ctx, run, client.RawPatch(types.MergePatchType, []byte(patch))))
	})
}

func (t *tenant) see(ctx context.Context, run *v1alpha1.Run) {
	ordered := asOrdered(run)
	if retry := t.ledger.Saw(ordered); retry != nil {
		// A retry that can't be created shows in the audit.
		go func() { _ = insist(ctx, func() error { return client.IgnoreAlreadyExists(t.kube.Create(ctx, retry)) }) }()
	}
	for _, question := range run.Status.PendingQuestions {
		if _, done := t.decided.LoadOrStore(run.Name+question.ID, true); !done {
			answer := fmt.Sprintf(`{"spec":{"answers":[{"id":%q,"value":%q}]}}`, question.ID, ordered.Name)
			// A Run that gets no answer shows in the audit.
			go func() { _ = t.patch(ctx, run.Name, answer) }()
		}
	}
	for _, pending := range run.Status.PendingApprovals {
		if _, done := t.decided.LoadOrStore(run.Name+pending.ID, true); done || strings.HasPrefix(run.Name, held) {
			continue
		}
		go func() {
			// Some wait for long enough to give up their pods.
			pause(ctx, time.Duration(seeded(ordered.Name).IntN(4000))*time.Millisecond)
			// A Run that gets no answer shows in the audit.
			_ = t.decide(ctx, run.Name, pending.ID)
		}()
	}
}

// decide answers an approval so that the Run ends as it was ordered to.
func (t *tenant) decide(ctx context.Context, name, id string) error {
	return insist(ctx, func() error {
		var run v1alpha1.Run
		if err := t.kube.Get(ctx, t.key(name), &run); err != nil || run.Status.Phase.Finished() {
			return client.IgnoreNotFound(err)
		}
		order, patch := asOrdered(&run).Name, client.MergeFrom(run.DeepCopy())
		switch t.ledger.Order(order).End {
		case v1alpha1.RunCancelled:
			run.Spec.Cancel = true
		case v1alpha1.RunFailed:
			run.Spec.Approvals = append(run.Spec.Approvals, v1alpha1.Approval{ID: id, Decision: v1alpha1.DecisionRejected, Approver: t.approver})
		default:
			t.ledger.Approved(order)
			run.Spec.Approvals = append(run.Spec.Approvals, v1alpha1.Approval{ID: id, Decision: v1alpha1.DecisionApproved, Approver: t.approver})
		}
		err := t.kube.Patch(ctx, &run, patch)
		if err == nil {
			t.ledger.Accepted(order)
		}
		return err
	})
}

func (t *tenant) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: t.namespace, Name: name}
}

func (t *tenant) await(ctx context.Context, run string, phase v1alpha1.RunPhase) v1alpha1.RunStatus {
	GinkgoHelper()
	var status v1alpha1.RunStatus
	describe := func() string {
		return fmt.Sprintf("Run %s: %+v %+v %+v", run, status.Error, status.Steps, status.Conditions)
	}
	Eventually(ctx, func() bool {
		status = t.ledger.Status(run)
		return status.Phase == phase || status.Phase.Finished()
	}).WithPolling(10*time.Millisecond).Should(BeTrue(), describe)
	Expect(status.Phase).To(Equal(phase), describe)
	return status
}

// audit waits for as long as Runs keep finishing, and expects the ledger to be clean.
func (t *tenant) audit(ctx context.Context) chaos.Totals {
	GinkgoHelper()
	for left, since := t.ledger.Unfinished(), time.Now(); left > 0 && time.Since(since) < t.patience && ctx.Err() == nil; {
		pause(ctx, 100*time.Millisecond)
		if now := t.ledger.Unfinished(); now != left {
			left, since = now, time.Now()
		}
	}
	totals, breaches := t.ledger.Audit()
	report("ledger: %+v", totals)
	if len(breaches) > 0 {
		Fail(fmt.Sprintf("%d promises were broken with seed %d:\n%s", len(breaches), *seed, strings.Join(breaches[:min(len(breaches), 20)], "\n")))
	}
	return totals
}

// insist repeats a call to an API server that may be away.
func insist(ctx context.Context, call func() error) error {
	var last error
	err := cluster.Poll(ctx, func(context.Context) (bool, error) {
		last = call()
		return last == nil || apierrors.IsInvalid(last), nil
	})
	return errors.Join(err, last)
}

// report prints a figure at once, since a scenario takes minutes.
func report(format string, arguments ...any) {
	fmt.Printf("%s  %s\n", time.Now().Format(time.TimeOnly), fmt.Sprintf(format, arguments...))
}
