package openai

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

// responses is the adapter for the Responses API. It stores nothing with the
// provider, so reasoning travels encrypted with each request.
type responses struct {
	*Client
	// guessed says that Auto chose this API, and afterChat that a refusal on Chat Completions did.
	guessed, afterChat bool
	// withoutEncryption says that the model refused to be asked for encrypted reasoning.
	withoutEncryption bool
}

// minOutputTokens is the lowest max_output_tokens that OpenAI takes.
const minOutputTokens = 16

func (r responses) issuer() string { return r.issuerFor("responses") }

func (r responses) Traits() provider.Traits { return r.traits(r.issuer()) }

func (r responses) Generate(ctx context.Context, access *provider.Access, request *provider.Request, draft *provider.Draft) error {
	fragments, err := request.Transcript.Encode(request.Messages, r.message)
	if err != nil {
		return err
	}
	body := r.head(request, draft).Ending("input", provider.Flat(nil, fragments))
	response, err := r.Post(ctx, access, "responses", body...) //nolint:bodyclose // Read closes it.
	if err != nil {
		return err
	}
	return provider.Read(response, provider.ServerSent, &responsesReply{draft: draft}, draft)
}

func (r responses) head(request *provider.Request, draft *provider.Draft) wire.Object {
	options := r.translate(request.Options, draft)
	head := wire.Field("model", wire.String(r.model)).
		With("store", wire.Bool(false)).
		With("max_output_tokens", request.Settings.MaxTokens).
		With("temperature", r.temperature(request, gjson.GetBytes(options.Get("reasoning"), "effort").Str, draft)).
		With("parallel_tool_calls", request.Settings.ParallelToolCalls).
		With("instructions", wire.NonEmpty(request.System))
	if request.Stream {
		head = head.With("stream", wire.Bool(true))
	}
	if request.Format != nil {
		head = head.With("text", wire.Field("format", format(wire.Typed("json_schema"), request.Format)).JSON())
	}
	tools := make([]json.RawMessage, len(request.Tools))
	for i, tool := range request.Tools {
		tools[i] = function(wire.Typed("function"), tool)
	}
	head = provider.WithTools(head, tools, options)
	if limit := head.Get("max_output_tokens"); r.firstParty && limit != nil && gjson.ParseBytes(limit).Int() < minOutputTokens {
		head = head.With("max_output_tokens", wire.Int(minOutputTokens))
	}

	// Models from before reasoning refuse to be asked for it.
	if r.withoutEncryption || r.version > 0 && r.version < 500 {
		return head
	}
	reasoning := wire.String("reasoning.encrypted_content")
	others := slices.DeleteFunc(wire.Items(head.Get("include")), func(item json.RawMessage) bool { return string(item) == string(reasoning) })
	return head.With("include", wire.Array(append(others, reasoning)...))
}

// translate renames the options of Chat Completions, so that they keep working when an alias changes its API.
func (r responses) translate(options wire.Object, draft *provider.Draft) wire.Object {
	renamed := wire.Object{}.With("max_output_tokens", options.Get(olderLimit)).With("max_output_tokens", options.Get(newerLimit))
	if effort := options.Get("reasoning_effort"); effort != nil {
		renamed = renamed.With("reasoning", wire.Field("effort", effort).JSON())
	}
	if verbosity := options.Get("verbosity"); verbosity != nil {
		renamed = renamed.With("text", wire.Field("verbosity", verbosity).JSON())
	}
	for _, option := range options.Without(olderLimit, newerLimit, "reasoning_effort", "verbosity") {
		switch {
		case r.afterChat && slices.Contains(chatOnlyOptions, option.Key):
			draft.Warn("providerOptions.%s was left out, since Responses refuses it", option.Key)
		case string(option.Value) == "null": // It is to remove a field of the request, so it must outlast this merge.
			renamed = renamed.With(option.Key, option.Value)
		default:
			renamed = renamed.Merged(wire.Object{option})
		}
	}
	return renamed
}

func (r responses) message(message *record.Message) (provider.Fragment, error) {
	if message.Role == record.RoleAssistant {
		return provider.Fragment{Items: wire.List(r.assistant(message)...)}, nil
	}
	parts, err := provider.Parts(message, inputMedia)
	if err != nil {
		return provider.Fragment{}, err
	}
	said := content(message.Text, inputText, parts)
	if message.Role == record.RoleUser {
		return provider.Fragment{Items: turn("user", said).JSON()}, nil
	}
	return provider.Fragment{Items: wire.Typed("function_call_output").With("call_id", wire.String(message.CallID)).With("output", said).JSON()}, nil
}

func (r responses) assistant(message *record.Message) []json.RawMessage {
	native := provider.NativeOf(message, r.issuer())
	if native == nil && message.Text != "" {
		native = wire.Array(turn("assistant", wire.String(message.Text)).JSON())
	}
	return replayable(provider.Replay(native, message.ToolCalls, isFunctionCall, functionCall))
}

func isFunctionCall(item json.RawMessage) bool {
	return gjson.GetBytes(item, "type").Str == "function_call"
}

func functionCall(item json.RawMessage, call record.ToolCall) json.RawMessage {
	encoded := wire.Parse(item).With("type", wire.String("function_call")).
		With("call_id", wire.String(call.ID)).With("name", wire.String(call.Name))
	if string(wire.Compact([]byte(gjson.GetBytes(item, "arguments").Str))) != string(call.Arguments) {
		encoded = encoded.With("arguments", wire.String(string(call.Arguments)))
	}
	return encoded.JSON()
}

// replayable leaves out the reasoning items that the server would refuse: those
// without a payload, and those that nothing follows. It also removes the ids of
// the items after a dropped one, or the server would ask for that reasoning.
func replayable(items []json.RawMessage) []json.RawMessage {
	isReasoning := func(item json.RawMessage) bool { return gjson.GetBytes(item, "type").Str == "reasoning" }
	for len(items) > 0 && isReasoning(items[len(items)-1]) {
		items = items[:len(items)-1]
	}
	var kept []json.RawMessage
	orphaned := false
	for _, item := range items {
		switch {
		case isReasoning(item):
			if orphaned = gjson.GetBytes(item, "encrypted_content").Str == "" && !gjson.GetBytes(item, "content.0").Exists(); !orphaned {
				kept = append(kept, item)
			}
		case orphaned:
			kept = append(kept, wire.Parse(item).Without("id").JSON())
		default:
			kept = append(kept, item)
		}
	}
	return kept
}

func inputText(text string) json.RawMessage {
	return wire.Typed("input_text").With("text", wire.String(text)).JSON()
}

func inputMedia(media record.Media) json.RawMessage {
	switch kind := provider.MediaType(media); {
	case strings.HasPrefix(kind, "image/"):
		return wire.Typed("input_image").With("image_url", mediaURL(media)).With("detail", wire.String("auto")).JSON()
	case strings.HasPrefix(kind, "audio/"):
		return nil
	case media.URL != "":
		return wire.Typed("input_file").With("file_url", mediaURL(media)).JSON()
	default:
		return wire.Typed("input_file").With("filename", fileName(media)).With("file_data", mediaURL(media)).JSON()
	}
}
