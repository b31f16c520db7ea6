package journal_test

import (
	"errors"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
)

// The clock of synctest stands still until the test blocks, so no gathering ends by itself before that.
func TestAResultSharesACommitWithTheNextIntent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, store := NewWithT(t), newGatedStore()
		j := journal.Open(t.Context(), nil, store.commit, nil)
		j.Append(memo("intent"))
		j.Hurry()
		synctest.Wait()
		g.Expect(store.batches).To(Receive())
		// This asks again for what is already on its way, which must not hurry what follows.
		j.Hurry()
		j.Append(memo("result"))
		store.answers <- nil
		synctest.Wait()
		g.Expect(store.batches).NotTo(Receive())

		j.Append(memo("next intent"))
		store.answers <- nil
		g.Expect(j.Sync(t.Context())).To(Succeed())
		g.Expect(keys(<-store.batches)).To(Equal([]record.Key{"result", "next intent"}))

		j.Append(memo("last result"))
		g.Expect(keys(<-store.batches)).To(Equal([]record.Key{"last result"}), "an entry that nobody waits for is committed all the same")
		store.answers <- nil
	})
}

func TestBranchesThatStartTogetherShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, store := NewWithT(t), newGatedStore()
		j := journal.Open(t.Context(), nil, store.commit, nil)
		synced := make(chan error, 2)
		intend := func(key record.Key) {
			j.Append(memo(key))
			go func() { synced <- j.Sync(t.Context()) }()
			synctest.Wait()
		}
		started := j.Expect(3)
		for _, key := range []record.Key{"first", "second"} {
			started()
			intend(key)
		}
		g.Expect(store.batches).NotTo(Receive())
		started()
		synctest.Wait()
		g.Expect(store.batches).To(Receive(WithTransform(keys, Equal([]record.Key{"first", "second"}))))
		g.Expect(synced).NotTo(Receive())
		store.answers <- nil
		g.Expect(errors.Join(<-synced, <-synced)).To(Succeed())

		j.Expect(1)
		intend("alone")
		g.Expect(keys(<-store.batches)).To(Equal([]record.Key{"alone"}), "a branch that is slow to start holds nobody up for long")
		store.answers <- nil
		g.Expect(<-synced).To(Succeed())
	})
}
