package backend

import (
	"context"
	"errors"
	"math"

	"bridle.dev/bridle/internal/protocol"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/store"
)

var errNoAttempt = errors.New("the pod has no new attempt")

// longJournal is the size from which a journal is left out of an Offer.
const longJournal = 256 << 10

func (b podBackend) Next(ctx context.Context, runner protocol.Runner) (assignment protocol.Assignment, _ error) {
	err := b.offer(ctx, runner, math.MaxInt64, func(offer protocol.Offer) bool {
		assignment = offer.Assignment
		return false
	})
	return assignment, err
}

func (b podBackend) Offer(ctx context.Context, runner protocol.Runner, accept func(protocol.Offer) bool) error {
	return b.offer(ctx, runner, longJournal, accept)
}

func (b podBackend) JournalPage(ctx context.Context, attempt protocol.Attempt, afterSeq int64) ([]record.Entry, error) {
	if err := b.store.Renew(ctx, b.holder(attempt)); err != nil {
		return nil, b.protocolError(ctx, err)
	}
	page, err := b.store.JournalPage(ctx, attempt.Run, afterSeq)
	if err == nil && len(page) == 0 {
		// The journal of a Run that was erased meanwhile must not pass for a whole one.
		_, err = b.store.Held(ctx, b.holder(attempt))
	}
	return page, b.protocolError(ctx, err)
}

func (b podBackend) offer(ctx context.Context, runner protocol.Runner, journalLimit int64, accept func(protocol.Offer) bool) error {
	if runner.Boot == "" {
		return record.Errorf(record.CodeValidation, "a runner must name its boot")
	}
	if err := b.store.Dial(ctx, b.pod, runner.Boot, runner.NoLoopback); err != nil {
		return b.protocolError(ctx, err)
	}
	first := true
	return b.protocolError(ctx, b.until(ctx, errNoAttempt, func() error {
		defer func() { first = false }()
		return b.take(ctx, runner, first, journalLimit, accept)
	}, store.PodTopic(b.pod.UID)))
}

// take offers the attempts that the runner doesn't hold, oldest first. justAsked is false once
// the call has blocked, since the runner may have begun other attempts than it listed by then.
func (b podBackend) take(ctx context.Context, runner protocol.Runner, justAsked bool, journalLimit int64, accept func(protocol.Offer) bool) error {
	unheld, err := b.store.Unheld(ctx, b.pod.UID, runner.Holding)
	if err != nil {
		return err
	}
	offered := false
	for _, attempt := range unheld {
		if offered && attempt.Number > 1 {
			// The runner may drop a journal that it has Kept when it begins the earlier offers.
			break
		}
		run, err := b.store.Held(ctx, b.holder(attempt))
		switch {
		case err != nil, run.Boot != runner.Boot:
		case !run.Written:
			var offer protocol.Offer
			if offer, err = b.assignment(ctx, run.Run, runner, run.JournalBytes > journalLimit); err != nil {
				break
			}
			if !accept(offer) {
				return nil
			}
			offered, runner.PlanDigest = true, offer.PlanDigest
		case justAsked:
			// The runner began it and dropped it. Handed out again, its batches would be taken for repeats.
			if _, err = b.store.Lose(ctx, attempt.Run, attempt.Number); err == nil {
				err = b.store.Dial(ctx, b.pod, runner.Boot, runner.NoLoopback)
			}
		}
		// A Run may be ended or deleted at any moment. After an offer, any other error is left to the next call.
		if err != nil && !offered && !errors.Is(err, store.ErrNotFound) && !errors.Is(err, protocol.ErrFenced) {
			return err
		}
	}
	if !offered {
		return errNoAttempt
	}
	return nil
}

func (b podBackend) assignment(ctx context.Context, run store.Run, runner protocol.Runner, paged bool) (protocol.Offer, error) {
	assignment := protocol.Offer{Paged: paged, Assignment: protocol.Assignment{
		Attempt:    protocol.Attempt{Run: run.UID, Number: run.State.Attempt},
		PlanDigest: run.State.PlanDigest, Active: run.State.Active - run.State.Progress.Excused, Lease: b.store.Lease(),
		ChangedFiles: run.State.Progress.NeedsFiles(), Waits: withoutContent(run.State.Waits), SavedFiles: run.State.Progress.SavedFiles,
	}}
	pinned, err := b.plan(ctx, run)
	if err != nil {
		return assignment, err
	}
	if runner.PlanDigest != run.State.PlanDigest {
		assignment.Plan = pinned.encoded
	}
	if assignment.Models, err = b.modelStatuses(ctx, run, pinned); err != nil {
		return assignment, err
	}
	if assignment.Task, err = b.store.Task(ctx, run.UID); err != nil {
		return assignment, err
	}
	if keptSeq := runner.Kept[run.UID]; run.State.Progress.Seq > keptSeq && !paged {
		if assignment.Journal, err = b.store.Journal(ctx, run.UID, keptSeq); err != nil {
			return assignment, err
		}
	}
	switch {
	case run.Session == "":
	case !runner.ReadsBlobs:
		assignment.History, err = b.historyWithContent(ctx, run.SessionKey(), pinned.statedWindow)
	default:
		var history record.History
		history, err = b.store.History(ctx, run.SessionKey(), pinned.historyWindow)
		assignment.History, assignment.Context, assignment.LastTurn = history.Turns, history.Context, history.Last
	}
	if err != nil {
		return assignment, err
	}
	// The runner counts its lease from now, however long ago the attempt was assigned.
	return assignment, b.store.Renew(ctx, b.holder(assignment.Attempt))
}
