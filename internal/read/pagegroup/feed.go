package pagegroup

import (
	"context"
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
)

// Feed asks a plan for ranges in the background, so that groups go on meanwhile. It remembers those whose
// rows the read's caller has yet to take, and so can give them again to a new Grouper.
type Feed struct {
	ctx      context.Context
	rowsLeft float64 // after the plan's last call
	calls    []*call // that are not taken; the last is to the plan
	running  sync.WaitGroup

	mu    sync.Mutex     // Done may come at any time.
	given [][]plan.Range // that are not done
	from  int64          // the first row of those that is not, if it is not the first range's own
}

// call is one of the plan's Next.
type call struct {
	source   plan.Ranges
	done     chan struct{} // or nil until it starts
	ranges   []plan.Range
	rowsLeft float64
	err      error
}

// NewFeed returns the feed of a plan. That cannot go on after an error, so the context must last as long as the read.
func NewFeed(ctx context.Context, source plan.Ranges) *Feed {
	return &Feed{ctx: ctx, calls: []*call{{source: source}}}
}

// ready returns a channel that is closed once take has something.
func (f *Feed) ready() <-chan struct{} {
	c := f.calls[0]
	if c.done == nil {
		c.done = make(chan struct{})
		start := f.running.Go
		if parallel.IsAlone(f.ctx) {
			start = func(call func()) { call() }
		}
		start(func() {
			defer close(c.done)
			c.err = parallel.Guard(func() (err error) {
				c.ranges, err = c.source.Next(f.ctx, plan.All)
				c.rowsLeft = c.source.RowsLeft()
				return err
			})
		})
	}
	return c.done
}

// take returns the next ranges, or none at the end, and about how many rows follow.
func (f *Feed) take() (ranges []plan.Range, rowsLeft float64, _ error) {
	c := f.calls[0]
	if c.err != nil || len(c.ranges) == 0 {
		return nil, 0, c.err
	}
	if len(f.calls) > 1 { // It has given again what the plan had.
		f.calls = f.calls[1:]
	} else {
		f.calls[0], f.rowsLeft = &call{source: c.source}, c.rowsLeft
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.given = append(f.given, c.ranges)
	return c.ranges, f.rowsLeft, nil
}

// Done notes that the caller has all rows before one of a range. It returns how many of those rows were not done before.
func (f *Feed) Done(r *plan.Range, row int64) (rows int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for ; &f.given[0][0] != r; f.dropFirst() {
		rows += f.rowsBefore(f.given[0][0].To)
	}
	rows += f.rowsBefore(min(row, r.To))
	if f.from = row; row >= r.To {
		f.dropFirst()
	}
	return rows
}

// rowsBefore counts the first range's rows that are not done, up to a row.
func (f *Feed) rowsBefore(row int64) int64 {
	first := &f.given[0][0]
	return first.Rows.Count(max(f.from, first.From), row)
}

func (f *Feed) dropFirst() {
	if f.given[0], f.from = f.given[0][1:], 0; len(f.given[0]) == 0 {
		f.given[0], f.given = nil, f.given[1:]
	}
}

// Rewind has the feed give again all rows that are not done. They go through a last step of planning, for
// the range that now starts at a later row. No Grouper may be using the feed.
func (f *Feed) Rewind(locate func(plan.Ranges) plan.Ranges) {
	ranges := slices.Concat(f.given...)
	if len(ranges) == 0 {
		return
	}
	if first := &ranges[0]; f.from > first.From {
		first.From, first.Pages = f.from, nil
		*first, _ = first.With(first.Rows) // It has its last row.
	}
	f.given, f.from, f.calls = nil, 0, slices.Insert(f.calls, 0, &call{source: locate(plan.List(ranges, nil))})
}

// Wait returns once the plan is not at work.
func (f *Feed) Wait() { f.running.Wait() }
