package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

const (
	olderLimit = "max_tokens"
	newerLimit = "max_completion_tokens"
)

// chat is the adapter for Chat Completions.
type chat struct {
	*Client
	// last says that Responses was tried already.
	last bool
	// withoutReasoning turns reasoning off beside tools, for a model that refuses the two together.
	withoutReasoning bool
}

func (c chat) issuer() string { return c.issuerFor("chat") }

func (c chat) Traits() provider.Traits { return c.traits(c.issuer()) }

func (c chat) Generate(ctx context.Context, access *provider.Access, request *provider.Request, draft *provider.Draft) error {
	fragments, err := request.Transcript.Encode(request.Messages, c.message)
	if err != nil {
		return err
	}
	var system []byte
	if request.System != "" {
		system = turn("system", wire.String(request.System)).JSON()
	}
	body := c.head(request, draft).Ending("messages", provider.Flat(system, fragments))
	response, err := c.Post(ctx, access, "chat/completions", body...) //nolint:bodyclose // Read closes it.
	if err != nil {
		return err
	}
	reply := &chatReply{draft: draft}
	defer reply.keepReasoning()
	return provider.Read(response, provider.ServerSent, reply, draft)
}

func (c chat) head(request *provider.Request, draft *provider.Draft) wire.Object {
	options := request.Options
	if c.withoutReasoning && len(request.Tools) > 0 {
		options = options.Merged(wire.Field("reasoning_effort", wire.String("none")))
	}
	head := wire.Field("model", wire.String(c.model)).
		With("temperature", c.temperature(request, gjson.ParseBytes(options.Get("reasoning_effort")).Str, draft)).
		With("parallel_tool_calls", request.Settings.ParallelToolCalls)
	if !request.Options.Has(olderLimit) && !request.Options.Has(newerLimit) {
		head = head.With(c.limitField(), request.Settings.MaxTokens)
	}
	if request.Stream {
		head = head.With("stream", wire.Bool(true)).With("stream_options", json.RawMessage(`{"include_usage":true}`))
	}
	if request.Format != nil {
		head = head.With("response_format", wire.Typed("json_schema").With("json_schema", format(nil, request.Format)).JSON())
	}
	tools := make([]json.RawMessage, len(request.Tools))
	for i, tool := range request.Tools {
		tools[i] = wire.Typed("function").With("function", function(nil, tool)).JSON()
	}
	return provider.WithTools(head, tools, options)
}

func (c chat) limitField() string {
	switch chosen := c.spec.MaxTokensField; {
	case chosen == olderLimit || chosen == newerLimit:
		return chosen
	case c.firstParty && !isForeignModel(c.spec.Model):
		return newerLimit
	default:
		return olderLimit
	}
}

// function is never strict: Responses would otherwise make every optional argument required.
func function(start wire.Object, tool provider.Tool) json.RawMessage {
	return start.With("name", wire.String(tool.Name)).With("description", wire.NonEmpty(tool.Description)).
		With("parameters", tool.InputSchema).With("strict", wire.Bool(false)).JSON()
}

func format(start wire.Object, format *provider.Format) json.RawMessage {
	return start.With("name", wire.String(format.Name)).With("schema", format.Schema).With("strict", wire.Bool(format.Strict)).JSON()
}

func turn(role string, content json.RawMessage) wire.Object {
	return wire.Field("role", wire.String(role)).With("content", content)
}

func (c chat) message(message *record.Message) (provider.Fragment, error) {
	if message.Role == record.RoleAssistant {
		return provider.Fragment{Items: c.assistant(message)}, nil
	}
	parts, err := provider.Parts(message, chatMedia)
	if err != nil {
		return provider.Fragment{}, err
	}
	if message.Role == record.RoleUser {
		return provider.Fragment{Items: turn("user", content(message.Text, chatText, parts)).JSON()}, nil
	}
	return provider.Fragment{Items: turn("tool", wire.String(message.Text)).With("tool_call_id", wire.String(message.CallID)).JSON()}, nil
}

// content is plain text where it can be, which every server takes.
func content(text string, textPart func(string) json.RawMessage, parts []json.RawMessage) json.RawMessage {
	if len(parts) == 0 {
		return wire.String(text)
	}
	return wire.Array(append([]json.RawMessage{textPart(text)}, parts...)...)
}

func (c chat) assistant(message *record.Message) json.RawMessage {
	native := wire.Parse(provider.NativeOf(message, c.issuer()))
	if native == nil && len(message.ToolCalls) > 0 {
		native = c.placeholderReasoning()
	}
	encoded := append(turn("assistant", wire.String(message.Text)), native.Without("tool_calls")...)
	if len(message.ToolCalls) == 0 {
		return encoded.JSON()
	}
	if message.Text == "" {
		encoded = encoded.With("content", json.RawMessage("null"))
	}
	extras := wire.Items(native.Get("tool_calls"))
	calls := make([]json.RawMessage, len(message.ToolCalls))
	for i, call := range message.ToolCalls {
		item := wire.Field("id", wire.String(call.ID)).With("type", wire.String("function")).
			With("function", wire.Field("name", wire.String(call.Name)).With("arguments", wire.String(string(call.Arguments))).JSON())
		if i < len(extras) {
			item = append(item, wire.Parse(extras[i])...)
		}
		calls[i] = item.JSON()
	}
	return encoded.With("tool_calls", wire.Array(calls...)).JSON()
}

// placeholderReasoning goes with calls that another model made, to servers that refuse calls without reasoning.
func (c chat) placeholderReasoning() wire.Object {
	switch {
	case strings.HasPrefix(c.spec.Model, "deepseek-") && !strings.Contains(c.spec.Model, "/"):
		return wire.Field("reasoning_content", wire.String(""))
	case c.base.Hostname() == "generativelanguage.googleapis.com":
		return wire.Field("tool_calls", json.RawMessage(`[{"extra_content":{"google":{"thought_signature":"skip_thought_signature_validator"}}}]`))
	default:
		return nil
	}
}

func chatText(text string) json.RawMessage {
	return wire.Typed("text").With("text", wire.String(text)).JSON()
}

func chatMedia(media record.Media) json.RawMessage {
	part := func(kind string, value wire.Object) json.RawMessage {
		return wire.Typed(kind).With(kind, value.JSON()).JSON()
	}
	switch kind := provider.MediaType(media); {
	case strings.HasPrefix(kind, "image/"):
		return part("image_url", wire.Field("url", mediaURL(media)))
	case media.URL != "":
		return nil
	case strings.HasPrefix(kind, "audio/"):
		return part("input_audio", wire.Field("data", wire.Base64("", media.Data)).With("format", wire.String(provider.AudioFormat(kind))))
	default:
		return part("file", wire.Field("filename", fileName(media)).With("file_data", mediaURL(media)))
	}
}

func mediaURL(media record.Media) json.RawMessage {
	if media.URL != "" {
		return wire.String(media.URL)
	}
	return wire.Base64("data:"+provider.MediaType(media)+";base64,", media.Data)
}

func fileName(media record.Media) json.RawMessage {
	return wire.String(cmp.Or(media.Name, "attachment"))
}
