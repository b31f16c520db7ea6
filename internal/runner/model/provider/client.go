package provider

import (
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"time"

	"bridle.dev/bridle/internal/runner/outbound"
	"bridle.dev/bridle/internal/secret"
)

const (
	maxErrorBody = 64 << 10
	maxRedirects = 3
)

// Connections are shared by every Run of the process.
var Connections = &http.Transport{
	Proxy:                  outbound.Proxy,
	OnProxyConnectResponse: outbound.NameProxy,
	DialContext:            (&net.Dialer{Timeout: 10 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
	TLSHandshakeTimeout:    10 * time.Second,
	ForceAttemptHTTP2:      true,
	// One dead HTTP/2 connection would otherwise take every call until its timeout.
	HTTP2:                  &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
	MaxIdleConnsPerHost:    1024,
	IdleConnTimeout:        90 * time.Second,
	MaxResponseHeaderBytes: 1 << 20,
	WriteBufferSize:        smallBody,
}

// checkRedirect keeps net/http from carrying the prompt, and keys outside Authorization, to any host.
func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0].URL
	if len(via) > maxRedirects || next.Method != http.MethodPost || next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		return http.ErrUseLastResponse
	}
	return nil
}

// NewPost returns a request that sends JSON to a path below a base URL, whose query it keeps.
// The adapters encode their own bodies, so an SDK would only add its size to the runner.
func NewPost(ctx context.Context, base *url.URL, path string, body ...[]byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(path).String(), nil)
	if err != nil {
		return nil, secret.WithoutURL(err)
	}
	setBody(request, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "bridle")
	return request, nil
}

// Send adds the alias's own headers, which win over the adapter's, and sends the request.
func (a *Access) Send(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, a.Header)
	return a.Do(request)
}

// BaseURL parses an alias's baseURL. Its error doesn't quote the URL, which may hold a key.
func BaseURL(text string) (*url.URL, error) {
	base, err := url.Parse(text)
	if err != nil || base.Host == "" {
		return nil, Failf(Misconfigured, "baseURL is not a URL such as https://host/v1")
	}
	return base, nil
}

// Do sends a request as it is. Any answer but a success comes back as a *Failure.
func (a *Access) Do(request *http.Request) (*http.Response, error) {
	response, err := (&http.Client{Transport: a.Transport, CheckRedirect: checkRedirect}).Do(request)
	if err != nil {
		return nil, unreachable(request.URL.Host, err)
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close() //nolint:errcheck // Only read.
	// The status is enough to classify the failure, so a body that breaks off is no error.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody))
	return nil, refused(response, body)
}
