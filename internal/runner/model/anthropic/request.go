// Package anthropic speaks Anthropic's Messages API.
package anthropic

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

const (
	defaultBaseURL = "https://api.anthropic.com"
	// apiVersion is the one that this package reads and writes, and that gateways implement.
	apiVersion = "2023-06-01"
)

var breakpoint = json.RawMessage(`{"type":"ephemeral"}`)

// Post sends the body of a request.
type Post func(ctx context.Context, access *provider.Access, body ...[]byte) (*http.Response, error)

// Generator is the adapter for one alias.
type Generator struct {
	spec   *v1alpha1.Model
	claude provider.Claude
	issuer string
	post   Post
}

// New returns the Generator of an alias at Anthropic, or at a server that copies its API.
func New(spec *v1alpha1.Model) (*Generator, error) {
	base, err := provider.BaseURL(cmp.Or(spec.BaseURL, defaultBaseURL))
	if err != nil {
		return nil, err
	}
	// Anthropic's base URL has no version and OpenAI's has one, so users write either.
	base.Path = strings.TrimSuffix(strings.TrimSuffix(base.Path, "/"), "/v1")
	return NewHosted(spec, base.Host, func(ctx context.Context, access *provider.Access, body ...[]byte) (*http.Response, error) {
		request, err := provider.NewPost(ctx, base, "v1/messages", body...)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Anthropic-Version", apiVersion)
		if access.Key != "" {
			request.Header.Set("X-Api-Key", access.Key)
		}
		return access.Send(request)
	}), nil
}

// NewHosted returns the Generator of an alias whose Claude is served at host, and reached with post.
func NewHosted(spec *v1alpha1.Model, host string, post Post) *Generator {
	return &Generator{spec: spec, claude: provider.ClaudeNamed(spec.Model), issuer: "anthropic:" + host, post: post}
}

// Traits implements provider.Generator.
func (g *Generator) Traits() provider.Traits {
	return provider.Traits{Issuer: g.issuer, Format: g.claude.TakesFormat(), ClosedSchemas: true, NeedsTools: true}
}

// Generate implements provider.Generator.
func (g *Generator) Generate(ctx context.Context, access *provider.Access, request *provider.Request, draft *provider.Draft) error {
	head := g.head(request, draft)
	fragments, err := request.Transcript.EncodeBound(request.Messages, provider.Binding{
		System: head.Get("system"), Tools: head.Get("tools"), IsThinking: isThinking, Enforced: g.claude.BindsThinking(gjson.ParseBytes(head.Get("thinking"))),
	}, draft, g.message)
	if err != nil {
		return err
	}
	response, err := g.post(ctx, access, head.Ending("messages", provider.Alternating(request.Messages, fragments, nil))...) //nolint:bodyclose // Read closes it.
	if err != nil {
		return err
	}
	reply := &reply{draft: draft, resumed: request.Resumes()}
	defer reply.noteHosted()
	return provider.Read(response, provider.ServerSent, reply, draft)
}

func (g *Generator) head(request *provider.Request, draft *provider.Draft) wire.Object {
	thinking := gjson.ParseBytes(request.Options.Get("thinking"))
	head := wire.Field("model", wire.String(g.spec.Model)).
		With("max_tokens", wire.Int(g.claude.DefaultMaxTokens(thinking))).
		With("max_tokens", request.Settings.MaxTokens).
		With("temperature", g.claude.Temperature(request.Settings, thinking, draft))
	if request.Stream {
		head = head.With("stream", wire.Bool(true))
	}
	if request.Format != nil {
		head = head.With("output_config", wire.Field("format", wire.Typed("json_schema").With("schema", request.Format.Schema).JSON()).JSON())
	}
	if request.Settings.Serial() {
		head = head.With("tool_choice", serialChoice())
	}

	// The breakpoints on the tools and the system prompt cache what all Runs of an agent share.
	// The one at the top level caches the conversation, and changes no byte of the messages.
	var mark json.RawMessage
	if g.spec.PromptCache != provider.Disabled {
		mark = breakpoint
		if own := request.Options.Get("cache_control"); gjson.ParseBytes(own).IsObject() {
			mark = own // A longer ttl may not follow a shorter one.
		}
	}
	head = head.With("cache_control", mark)
	if !provider.Blank(request.System) {
		head = head.With("system", wire.Array(wire.Typed("text").With("text", wire.String(request.System)).With("cache_control", mark).JSON()))
	}
	tools := make([]json.RawMessage, len(request.Tools))
	for i, tool := range request.Tools {
		encoded := wire.Field("name", wire.String(tool.Name)).With("description", wire.NonEmpty(tool.Description)).With("input_schema", tool.InputSchema)
		if i == len(tools)-1 {
			encoded = encoded.With("cache_control", mark)
		}
		tools[i] = encoded.JSON()
	}
	return provider.WithTools(head, tools, request.Options)
}

func serialChoice() json.RawMessage {
	return wire.Typed("auto").With("disable_parallel_tool_use", wire.Bool(true)).JSON()
}
