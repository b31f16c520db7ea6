package call

import (
	"encoding/json"
	"strings"
	"sync"
	"time"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
)

// The pause after a flush bounds how many entries a stream adds, however small its pieces are.
// It lasts for pauseCommits commits, so that it grows with the store's load.
const (
	minPause     = 5 * time.Millisecond
	maxPause     = 25 * time.Millisecond
	pauseCommits = 5
	// After manyEntries it is always maxPause, so that deltas don't fill a long Run's journal.
	manyEntries = 10_000
)

// stream publishes the first piece of a reply at once, and coalesces those that follow closely.
type stream struct {
	journal *journal.Journal
	key     record.Key
	alias   string
	newID   func(n int) string

	mu sync.Mutex
	// id names the latest of the starts.
	id     string
	starts int
	text   strings.Builder
	object json.RawMessage
	// pause runs from one flush until the next may happen.
	pause *time.Timer
}

// restart gives the pieces that follow a new id, which tells readers to drop the earlier ones.
func (s *stream) restart() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.flush()
	s.starts++
	s.id = s.newID(s.starts)
}

func (s *stream) delta(piece string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.text.WriteString(piece)
	s.publish()
}

func (s *stream) partial(object json.RawMessage) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.object = append(s.object[:0], object...)
	s.publish()
}

func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pause != nil {
		s.pause.Stop()
	}
	s.flush()
}

func (s *stream) publish() {
	if s.pause != nil || !s.flush() {
		return
	}
	s.journal.Hurry()
	flushed := time.Now()
	s.pause = time.AfterFunc(minPause, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if left := s.pauseLength() - time.Since(flushed); left > 0 {
			s.pause.Reset(left)
			return
		}
		s.pause = nil
		s.publish()
	})
}

func (s *stream) pauseLength() time.Duration {
	entries, commitTime := s.journal.Load()
	if entries > manyEntries {
		return maxPause
	}
	return min(pauseCommits*commitTime, maxPause)
}

// flush reports whether there was anything to publish.
func (s *stream) flush() bool {
	pending := s.text.Len() > 0 || len(s.object) > 0
	if s.text.Len() > 0 {
		Note(s.journal, record.Entry{Type: record.ModelDelta, Key: s.key, Name: s.alias}, record.Delta{StreamID: s.id, Delta: s.text.String()})
	}
	if len(s.object) > 0 {
		Note(s.journal, record.Entry{Type: record.ModelObjectPartial, Key: s.key, Name: s.alias}, record.Delta{StreamID: s.id, Partial: s.object})
	}
	s.text.Reset()
	s.object = s.object[:0]
	return pending
}
