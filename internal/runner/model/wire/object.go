// Package wire builds the JSON of requests. Its objects keep their order and
// their values keep their bytes, which prompt caches and large integers need.
package wire

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/gjson"
)

// Member is one key of an Object, with its value as JSON.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Object is a JSON object in order.
type Object []Member

// Parse reads valid JSON. Anything but an object gives an empty Object.
func Parse(value json.RawMessage) Object {
	var object Object
	if parsed := gjson.ParseBytes(value); parsed.IsObject() {
		for key, member := range parsed.ForEach {
			object = append(object, Member{key.Str, json.RawMessage(member.Raw)})
		}
	}
	return object
}

// Field starts an Object.
func Field(key string, value json.RawMessage) Object {
	return append(make(Object, 0, 4), Member{key, value})
}

// Typed starts an Object with the "type" by which providers tell blocks apart.
func Typed(kind string) Object { return Field("type", String(kind)) }

func (o Object) index(key string) int {
	return slices.IndexFunc(o, func(member Member) bool { return member.Key == key })
}

// Get returns the value of key, or nil.
func (o Object) Get(key string) json.RawMessage {
	if i := o.index(key); i >= 0 {
		return o[i].Value
	}
	return nil
}

// Has reports whether key is present.
func (o Object) Has(key string) bool { return o.index(key) >= 0 }

// With sets key; a nil value changes nothing. As with append, the result replaces o.
func (o Object) With(key string, value json.RawMessage) Object {
	if value == nil {
		return o
	}
	if i := o.index(key); i >= 0 {
		o[i].Value = value
		return o
	}
	return append(o, Member{key, value})
}

// Without returns a copy that lacks the keys.
func (o Object) Without(keys ...string) Object {
	return slices.DeleteFunc(slices.Clone(o), func(member Member) bool { return slices.Contains(keys, member.Key) })
}

// Merged returns a copy with patch applied: objects merge, null removes, and all else replaces.
func (o Object) Merged(patch Object) Object {
	merged := slices.Clone(o)
	for _, member := range patch {
		switch old := merged.Get(member.Key); {
		case string(member.Value) == "null":
			merged = merged.Without(member.Key)
		case isObject(old) && isObject(member.Value):
			merged = merged.With(member.Key, Parse(old).Merged(Parse(member.Value)).JSON())
		default:
			merged = merged.With(member.Key, member.Value)
		}
	}
	return merged
}

func isObject(value json.RawMessage) bool { return len(value) > 0 && value[0] == '{' }

// JSON encodes the object.
func (o Object) JSON() json.RawMessage { return append(o.open(1), '}') }

// Ending encodes the object with one more member, an array made of pieces that hold their own commas.
// It takes over the list, and returns the parts of the text, so that no round copies a long conversation.
func (o Object) Ending(key string, pieces [][]byte) [][]byte {
	head := o.open(len(key) + len(`,"":[`))
	if len(o) > 0 {
		head = append(head, ',')
	}
	return append(slices.Insert(pieces, 0, append(appendString(head, key), ':', '[')), []byte("]}"))
}

// open encodes all but the closing brace, with room for spare more bytes.
func (o Object) open(spare int) []byte {
	size := 1 + spare
	for _, member := range o {
		size += len(member.Key) + len(member.Value) + len(`"":,`)
	}
	encoded := append(make([]byte, 0, size), '{')
	for i, member := range o {
		if i > 0 {
			encoded = append(encoded, ',')
		}
		encoded = append(append(appendString(encoded, member.Key), ':'), member.Value...)
	}
	return encoded
}
