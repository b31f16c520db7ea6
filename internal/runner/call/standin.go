package call

import (
	"context"
	"encoding/json"
	"slices"

	"bridle.dev/bridle/api/v1alpha1"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/standin"
	"bridle.dev/bridle/internal/runner/tool"
)

// describedRequest is all of a model call that can change its reply. The provider's address and key are left out.
type describedRequest struct {
	Model           string                `json:"model"`
	Defaults        v1alpha1.ModelOptions `json:"defaults,omitzero"`
	ProviderOptions json.RawMessage       `json:"providerOptions,omitempty"`

	Options      v1alpha1.ModelOptions `json:"options,omitzero"`
	System       string                `json:"system,omitempty"`
	Tools        []record.PromptTool   `json:"tools,omitempty"`
	OutputSchema json.RawMessage       `json:"outputSchema,omitempty"`
	Messages     []record.Message      `json:"messages,omitempty"`

	Query string   `json:"query,omitempty"`
	TopN  int      `json:"topN,omitempty"`
	Texts []string `json:"texts,omitempty"`
	// Body is a request that a program has written in the provider's format.
	Body json.RawMessage `json:"body,omitempty"`
}

func (r *ModelRequest) describe() describedRequest {
	described := describedRequest{Options: r.Options, System: r.System, OutputSchema: r.OutputSchema, Messages: slices.Clone(r.Messages)}
	for _, offered := range r.Tools {
		described.Tools = append(described.Tools, record.PromptTool{Name: offered.Name, Description: offered.Description, InputSchema: offered.InputSchema})
	}
	for i := range described.Messages {
		message := &described.Messages[i]
		message.Native, message.Media = nil, slices.Clone(message.Media)
		for j, media := range message.Media {
			if len(media.Data) > 0 {
				message.Media[j].Data, message.Media[j].Blob = nil, new(record.BlobOf(media.Data))
			}
		}
	}
	return described
}

// sendModel makes one try of a model call, unless a test answers it.
func sendModel[T any](ctx context.Context, c *Calls, op operation[T], try *try) (T, record.Usage, error) {
	if c.Host.StandIn == nil {
		return op.send(try)
	}
	request := op.describe()
	if spec := c.Plan.Harness.Model(op.alias); spec != nil {
		request.Model, request.Defaults, request.ProviderOptions = spec.Model, spec.Defaults, spec.ProviderOptions
	}
	call := standin.Call{Kind: standin.Model, Key: op.key, Name: op.alias}
	return standin.SendMetered(ctx, c.Host.StandIn, call, request, func() (T, record.Usage, error) { return op.send(try) })
}

// toolAnswer is the Value of a tool's standin.Answer.
type toolAnswer struct {
	record.ToolResult
	Outcome tool.Outcome `json:"outcome,omitempty"`
}

// callTool calls the tool, unless a test answers. Memory and questions stay within the test's own store.
func (t *toolCall) callTool(ctx context.Context) (result tool.Result, err error) {
	if t.Host.StandIn == nil || t.called.Kind == KindMemory || t.called.Kind == tool.KindBuiltin && t.Name == string(v1alpha1.BuiltinAsk) {
		return t.called.Call(ctx, t.call)
	}
	call := standin.Call{
		Kind: standin.Tool, Key: t.key, Name: t.Name, ReadOnly: t.called.ReadOnly,
		RunsCommand: t.called.Kind == tool.KindCommand || t.called.Kind == tool.KindBuiltin && t.Name == string(v1alpha1.BuiltinBash),
	}
	answer, err := standin.Send(ctx, t.Host.StandIn, call, record.OrNull(t.call.Input), func() (toolAnswer, error) {
		var failure error
		result, failure = t.called.Call(ctx, t.call)
		return toolAnswer{result.ToolResult, result.Outcome}, failure
	})
	result.ToolResult, result.Outcome = answer.ToolResult, answer.Outcome
	result.Output = compact(result.Output)
	return result, err
}

// reportUse tells a test of the call's end.
func (t *toolCall) reportUse(result record.ToolResult) {
	if t.Host.StandIn != nil {
		t.Host.StandIn.Used(standin.ToolUse{Key: t.key, Name: t.Name, Input: t.Input, Output: result.Output, Error: t.entry.Error})
	}
}
