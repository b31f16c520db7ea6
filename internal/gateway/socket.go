package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"sync"
	"time"

	"github.com/coder/websocket"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"bridle.dev/bridle/internal/https"
	"bridle.dev/bridle/internal/protocol"
)

const (
	// maxMessageBytes leaves room for a call's path.
	maxMessageBytes = protocol.LargeCall + maxTokenBytes + 1<<10
	// socketIdle closes the socket of a pod that has gone. A live one repeats a blocked call after callTimeout.
	socketIdle = 2 * time.Minute
)

// socket serves the calls on one pod's connection. Each is checked as a request would be, with the token that it brings.
type socket struct {
	*handler
	conn *websocket.Conn
	// writing keeps the wait for other answers out of an answer's deadline.
	writing sync.Mutex

	mu      sync.Mutex
	cancels map[uint64]context.CancelFunc
}

// serveSocket returns once the connection has ended, and its calls with it.
func (h *handler) serveSocket(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered.
	}
	conn.SetReadLimit(maxMessageBytes)
	s := &socket{handler: h, conn: conn, cancels: map[uint64]context.CancelFunc{}}
	var calls sync.WaitGroup
	defer calls.Wait()
	ctx, end := context.WithCancel(r.Context())
	defer end()
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	idle := time.AfterFunc(socketIdle, end)
	defer idle.Stop()

	for {
		_, message, err := conn.Read(context.WithoutCancel(ctx))
		if err != nil {
			return
		}
		idle.Reset(socketIdle)
		call, err := protocol.DecodeSocketCall(message)
		if err != nil {
			return
		}
		if call.Path == "" {
			s.cancel(call.ID)
		} else if running, begun := s.begin(ctx, call.ID); begun {
			calls.Go(func() {
				defer s.finish(call.ID)
				s.send(ctx, s.answer(running, call))
			})
		} else {
			s.send(ctx, protocol.SocketAnswer{ID: call.ID, Status: http.StatusTooManyRequests, Body: []byte("the pod has too many calls under way")})
		}
	}
}

func (s *socket) begin(ctx context.Context, id uint64) (_ context.Context, begun bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, taken := s.cancels[id]; taken || len(s.cancels) >= https.MaxCalls {
		return nil, false
	}
	ctx, s.cancels[id] = context.WithTimeout(ctx, callTimeout)
	return ctx, true
}

func (s *socket) cancel(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if cancel, running := s.cancels[id]; running {
		cancel()
	}
}

func (s *socket) finish(id uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancels[id]()
	delete(s.cancels, id)
}

func (s *socket) answer(ctx context.Context, call protocol.SocketCall) protocol.SocketAnswer {
	answer := protocol.SocketAnswer{ID: call.ID, Status: protocol.StatusDone}
	var err error
	if answer.Body, err = s.invoke(ctx, call); err != nil {
		answer.Status, answer.Body = s.failure(ctx, call.Path, err)
	}
	return answer
}

func (s *socket) invoke(ctx context.Context, call protocol.SocketCall) (_ []byte, err error) {
	defer func() {
		// net/http does this for a request: one pod's call must not end the manager.
		if cause := recover(); cause != nil {
			logf.FromContext(ctx).Error(fmt.Errorf("%v", cause), "A call panicked", "path", call.Path, "stack", string(debug.Stack()))
			err = errors.New("the manager failed on this call")
		}
	}()
	method, known := s.methods[call.Path]
	if !known || !protocol.FitsSocket(call.Path, len(call.Body)) {
		return nil, errNoMethod
	}
	from, err := s.admit(ctx, call.Token)
	if err != nil {
		return nil, err
	}
	return method(ctx, from.pod, call.Body)
}

// send closes the socket if the answer can't be written in time. The pod then repeats its calls.
func (s *socket) send(ctx context.Context, answer protocol.SocketAnswer) {
	s.writing.Lock()
	defer s.writing.Unlock()
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), transferDeadline(int64(len(answer.Body))))
	defer cancel()
	message, err := s.conn.Writer(ctx, websocket.MessageBinary)
	if err == nil {
		_, err = (&net.Buffers{answer.Head(), answer.Body}).WriteTo(message)
	}
	if err != nil || message.Close() != nil {
		_ = s.conn.CloseNow()
	}
}
