package call

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"

	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
)

func TestPiecesAreJoinedOnlyUnderLoad(t *testing.T) {
	const pieces = 100
	for name, each := range map[string]struct {
		commit, gap time.Duration
		earlier     int
		deltas      int
	}{
		"an idle store":             {commit: time.Millisecond, gap: 7 * time.Millisecond, deltas: pieces},
		"a model that is too quick": {commit: time.Millisecond / 2, gap: time.Millisecond, deltas: 100 / 5},
		"a busy store":              {commit: 3 * time.Millisecond, gap: 7 * time.Millisecond, deltas: 700 / 15},
		"a store that is away":      {commit: time.Minute, gap: 7 * time.Millisecond, deltas: 700 / 25},
		"a long journal":            {commit: time.Millisecond, gap: 7 * time.Millisecond, earlier: manyEntries, deltas: 700 / 25},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := NewWithT(t)
				var texts []string
				j := journal.Open(t.Context(), nil, func(_ context.Context, batch protocol.Batch) error {
					time.Sleep(each.commit)
					for _, entry := range batch.Entries {
						if entry.Type == record.ModelDelta {
							delta, err := journal.Decode[record.Delta](entry)
							if texts = append(texts, delta.Delta); err != nil {
								return err
							}
						}
					}
					return nil
				}, nil)
				for n := range each.earlier {
					j.Append(record.Entry{Type: record.Memo, Key: record.Key("").Nth("memo", n)})
				}
				s := &stream{journal: j}
				for range pieces {
					s.delta("x")
					time.Sleep(each.gap)
				}
				s.close()
				g.Expect(j.Sync(t.Context())).To(Succeed())

				g.Expect(texts[0]).To(Equal("x"))
				g.Expect(strings.Join(texts, "")).To(HaveLen(pieces))
				g.Expect(len(texts)).To(BeNumerically("~", each.deltas, 2))
			})
		})
	}
}
