// Package pagegroup decides which pages are decoded together. It fetches a plan's ranges ahead, and cuts
// the pages that arrive into groups by what their headers say. So a group's size is known before it
// starts, and does not depend on timing or on how the writer cut its row groups.
package pagegroup

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// Options are the same for all groups of a read.
type Options struct {
	fetch.Options
	Shared    memory.Allocator // of the pages that string views may point into, or nil if they may not
	Records   bool
	OnDemand  bool         // nothing is fetched between the caller's calls
	BatchRows int64        // that the caller will cut the outputs into, or 0
	Memory    func() int64 // returns the limit to size groups for
	// Device returns the one for the next range.
	Device func(Extent) backend.Device
}

// Extent is how much of a read lies before some point, and about how much from there on.
type Extent struct{ RowsBefore, RowsLeft, BytesBefore, BytesLeft float64 }

// Grouper cuts a read into groups. It is for one goroutine at a time.
type Grouper struct {
	options *Options
	ahead   ahead

	group        *Group // that is being filled, or nil
	bounds       bounds // of that
	merge        *merge // of the first range, if it is being taken a page at a time
	last         *edge
	mayHaveLeft  bool    // the last group, rows to the next
	weightBefore float64 // of all groups so far
	err          error   // follows the last group
}

// New returns a grouper whose fetches end with a context, and take their memory from a grant. Some rows
// come before its own, as decode.Batching has it. The caller must close it.
func New(ctx context.Context, feed *Feed, options *Options, grant *account.Grant, before int64) *Grouper {
	g := &Grouper{options: options, last: newEdge()}
	g.ahead = ahead{options: options, feed: feed, fetches: fetch.NewQueue(ctx, &options.Options, grant), grant: grant, chunksAtOnce: fewChunks}
	g.last.before = before
	close(g.last.numbered)
	return g
}

// Next returns the next group, or nil after the last. After account.ErrShort it can be called again. All
// earlier groups must have had Measure called.
func (g *Grouper) Next(ctx context.Context) (*Group, error) {
	for full := false; !full && g.err == nil; {
		var err error
		if full, err = g.fill(ctx); errors.Is(err, account.ErrShort) {
			return nil, err
		}
		g.err = err
	}
	if g.group == nil && g.mayHaveLeft {
		g.begin(g.bounds.Sizes, g.ahead.device)
	}
	if g.group != nil {
		return g.finish(), nil
	}
	if errors.Is(g.err, errEnd) {
		return nil, nil
	}
	return nil, g.err
}

// fill adds pages of the first range to the group, and reports whether that is then full.
func (g *Grouper) fill(ctx context.Context) (full bool, _ error) {
	r, err := g.ahead.first(ctx)
	if err != nil {
		return false, err
	}
	if g.group == nil {
		g.begin(r.sizes, r.device)
	} else if g.group.Device != r.device {
		return true, nil
	}
	done := false
	if requests, ok := r.Whole(); ok && g.merge == nil && g.bounds.fill(r.estimate) < 4 {
		if done, full, err = g.addWhole(ctx, r, requests); err != nil {
			return false, err
		}
	}
	if !done && !full {
		if g.merge == nil {
			g.merge = newMerge(g, r)
		}
		if done, err = g.merge.fill(ctx); err != nil {
			return false, err
		}
		full = !done || g.bounds.fill(g.group.load) >= 1
	}
	if done { // The ranges after one that ends a call to the plan may be long in coming.
		g.merge, full = nil, full || r.endsCall
		g.ahead.drop()
	}
	return full, nil
}

// begin starts a group. Groups grow from the start of a read, and shrink toward its end, so that the
// first batch comes soon and little is left to decode after the last upload.
func (g *Grouper) begin(s tuning.Sizes, device backend.Device) {
	ends, left := float64(s.Ends), weigh(g.left(), &s)
	g.bounds = boundsOf(s, min(max(g.weightBefore, ends), float64(s.Largest), max(left/2, ends)), g.options.Memory())
	g.group = &Group{Device: device, Sizes: s, options: g.options, previous: g.last, edge: newEdge()}
}

// left returns about the load of the rows that are in no group.
func (g *Grouper) left() load {
	var merged float64
	if g.merge != nil {
		merged = g.merge.rowsDone()
	}
	return g.ahead.loadOf(g.ahead.rowsLeft() - merged)
}

func (g *Grouper) finish() *Group {
	group := g.group
	if g.merge != nil {
		g.merge.finish()
	}
	g.mayHaveLeft = g.options.BatchRows > 0 && g.err == nil && g.ahead.goesOn(group.Device)
	group.mayLeave, group.mostLeft = g.mayHaveLeft, g.bounds.budget
	group.pages.Following = int64(min(g.left().Stored, 1<<60))
	g.group, g.last, g.weightBefore = nil, group.edge, g.weightBefore+weigh(group.load, &group.Sizes)
	return group
}

// addWhole adds a range that was requested at once, if it fits. Otherwise it reports whether the next group would take it.
func (g *Grouper) addWhole(ctx context.Context, r *fetched, requests []fetch.Request) (added, full bool, _ error) {
	for request := range r.Fetches() {
		if err := g.ahead.await(ctx, request); err != nil {
			return false, false, err
		}
	}
	group, l := g.group, baseLoad(r.Range).Plus(r.Found())
	own, together := g.bounds.fill(l), g.bounds.fill(group.load.Plus(l))
	if own > 1.5 || l.Cost > float64(g.options.Limits.PageMemory) {
		return false, false, nil
	}
	if together > 1 && group.parts != nil {
		return false, true, nil
	}
	from := len(group.pages.Runs)
	for i := range requests {
		group.pages.Runs = append(group.pages.Runs, &requests[i].Run)
	}
	progress := decode.NewProgress(r.Range.Range, r.Chunks, &g.options.Limits)
	group.parts = append(group.parts, part{progress, from, len(group.pages.Runs), true})
	group.load = group.load.Plus(l)
	r.TakeWhole()
	r.Release()
	return true, together+own > 1, nil // The next range is likely to be as large, and need not be waited for.
}

// Wait returns once the grouper does nothing until its next call.
func (g *Grouper) Wait() { g.ahead.fetches.Wait() }

// Close frees what is in no group that Next has returned. It must come before those are released. None may be at work.
func (g *Grouper) Close() {
	g.ahead.close()
	if g.group != nil {
		g.group.Release()
	}
	if g.merge != nil {
		g.merge.progress.Release()
	}
	release(g.last.left)
	g.group, g.merge, g.last.left = nil, nil, nil
}
