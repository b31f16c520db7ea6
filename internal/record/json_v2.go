//go:build go1.27 && goexperiment.jsonv2

package record

import (
	"encoding/json"
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"errors"
	"io"
	"strings"
)

// From Go 1.27 on, json.Encoder escapes U+2028 and U+2029 within users' JSON too.
// These options escape them only in Go's strings, as earlier versions do.
var (
	textOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), jsontext.EscapeForHTML(false))
	lineOptions = jsonv2.JoinOptions(textOptions, jsontext.EscapeForJS(false), jsonv2.WithMarshalers(jsonv2.MarshalToFunc(escapeSeparators)))
)

// WriteLine writes what Marshal returns, and a newline.
func WriteLine[T any](to io.Writer, value T) error {
	line, err := jsonv2.Marshal(value, lineOptions)
	if err == nil {
		_, err = to.Write(append(line, '\n'))
	}
	return err
}

func escapeSeparators(encoder *jsontext.Encoder, text *string) error {
	if !strings.Contains(*text, "\u2028") && !strings.Contains(*text, "\u2029") {
		return errors.ErrUnsupported // The encoder then writes it as usual.
	}
	quoted, err := jsonv2.Marshal(text, textOptions)
	if err != nil {
		return err
	}
	return encoder.WriteValue(quoted)
}
