package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
	"bridle.dev/bridle/internal/runner/program"
	"bridle.dev/bridle/internal/runner/relay"
	"bridle.dev/bridle/internal/toolserver"
)

const (
	// restAfter is how long a program may be quiet beside a waiting call before it is stopped.
	restAfter = time.Second
	// replayPatience is how long it may be quiet while it has yet to repeat a recorded call.
	replayPatience = 30 * time.Second
	// strayGrace is how long a process that outlived the program may keep the channel open.
	strayGrace = time.Second
	// maxRestarts ends a program that takes its container down each time, as by using too much memory.
	maxRestarts = 3
)

var errProgramEnded = abandonment{record.Errorf(record.CodeCancelled, "cancelled because the program ended")}

// session is one start of a program. Only the goroutine of serve touches it; calls report through updates.
type session struct {
	*executor
	action  action
	history *history
	channel net.Conn
	models  *relay.Relay
	exited  atomic.Bool
	group   *journal.Group
	updates chan func()
	calling

	// sent counts the Answers. idle says that the program can do nothing before the next.
	sent   int
	idle   bool
	result json.RawMessage
	failed *program.Failed
	// cutOff says that its last message is incomplete. That is no fault of a program that was killed.
	cutOff bool
}

func newSession(e *executor, a action, past *history, channel net.Conn, models *relay.Relay) *session {
	return &session{
		executor: e, action: a, history: past, channel: channel, models: models, group: e.journal.NewGroup(), updates: make(chan func()),
		calling: calling{byID: map[string]*codeCall{}, counts: map[string]int{}, computing: map[int64]chan *program.Computed{}},
	}
}

// serve runs the program and answers it. When it returns, the program and all its calls have ended or suspended.
func (s *session) serve(outer context.Context, run func(context.Context) error) (json.RawMessage, error) {
	ctx, cancelCalls := context.WithCancelCause(outer)
	defer cancelCalls(nil)
	running, stop := context.WithCancelCause(outer)
	defer stop(nil)
	var exitErr error
	exit := make(chan struct{})
	go func() {
		defer close(exit)
		exitErr = run(running)
		s.exited.Store(true)
		_, _ = s.channel.SetWriteDeadline(time.Now()), s.channel.SetReadDeadline(time.Now().Add(strayGrace))
	}()

	// The program is a branch beside its calls, so that an answer lets a waiting call go on at once.
	s.group.Add(1)
	resting, err := s.converse(ctx, running, exit)
	stop(errProgramEnded)
	lost := err == nil && !resting && outer.Err() == nil && s.mayRestart(exitErr)
	if !resting && !lost {
		cancelCalls(errProgramEnded)
	}
	for _, waiting := range s.computing {
		close(waiting)
	}
	s.computing = nil
	for s.group.Add(-1); s.working+s.parked > 0; {
		(<-s.updates)()
	}
	<-exit

	switch {
	case resting, lost:
		// It starts again at once if an answer came while it was being stopped, too.
		if lost || s.firstReady() != nil {
			s.waits = append(s.waits, record.Wait{Key: s.history.noteKey(s.history.length + 1), Until: time.Now()})
		}
		return nil, journal.Suspend(s.waits...)
	case outer.Err() != nil:
		err = cmp.Or(exitErr, context.Cause(outer))
	case err == nil && exitErr != nil:
		err = s.failure(exitErr)
	case err == nil && s.cutOff:
		err = program.ErrCutOff
	case err == nil && len(s.history.missing) > 0:
		err = s.history.diverged("ended")
	}
	for _, c := range s.unanswered() {
		if outcomeUnknown(c.err) {
			err = worse(err, c.err)
		}
	}
	return s.result, err
}

// mayRestart reports whether the program went down with its container, and has not done so too often.
func (s *session) mayRestart(exitErr error) bool {
	if !errors.Is(exitErr, toolserver.ErrNoAnswer) || record.AsError(exitErr).Code != record.CodeSandbox {
		return false
	}
	for n := range maxRestarts {
		note := record.Entry{Type: record.Memo, Key: s.action.note("restart-" + strconv.Itoa(n))}
		if _, used := s.journal.Recorded(note.Type, note.Key); !used {
			s.journal.Append(note)
			return true
		}
	}
	return false
}

// converse returns when the program has ended, is to be refused, or can only wait.
func (s *session) converse(ctx, running context.Context, exit <-chan struct{}) (resting bool, err error) {
	messages, unreadable := make(chan *program.Message), error(nil)
	go func() {
		defer close(messages)
		for reader := program.NewReader(s); ; {
			message, err := reader.Read()
			if unreadable = err; message == nil {
				return
			}
			select {
			case messages <- message:
			case <-running.Done():
				return
			}
		}
	}()

	quiet := time.NewTimer(replayPatience)
	for incoming := messages; incoming != nil || exit != nil; {
		s.advance(ctx)
		quiet.Stop()
		if patience, stuck := s.patience(); stuck && incoming != nil {
			quiet.Reset(patience)
		}
		select {
		case message, open := <-incoming:
			if open {
				err = s.take(ctx, message)
			} else if incoming, s.cutOff = nil, errors.Is(unreadable, program.ErrCutOff); !s.cutOff {
				err = unreadable
			}
		case update := <-s.updates:
			update()
		case <-exit:
			exit = nil
		case <-quiet.C:
			if s.idle || !s.models.BusyWithin(restAfter) {
				resting, err = s.unstick()
			}
		case <-ctx.Done():
			return false, nil
		}
		if resting || err != nil {
			return resting, err
		}
	}
	return false, nil
}

// Read reads the channel. It takes all that the program wrote before it exited, however long the reader was held up.
func (s *session) Read(data []byte) (int, error) {
	if s.exited.Load() {
		_ = s.channel.SetReadDeadline(time.Now().Add(strayGrace))
	}
	return s.channel.Read(data)
}

func (s *session) take(ctx context.Context, message *program.Message) error {
	s.idle = message.Idle != nil && *message.Idle == s.sent
	switch {
	case message.Step != nil, message.Once:
		return s.ask(ctx, message)
	case message.Computed != nil:
		waiting := s.computing[message.ID]
		if waiting == nil {
			return record.Errorf(record.CodeValidation, "the program sent a value that no once asked for")
		}
		delete(s.computing, message.ID)
		waiting <- message.Computed
	case message.Result != nil:
		s.result = message.Result
	case message.Failed != nil:
		s.failed = message.Failed
	}
	return nil
}

func (s *session) send(answer program.Answer) {
	s.sent, s.idle = s.sent+1, false
	_ = record.WriteLine(s.channel, answer) // It fails only if the program has ended.
}

// patience reports whether only the program can bring the step further, and how long it is given to.
func (s *session) patience() (limit time.Duration, stuck bool) {
	switch {
	case s.working > 0 || s.pending == 0 || s.exited.Load():
		return 0, false
	case s.idle:
		return 0, true
	case len(s.history.unasked) > 0:
		return replayPatience, true
	default:
		return restAfter, true
	}
}

// unstick deals with a program that asks for nothing more, while it has calls that can't be answered.
func (s *session) unstick() (resting bool, err error) {
	h := s.history
	ready := func(id string) bool { return s.byID[id] != nil && s.byID[id].state == callReady }
	switch next := slices.IndexFunc(h.order, ready); {
	case next >= 0 && s.idle:
		h.order = h.order[next:]
	case next >= 0, s.firstReady() != nil:
		// A program that isn't known to be idle would cost this wait at each further gap.
		h.order = nil
	case s.parked > 0:
		return true, nil
	case len(s.held) > 0:
		return false, h.diverged("asked for a new call of " + strconv.Quote(s.held[0].work.name))
	}
	return false, nil
}

// failure returns the error of a program that exited with one, and notes which failures it left uncaught.
func (s *session) failure(exitErr error) error {
	if s.failed == nil {
		return exitErr
	}
	reported := map[string]bool{}
	for _, id := range s.failed.Uncaught {
		reported[id] = true
	}
	// A program that undid its work and raised the failure again has acted on it all the same.
	for _, c := range s.byID {
		if c.sideEffect && c.state == callAnswered && c.sentAs <= s.failed.Seen {
			for _, id := range c.handling {
				delete(reported, id)
			}
		}
	}
	var uncaught []string
	for id, c := range s.byID {
		if c.state == callAnswered && c.err != nil && (reported[id] || c.sentAs > s.failed.Seen) {
			uncaught = append(uncaught, id)
		}
	}
	if len(uncaught) > 0 {
		s.history.append(historyNote{Uncaught: uncaught})
	}
	// The code is the call's own, since one that the program made up could steer the Run.
	failure := *record.AsError(exitErr)
	if c := s.byID[s.failed.Call]; c != nil && c.err != nil {
		failure = *record.AsError(c.err)
	}
	failure.Message = "the program failed:\n" + abridge(s.failed.Traceback)
	return &failure
}
