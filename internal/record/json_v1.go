//go:build !go1.27 || !goexperiment.jsonv2

package record

import (
	"encoding/json"
	"io"
)

// WriteLine writes what Marshal returns, and a newline.
func WriteLine[T any](to io.Writer, value T) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
