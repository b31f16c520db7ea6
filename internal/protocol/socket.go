package protocol

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/semaphore"
)

// writeTimeout closes a socket that takes no more bytes. A write can't end with its caller's context, which would break off the other calls.
const writeTimeout = 2 * time.Second

// socket is one connection to SocketPath. When it fails, so do all calls on it.
type socket struct {
	conn    *websocket.Conn
	open    context.Context
	close   context.CancelCauseFunc
	writing *semaphore.Weighted

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan<- SocketAnswer
}

func (c *Client) callOnSocket(ctx context.Context, call SocketCall) (int, []byte, error) {
	s, err := c.openSocket(ctx, call.Token)
	if err != nil {
		return 0, nil, err
	}
	answer, err := s.call(ctx, call)
	return answer.Status, answer.Body, err
}

// openSocket dials unless the last socket still works.
func (c *Client) openSocket(ctx context.Context, token string) (*socket, error) {
	if s := c.socket.Load(); s.works() {
		return s, nil
	}
	if err := c.dialling.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.dialling.Release(1)
	if s := c.socket.Load(); s.works() {
		return s, nil
	}

	ctx, cancel := context.WithTimeout(ctx, 2*pingInterval)
	defer cancel()
	//nolint:bodyclose // Dial closes it.
	conn, response, err := websocket.Dial(ctx, c.url+SocketPath, &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: authorization(token)})
	if err != nil {
		if response != nil && response.StatusCode == http.StatusUnauthorized {
			err = ErrUnauthenticated
		}
		// During an upgrade, the next connection may reach a replica that has the socket.
		c.http.CloseIdleConnections()
		return nil, err
	}
	s := newSocket(conn)
	c.socket.Store(s)
	return s, nil
}

func newSocket(conn *websocket.Conn) *socket {
	s := &socket{conn: conn, writing: semaphore.NewWeighted(1), waiting: map[uint64]chan<- SocketAnswer{}}
	s.open, s.close = context.WithCancelCause(context.Background())
	context.AfterFunc(s.open, func() { _ = conn.CloseNow() })
	conn.SetReadLimit(-1)
	go func() { s.close(s.readAnswers()) }()
	go func() { s.close(s.ping()) }()
	return s
}

func (s *socket) works() bool { return s != nil && s.open.Err() == nil }

func (s *socket) call(ctx context.Context, call SocketCall) (SocketAnswer, error) {
	answered := make(chan SocketAnswer, 1)
	s.mu.Lock()
	s.lastID++
	call.ID, s.waiting[s.lastID] = s.lastID, answered
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, call.ID)
	}()

	if err := s.write(ctx, call); err != nil {
		return SocketAnswer{}, err
	}
	select {
	case answer := <-answered:
		return answer, nil
	case <-s.open.Done():
		return SocketAnswer{}, context.Cause(s.open)
	case <-ctx.Done():
		go s.write(s.open, SocketCall{ID: call.ID}) //nolint:errcheck // If it fails, the socket's end cancels the call.
		return SocketAnswer{}, ctx.Err()
	}
}

func (s *socket) write(ctx context.Context, call SocketCall) error {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.writing.Release(1)
	limited, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	err := s.conn.Write(limited, websocket.MessageBinary, call.Encode())
	if err != nil {
		s.close(err)
	}
	return err
}

func (s *socket) readAnswers() error {
	for {
		_, message, err := s.conn.Read(context.Background())
		if err != nil {
			return err
		}
		answer, err := DecodeSocketAnswer(message)
		if err != nil {
			return err
		}
		s.mu.Lock()
		answered := s.waiting[answer.ID]
		s.mu.Unlock()
		select {
		case answered <- answer:
		default: // The caller has given up.
		}
	}
}

func (s *socket) ping() (err error) {
	for ticks := time.Tick(pingInterval); err == nil; {
		select {
		case <-s.open.Done():
			return nil
		case <-ticks:
		}
		limited, cancel := context.WithTimeout(s.open, pingInterval)
		err = s.conn.Ping(limited)
		cancel()
	}
	return err
}
