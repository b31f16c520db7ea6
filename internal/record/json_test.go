package record_test

import (
	"encoding/json"
	"testing"

	. "github.com/onsi/gomega"

	"bridle.dev/bridle/internal/record"
)

// CI runs this with the Go that builds releases too.
func TestMarshalKeepsUsersBytes(t *testing.T) {
	g := NewWithT(t)
	for _, raw := range []string{"\"a\u2028b\u2029\"", `"\u2028\u00e9\/"`, `{"<b>":"&","<b>":1.0e+2}`, `"\ud800"`, `12345678901234567890123`} {
		g.Expect(record.Marshal(record.ToolResult{Output: json.RawMessage(raw)})).To(BeEquivalentTo(`{"output":` + raw + `}`))
	}
}

func TestMarshalEscapesWhatSomeReadersTakeForALineBreak(t *testing.T) {
	NewWithT(t).Expect(record.Marshal(record.ToolResult{Text: "<a>\u2028\u2029\n"})).To(BeEquivalentTo(`{"text":"<a>\u2028\u2029\n"}`))
}
