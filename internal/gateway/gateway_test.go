package gateway_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/backend"
	"bridle.dev/bridle/internal/entrypoint"
	"bridle.dev/bridle/internal/gateway"
	"bridle.dev/bridle/internal/pki"
	"bridle.dev/bridle/internal/plan"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/store"
	"bridle.dev/bridle/test/fixture"
	st "bridle.dev/bridle/test/storetest"
)

// namedCore shows which Entrypoint a call has reached.
type namedCore struct {
	entrypoint.Core
	name types.NamespacedName
}

func (c namedCore) List(context.Context, entrypoint.Caller, entrypoint.Filter) ([]string, error) {
	return []string{c.name.String()}, nil
}

var _ = Describe("The gateway", func() {
	var (
		s                  *st.Store
		namespace, address string
		authority          *pki.Authority
		stop               func()
		backends           func(*backend.Backend) gateway.Backends
	)
	serve := func() {
		listener := st.Must((&net.ListenConfig{}).Listen(context.Background(), "tcp", address))
		address = listener.Addr().String()
		server := gateway.New(gateway.Options{
			GetCertificate: authority.GetCertificate, Backend: backends(backend.New(s.Store)), Client: kube.Client,
			Entrypoints: gateway.NewEntrypoints(kube.Client, func(name types.NamespacedName) entrypoint.Core { return namedCore{name: name} }),
		})
		serving, cancel := context.WithCancel(context.Background())
		stopped := st.Async(func() error { return server.Serve(serving, listener) })
		stop = sync.OnceFunc(func() {
			cancel()
			Eventually(stopped).Should(Receive(Succeed()))
		})
		DeferCleanup(stop)
	}
	account := func() *corev1.ServiceAccount {
		return &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "default"}}
	}
	newPod := func(ctx context.Context, name string) record.Pod {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name},
			Spec:       corev1.PodSpec{ServiceAccountName: "default", Containers: []corev1.Container{{Name: "runner", Image: "runner"}}},
		}
		Expect(kube.Client.Create(ctx, pod)).To(Succeed())
		return record.Pod{Namespace: namespace, Name: name, UID: string(pod.UID)}
	}
	token := func(ctx context.Context, pod string, audiences ...string) string {
		request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
		if pod != "" {
			request.Spec.BoundObjectRef = &authenticationv1.BoundObjectReference{APIVersion: "v1", Kind: "Pod", Name: pod}
		}
		Expect(kube.Client.SubResource("token").Create(ctx, account(), request)).To(Succeed())
		return request.Status.Token
	}
	dial := func(token string) (runner *protocol.Client, tokenFile string) {
		tokenFile = filepath.Join(GinkgoT().TempDir(), "token")
		Expect(os.WriteFile(tokenFile, []byte(token), 0o600)).To(Succeed())
		runner = st.Must(protocol.NewClient("https://"+address, authority.CABundle(), tokenFile))
		DeferCleanup(runner.Close)
		return runner, tokenFile
	}
	start := func(ctx context.Context, name string) (*protocol.Client, protocol.Attempt) {
		pod := newPod(ctx, name)
		runner, _ := dial(token(ctx, name, protocol.Audience))
		return runner, s.Start(name, st.In(namespace, st.Harness), st.On(pod)).Attempt
	}
	newTransport := func() *http.Transport {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(authority.CABundle())
		return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	}
	exchange := func(ctx context.Context, token, path string, body io.Reader, length int64) (int, []byte) {
		transport := newTransport()
		defer transport.CloseIdleConnections()
		request := st.Must(http.NewRequestWithContext(ctx, http.MethodPost, "https://"+address+path, body))
		request.Header.Set("Authorization", "Bearer "+token)
		request.ContentLength = length
		response, err := transport.RoundTrip(request)
		Expect(err).NotTo(HaveOccurred())
		answer := st.Must(io.ReadAll(response.Body))
		Expect(response.Body.Close()).To(Succeed())
		return response.StatusCode, answer
	}
	post := func(ctx context.Context, token, path string, body io.Reader, length int64) int {
		status, _ := exchange(ctx, token, path, body, length)
		return status
	}
	memo := protocol.Batch{Number: 1, Entries: []record.Entry{st.Line(record.Memo, "k", `{"n":12345678901234567890,"x":null,"t":"<b>&"}`)}}

	BeforeEach(func(ctx SpecContext) {
		namespace, address = kube.Namespace(ctx), "127.0.0.1:0"
		Expect(kube.Client.Create(ctx, account())).To(Succeed())
		authority = st.Must(pki.Load(ctx, pki.Options{Client: kube.Client, Namespace: namespace, DNSNames: []string{"127.0.0.1"}}))
		s = st.Open("", store.Options{Lease: 30 * time.Millisecond})
		pinned := fixture.Plan("kind: Harness\nmetadata: {name: support}\nspec: {budget: {perRun: {tokens: 10}}}")
		pinned.Skills = map[string]plan.Skill{"one": {Digest: "d"}}
		s.Pin(pinned)
		backends = func(b *backend.Backend) gateway.Backends { return b }
		serve()
	})

	It("changes the pod for a refresh of its Secrets that closely follows another, and once for all that come together", func(ctx SpecContext) {
		stop()
		backends = func(b *backend.Backend) gateway.Backends { return gateway.RefreshSecrets(b, kube.Client) }
		serve()
		runner, attempt := start(ctx, "a")
		var last string
		for range 3 {
			stamps := make([]string, 8)
			var asking errgroup.Group
			for i := range stamps {
				asking.Go(func() (err error) {
					stamps[i], err = runner.RefreshSecrets(ctx, attempt)
					return err
				})
			}
			Expect(asking.Wait()).To(Succeed())
			Expect(stamps).NotTo(ContainElement(last))
			Expect(len(slices.Compact(slices.Sorted(slices.Values(stamps))))).To(BeNumerically("<", len(stamps)))
			var pod corev1.Pod
			Expect(kube.Client.Get(ctx, types.NamespacedName{Namespace: namespace, Name: "a"}, &pod)).To(Succeed())
			last = pod.Annotations[protocol.SecretsStampAnnotation]
			Expect(stamps).To(ContainElement(last))
		}
	})

	It("carries every call and refusal, and users' JSON unchanged", func(ctx SpecContext) {
		runner, attempt := start(ctx, "a")
		data := memo.Entries[0].Data
		Expect(runner.Next(ctx, protocol.Runner{Boot: "b"})).To(And(HaveField("Attempt", attempt), HaveField("Plan", s.PlanJSON)))
		Expect(errors.Join(
			runner.Renew(ctx, attempt), runner.Append(ctx, attempt, memo), s.PutSkill(ctx, namespace, "d", []byte{0, 255}),
			runner.Collect(ctx, attempt, record.File{Path: "f", Content: make([]byte, 1<<20)}),
			runner.Acquire(ctx, attempt, protocol.Permit{Key: "k"}), runner.Settle(ctx, attempt, protocol.Permit{Key: "k", Usage: record.Usage{InputTokens: 10}}),
		)).To(Succeed())
		Expect(runner.Acquire(ctx, attempt, protocol.Permit{Key: "l"})).To(And(st.Refuse(record.CodeBudget, "10 are spent"), HaveField("Scope", "perRun")))
		Expect(runner.Skill(ctx, attempt, "d")).To(Equal([]byte{0, 255}))
		st.Must(runner.Memory(ctx, attempt, protocol.MemoryRequest{Operation: protocol.MemoryWrite, Scope: protocol.ScopeRun, Key: "k", Value: data}))
		Expect(runner.Memory(ctx, attempt, protocol.MemoryRequest{Operation: protocol.MemoryRead, Scope: protocol.ScopeRun, Key: "k"})).
			To(HaveField("Items", ConsistOf(HaveField("Value", data))))
		Expect(runner.End(ctx, attempt, protocol.Ending{Result: &record.Result{Output: data}})).To(Succeed())

		Expect(s.State(ctx, "a")).To(HaveField("Result.Output", data))
		Expect(st.Must(s.Journal(ctx, "a", 0))[0].Data).To(Equal(data))
		Expect(s.Files(ctx, "a")).To(ConsistOf(HaveField("Size", int64(1<<20))))
	})

	It("carries blobs, many at once on one connection", func(ctx SpecContext) {
		runner, attempt := start(ctx, "a")
		var transfers errgroup.Group
		for seed := range byte(8) {
			transfers.Go(func() error {
				blob, err := protocol.PutBlob(ctx, runner, attempt, bytes.NewReader(st.Noise(seed, 3*protocol.PartBytes)))
				if err != nil {
					return err
				}
				content, err := io.ReadAll(protocol.OpenBlob(ctx, runner, attempt, blob))
				if err == nil && record.BlobOf(content) != blob {
					err = errors.New("other content came back")
				}
				return err
			})
		}
		Expect(transfers.Wait()).To(Succeed())
		stranger, own := start(ctx, "b")
		wanted := protocol.PartRequest{Digest: record.BlobOf(st.Noise(0, 3*protocol.PartBytes)).Digest}
		Expect(st.ErrorOf(stranger.GetPart(ctx, own, wanted))).To(st.Refuse(record.CodeValidation, "neither the Run nor its session"))
		Expect(st.ErrorOf(stranger.GetPart(ctx, attempt, wanted))).To(MatchError(protocol.ErrFenced))
	})

	// These bytes are never brought up to date: runners that are at work during an upgrade still send and expect them.
	It("serves a runner of the first release", func(ctx SpecContext) {
		start(ctx, "a")
		own := token(ctx, "a", protocol.Audience)
		Expect(s.PutSkill(ctx, namespace, "d", []byte("x"))).To(Succeed())
		call := func(method, body string, parts ...string) {
			GinkgoHelper()
			request := `{"attempt":{"run":"a","number":1},"body":` + body + `}`
			status, answer := exchange(ctx, own, "/v1/"+method, strings.NewReader(request), int64(len(request)))
			Expect(status).To(Equal(http.StatusOK), method)
			for _, part := range parts {
				Expect(string(answer)).To(ContainSubstring(part), method)
			}
		}
		call("next", `{"boot":"b"}`, `"attempt":{"run":"a","number":1}`, `"job":{`, `"input":"hello"`, `"planDigest":"sha256:`, `"plan":{`, `"lease":30000000`)
		call("renew", `{}`)
		call("append", `{"number":1,"entries":[{"type":"memo","key":"k","at":"2027-01-02T10:00:00Z","data":1}]}`)
		call("journal", `0`, `"seq":1`, `"type":"memo"`, `"key":"k"`, `"data":1`)
		call("skill", `"d"`, `"eA=="`)
		call("collect", `{"path":"f","content":"eA=="}`)
		call("memory", `{"operation":"Write","scope":"run","key":"k","value":2}`)
		call("memory", `{"operation":"Read","scope":"run","key":"k"}`, `"items":[{`, `"value":2`)
		call("acquire", `{"key":"k","usage":{"inputTokens":1}}`)
		call("settle", `{"key":"k","usage":{"inputTokens":1}}`)
		call("end", `{"batch":{"number":2},"result":{"output":3}}`)
		Expect(st.Content(s.File(ctx, st.Namespace, "a", "f"))).To(BeEquivalentTo("x"))
		Expect(s.State(ctx, "a")).To(HaveField("Result.Output", BeEquivalentTo("3")))
	})

	It("opens no other pod's attempt, though the pods share an account", func(ctx SpecContext) {
		_, theirs := start(ctx, "a")
		runner, own := start(ctx, "b")
		Expect([]error{
			runner.Renew(ctx, theirs), runner.Append(ctx, theirs, memo), runner.End(ctx, theirs, protocol.Ending{}),
			runner.Collect(ctx, theirs, record.File{Path: "f"}), st.ErrorOf(runner.Skill(ctx, theirs, "d")),
			runner.Acquire(ctx, theirs, protocol.Permit{}), runner.Settle(ctx, theirs, protocol.Permit{}),
			st.ErrorOf(backend.New(s.Store).ForPod(st.Pod("b")).JournalPage(ctx, theirs, 0)),
			st.ErrorOf(runner.Memory(ctx, theirs, protocol.MemoryRequest{Operation: protocol.MemoryList, Scope: protocol.ScopeRun})),
		}).To(HaveEach(MatchError(protocol.ErrFenced)))
		Expect(runner.Next(ctx, protocol.Runner{Boot: "b"})).To(HaveField("Attempt", own))
	})

	It("gives an Entrypoint's pod its own Entrypoint, and any other pod none", func(ctx SpecContext) {
		reach := func(name, label, ownerKind, owner string) ([]string, error) {
			newPod(ctx, name)
			pod := &corev1.Pod{}
			Expect(kube.Client.Get(ctx, types.NamespacedName{Namespace: namespace, Name: name}, pod)).To(Succeed())
			pod.Labels = map[string]string{v1alpha1.EntrypointLabel: label}
			if owner != "" {
				pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: owner, UID: "owner", Controller: new(true)}}
			}
			Expect(kube.Client.Update(ctx, pod)).To(Succeed())
			connection, _ := dial(token(ctx, name, protocol.Audience))
			return entrypoint.Remote(connection.Exchange).List(ctx, entrypoint.Caller{}, entrypoint.Filter{})
		}
		Expect(reach("shop", "shop", "ReplicaSet", "shop-1")).To(ConsistOf(namespace + "/shop"))
		Expect(reach("desk", "desk", "ReplicaSet", "desk-1")).To(ConsistOf(namespace + "/desk"))
		Expect([]error{
			st.ErrorOf(reach("sandbox", "", "", "")), st.ErrorOf(reach("labelled", "shop", "", "")),
			st.ErrorOf(reach("of-another-kind", "shop", "StatefulSet", "shop-1")), st.ErrorOf(reach("of-another-name", "shop", "ReplicaSet", "desk-1")),
		}).To(HaveEach(st.Refuse(record.CodePermission, "serves no Entrypoint")))
	})

	It("takes only a token that is bound to an existing pod and to its audience", func(ctx SpecContext) {
		newPod(ctx, "a")
		newPod(ctx, "gone")
		ofGone := token(ctx, "gone", protocol.Audience)
		Expect(kube.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gone"}})).To(Succeed())
		renew := func(token string) int { return post(ctx, token, "/v1/renew", strings.NewReader("{}"), 2) }

		Expect(renew(token(ctx, "a", protocol.Audience))).To(Equal(protocol.StatusFenced))
		for _, bad := range []string{"", "nonsense", token(ctx, "a"), token(ctx, "a", "other"), token(ctx, "", protocol.Audience), ofGone} {
			Expect(renew(bad)).To(Equal(http.StatusUnauthorized))
		}
	})

	It("refuses what it can't read before reading it", func(ctx SpecContext) {
		newPod(ctx, "a")
		good := token(ctx, "a", protocol.Audience)
		endless, writer := io.Pipe()
		DeferCleanup(writer.Close)
		Expect(post(ctx, good, "/v1/append", endless, protocol.MaxRequestBytes+1)).To(Equal(protocol.StatusRefused))
		Expect(post(ctx, good, "/v1/append", strings.NewReader("{"), 1)).To(Equal(protocol.StatusRefused))
		Expect(post(ctx, good, "/v1/append", io.MultiReader(strings.NewReader("{}")), -1)).To(Equal(http.StatusLengthRequired))
		Expect(post(ctx, good, "/v2/append", strings.NewReader("{}"), 2)).To(Equal(http.StatusNotFound))
	})

	It("limits the rate of each pod", func(ctx SpecContext) {
		handler := gateway.NewHandler(gateway.Options{Backend: backend.New(s.Store), Client: kube.Client})
		call := func(token string) int {
			request, response := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/renew", nil), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+token)
			request.ContentLength = -1
			handler.ServeHTTP(response, request)
			return response.Code
		}
		newPod(ctx, "busy")
		newPod(ctx, "calm")
		busy := token(ctx, "busy", protocol.Audience)
		Eventually(call).WithArguments(busy).WithPolling(0).Should(Equal(http.StatusTooManyRequests))
		Expect(call(token(ctx, "calm", protocol.Audience))).To(Equal(http.StatusLengthRequired))
	})

	Describe("on its socket", func() {
		var (
			own   string
			calls *callWatcher
		)
		open := func(ctx context.Context, token string) (*websocket.Conn, error) {
			//nolint:bodyclose // Dial closes it.
			conn, _, err := websocket.Dial(ctx, "https://"+address+protocol.SocketPath, &websocket.DialOptions{
				HTTPClient: &http.Client{Transport: newTransport()}, HTTPHeader: http.Header{"Authorization": {"Bearer " + token}},
			})
			if err == nil {
				DeferCleanup(func() { _ = conn.CloseNow() })
			}
			return conn, err
		}
		send := func(ctx context.Context, conn *websocket.Conn, message []byte) (status int, _ error) {
			if err := conn.Write(ctx, websocket.MessageBinary, message); err != nil {
				return 0, err
			}
			_, answer, err := conn.Read(ctx)
			if err != nil {
				return 0, err
			}
			return st.Must(protocol.DecodeSocketAnswer(answer)).Status, nil
		}
		call := func(id uint64, path, token string) []byte {
			return protocol.SocketCall{ID: id, Path: path, Token: token, Body: []byte("{}")}.Encode()
		}
		BeforeEach(func(ctx SpecContext) {
			stop()
			calls = &callWatcher{}
			backends = func(b *backend.Backend) gateway.Backends { calls.backend = b; return calls }
			serve()
			newPod(ctx, "own")
			own = token(ctx, "own", protocol.Audience)
		})

		It("checks the token of the connection, and that of each call", func(ctx SpecContext) {
			Expect(st.ErrorOf(open(ctx, "nonsense"))).To(MatchError(ContainSubstring("401")))
			conn := st.Must(open(ctx, own))
			Expect(send(ctx, conn, call(1, "/v1/renew", own))).To(Equal(protocol.StatusFenced))
			Expect(send(ctx, conn, call(2, "/v1/renew", ""))).To(Equal(http.StatusUnauthorized))
			Expect(send(ctx, conn, call(3, "/v1/renew", token(ctx, "own", "other")))).To(Equal(http.StatusUnauthorized))
		})

		It("serves no call that must take its turn", func(ctx SpecContext) {
			conn := st.Must(open(ctx, own))
			for id, path := range []string{protocol.JournalPath, protocol.GetPartPath, protocol.SocketPath, "/v2/renew"} {
				Expect(send(ctx, conn, call(uint64(id), path, own))).To(Equal(http.StatusNotFound), path)
			}
		})

		It("closes a connection whose message is cut short or too large, and serves the next", func(ctx SpecContext) {
			tooLarge := protocol.SocketCall{Path: "/v1/append", Token: own, Body: make([]byte, 2*protocol.LargeCall)}.Encode()
			for _, message := range [][]byte{nil, []byte("short"), []byte("12345678/v1/renew\n"), tooLarge} {
				Expect(st.ErrorOf(send(ctx, st.Must(open(ctx, own)), message))).To(HaveOccurred())
			}
			Expect(send(ctx, st.Must(open(ctx, own)), call(1, "/v1/renew", own))).To(Equal(protocol.StatusFenced))
		})

		It("answers a call that panics, and goes on", func(ctx SpecContext) {
			conn := st.Must(open(ctx, own))
			Expect(send(ctx, conn, call(1, "/v1/settle", own))).To(Equal(http.StatusServiceUnavailable))
			Expect(send(ctx, conn, call(2, "/v1/renew", own))).To(Equal(protocol.StatusFenced))
		})

		It("answers beside calls that block, and ends those when their caller or its pod gives up", func(ctx SpecContext) {
			runner, attempt := start(ctx, "a")
			patience, giveUp := context.WithCancel(ctx)
			first := st.Async(func() error { return st.ErrorOf(runner.Answers(patience, attempt, 0)) })
			conn := st.Must(open(ctx, own))
			Expect(conn.Write(ctx, websocket.MessageBinary, protocol.SocketCall{Path: "/v1/answers", Token: own, Body: []byte(`{"body":0}`)}.Encode())).To(Succeed())
			Eventually(calls.blocked.Load).Should(BeEquivalentTo(2))
			Expect(runner.Append(ctx, attempt, memo)).To(Succeed())
			Expect(send(ctx, conn, call(0, "/v1/renew", own))).To(Equal(http.StatusTooManyRequests), "the id is in use")

			giveUp()
			Eventually(first).Should(Receive(MatchError(context.Canceled)))
			Eventually(calls.blocked.Load).Should(BeEquivalentTo(1))
			Expect(conn.CloseNow()).To(Succeed())
			Eventually(calls.blocked.Load).Should(BeZero())
		})

		It("gives each of many callers its own answer, of any size, while others give up", func(ctx SpecContext) {
			runner, attempt := start(ctx, "a")
			var callers errgroup.Group
			for i := range 200 {
				callers.Go(func() error {
					if i%3 == 0 {
						brief, cancel := context.WithTimeout(ctx, time.Duration(i)*50*time.Microsecond)
						defer cancel()
						_, _ = runner.Answers(brief, attempt, 0)
					}
					digest := strings.Repeat(strconv.Itoa(i), i*i)
					answer, err := runner.Skill(ctx, attempt, digest)
					if err == nil && string(answer) != digest {
						err = fmt.Errorf("caller %d got another's answer", i)
					}
					return err
				})
			}
			Expect(callers.Wait()).To(Succeed())
			Eventually(calls.blocked.Load).Should(BeZero())
		})

		Describe("handing over a shared pod's Runs", func() {
			var runner *protocol.Client
			var shared store.Placement
			queue := func(name string, options ...st.Option) {
				s.Queue(name, append(options, st.In(namespace, st.Harness), func(a *store.Admission) { a.Placement = &shared })...)
			}
			// take plays a runner that begins every Run that it gets. It returns how many round trips had been made by each.
			take := func(ctx context.Context, room int, names ...string) (trips []int) {
				GinkgoHelper()
				self := protocol.Runner{Boot: "b", Room: room}
				for _, name := range names {
					assignment := st.Must(runner.Next(ctx, self))
					Expect(assignment.Task.Name).To(Equal(name))
					Expect(assignment.Plan != nil).To(Equal(assignment.PlanDigest != self.PlanDigest), "a Plan comes when it differs from the last")
					self.Holding, self.PlanDigest = append(self.Holding, assignment.Attempt), assignment.PlanDigest
					trips = append(trips, int(calls.offers.Load()))
				}
				return trips
			}
			BeforeEach(func(ctx SpecContext) {
				shared = store.Placement{Pod: newPod(ctx, "shared"), Shared: true}
				runner, _ = dial(token(ctx, "shared", protocol.Audience))
			})

			It("sends as many at once as the runner has room for, each with the Plan that it needs", func(ctx SpecContext) {
				queue("a")
				queue("b", func(a *store.Admission) {
					a.Plan, a.PlanDigest, _ = fixture.Plan("kind: Harness\nmetadata: {name: support}\nspec: {}").Encode()
				})
				queue("c")
				queue("d")
				queue("e")
				Expect(take(ctx, 2, "a", "b", "c", "d", "e")).To(Equal([]int{1, 1, 1, 2, 2}))
			})

			It("sends one to a runner that names no room", func(ctx SpecContext) {
				queue("a")
				queue("b")
				Expect(take(ctx, 0, "a", "b")).To(Equal([]int{1, 2}))
			})

			It("sends none behind a large one, and a resumed one behind none", func(ctx SpecContext) {
				queue("a", func(a *store.Admission) {
					a.Task.Input = st.Must(record.Marshal(strings.Repeat("x", protocol.LargeCall)))
				})
				queue("b")
				queue("c")
				st.Must(s.Assign(ctx, "c", st.Must(s.Lose(ctx, "c", 1)).Attempt, shared))
				queue("d")
				Expect(take(ctx, 10, "a", "b", "c", "d")).To(Equal([]int{1, 2, 3, 3}))
			})
		})
	})

	Describe("resuming long journals", func() {
		const entries = 6
		large := `"` + strings.Repeat("x", 600<<10) + `"`
		var pages *pageWatcher
		// resumed returns a runner whose pod has the second attempt of a Run.
		resumed := func(ctx context.Context, name string) *protocol.Client {
			first := s.Start(name, st.In(namespace, st.Harness))
			for i := range entries {
				first.Append(st.Line(record.Memo, record.Key("").Nth("memo", i), large), st.Line(record.ModelDelta, "delta", `"d"`))
			}
			st.Must(s.Lose(ctx, name, 1))
			st.Must(s.Assign(ctx, name, 1, store.Placement{Pod: newPod(ctx, name)}))
			runner, _ := dial(token(ctx, name, protocol.Audience))
			return runner
		}
		BeforeEach(func() {
			stop()
			pages = &pageWatcher{}
			backends = func(b *backend.Backend) gateway.Backends { pages.backend = b; return pages }
			serve()
		})

		It("holds one page at a time, and gives each runner its whole journal", func(ctx SpecContext) {
			runners := []*protocol.Client{resumed(ctx, "a"), resumed(ctx, "b"), resumed(ctx, "c")}
			var all sync.WaitGroup
			for _, runner := range runners {
				all.Go(func() {
					defer GinkgoRecover()
					journal := st.Must(runner.Next(ctx, protocol.Runner{Boot: "b"})).Journal
					Expect(journal).To(HaveLen(entries))
					for i, entry := range journal {
						Expect(entry.Key).To(Equal(record.Key("").Nth("memo", i)))
						Expect(string(entry.Data)).To(Equal(large))
					}
				})
			}
			all.Wait()
			Expect(pages.overlapped.Load()).To(BeFalse())
			Expect(pages.served.Load()).To(BeEquivalentTo(len(runners) * (entries/2 + 1)))
		})

		It("sends no page that the runner has kept", func(ctx SpecContext) {
			const lastSeq = 2*entries - 1
			journal := st.Must(resumed(ctx, "a").Next(ctx, protocol.Runner{Boot: "b", Kept: map[string]int64{"a": lastSeq - 1}})).Journal
			Expect(journal).To(HaveExactElements(HaveField("Seq", BeEquivalentTo(lastSeq))))
			Expect(pages.served.Load()).To(BeEquivalentTo(2))
		})

		It("gives no runner the part of a journal whose Run was deleted meanwhile", func(ctx SpecContext) {
			runner := resumed(ctx, "a")
			pages.after = func() { _ = s.DeleteRun(ctx, "a") }
			next := st.Async(func() error { return st.ErrorOf(runner.Next(ctx, protocol.Runner{Boot: "b"})) })
			Eventually(pages.served.Load).Should(BeEquivalentTo(2))
			Consistently(next).ShouldNot(Receive())
		})
	})

	Describe("and its client", func() {
		It("carry on through a restart of the manager", func(ctx SpecContext) {
			runner, attempt := start(ctx, "a")
			st.Must(runner.Next(ctx, protocol.Runner{Boot: "b"}))
			stop()
			appended := st.Async(func() error { return runner.Append(ctx, attempt, memo) })
			Consistently(appended).ShouldNot(Receive())
			serve()
			Eventually(appended).Should(Receive(Succeed()))
			Expect(s.Journal(ctx, "a", 0)).To(HaveLen(1))
		})

		It("wait out a store that fails, until the caller gives up", func(ctx SpecContext) {
			runner, attempt := start(ctx, "a")
			Expect(s.Close()).To(Succeed())
			patience, giveUp := context.WithCancel(ctx)
			appended := st.Async(func() error { return runner.Append(patience, attempt, memo) })
			Consistently(appended).ShouldNot(Receive())
			giveUp()
			Eventually(appended).Should(Receive(MatchError(context.Canceled)))
		})

		It("commit each batch of a busy runner once, through a restart, until it is fenced", func(ctx SpecContext) {
			const batches = 100
			runner, attempt := start(ctx, "a")
			batch := func(n int) protocol.Batch {
				return protocol.Batch{Number: int64(n + 1), Entries: []record.Entry{st.Line(record.Memo, record.Key("").Nth("memo", n), "1")}}
			}
			for n := range batches {
				if n == batches/2 {
					stop()
					serve()
				}
				Expect(runner.Append(ctx, attempt, batch(n))).To(Succeed())
			}
			st.Must(s.Lose(ctx, "a", 1))
			Expect(runner.Append(ctx, attempt, batch(batches))).To(MatchError(protocol.ErrFenced))
			Expect(s.Journal(ctx, "a", 0)).To(HaveLen(batches))
		})

		It("pick up a rotated token", func(ctx SpecContext) {
			_, attempt := start(ctx, "a")
			runner, tokenFile := dial("expired")
			appended := st.Async(func() error { return runner.Append(ctx, attempt, memo) })
			Consistently(appended).ShouldNot(Receive())
			Expect(os.WriteFile(tokenFile, []byte(token(ctx, "a", protocol.Audience)+"\n"), 0o600)).To(Succeed())
			Eventually(appended).Should(Receive(Succeed()))
		})

		It("send nothing to a server that another CA signed", func(ctx SpecContext) {
			_, attempt := start(ctx, "a")
			authority = st.Must(pki.Load(ctx, pki.Options{Client: kube.Client, Namespace: kube.Namespace(ctx)}))
			runner, _ := dial(token(ctx, "a", protocol.Audience))
			Consistently(st.Async(func() error { return runner.Append(ctx, attempt, memo) })).ShouldNot(Receive())
			Expect(s.Journal(ctx, "a", 0)).To(BeEmpty())
		})
	})
})

// callWatcher counts offers. Its Answers block until they are cancelled, its Skill echoes, and its Settle panics.
type callWatcher struct {
	backend         *backend.Backend
	blocked, offers atomic.Int32
}

func (w *callWatcher) ForPod(pod record.Pod) protocol.Service {
	return watchedCalls{w.backend.ForPod(pod), w}
}

type watchedCalls struct {
	protocol.Service
	*callWatcher
}

func (p watchedCalls) Offer(ctx context.Context, runner protocol.Runner, accept func(protocol.Offer) bool) error {
	p.offers.Add(1)
	return p.Service.Offer(ctx, runner, accept)
}

func (p watchedCalls) Answers(ctx context.Context, _ protocol.Attempt, _ int64) ([]record.Entry, error) {
	p.blocked.Add(1)
	defer p.blocked.Add(-1)
	<-ctx.Done()
	return nil, ctx.Err()
}

func (watchedCalls) Skill(_ context.Context, _ protocol.Attempt, digest string) ([]byte, error) {
	return []byte(digest), nil
}

func (watchedCalls) Settle(context.Context, protocol.Attempt, protocol.Permit) error { panic("a bug") }

// pageWatcher sees each page of a journal that the gateway asks for.
type pageWatcher struct {
	backend      *backend.Backend
	open, served atomic.Int32
	overlapped   atomic.Bool
	after        func()
}

func (w *pageWatcher) ForPod(pod record.Pod) protocol.Service {
	return watchedPod{w.backend.ForPod(pod), w}
}

type watchedPod struct {
	protocol.Service
	*pageWatcher
}

func (p watchedPod) JournalPage(ctx context.Context, attempt protocol.Attempt, afterSeq int64) ([]record.Entry, error) {
	if p.open.Add(1) > 1 {
		p.overlapped.Store(true)
	}
	defer p.open.Add(-1)
	defer p.served.Add(1)
	if p.after != nil {
		defer p.after()
	}
	return p.Service.JournalPage(ctx, attempt, afterSeq)
}
