package protocol

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"

	"bridle.dev/bridle/internal/record"
)

// Service is a Backend as the gateway serves it. It hands a long journal over
// in pages, so that the manager never holds one whole, however many Runs resume at once.
type Service interface {
	Backend
	// Offer is Next, but leaves out a long journal. While accept returns true, it goes on to the first attempts that are also waiting.
	Offer(ctx context.Context, runner Runner, accept func(Offer) (more bool)) error
	// JournalPage renews the lease and returns the next of the replayed entries, or none at the end.
	JournalPage(ctx context.Context, attempt Attempt, afterSeq int64) ([]record.Entry, error)
}

// Offer is an Assignment on the wire.
type Offer struct {
	Assignment
	// Paged says that the journal was left out.
	Paged bool `json:"paged,omitempty"`
}

// JournalPath is the path of JournalPage.
const JournalPath = PathPrefix + "journal"

var methodJournal = method[int64, []record.Entry]{JournalPath[len(PathPrefix):], Service.JournalPage}

const next = "next"

// serveNext answers with a line for each Offer. With only one, a pod would begin a Run each round trip at most.
func serveNext(ctx context.Context, backend Service, body []byte) (_ []byte, failure error) {
	var in request[Runner]
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, unreadable(next, err)
	}
	var lines bytes.Buffer
	room := in.Body.Room
	err := backend.Offer(ctx, in.Body, func(offer Offer) bool {
		failure = record.WriteLine(&lines, offer)
		room--
		// A paged journal would hold up the offers behind it.
		return failure == nil && room >= 0 && lines.Len() < LargeCall && !offer.Paged
	})
	return lines.Bytes(), cmp.Or(err, failure)
}

// Next implements Backend.
func (c *Client) Next(ctx context.Context, runner Runner) (Assignment, error) {
	for {
		offer, err := c.nextOffer(ctx, runner)
		if err != nil || !offer.Paged {
			return offer.Assignment, err
		}
		// If the attempt is fenced while its journal is being fetched, the runner asks for the next one.
		if offer.Journal, err = c.journal(ctx, offer.Attempt, runner.Kept[offer.Attempt.Run]); !errors.Is(err, ErrFenced) {
			return offer.Assignment, err
		}
	}
}

func (c *Client) nextOffer(ctx context.Context, runner Runner) (offer Offer, err error) {
	c.asking.Lock()
	defer c.asking.Unlock()
	if len(c.offers) == 0 {
		body, _ := record.Marshal(request[Runner]{Body: runner}) // It holds only strings and numbers.
		if c.offers, err = c.Exchange(ctx, next, body); err != nil {
			return offer, err
		}
	}
	line, rest, _ := bytes.Cut(c.offers, newline)
	if c.offers = rest; len(rest) == 0 {
		c.offers = nil
	}
	if err := json.Unmarshal(line, &offer); err != nil {
		return offer, unreadableAnswer(next, err)
	}
	return offer, nil
}

func (c *Client) journal(ctx context.Context, attempt Attempt, after int64) ([]record.Entry, error) {
	var journal []record.Entry
	for ; ; after = journal[len(journal)-1].Seq {
		page, err := methodJournal.call(ctx, c, attempt, after)
		if err != nil || len(page) == 0 {
			return journal, err
		}
		journal = append(journal, page...)
	}
}
