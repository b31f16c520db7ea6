package provider

import (
	"bytes"
	"encoding/json"
	"slices"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/model/wire"
)

// Fragment is one message in a provider's format: items joined by commas, or none.
type Fragment struct {
	Items []byte
	// prefix is set by EncodeBound: the digest of the request up to and with this message.
	prefix digest
}

// Transcript keeps the encoded messages of one conversation with one adapter,
// so that a round encodes only what is new. The zero value is ready.
type Transcript struct {
	messages  []record.Message
	fragments []Fragment
	// head is the digest of the system prompt and the tools that EncodeBound was last given.
	head digest
	// refusedBefore is the number of messages whose thinking the server has refused.
	refusedBefore int
	// plainBefore is the number of messages that go as text and calls alone, since the server refused their hosted tools' blocks.
	plainBefore int
}

// Encode returns a Fragment for each message.
func (t *Transcript) Encode(messages []record.Message, encode func(*record.Message) (Fragment, error)) ([]Fragment, error) {
	kept := 0
	for kept < min(len(messages), len(t.messages)) && Same(&messages[kept], &t.messages[kept]) {
		kept++
	}
	t.messages, t.fragments = t.messages[:kept], t.fragments[:kept]
	for i := kept; i < len(messages); i++ {
		message := messages[i]
		fragment, err := encode(&message)
		if err != nil {
			return nil, err
		}
		t.messages, t.fragments = append(t.messages, Snapshot(message)), append(t.fragments, fragment)
	}
	return t.fragments, nil
}

// Snapshot returns a copy by which Same notices a later change to the message.
func Snapshot(message record.Message) record.Message {
	message.ToolCalls, message.Media = slices.Clone(message.ToolCalls), slices.Clone(message.Media)
	return message
}

// Same reports whether two messages are sent alike. It takes constant time for a
// message that was not rebuilt, since Go compares the addresses of strings before their bytes.
func Same(a, b *record.Message) bool {
	return a.Role == b.Role && a.Text == b.Text && a.CallID == b.CallID && a.ToolName == b.ToolName && a.IsError == b.IsError &&
		a.Native == b.Native &&
		slices.EqualFunc(a.ToolCalls, b.ToolCalls, func(a, b record.ToolCall) bool {
			return a.ID == b.ID && a.Name == b.Name && bytes.Equal(a.Arguments, b.Arguments)
		}) &&
		slices.EqualFunc(a.Media, b.Media, func(a, b record.Media) bool {
			return a.MediaType == b.MediaType && a.Name == b.Name && a.URL == b.URL && bytes.Equal(a.Data, b.Data)
		})
}

var (
	comma         = []byte(",")
	openUser      = []byte(`{"role":"user","content":[`)
	openAssistant = []byte(`{"role":"assistant","content":[`)
	closeTurn     = []byte(`]}`)
	betweenTurns  = []byte(`]},`)
)

// Flat lays fragments out one after another, behind the first item if there is one.
func Flat(first []byte, fragments []Fragment) [][]byte {
	pieces := make([][]byte, 0, 2*len(fragments)+3)
	add := func(items []byte) {
		if len(items) > 0 && len(pieces) > 0 {
			pieces = append(pieces, comma)
		}
		if len(items) > 0 {
			pieces = append(pieces, items)
		}
	}
	add(first)
	for _, fragment := range fragments {
		add(fragment.Items)
	}
	return pieces
}

// Alternating lays fragments of content blocks out as turns of user and
// assistant. Neighbours on one side share a turn, which puts all results of a
// round in one message, ahead of any text. The last block, if any, ends the last turn.
func Alternating(messages []record.Message, fragments []Fragment, lastBlock []byte) [][]byte {
	pieces := make([][]byte, 0, 3*len(fragments)+5)
	assistantSpeaks := false
	for i, fragment := range fragments {
		if len(fragment.Items) == 0 {
			continue
		}
		assistant := messages[i].Role == record.RoleAssistant
		if len(pieces) > 0 && assistant == assistantSpeaks {
			pieces = append(pieces, comma, fragment.Items)
			continue
		}
		if len(pieces) > 0 {
			pieces = append(pieces, betweenTurns)
		}
		opening := openUser
		if assistantSpeaks = assistant; assistant {
			opening = openAssistant
		}
		pieces = append(pieces, opening, fragment.Items)
	}
	if len(pieces) == 0 {
		return nil
	}
	if lastBlock != nil {
		pieces = append(pieces, comma, lastBlock)
	}
	return append(pieces, closeTurn)
}

// NativeOf returns what the issuer attached to a message, and nil for what another did.
func NativeOf(message *record.Message, issuer string) json.RawMessage {
	if message.Native == nil || message.Native.Issuer != issuer {
		return nil
	}
	return message.Native.Items
}

// Replay returns a message's native items in their order, and replaces each
// item that is a call with the message's next call. The message's calls win
// because missing ids and broken arguments are repaired after the items were
// stored. encode gets a nil item for a call that has none.
func Replay(native json.RawMessage, calls []record.ToolCall, isCall func(item json.RawMessage) bool,
	encode func(item json.RawMessage, call record.ToolCall) json.RawMessage,
) []json.RawMessage {
	var items []json.RawMessage
	for _, item := range wire.Items(native) {
		switch {
		case !isCall(item):
			items = append(items, item)
		case len(calls) > 0:
			items, calls = append(items, encode(item, calls[0])), calls[1:]
		}
	}
	for _, call := range calls {
		items = append(items, encode(nil, call))
	}
	return items
}
