package dashboard_test

import (
	"context"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/dashboard"
	"bridle.dev/bridle/internal/local"
	"bridle.dev/bridle/internal/manifest"
	"bridle.dev/bridle/internal/runs"
	"bridle.dev/bridle/test/browser"
	"bridle.dev/bridle/test/fixture"
	"bridle.dev/bridle/test/scripted"
)

func TestDashboard(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(12 * time.Second)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	RunSpecs(t, "Dashboard")
}

// chromium is started by the first spec that needs it.
var chromium *browser.Chromium

var _ = AfterSuite(func() {
	if chromium != nil {
		chromium.Stop()
	}
})

func visit(link string) *browser.Tab {
	if chromium == nil {
		chromium = browser.Start(GinkgoT())
	}
	return chromium.Visit(link)
}

// tester is what a spec and a benchmark have in common.
type tester interface {
	Cleanup(func())
	TempDir() string
}

// background runs work until the test ends, and waits for it then.
func background(t tester, work func(context.Context) error) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- work(ctx) }()
	t.Cleanup(func() {
		cancel()
		Expect(<-ended).To(Succeed())
	})
}

func serve(t tester, options dashboard.Options) *dashboard.Server {
	server, err := dashboard.Listen(context.Background(), options)
	Expect(err).NotTo(HaveOccurred())
	background(t, server.Serve)
	return server
}

// desk is a state directory, its dashboard and a model.
type desk struct {
	*dashboard.Server
	t        tester
	state    *local.State
	source   runs.Source
	modelURL string
}

func newDesk(t tester, script scripted.Script) *desk {
	model := httptest.NewServer(scripted.New(script))
	t.Cleanup(model.Close)
	state, err := local.Open(context.Background(), t.TempDir())
	Expect(err).NotTo(HaveOccurred())
	source := local.NewDirectory(state)
	t.Cleanup(func() { Expect(source.Close()).To(Succeed()) })
	server := serve(t, dashboard.Options{Source: source, Target: ".bridle", Local: true, Namespace: "default"})
	return &desk{Server: server, t: t, state: state, source: source, modelURL: model.URL + "/v1"}
}

func object(kind, name string, fields ...string) string {
	return "kind: " + kind + "\nmetadata: {name: " + name + "}\nspec: {" + strings.Join(fields, ", ") + "}"
}

// harness returns Harness "h", whose model costs a thousandth of a dollar a token.
func (d *desk) harness(fields ...string) string {
	model := `models: [{name: m, provider: OpenAI, model: test, baseURL: "` + d.modelURL + `", price: {input: 1000, output: 1000}}]`
	return object("Harness", "h", append(fields, model)...)
}

// execute returns when each Run has ended or waits for a person.
func (d *desk) execute(documents ...string) []*v1alpha1.Run {
	return d.executeSet(fixture.Load(documents...))
}

func (d *desk) executeSet(set *manifest.Set) []*v1alpha1.Run {
	ended, err := d.state.Execute(context.Background(), set.Runs, local.Options{Manifests: set})
	Expect(err).NotTo(HaveOccurred())
	return ended
}

// attend executes Runs as a command that stays for their approvals does.
func (d *desk) attend(documents ...string) {
	set := fixture.Load(documents...)
	background(d.t, func(ctx context.Context) error {
		_, err := d.state.Execute(ctx, set.Runs, local.Options{Manifests: set, AwaitApprovals: true})
		return err
	})
}

// host returns the link of a dashboard that has these definitions and executes Runs, as with -f.
func (d *desk) host(documents ...string) string {
	links := make(chan string, 1)
	options := local.Options{Manifests: fixture.Load(documents...)}
	background(d.t, func(ctx context.Context) error {
		defer close(links)
		return d.state.Host(ctx, options, func(ctx context.Context, launcher runs.Launcher) error {
			server, err := dashboard.Listen(ctx, dashboard.Options{Source: d.source, Launcher: launcher, Target: ".bridle", Local: true, Namespace: "default"})
			if err != nil {
				return err
			}
			links <- server.NewLink()
			return server.Serve(ctx)
		})
	})
	return <-links
}

// await holds a reply until the event, or until the request is given up.
func await(r *scripted.Request, event <-chan struct{}) {
	select {
	case <-event:
	case <-r.Context.Done():
	}
}

// failsOn is a model that refuses one prompt.
func failsOn(prompt string) scripted.Script {
	return func(r *scripted.Request) scripted.Reply {
		if r.Prompt == prompt {
			return scripted.Fail(400, "no such thing")
		}
		return scripted.Text("re: " + r.Prompt)
	}
}

// run returns the Run that the specs call r.
func (d *desk) run() (*v1alpha1.Run, error) {
	return d.state.Run(types.NamespacedName{Namespace: "default", Name: "r"})
}

var (
	plainAgent = object("Agent", "a", "harness: h", "instructions: Answer.")
	plainRun   = object("Run", "r", "agent: a", "input: hello")
	saysHi     = scripted.Sequence(scripted.Text("hi"))
)

func inPhase(phase v1alpha1.RunPhase) OmegaMatcher { return HaveField("Status.Phase", phase) }

var holding = browser.Holding
