// Package journal records what a Run does and replays it after a crash.
//
// Resuming runs the same code again: work that is already recorded under its
// key returns the recorded result. Entries are committed in order and in
// groups, in the background. A caller uses Sync before a side effect.
package journal

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
)

const (
	// maxBatchBytes keeps one commit short when a fan-out outruns the store.
	maxBatchBytes = 4 << 20
	// gatherFor is how long entries that nobody waits for are left to gather, so that a result shares
	// a commit with the next intent. A commit of its own would hold up the Run's next step.
	gatherFor = 5 * time.Millisecond
)

// Commit makes a batch durable. An error is final for the attempt.
type Commit func(context.Context, protocol.Batch) error

// entryID is unique among the replayed entries of a journal.
type entryID struct {
	entryType record.Type
	key       record.Key
}

// Journal is one attempt's view of its Run's journal. It is safe for concurrent use.
type Journal struct {
	ctx     context.Context
	commit  Commit
	observe func(record.Entry)
	// ReadBlob must be set before the first use if a recorded entry has a Blob.
	ReadBlob func(context.Context, record.Blob) ([]byte, error)
	// recorded holds only earlier attempts' entries, and never changes.
	recorded map[entryID]record.Entry
	carrier  *carrier

	mu        sync.Mutex
	queue     []record.Entry
	appended  int
	committed int
	// hurried counts the entries, from the first, that are not to wait for others.
	hurried int
	// gatheringSince is when the first entry after those was queued. timing says that a timer will look at it.
	gatheringSince time.Time
	timing         bool
	batches        int64
	writing        bool
	closed         bool
	failure        error
	progress       chan struct{}
	own            ownEntries
	waits          *waits
	// starting counts the branches that a Sync gives time to start, and awaited says that one does.
	starting int
	awaited  bool
	// committingSince is zero between commits.
	committingSince time.Time
	lastCommitTook  time.Duration
	pastOutages     time.Duration
}

// Open returns a Journal that replays recorded and commits until ctx ends.
// observe, if not nil, sees each new entry and must not block.
func Open(ctx context.Context, recorded []record.Entry, commit Commit, observe func(record.Entry)) *Journal {
	j := &Journal{
		ctx: ctx, commit: commit, observe: observe,
		recorded: make(map[entryID]record.Entry, len(recorded)),
		carrier:  newCarrier(recorded),
		progress: make(chan struct{}),
		own:      ownEntries{entries: map[entryID]record.Entry{}, scopes: map[record.Key]*scope{}}, waits: newWaits(recorded),
	}
	for _, entry := range recorded {
		j.recorded[entryID{entry.Type, entry.Key}] = entry
	}
	return j
}

// Recorded returns the entry that an earlier attempt, or the lifecycle, left under this type and key.
// Of this attempt's own entries it finds only those that Remember covers.
func (j *Journal) Recorded(entryType record.Type, key record.Key) (record.Entry, bool) {
	entry, found := j.Abridged(entryType, key)
	return j.whole(entry), found
}

// Abridged is Recorded for a caller that needs no Data, which may then be cut.
func (j *Journal) Abridged(entryType record.Type, key record.Key) (record.Entry, bool) {
	if entry, found := j.recorded[entryID{entryType, key}]; found {
		return entry, true
	}
	j.mu.Lock()
	entry, found := j.own.entries[entryID{entryType, key}]
	j.mu.Unlock()
	if found {
		return entry, true
	}
	return j.carrier.find(entryID{entryType, key})
}

// whole fetches large Data each time, so that a journal of many large results fits in memory.
// If that fails the journal does too, so nothing that follows from the stand-in error is recorded or has a side effect.
func (j *Journal) whole(entry record.Entry) record.Entry {
	if entry.Blob == nil {
		return entry
	}
	data, err := j.ReadBlob(j.ctx, *entry.Blob)
	if entry.Data, entry.Blob = data, nil; err != nil {
		entry.Error = record.AsError(err)
		j.mu.Lock()
		defer j.mu.Unlock()
		j.failure = cmp.Or(j.failure, err)
		j.wakeWaiters()
	}
	return entry
}

// All returns the entries of one type that earlier attempts left, in no order.
// It is for what parallel branches share, and so must know before any of them replays.
func (j *Journal) All(entryType record.Type) iter.Seq[record.Entry] {
	return func(yield func(record.Entry) bool) {
		for id, entry := range j.recorded {
			if id.entryType == entryType && !yield(j.whole(entry)) {
				return
			}
		}
	}
}

// Append queues the entry unless it is already recorded. It does not wait for the commit.
func (j *Journal) Append(entry record.Entry) {
	if _, found := j.Abridged(entry.Type, entry.Key); found {
		return
	}
	if entry.At.IsZero() {
		entry.At = time.Now()
	}
	if j.observe != nil {
		j.observe(entry)
	}
	entry.Detail = nil
	j.carrier.add(entry)

	j.mu.Lock()
	defer j.mu.Unlock()
	j.own.keep(entry)
	j.enqueue(entry)
	if entry.EndsWaits() {
		j.closeWaits(entry.Withdraws)
	}
}

func (j *Journal) enqueue(entry record.Entry) {
	if j.hurried == j.appended {
		j.gatheringSince = time.Now()
	}
	j.queue = append(j.queue, entry)
	j.appended++
	if !j.timing {
		j.timing = true
		time.AfterFunc(gatherFor, j.endGathering)
	}
}

// endGathering hurries the entries that have gathered for long enough. One timer serves
// all the commits within gatherFor, since setting a timer may have to wake a thread.
func (j *Journal) endGathering() {
	j.mu.Lock()
	defer j.mu.Unlock()
	left := gatherFor - time.Since(j.gatheringSince)
	if j.timing = left > 0 && j.hurried < j.appended; j.timing {
		time.AfterFunc(left, j.endGathering)
	} else {
		j.hurryQueued()
	}
}

// Hurry has the queued entries committed without gathering more. It does not wait for the commit.
func (j *Journal) Hurry() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.hurryQueued()
}

func (j *Journal) hurryQueued() {
	j.hurried = j.appended
	if !j.writing && j.mustCommit() {
		j.writing = true
		go j.write()
	}
}

func (j *Journal) mustCommit() bool { return j.hurried > j.committed && !j.closed && j.failure == nil }

// Expect announces branches that are about to start, each of which must call started. Until all have,
// a Sync lets entries gather, so that the first branch's intent doesn't take a commit to itself.
func (j *Journal) Expect(branches int) (started func()) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.starting += branches
	return func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		if j.starting--; j.starting == 0 && j.awaited {
			j.awaited = false
			j.hurryQueued()
		}
	}
}

// Sync waits until every entry appended so far is durable.
func (j *Journal) Sync(ctx context.Context) error {
	j.mu.Lock()
	if j.awaited = j.starting > 0; !j.awaited {
		j.hurryQueued()
	}
	target := j.appended
	j.mu.Unlock()
	return j.waitUntil(ctx, func() bool { return j.committed >= target })
}

// Close stops committing and returns the batch that is still to be committed,
// so that the attempt's end and its last entries cost one round trip.
func (j *Journal) Close(ctx context.Context) (protocol.Batch, error) {
	err := j.waitUntil(ctx, func() bool {
		j.closed = j.closed || j.nextBatchSize() == len(j.queue)
		j.hurryQueued()
		return j.closed && !j.writing
	})
	if err != nil {
		return protocol.Batch{}, err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	batch := j.takeBatch()
	// The attempt's end lists its Waits itself.
	batch.Entries = slices.DeleteFunc(batch.Entries, func(entry record.Entry) bool { return entry.Type == record.WaitOpened })
	return batch, nil
}

// waitUntil calls done with the lock held.
func (j *Journal) waitUntil(ctx context.Context, done func() bool) error {
	for {
		j.mu.Lock()
		finished, failure, progress := done(), j.failure, j.progress
		j.mu.Unlock()
		if finished || failure != nil {
			return failure
		}
		select {
		case <-progress:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (j *Journal) write() {
	j.mu.Lock()
	defer j.mu.Unlock()
	for j.mustCommit() {
		batch := j.takeBatch()
		began := time.Now()
		j.committingSince = began
		j.mu.Unlock()
		err := j.commit(j.ctx, batch)
		lost := j.noteOutage(began)
		j.mu.Lock()
		j.committingSince, j.lastCommitTook, j.pastOutages = time.Time{}, time.Since(began), j.pastOutages+lost
		if j.failure = cmp.Or(j.failure, err); err == nil {
			j.committed += len(batch.Entries)
			j.own.abridge(batch.Entries)
		}
		j.wakeWaiters()
	}
	j.writing = false
	j.wakeWaiters()
}

// Load returns the number of entries so far, and how long the last commit took, or the present one if that is longer.
func (j *Journal) Load() (entries int, commitTime time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	commitTime = j.lastCommitTook
	if !j.committingSince.IsZero() {
		commitTime = max(commitTime, time.Since(j.committingSince))
	}
	return len(j.recorded) + j.appended, commitTime
}

func (j *Journal) wakeWaiters() {
	close(j.progress)
	j.progress = make(chan struct{})
}

func (j *Journal) takeBatch() protocol.Batch {
	size := j.nextBatchSize()
	entries := j.queue[:size:size]
	if j.queue = j.queue[size:]; len(j.queue) == 0 {
		j.queue = nil
	}
	j.batches++
	return protocol.Batch{Number: j.batches, Entries: entries}
}

// Size is about the bytes that an entry takes, on the wire or in memory.
func Size(entry record.Entry) int {
	const overhead = 256
	if entry.Wait != nil {
		return entry.Wait.Size()
	}
	return len(entry.Data) + overhead
}

func (j *Journal) nextBatchSize() int {
	bytes := 0
	for i, entry := range j.queue {
		if bytes += Size(entry); bytes > maxBatchBytes && i > 0 {
			return i
		}
	}
	return len(j.queue)
}
