// Package cohere speaks Cohere's rerank format, which Jina, Voyage, vLLM,
// OpenRouter and Azure AI Foundry serve too.
package cohere

import (
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

// DefaultBaseURL is Cohere's own service.
const DefaultBaseURL = "https://api.cohere.com/v2"

// Host sends a body to a path below an alias's base URL. Several providers
// serve this format, and each authenticates in its own way.
type Host interface {
	BasePath() string
	Post(ctx context.Context, access *provider.Access, path string, body ...[]byte) (*http.Response, error)
}

// Reranker is the adapter for one alias.
type Reranker struct {
	Host  Host
	Model string
}

// Rerank implements provider.Reranker.
func (r Reranker) Rerank(ctx context.Context, access *provider.Access, request provider.Ranking, meter *provider.Meter) ([]provider.Ranked, error) {
	body := wire.Field("model", wire.String(r.Model)).Merged(request.Options).
		With("query", wire.String(request.Query)).With("documents", wire.Strings(request.Documents))
	if request.TopN > 0 {
		body = body.With("top_n", wire.Int(int64(request.TopN)))
	}
	path := "rerank"
	if strings.Trim(r.Host.BasePath(), "/") == "" {
		path = "v2/rerank"
	}
	response, err := r.Host.Post(ctx, access, path, body.JSON()) //nolint:bodyclose // ReadObject closes it.
	if err != nil {
		return nil, err
	}
	reply, err := provider.ReadObject(response, meter)
	if err != nil {
		return nil, err
	}
	for _, path := range []string{"usage.total_tokens", "meta.tokens.input_tokens", "meta.billed_units.input_tokens"} {
		if tokens := reply.Get(path); tokens.Exists() {
			meter.Usage = &record.Usage{InputTokens: tokens.Int()}
		}
	}
	return read(reply, len(request.Documents))
}

func read(reply gjson.Result, documents int) ([]provider.Ranked, error) {
	results := reply.Get("results")
	if !results.IsArray() {
		results = reply.Get("data") // Voyage
	}
	if !results.Get("0").IsObject() {
		return nil, provider.Unexpected("results", reply)
	}
	var ranking []provider.Ranked
	seen := make([]bool, documents)
	for _, result := range results.ForEach {
		index, score := result.Get("index"), result.Get("relevance_score")
		if index.Type != gjson.Number || !provider.Finite(score) {
			return nil, provider.Unexpected("index or relevance_score in a result", result)
		}
		if index.Int() < 0 || index.Int() >= int64(documents) || seen[index.Int()] {
			return nil, provider.Failf(provider.Malformed, "the reply ranks document %s twice, or a document that was not sent", index.Raw)
		}
		seen[index.Int()] = true
		ranking = append(ranking, provider.Ranked{Index: int(index.Int()), Score: score.Num})
	}
	return ranking, nil
}
