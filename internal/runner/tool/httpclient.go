package tool

import (
	"net/http"
	"strings"
	"time"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/expr"
	"bridle.dev/bridle/internal/runner/outbound"
)

const maxRedirects = 5

var transport = &http.Transport{
	Proxy:                  outbound.Proxy,
	OnProxyConnectResponse: outbound.NameProxy,
	ForceAttemptHTTP2:      true,
	MaxIdleConnsPerHost:    256,
	// A request on a connection that the server is just closing has an unknown
	// outcome, so idle connections are closed sooner than any common server closes them.
	IdleConnTimeout:        1500 * time.Millisecond,
	MaxResponseHeaderBytes: 256 << 10,
}

// NewHTTPClient returns a client that adds the endpoint's credentials; vars gives the variables of its headers.
// It repeats no POST that may have been carried out, and follows only redirects that
// keep the origin and the meaning of the request; any other comes back as the response.
func NewHTTPClient(network *outbound.Network, endpoint *v1alpha1.Endpoint, vars func(*http.Request) expr.Vars) *http.Client {
	var sender http.RoundTripper = sendOnce{network.Transport(transport)}
	if len(endpoint.Headers) > 0 || endpoint.OAuth != nil {
		sender = network.Authorize(sender, network.Credentials(endpoint.Headers, endpoint.OAuth, vars))
	}
	return &http.Client{Transport: sender, CheckRedirect: checkRedirect}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	// On 301 and 302 a POST turns into a GET, which would report success for work that was never done.
	keepsMeaning := next.Method == via[len(via)-1].Method || next.Response.StatusCode == http.StatusSeeOther
	if len(via) > maxRedirects || !keepsMeaning || next.URL.Scheme != first.URL.Scheme || !strings.EqualFold(next.URL.Host, first.URL.Host) {
		return http.ErrUseLastResponse
	}
	return nil
}

// sendOnce keeps net/http from repeating, after a dropped connection, any request
// that has an Idempotency-Key. It looks for that header only by its canonical name.
type sendOnce struct{ next http.RoundTripper }

func (s sendOnce) RoundTrip(request *http.Request) (*http.Response, error) {
	for _, name := range []string{"Idempotency-Key", "X-Idempotency-Key"} {
		if values := request.Header[name]; values != nil {
			request = request.Clone(request.Context())
			delete(request.Header, name)
			request.Header[strings.ToLower(name)] = values
		}
	}
	return s.next.RoundTrip(request)
}
