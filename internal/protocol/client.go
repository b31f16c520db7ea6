package protocol

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"bridle.dev/bridle/internal/record"
)

const (
	firstPause = 20 * time.Millisecond
	// longestPause is also how long a runner may take to notice that the manager is back.
	longestPause = time.Second
	dialTimeout  = 2 * time.Second
	// pingInterval finds a manager whose node went away without closing the connection.
	pingInterval = 15 * time.Second
	// tokenReuse is well within the time for which the kubelet leaves an old token valid.
	tokenReuse = 30 * time.Second
)

// Client is the Backend of a runner in a pod.
type Client struct {
	url       string
	tokenFile string
	http      *http.Client
	socket    atomic.Pointer[socket]
	dialling  *semaphore.Weighted
	// large is held during a large call. The gateway reads one at a time, and the unread bodies of
	// the others would fill the HTTP/2 flow control window and stall that one.
	large *semaphore.Weighted

	mu        sync.Mutex
	token     string
	tokenRead time.Time

	// asking is held while Next waits for an Offer. offers has the lines of those that came with the last one.
	asking sync.Mutex
	offers []byte
}

var _ Backend = (*Client)(nil)

// NewClient returns a Client for the gateway at url, which it trusts only by the PEM certificates in caBundle.
func NewClient(url string, caBundle []byte, tokenFile string) (*Client, error) {
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM(caBundle) {
		return nil, fmt.Errorf("%s holds no PEM certificate", EnvGatewayCA)
	}
	if !strings.HasPrefix(url, "https://") {
		return nil, fmt.Errorf("%s is %q, which is no https URL", EnvGatewayURL, url)
	}
	// The socket starts as HTTP/1. The other calls share one connection, which pings keep watch on.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	transport := &http.Transport{
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS13},
		TLSHandshakeTimeout: pingInterval,
		DisableCompression:  true,
		Protocols:           &protocols,
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingInterval},
	}
	return &Client{
		url: strings.TrimSuffix(url, "/"), tokenFile: tokenFile, http: &http.Client{Transport: transport},
		dialling: semaphore.NewWeighted(1), large: semaphore.NewWeighted(1),
	}, nil
}

// Close drops the connections.
func (c *Client) Close() {
	c.http.CloseIdleConnections()
	if s := c.socket.Load(); s != nil {
		s.close(net.ErrClosed)
	}
}

// Renew implements Backend.
func (c *Client) Renew(ctx context.Context, attempt Attempt) error {
	return onlyError(methodRenew.call(ctx, c, attempt, nothing{}))
}

// Append implements Backend.
func (c *Client) Append(ctx context.Context, attempt Attempt, batch Batch) error {
	return onlyError(methodAppend.call(ctx, c, attempt, batch))
}

// End implements Backend.
func (c *Client) End(ctx context.Context, attempt Attempt, ending Ending) error {
	return onlyError(methodEnd.call(ctx, c, attempt, ending))
}

// Answers implements Backend.
func (c *Client) Answers(ctx context.Context, attempt Attempt, afterSeq int64) ([]record.Entry, error) {
	return methodAnswers.call(ctx, c, attempt, afterSeq)
}

// Skill implements Backend.
func (c *Client) Skill(ctx context.Context, attempt Attempt, digest string) ([]byte, error) {
	return methodSkill.call(ctx, c, attempt, digest)
}

// Collect implements Backend.
func (c *Client) Collect(ctx context.Context, attempt Attempt, file record.File) error {
	return onlyError(methodCollect.call(ctx, c, attempt, file))
}

// Memory implements Backend.
func (c *Client) Memory(ctx context.Context, attempt Attempt, request MemoryRequest) (MemoryReply, error) {
	return methodMemory.call(ctx, c, attempt, request)
}

// Acquire implements Backend.
func (c *Client) Acquire(ctx context.Context, attempt Attempt, permit Permit) error {
	return onlyError(methodAcquire.call(ctx, c, attempt, permit))
}

// Settle implements Backend.
func (c *Client) Settle(ctx context.Context, attempt Attempt, permit Permit) error {
	return onlyError(methodSettle.call(ctx, c, attempt, permit))
}

func onlyError(_ nothing, err error) error { return err }

func (m method[In, Out]) call(ctx context.Context, c *Client, attempt Attempt, in In) (out Out, err error) {
	body, err := record.Marshal(request[In]{Attempt: attempt, Body: in})
	if err != nil {
		return out, record.Errorf(record.CodeInternal, "the %s call can't be encoded: %v", m.name, err)
	}
	if len(body) > MaxRequestBytes {
		return out, TooLarge()
	}
	answer, err := c.Exchange(ctx, m.name, body)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(answer, &out); err != nil {
		return out, unreadableAnswer(m.name, err)
	}
	return out, nil
}

func unreadableAnswer(name string, err error) error {
	return record.Errorf(record.CodeInternal, "the gateway's answer to %s can't be read: %v", name, err)
}

// Exchange repeats a call until the gateway answers it.
func (c *Client) Exchange(ctx context.Context, name string, body []byte) ([]byte, error) {
	if len(body) > LargeCall {
		if err := c.large.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer c.large.Release(1)
	}
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: longestPause}
	for reported := false; ; {
		status, answer, err := c.try(ctx, PathPrefix+name, body)
		switch status {
		case StatusDone:
			return answer, nil
		case StatusAgain:
			continue
		case StatusFenced:
			return nil, ErrFenced
		case StatusRefused:
			refusal := record.Errorf(record.CodeInternal, "the gateway refused the %s call", name)
			_ = json.Unmarshal(answer, refusal)
			return nil, refusal
		}
		if ctx.Err() == nil && !reported {
			reported = true
			slog.WarnContext(ctx, "Waiting for the gateway", "call", name, "cause", cmp.Or(err, fmt.Errorf("status %d: %.300s", status, answer)))
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(pauses.NextBackOff()):
		}
	}
}

// try makes the call once. The status is 0 if there was no answer.
func (c *Client) try(ctx context.Context, path string, body []byte) (status int, answer []byte, err error) {
	token, err := c.readToken()
	if err != nil {
		return 0, nil, err
	}
	if FitsSocket(path, len(body)) {
		status, answer, err = c.callOnSocket(ctx, SocketCall{Path: path, Token: token, Body: body})
	} else {
		status, answer, err = c.post(ctx, path, token, body)
	}
	if status == http.StatusUnauthorized || errors.Is(err, ErrUnauthenticated) {
		c.mu.Lock()
		c.tokenRead = time.Time{}
		c.mu.Unlock()
	}
	return status, answer, err
}

func (c *Client) post(ctx context.Context, path, token string, body []byte) (int, []byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header = authorization(token)
	response, err := c.http.Do(request)
	if err != nil {
		return 0, nil, err
	}
	var answer bytes.Buffer
	answer.Grow(int(max(response.ContentLength, 0)) + bytes.MinRead)
	_, err = io.Copy(&answer, response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return 0, nil, err
	}
	return response.StatusCode, answer.Bytes(), nil
}

func authorization(token string) http.Header {
	return http.Header{"Authorization": {"Bearer " + token}}
}

func (c *Client) readToken() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.tokenRead) > tokenReuse {
		token, err := os.ReadFile(c.tokenFile)
		if err != nil {
			return "", err
		}
		c.token, c.tokenRead = strings.TrimSpace(string(token)), time.Now()
	}
	return c.token, nil
}
