package record

import (
	"bytes"
	"encoding/json"
)

// Marshal is json.Marshal without HTML escaping, so that users' JSON keeps its
// bytes through the journal and a resumed Run sends models the same prefix.
func Marshal[T any](value T) (json.RawMessage, error) {
	var buffer bytes.Buffer
	if err := WriteLine(&buffer, value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n")), nil
}

// AsText returns JSON as a model reads it: a string without its quotes, and all else as it is.
func AsText(value json.RawMessage) string {
	var text string
	if len(value) == 0 || value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

// OrNull returns JSON's null in place of a value that is absent.
func OrNull(value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return json.RawMessage("null")
	}
	return value
}
