package journal_test

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
)

// gatedStore hands each batch to the test and commits it when the test answers.
type gatedStore struct {
	batches chan protocol.Batch
	answers chan error
}

func newGatedStore() gatedStore {
	return gatedStore{make(chan protocol.Batch, 16), make(chan error, 16)}
}

func (s gatedStore) commit(_ context.Context, batch protocol.Batch) error {
	s.batches <- batch
	return <-s.answers
}

func memo(key record.Key) record.Entry { return record.Entry{Type: record.Memo, Key: key} }

func keys(batch protocol.Batch) (found []record.Key) {
	for _, entry := range batch.Entries {
		found = append(found, entry.Key)
	}
	return found
}

var _ = Describe("Journal", func() {
	var store gatedStore
	BeforeEach(func() { store = newGatedStore() })

	It("groups what arrives during a commit, and holds Sync until all of it is durable", func(ctx SpecContext) {
		j := journal.Open(ctx, nil, store.commit, nil)
		j.Append(memo("a"))
		Expect(keys(<-store.batches)).To(Equal([]record.Key{"a"}))
		j.Append(memo("b"))
		j.Append(memo("c"))
		synced := make(chan error, 1)
		go func() { synced <- j.Sync(ctx) }()

		store.answers <- nil
		second := <-store.batches
		Expect(second.Number).To(BeEquivalentTo(2))
		Expect(keys(second)).To(Equal([]record.Key{"b", "c"}))
		Expect(synced).NotTo(Receive())

		store.answers <- nil
		Expect(<-synced).To(Succeed())
	})

	It("commits what nobody waits for, however it is timed against commits that somebody does", func(ctx SpecContext) {
		var committed atomic.Int64
		j := journal.Open(ctx, nil, func(_ context.Context, batch protocol.Batch) error {
			time.Sleep(time.Duration(batch.Number%4) * 2 * time.Millisecond)
			committed.Add(int64(len(batch.Entries)))
			return nil
		}, nil)
		random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
		for n := range 100 {
			j.Append(memo(record.Key("").Nth("memo", n)))
			switch random.IntN(4) {
			case 0:
				Expect(j.Sync(ctx)).To(Succeed())
				Expect(committed.Load()).To(BeEquivalentTo(n + 1))
			case 1:
				j.Hurry()
			case 2:
				Eventually(committed.Load, "30s", "1ms").Should(BeEquivalentTo(n + 1))
			}
			time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
		}
	})

	It("fails every later Sync once a commit is refused", func(ctx SpecContext) {
		j := journal.Open(ctx, nil, store.commit, nil)
		store.answers <- protocol.ErrFenced
		j.Append(memo("a"))
		Expect(j.Sync(ctx)).To(MatchError(protocol.ErrFenced))
		j.Append(memo("b"))
		Expect(j.Sync(ctx)).To(MatchError(protocol.ErrFenced))
		Expect(store.batches).To(HaveLen(1))
	})

	It("loses nothing between its commits and the closing batch, and bounds each", func(ctx SpecContext) {
		for range cap(store.answers) {
			store.answers <- nil
		}
		j := journal.Open(ctx, nil, store.commit, nil)
		want := []record.Key{"a", "b", "c", "d"}
		for _, key := range want {
			entry := memo(key)
			entry.Data = json.RawMessage(strings.Repeat("1", 3<<20))
			j.Append(entry)
		}
		last, err := j.Close(ctx)
		Expect(err).NotTo(HaveOccurred())
		store.batches <- last
		close(store.batches)

		var got []record.Key
		for batch := range store.batches {
			Expect(len(batch.Entries)).To(BeNumerically("<=", 1))
			got = append(got, keys(batch)...)
		}
		Expect(got).To(Equal(want))
	})
})
