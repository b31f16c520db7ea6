package google

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

const streamMethod = "streamGenerateContent"

// requestFields are those at the top of a request. Any other provider option belongs in generationConfig.
var requestFields = []string{
	"generationConfig", "safetySettings", "tools", "toolConfig", "cachedContent", "labels", "serviceTier", "modelArmorConfig", "store",
}

// issuer includes the model, since Gemini's models refuse each other's signatures.
func (c *Client) issuer() string { return "gemini:" + c.Host() + ":" + c.model }

// isBeforeGemini3 marks the models that know no call ids, need no signatures, and refuse a format beside tools.
func (c *Client) isBeforeGemini3() bool {
	return strings.HasPrefix(c.model, "gemini-1") || strings.HasPrefix(c.model, "gemini-2") || strings.HasPrefix(c.model, "gemma")
}

// Traits implements provider.Generator.
func (c *Client) Traits() provider.Traits {
	return provider.Traits{Issuer: c.issuer(), Format: true, FormatUnsure: c.isBeforeGemini3(), NeedsTools: true}
}

// Generate implements provider.Generator.
func (c *Client) Generate(ctx context.Context, access *provider.Access, request *provider.Request, draft *provider.Draft) error {
	fragments, err := request.Transcript.Encode(request.Messages, c.message)
	if err != nil {
		return err
	}
	method := "generateContent"
	if request.Stream {
		method = streamMethod
	}
	body := c.head(request, draft).Ending("contents", contents(request.Messages, fragments))
	response, err := c.Post(ctx, access, method, body...) //nolint:bodyclose // Read closes it.
	if err != nil {
		return err
	}
	reply := &reply{draft: draft}
	defer reply.keepParts()
	return provider.Read(response, provider.ServerSent, reply, draft)
}

func (c *Client) head(request *provider.Request, draft *provider.Draft) wire.Object {
	config := wire.Object{}.With("maxOutputTokens", request.Settings.MaxTokens).With("temperature", request.Settings.Temperature)
	if request.Format != nil {
		config = config.With("responseMimeType", wire.String("application/json")).With("responseJsonSchema", request.Format.Schema)
	}
	head := wire.Field("generationConfig", config.Merged(request.Options.Without(requestFields...)).JSON())
	if !provider.Blank(request.System) {
		head = head.With("systemInstruction", wire.Field("parts", wire.Array(textPart(request.System))).JSON())
	}

	var tools []json.RawMessage
	if len(request.Tools) > 0 {
		declarations := make([]json.RawMessage, len(request.Tools))
		for i, tool := range request.Tools {
			declarations[i] = wire.Field("name", wire.String(tool.Name)).With("description", wire.NonEmpty(tool.Description)).
				With("parametersJsonSchema", tool.InputSchema).JSON()
		}
		tools = append(tools, wire.Field("functionDeclarations", wire.Array(declarations...)).JSON())
		if request.Settings.Serial() {
			draft.Warn("parallelToolCalls: false was left out, since Gemini has no such setting; maxParallelToolCalls: 1 runs calls one at a time")
		}
		// The Gemini API refuses its own tools beside functions without this, and Vertex refuses it.
		if len(wire.Items(request.Options.Get("tools"))) > 0 && !c.isVertex() && !c.isBeforeGemini3() {
			head = head.With("toolConfig", wire.Field("includeServerSideToolInvocations", wire.Bool(true)).JSON())
		}
	}
	options := slices.DeleteFunc(slices.Clone(request.Options), func(option wire.Member) bool { return !slices.Contains(requestFields, option.Key) })
	if head = provider.WithTools(head, tools, options); !head.Has("tools") {
		head = head.Without("toolConfig")
	}
	return head
}
