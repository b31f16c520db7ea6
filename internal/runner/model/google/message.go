package google

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/model/provider"
	"bridle.dev/bridle/internal/runner/model/wire"
)

// noSignature is what Google documents for a call that Gemini didn't make. A call without any is refused.
const noSignature = "skip_thought_signature_validator"

var (
	openUser     = []byte(`{"role":"user","parts":[`)
	openModel    = []byte(`{"role":"model","parts":[`)
	betweenParts = []byte(`,`)
	betweenTurns = []byte(`]},`)
	closeTurn    = []byte(`]}`)
)

// contents lays fragments of parts out as turns. A round's results share one turn, which may hold nothing else.
func contents(messages []record.Message, fragments []provider.Fragment) [][]byte {
	pieces := make([][]byte, 0, 3*len(fragments)+2)
	for i, fragment := range fragments {
		opening := openUser
		if messages[i].Role == record.RoleAssistant {
			opening = openModel
		}
		switch {
		case i == 0:
			pieces = append(pieces, opening, fragment.Items)
		case messages[i].Role == messages[i-1].Role:
			pieces = append(pieces, betweenParts, fragment.Items)
		default:
			pieces = append(pieces, betweenTurns, opening, fragment.Items)
		}
	}
	return append(pieces, closeTurn)
}

func (c *Client) message(message *record.Message) (provider.Fragment, error) {
	switch message.Role {
	case record.RoleAssistant:
		return provider.Fragment{Items: wire.List(c.modelParts(message)...)}, nil
	case record.RoleTool:
		key := "output"
		if message.IsError {
			key = "error"
		}
		result := wire.Field("name", wire.String(message.ToolName)).With("id", c.callID(message.CallID)).
			With("response", wire.Field(key, wire.String(message.Text)).JSON())
		return provider.Fragment{Items: wire.Field("functionResponse", result.JSON()).JSON()}, nil
	default:
		parts, err := provider.Blocks(message, textPart, mediaPart)
		return provider.Fragment{Items: wire.List(parts...)}, err
	}
}

func (c *Client) modelParts(message *record.Message) []json.RawMessage {
	native := provider.NativeOf(message, c.issuer())
	if native == nil && message.Text != "" {
		native = wire.Array(textPart(message.Text))
	}
	parts := provider.Replay(native, message.ToolCalls, isCall, c.callPart)
	// Of parallel calls only the first is signed.
	if first := slices.IndexFunc(parts, isCall); first >= 0 && !c.isBeforeGemini3() {
		if part := wire.Parse(parts[first]); !part.Has("thoughtSignature") {
			parts[first] = part.With("thoughtSignature", wire.String(noSignature)).JSON()
		}
	}
	return parts
}

func isCall(part json.RawMessage) bool { return gjson.GetBytes(part, "functionCall").Exists() }

func (c *Client) callPart(part json.RawMessage, call record.ToolCall) json.RawMessage {
	function := wire.Field("name", wire.String(call.Name)).With("id", c.callID(call.ID)).With("args", call.Arguments)
	return wire.Parse(part).With("functionCall", function.JSON()).JSON()
}

func (c *Client) callID(id string) json.RawMessage {
	if c.isBeforeGemini3() {
		return nil
	}
	return wire.String(id)
}

func textPart(text string) json.RawMessage { return wire.Field("text", wire.String(text)).JSON() }

func mediaPart(media record.Media) json.RawMessage {
	part := wire.Object{}.With("mimeType", wire.NonEmpty(provider.MediaType(media)))
	if media.URL != "" {
		return wire.Field("fileData", part.With("fileUri", wire.String(media.URL)).JSON()).JSON()
	}
	return wire.Field("inlineData", part.With("data", wire.Base64("", media.Data)).JSON()).JSON()
}
