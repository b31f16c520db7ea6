package workflow

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"bridle.dev/bridle/internal/expr"
	"bridle.dev/bridle/internal/plan"
	"bridle.dev/bridle/internal/record"
	"bridle.dev/bridle/internal/runner/journal"
)

const maxItems = 100_000

func itemsOf(f frame, node *plan.Node) ([]expr.Value, error) {
	list, err := expr.EvalString(node.ForEach, f.vars)
	if err != nil {
		return nil, located(err, "forEach")
	}
	items, ok := list.Items()
	switch {
	case !ok:
		return nil, record.Errorf(record.CodeValidation, "forEach: %s gives %s, not a list", node.ForEach, list.Describe())
	case len(items) > maxItems:
		return nil, record.Errorf(record.CodeValidation, "forEach: %d items are more than the limit of %d; give each item a batch", len(items), maxItems)
	}
	return items, nil
}

// fanOut is one forEach under way.
type fanOut struct {
	*executor
	frame  frame
	node   *plan.Node
	items  []expr.Value
	cancel context.CancelCauseFunc
	group  *journal.Group

	mu       sync.Mutex
	pending  []int
	outputs  []json.RawMessage
	bytes    int
	counts   record.Step
	failures []itemFailure
	waits    map[int][]record.Wait
	failure  error
}

// fanOut takes items in order. A worker whose item suspends takes no other, so
// a waiting item keeps its slot, and a replay hands the same items out first.
func (e *executor) fanOut(outer context.Context, f frame, node *plan.Node, items []expr.Value) (*outcome, record.Step, error) {
	ctx, cancel := context.WithCancelCause(outer)
	defer cancel(nil)
	o := &fanOut{
		executor: e, frame: f, node: node, items: items, cancel: cancel, group: e.journal.NewGroup(),
		outputs: make([]json.RawMessage, len(items)), counts: record.Step{Items: int32(len(items))}, waits: map[int][]record.Wait{},
	}
	if err := e.admit(f, len(items)*node.CertainAgentCalls()); err != nil {
		return &outcome{}, o.counts, located(err, "forEach has %d items", len(items))
	}
	o.frame.prepaid = true

	for index := range items {
		if entry, found := e.finished(f.key.Nth(record.SegmentItem, index)); found {
			o.count(index, entry)
		} else {
			o.pending = append(o.pending, index)
		}
	}
	var workers sync.WaitGroup
	count := min(int(node.Parallelism), len(o.pending))
	o.group.Add(count)
	started := e.journal.Expect(count)
	for range count {
		workers.Go(func() {
			started()
			defer o.group.Add(-1)
			for {
				if index, ok := o.next(); !ok || !o.item(ctx, index) {
					return
				}
			}
		})
	}
	workers.Wait()

	var waits []record.Wait
	for _, index := range slices.Sorted(maps.Keys(o.waits)) {
		waits = append(waits, o.waits[index]...)
	}
	if err := cmp.Or(o.failure, journal.Suspend(waits...)); err != nil {
		return &outcome{}, o.counts, err
	}
	ended, err := o.gather(outer)
	return ended, o.counts, err
}

func (o *fanOut) next() (int, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.pending) == 0 {
		return 0, false
	}
	index := o.pending[0]
	o.pending = o.pending[1:]
	return index, true
}

// item runs one item and reports whether its worker may take another.
func (o *fanOut) item(ctx context.Context, index int) bool {
	f := o.frame.with(expr.Vars{"item": o.items[index], "index": expr.Int(index)})
	f.key, f.rows, f.failedItems = f.key.Nth(record.SegmentItem, index), rows{}, new(int32)

	var entry record.Entry
	var recordable bool
	// The item is remembered until its end is appended, after which a replay needs nothing else of it.
	defer o.journal.Remember(f.key)()
	err := o.group.Run(ctx, f.key, func() error {
		err := o.mayStart(ctx, f.key)
		if err != nil {
			return err
		}
		started := o.begin(f.key, o.node, nil)
		var output json.RawMessage
		if output, err = o.repeat(ctx, f, o.node); journal.Suspended(err) == nil {
			entry, recordable, err = ending(ctx, f.key, o.node, started, output, err)
		}
		if err == nil {
			entry.FailedItems = *f.failedItems
		}
		return err
	})

	// The entry is appended under the lock, so that the row's counts never go back.
	o.mu.Lock()
	defer o.mu.Unlock()
	waits := journal.Suspended(err)
	switch {
	case waits != nil:
		o.waits[index] = waits
	case err != nil && ctx.Err() != nil:
		o.failure = worse(o.failure, located(err, "item %d", index))
	default:
		o.count(index, entry)
	}
	if recordable {
		entry.Step = o.frame.rows.row(o.node.Name, phaseRunning, o.counts)
		o.journal.Append(entry)
	}
	return waits == nil && recordable
}

// count takes an item's end, and cancels the others once too many have failed or a budget is spent.
func (o *fanOut) count(index int, entry record.Entry) {
	var failure error
	if entry.Error == nil {
		o.outputs[index] = entry.Data
		o.counts.Succeeded++
		*o.frame.failedItems += entry.FailedItems
		if o.bytes += len(entry.Data); o.bytes > maxOutputBytes {
			failure = errOutputTooLarge
		}
	} else {
		o.failures = append(o.failures, itemFailure{index, entry.Error})
		*o.frame.failedItems++
		if o.counts.Failed++; entry.Error.Code == record.CodeBudget {
			// Every later item would fail too, and the Run would pass for a success.
			failure = entry.Error.In("item %d", index)
		} else if o.counts.Failed > o.node.MaxFailures {
			failure = o.tooManyFailures()
		}
	}
	if failure != nil {
		o.failure = worse(o.failure, failure)
		o.cancel(errSiblingFailed)
	}
}

func (o *fanOut) tooManyFailures() (failure error) {
	for _, each := range o.failures {
		failure = worse(failure, each.Error.In("item %d", each.Index))
	}
	if o.node.MaxFailures == 0 {
		return failure
	}
	return located(failure, "more items failed than maxFailures (%d) allows", o.node.MaxFailures)
}

func (o *fanOut) gather(ctx context.Context) (*outcome, error) {
	list := append(make(json.RawMessage, 0, o.bytes+len(o.outputs)+2), '[')
	for i, output := range o.outputs {
		if i > 0 {
			list = append(list, ',')
		}
		list = append(list, record.OrNull(output)...)
	}
	ended := &outcome{output: append(list, ']')}
	if len(o.failures) == 0 {
		return ended, nil
	}
	slices.SortFunc(o.failures, func(a, b itemFailure) int { return cmp.Compare(a.Index, b.Index) })
	var err error
	ended.failures, err = journal.Memo(ctx, o.journal, o.frame.note(record.NoteFailures), func() ([]itemFailure, error) { return o.failures, nil })
	return ended, err
}
