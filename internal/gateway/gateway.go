// Package gateway serves protocol.Backend to runners, over TLS. A caller is
// the pod that its token is bound to, and reaches only that pod's attempts.
package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"bridle.dev/bridle/internal/https"
	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
)

const (
	// callTimeout ends a call that blocks, so that its token is checked again and an idle pod dials again.
	callTimeout = 45 * time.Second
	// Large calls share a semaphore of protocol.MaxRequestBytes, which bounds the manager's memory. Each takes at least
	// leastTurn of it, since more parts of blobs at once would only queue up at the store.
	leastTurn             = protocol.MaxRequestBytes / 16
	transferTimeout       = 5 * time.Second
	transferTimeoutPerMiB = 200 * time.Millisecond
)

// Backends gives each pod its view of the manager.
type Backends interface {
	ForPod(record.Pod) protocol.Service
}

// Options configure the gateway.
type Options struct {
	// Address is where to listen, as in ":8443".
	Address        string
	GetCertificate func(*tls.ClientHelloInfo) (*tls.Certificate, error)
	Backend        Backends
	// Entrypoints, if set, serves the pods of Entrypoints.
	Entrypoints *Entrypoints
	// Client creates TokenReviews.
	Client client.Writer
}

// New returns the gateway as a Runnable that every replica runs.
func New(options Options) *https.Server {
	return &https.Server{
		Name: "gateway", Address: options.Address,
		TLS:     &tls.Config{GetCertificate: options.GetCertificate, MinVersion: tls.VersionTLS13},
		Handler: NewHandler(options),
	}
}

// method answers one kind of call from a pod.
type method func(ctx context.Context, from record.Pod, body []byte) ([]byte, error)

type handler struct {
	callers *callers
	methods map[string]method
	large   *semaphore.Weighted
	pages   *semaphore.Weighted
	faults  rate.Sometimes
}

// NewHandler returns the gateway without its listener.
func NewHandler(options Options) http.Handler {
	methods := map[string]method{}
	for path, serve := range protocol.Handlers() {
		methods[path] = func(ctx context.Context, from record.Pod, body []byte) ([]byte, error) {
			return serve(ctx, options.Backend.ForPod(from), body)
		}
	}
	if options.Entrypoints != nil {
		options.Entrypoints.addMethods(methods)
	}
	return &handler{
		callers: newCallers(options.Client),
		faults:  rate.Sometimes{Interval: 10 * time.Second},
		methods: methods, large: semaphore.NewWeighted(protocol.MaxRequestBytes), pages: semaphore.NewWeighted(1),
	}
}

// rejection is an error with a status of its own. The client pauses and repeats the call.
type rejection struct {
	status  int
	message string
}

func (r *rejection) Error() string { return r.message }

var (
	errNoMethod = &rejection{http.StatusNotFound, "this manager has no such method; it may be older than the runner"}
	errOverRate = &rejection{http.StatusTooManyRequests, "the pod is over its request rate"}
	errNoLength = &rejection{http.StatusLengthRequired, "a call must state its length"}
)

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), callTimeout)
	defer cancel()
	if err := h.serve(ctx, w, r); err != nil {
		status, body := h.failure(ctx, r.URL.Path, err)
		respond(w, status, body)
	}
}

// serve has written nothing if it returns an error.
func (h *handler) serve(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	method, known := h.methods[r.URL.Path]
	opensSocket := r.URL.Path == protocol.SocketPath
	if !opensSocket && (!known || r.Method != http.MethodPost) {
		return errNoMethod
	}
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	caller, err := h.admit(ctx, token)
	switch {
	case err != nil:
		return err
	case opensSocket:
		h.serveSocket(w, r)
		return nil
	case r.ContentLength < 0:
		return errNoLength
	default:
		return h.call(ctx, w, r, method, caller)
	}
}

// admit finds the token's pod, and counts the call against its rate.
func (h *handler) admit(ctx context.Context, token string) (*caller, error) {
	caller, err := h.callers.identify(ctx, token)
	if err == nil && !caller.calls.Allow() {
		return nil, errOverRate
	}
	return caller, err
}

// call reads the request, runs the method and writes the answer.
func (h *handler) call(ctx context.Context, w http.ResponseWriter, r *http.Request, method method, from *caller) error {
	if r.ContentLength > protocol.MaxRequestBytes {
		return protocol.TooLarge()
	}
	answersWithPart := r.URL.Path == protocol.GetPartPath
	if r.ContentLength > protocol.LargeCall || answersWithPart {
		done, err := takeTurn(ctx, from.large, h.large, max(r.ContentLength, leastTurn))
		if err != nil {
			return err
		}
		defer done()
		if err := http.NewResponseController(w).SetReadDeadline(transferDeadline(r.ContentLength)); err != nil {
			return err
		}
	}
	body := make([]byte, r.ContentLength)
	if _, err := io.ReadFull(r.Body, body); err != nil {
		return err
	}
	// A page may hold one entry of any size, so they are read and sent one at a time.
	paging := r.URL.Path == protocol.JournalPath
	if paging {
		done, err := takeTurn(ctx, from.page, h.pages, 1)
		if err != nil {
			return err
		}
		defer done()
	}
	answer, err := method(ctx, from.pod, body)
	if err == nil && (paging || answersWithPart) {
		err = http.NewResponseController(w).SetWriteDeadline(transferDeadline(int64(len(answer))))
	}
	if err == nil {
		respond(w, protocol.StatusDone, answer)
	}
	return err
}

// takeTurn acquires the pod's own semaphore before the shared one, so that one pod can't crowd out the others.
func takeTurn(ctx context.Context, own, shared *semaphore.Weighted, weight int64) (done func(), err error) {
	if err := own.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	if err := shared.Acquire(ctx, weight); err != nil {
		own.Release(1)
		return nil, err
	}
	return func() {
		shared.Release(weight)
		own.Release(1)
	}, nil
}

// transferDeadline keeps a runner that stalls from holding on to its turn.
func transferDeadline(size int64) time.Time {
	return time.Now().Add(transferTimeout + time.Duration(size>>20)*transferTimeoutPerMiB)
}

// failure returns the answer to a call that ended with err.
func (h *handler) failure(ctx context.Context, path string, err error) (status int, body []byte) {
	rejected, isRejection := errors.AsType[*rejection](err)
	refusal, refused := errors.AsType[*record.Error](err)
	switch {
	case isRejection:
		return rejected.status, []byte(rejected.message)
	case errors.Is(err, protocol.ErrFenced):
		return protocol.StatusFenced, nil
	case refused && refusal.Code != record.CodeState:
		body, _ := record.Marshal(refusal)
		return protocol.StatusRefused, body
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return protocol.StatusAgain, nil
	default:
		// The runner waits out a store that is full or away, so this is the only place where the cause shows.
		if ctx.Err() == nil {
			h.faults.Do(func() { logf.FromContext(ctx).Error(err, "A runner's call failed and will be repeated", "path", path) })
		}
		return http.StatusServiceUnavailable, []byte(err.Error())
	}
}

func respond(w http.ResponseWriter, status int, body []byte) {
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(status)
	// If the write fails, the runner repeats its call or loses its lease.
	_, _ = w.Write(body)
}
