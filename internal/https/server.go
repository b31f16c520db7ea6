// Package https runs the manager's TLS servers.
package https

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/go-logr/logr"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	pingInterval  = time.Minute
	drainTimeout  = 3 * time.Second
	// MaxCalls bounds those under way on one connection. It leaves room for a shared pod, each of whose Runs keeps a call open.
	MaxCalls = 10000
)

// Server is a TLS server as a Runnable that every replica runs. Its requests
// end when it stops, since calls that block would otherwise hold up a restart.
type Server struct {
	Name    string
	Address string
	TLS     *tls.Config
	Handler http.Handler
}

// NeedLeaderElection is false: a replica serves whether or not it leads.
func (*Server) NeedLeaderElection() bool { return false }

// Start listens on Address and serves until ctx ends.
func (s *Server) Start(ctx context.Context) error {
	listener, err := (&net.ListenConfig{}).Listen(ctx, "tcp", s.Address)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return s.Serve(ctx, listener)
}

// Serve is Start on a listener that is already open.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	logger := logf.FromContext(ctx).WithName(s.Name)
	server := &http.Server{
		Handler: s.Handler, TLSConfig: s.TLS.Clone(),
		BaseContext:       func(net.Listener) context.Context { return logf.IntoContext(ctx, logger) },
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: MaxCalls, SendPingTimeout: pingInterval},
		// These are mostly handshakes that a probe or a dying pod broke off.
		ErrorLog: slog.NewLogLogger(logr.ToSlogHandler(logger), slog.LevelDebug),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.ServeTLS(listener, "", "") }()
	select {
	case err := <-failed:
		return fmt.Errorf("%s: %w", s.Name, err)
	case <-ctx.Done():
	}
	// Shutdown misses a listener that is not yet being served, so the port is free only after this.
	defer func() { <-failed }()
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if err := server.Shutdown(drain); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}
