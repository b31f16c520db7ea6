package store

import (
	"sync"

	"bridle.dev/bridle/internal/record"
)

// ChangeKind says what a Change is about.
type ChangeKind string

// The kinds of change.
const (
	// RunChanged means that a Run changed its Stage or Waits, or was announced, asked to stop or deleted.
	RunChanged ChangeKind = "RunChanged"
	// RunProgressed means that only its journal and Progress grew. These come at the rate of commits.
	RunProgressed ChangeKind = "RunProgressed"
	// RunHeldBack means that a tool's intent waits for the Run's status to show its start.
	RunHeldBack ChangeKind = "RunHeldBack"
	// WaitsChanged means that a Wait was opened or closed while the Run is live.
	WaitsChanged ChangeKind = "WaitsChanged"
	// PodReady means that a pod's runner has dialled in.
	PodReady ChangeKind = "PodReady"
	// SessionDeleted means that a session's workspace is due to be erased.
	SessionDeleted ChangeKind = "SessionDeleted"
	// HarnessErased means that the workspaces of a deleted Harness's sessions are due to be erased.
	HarnessErased ChangeKind = "HarnessErased"
	// PermitReleased means that a model call of the Harness has ended.
	PermitReleased ChangeKind = "PermitReleased"
	// Resync means that changes may have been missed, so that everything is to be read again.
	Resync ChangeKind = "Resync"
)

// Change names something that was committed, by this process or by another replica.
type Change struct {
	Kind      ChangeKind
	Namespace string
	// Harness is empty for PodReady.
	Harness string
	// Name and UID are those of the Run or the pod. For SessionDeleted, UID is the session's ID.
	Name string
	UID  string
	// Session is the deleted one, or the Run's.
	Session string
	// Stage, PodUID and Stopping are the Run's, after the change. A deleted Run is StageEnded.
	Stage    record.Stage
	PodUID   string
	Stopping bool
	// NoLoopback is that of the pod, for PodReady.
	NoLoopback bool
}

// Topic selects the changes that a Watch wakes for.
type Topic struct{ kind, id string }

// RunTopic covers RunChanged and WaitsChanged for one Run.
func RunTopic(uid string) Topic { return Topic{"run", uid} }

// JournalTopic covers RunChanged and RunProgressed for one Run.
func JournalTopic(uid string) Topic { return Topic{"journal", uid} }

// PodTopic covers RunChanged for the Runs that are live on a pod.
func PodTopic(uid string) Topic { return Topic{"pod", uid} }

// PermitTopic covers PermitReleased for one Harness.
func PermitTopic(namespace, harness string) Topic { return Topic{"permit", namespace + "/" + harness} }

func (c Change) topics() []Topic {
	switch {
	case c.Kind == RunChanged && c.Stage == record.StageLive:
		return []Topic{PodTopic(c.PodUID), RunTopic(c.UID), JournalTopic(c.UID)}
	case c.Kind == RunChanged:
		return []Topic{RunTopic(c.UID), JournalTopic(c.UID)}
	case c.Kind == WaitsChanged:
		return []Topic{RunTopic(c.UID)}
	case c.Kind == RunProgressed:
		return []Topic{JournalTopic(c.UID)}
	case c.Kind == PermitReleased:
		return []Topic{PermitTopic(c.Namespace, c.Harness)}
	default:
		return nil
	}
}

// Subscribe calls handle after each commit until cancel is called. handle runs
// on the committer's goroutine: it must not block or call the store.
func (s *Store) Subscribe(handle func(Change)) (cancel func()) {
	h := s.changes
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers[&handle] = struct{}{}
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.subscribers, &handle)
	}
}

// Watch returns a channel that holds a token whenever one of the topics has
// changed since the last receive. Watch first, then read, to miss nothing.
func (s *Store) Watch(topics ...Topic) (changed <-chan struct{}, cancel func()) {
	h, wake := s.changes, make(chan struct{}, 1)
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, topic := range topics {
		if h.watchers[topic] == nil {
			h.watchers[topic] = watchers{}
		}
		h.watchers[topic][wake] = struct{}{}
	}
	return wake, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		for _, topic := range topics {
			if delete(h.watchers[topic], wake); len(h.watchers[topic]) == 0 {
				delete(h.watchers, topic)
			}
		}
	}
}

type watchers map[chan struct{}]struct{}

func (w watchers) wake() {
	for watcher := range w {
		select {
		case watcher <- struct{}{}:
		default:
		}
	}
}

type hub struct {
	mu          sync.RWMutex
	subscribers map[*func(Change)]struct{}
	watchers    map[Topic]watchers
}

func newHub() *hub {
	return &hub{subscribers: map[*func(Change)]struct{}{}, watchers: map[Topic]watchers{}}
}

func (h *hub) publish(change Change) {
	h.mu.RLock()
	defer h.mu.RUnlock()
	for _, topic := range change.topics() {
		h.watchers[topic].wake()
	}
	if change.Kind == Resync {
		for _, watching := range h.watchers {
			watching.wake()
		}
	}
	for handle := range h.subscribers {
		(*handle)(change)
	}
}
