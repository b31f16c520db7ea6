package tool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/expr"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/outbound"
	"bridle.dev/bridle/internal/secret"
)

func (b *Toolbox) request(spec *v1alpha1.HTTPTool) runFunc {
	return func(ctx context.Context, call Call) (Result, error) {
		var connected atomic.Bool
		traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
		request, vars, err := b.newRequest(traced, spec, call)
		if err != nil {
			return notStarted(err)
		}
		network := b.config.Network
		// A Secret may be rotated while the request is under way.
		secrets := network.SecretsOf(spec.Headers, spec.OAuth)
		response, err := NewHTTPClient(network, &spec.Endpoint, func(*http.Request) expr.Vars { return vars }).Do(request)
		secrets = append(secrets, network.SecretsOf(spec.Headers, spec.OAuth)...)
		if err != nil {
			if !connected.Load() {
				return notStarted(unreachable(request, err))
			}
			return Result{Outcome: Unknown}, unreachable(request, err)
		}
		defer response.Body.Close() //nolint:errcheck // Only read.

		body, err := io.ReadAll(io.LimitReader(response.Body, MaxResultBytes+1))
		switch {
		case response.StatusCode >= http.StatusMultipleChoices:
			return statusError(response, secrets.OutOfText(string(body)))
		case err != nil:
			return Result{Outcome: Unknown}, unreachable(request, err)
		case len(body) > MaxResultBytes:
			return Result{Outcome: Completed}, record.Errorf(record.CodeTool,
				"the request succeeded, but its answer is larger than %d MiB", MaxResultBytes>>20)
		}
		result, err := resultOf(response.Header.Get("Content-Type"), body)
		result.Output = secrets.OutOfJSON(result.Output)
		return result, err
	}
}

func (b *Toolbox) newRequest(ctx context.Context, spec *v1alpha1.HTTPTool, call Call) (*http.Request, expr.Vars, error) {
	address, vars, err := b.fillURL(spec, call)
	if err != nil {
		return nil, nil, err
	}
	var body io.Reader
	if spec.Method != http.MethodGet && spec.Method != http.MethodDelete {
		body = bytes.NewReader(record.OrNull(call.Input))
	}
	request, err := http.NewRequestWithContext(ctx, spec.Method, address, body)
	if err != nil {
		return nil, nil, record.Errorf(record.CodeConfig, "http.url: %v", secret.WithoutURL(err))
	}
	request.Header = http.Header{"Accept": {"application/json, */*;q=0.5"}, "User-Agent": {"bridle"}}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if call.IdempotencyKey != "" {
		// Spelled as sendOnce would, which then needs no copy of the request.
		request.Header["idempotency-key"] = []string{call.IdempotencyKey}
	}
	if call.Traceparent != "" {
		request.Header.Set("Traceparent", call.Traceparent)
	}
	return request, vars, nil
}

// fillURL also returns the variables for the headers. A tool without templates needs none, so its input isn't decoded.
func (b *Toolbox) fillURL(spec *v1alpha1.HTTPTool, call Call) (address string, vars expr.Vars, err error) {
	if !expr.IsTemplate(spec.URL) && !slices.ContainsFunc(spec.Headers, func(header v1alpha1.Header) bool { return expr.IsTemplate(header.Value) }) {
		return spec.URL, nil, nil
	}
	vars = b.variables(call.Metadata)
	if vars["input"], err = expr.Decode(call.Input); err != nil {
		return "", nil, err
	}
	if address, err = expr.URL(spec.URL, vars); err != nil {
		return "", nil, record.AsError(err).In("http.url")
	}
	return address, vars, nil
}

func unreachable(request *http.Request, err error) *record.Error {
	if ctx := request.Context(); ctx.Err() != nil {
		return record.AsError(ctx.Err())
	}
	if ofCredentials, ok := errors.AsType[*record.Error](err); ok {
		return ofCredentials
	}
	failure := record.Errorf(record.CodeTool, "no answer from %s: %v", request.URL.Host, outbound.Explain(secret.WithoutURL(err)))
	failure.Retriable = true
	return failure
}

func statusError(response *http.Response, body string) (Result, error) {
	status := response.StatusCode
	if status < http.StatusBadRequest {
		body = "a redirect is followed only within the same origin, and with the same method; set http.url to the final address"
	}
	err := record.Errorf(record.CodeTool, "the server answered %d %s: %s", status, http.StatusText(status), excerpt(strings.TrimSpace(body)))
	err.Status = status
	err.Retriable = status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
	if status == http.StatusGatewayTimeout {
		// A proxy gave up waiting; the service behind it may still do the work.
		return Result{Outcome: Unknown}, err
	}
	return Result{}, err
}

func resultOf(contentType string, body []byte) (Result, error) {
	kind, parameters, _ := mime.ParseMediaType(contentType)
	// Servers often claim Latin-1 for what is UTF-8, and text in another encoding is seldom valid UTF-8.
	if charset, err := htmlindex.Get(parameters["charset"]); err == nil && !utf8.Valid(body) && isText(kind) {
		if decoded, err := charset.NewDecoder().Bytes(body); err == nil {
			body = decoded
		}
	}
	body = bytes.TrimPrefix(body, []byte("\ufeff"))
	trimmed := bytes.TrimSpace(body)
	switch {
	case len(trimmed) == 0:
		return answer(record.OrNull(nil))
	// Many servers send JSON as text/plain, but there 007 and true are text.
	case (strings.HasSuffix(kind, "json") || trimmed[0] == '{' || trimmed[0] == '[') && isJSON(trimmed):
		return answer(json.RawMessage(trimmed))
	case isText(kind) || (utf8.Valid(body) && kind != "application/pdf"):
		return answer(string(body))
	}
	media := record.Media{MediaType: cmp.Or(kind, http.DetectContentType(body)), Data: body}
	return Result{ToolResult: record.ToolResult{Output: record.OrNull(nil), Media: []record.Media{media}}}, nil
}

func isText(kind string) bool {
	return strings.HasPrefix(kind, "text/") || strings.HasSuffix(kind, "json") || strings.HasSuffix(kind, "xml")
}

// isJSON also asks for UTF-8, which json.Valid doesn't and databases do.
func isJSON(data []byte) bool { return json.Valid(data) && utf8.Valid(data) }
