package bedrock

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

var cachePoint = json.RawMessage(`{"cachePoint":{"type":"default"}}`)

// converseFields are Converse's own. Any other provider option is meant for the model.
var converseFields = []string{
	"inferenceConfig", "toolConfig", "outputConfig", "guardrailConfig", "performanceConfig", "serviceTier", "requestMetadata",
	"promptVariables", "additionalModelRequestFields", "additionalModelResponseFieldPaths",
}

// issuer includes the model, since Bedrock's models refuse each other's reasoning.
func (c *Client) issuer() string { return "bedrock:" + c.spec.Model }

// Traits implements provider.Generator.
func (c *Client) Traits() provider.Traits {
	return provider.Traits{Issuer: c.issuer(), Format: c.claude.TakesFormat(), ClosedSchemas: true, NeedsTools: true}
}

// Generate implements provider.Generator.
func (c *Client) Generate(ctx context.Context, access *provider.Access, request *provider.Request, draft *provider.Draft) error {
	var mark json.RawMessage
	if c.caches() {
		mark = cachePoint
	}
	head := c.head(request, mark, draft)
	fragments, err := request.Transcript.EncodeBound(request.Messages, provider.Binding{
		System: head.Get("system"), Tools: wire.Parse(head.Get("toolConfig")).Get("tools"), IsThinking: isThinking, Enforced: c.claude.BindsThinking(thinkingOption(head)),
	}, draft, c.message)
	if err != nil {
		return err
	}
	operation := "converse"
	if request.Stream {
		operation = "converse-stream"
	}
	body := head.Ending("messages", provider.Alternating(request.Messages, fragments, mark))
	response, err := c.post(ctx, access, operation, body...) //nolint:bodyclose // Read closes it.
	if err != nil {
		return err
	}
	reply := &reply{draft: draft, resumed: request.Resumes()}
	defer reply.noteHosted()
	return provider.Read(response, eventStream, reply, draft)
}

func thinkingOption(body wire.Object) gjson.Result {
	return gjson.GetBytes(body.Get("additionalModelRequestFields"), "thinking")
}

func (c *Client) is(families ...string) bool {
	return slices.ContainsFunc(families, func(family string) bool { return strings.Contains(c.spec.Model, family) })
}

// caches is cautious, since a model without a cache refuses a cachePoint.
func (c *Client) caches() bool {
	if c.spec.PromptCache == provider.Enabled || c.spec.PromptCache == provider.Disabled {
		return c.spec.PromptCache == provider.Enabled
	}
	return c.is("amazon.nova", "anthropic.claude") &&
		!c.is("claude-instant", "claude-v2", "claude-3-haiku", "claude-3-sonnet", "claude-3-opus", "claude-3-5-sonnet")
}

func (c *Client) head(request *provider.Request, mark json.RawMessage, draft *provider.Draft) wire.Object {
	options := nestModelOptions(request.Options)
	thinking := thinkingOption(options)
	var inference wire.Object
	// Without a limit Claude stops at 4,096 tokens. Other models have limits of their own, which a default might exceed.
	if c.claude.Known() || thinking.Exists() {
		inference = inference.With("maxTokens", wire.Int(c.claude.DefaultMaxTokens(thinking)))
	}
	inference = inference.With("maxTokens", request.Settings.MaxTokens).
		With("temperature", c.claude.Temperature(request.Settings, thinking, draft))
	head := wire.Field("inferenceConfig", inference.JSON())
	if !provider.Blank(request.System) {
		system := []json.RawMessage{textBlock(request.System)}
		if mark != nil {
			system = append(system, mark)
		}
		head = head.With("system", wire.Array(system...))
	}
	if format := request.Format; format != nil {
		schema := wire.Field("name", wire.String(format.Name)).With("schema", wire.String(string(format.Schema)))
		textFormat := wire.Typed("json_schema").With("structure", wire.Field("jsonSchema", schema.JSON()).JSON())
		head = head.With("outputConfig", wire.Field("textFormat", textFormat.JSON()).JSON())
	}
	hosted := wire.Items(wire.Parse(options.Get("toolConfig")).Get("tools"))
	if len(request.Tools)+len(hosted) == 0 {
		return head.Merged(options.Without("toolConfig"))
	}
	if request.Settings.Serial() {
		draft.Warn("parallelToolCalls: false was left out, since Converse has no such setting; maxParallelToolCalls: 1 runs calls one at a time")
	}
	tools := make([]json.RawMessage, len(request.Tools))
	for i, tool := range request.Tools {
		tools[i] = wire.Field("toolSpec", wire.Field("name", wire.String(tool.Name)).With("description", wire.NonEmpty(tool.Description)).
			With("inputSchema", wire.Field("json", tool.InputSchema).JSON()).JSON()).JSON()
	}
	return head.Merged(options).Merged(wire.Field("toolConfig", wire.Field("tools", wire.Array(append(tools, hosted...)...)).JSON()))
}

// nestModelOptions moves the options that Converse doesn't know into additionalModelRequestFields.
func nestModelOptions(options wire.Object) wire.Object {
	forModel := options.Without(converseFields...)
	if len(forModel) == 0 {
		return options
	}
	var own wire.Object
	for _, field := range converseFields {
		own = own.With(field, options.Get(field))
	}
	return own.Merged(wire.Field("additionalModelRequestFields", forModel.JSON()))
}
