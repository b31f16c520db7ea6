package google

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

// claudeVersion is Vertex's name for the version of the Messages API that package anthropic speaks.
const claudeVersion = "vertex-2023-10-16"

// PostMessages sends a request of Anthropic's Messages API to Claude on Vertex, which names the model in the path.
func (c *Client) PostMessages(ctx context.Context, access *provider.Access, body ...[]byte) (*http.Response, error) {
	request := wire.Parse(slices.Concat(body...))
	method := "rawPredict"
	if string(request.Get("stream")) == "true" {
		method = "streamRawPredict"
	}
	// Vertex takes a cache breakpoint only on a block, not for the request as a whole.
	if breakpoint := request.Get("cache_control"); breakpoint != nil {
		request = request.With("messages", withBreakpoint(request.Get("messages"), breakpoint))
	}
	request = wire.Field("anthropic_version", wire.String(claudeVersion)).Merged(request.Without("model", "cache_control"))
	return c.Post(ctx, access, method, request.JSON())
}

// withBreakpoint marks the last block of the last message. A paused turn of the assistant must go back unchanged.
func withBreakpoint(messages, breakpoint json.RawMessage) json.RawMessage {
	return changeLast(messages, func(message wire.Object) wire.Object {
		if gjson.ParseBytes(message.Get("role")).Str != "user" {
			return message
		}
		return message.With("content", changeLast(message.Get("content"), func(block wire.Object) wire.Object {
			return block.With("cache_control", breakpoint)
		}))
	})
}

func changeLast(array json.RawMessage, change func(wire.Object) wire.Object) json.RawMessage {
	items := wire.Items(array)
	if len(items) == 0 {
		return array
	}
	items[len(items)-1] = change(wire.Parse(items[len(items)-1])).JSON()
	return wire.Array(items...)
}
