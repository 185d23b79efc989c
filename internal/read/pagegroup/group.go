package pagegroup

import (
	"context"
	"errors"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// Group is the pages that one set of launches measures: those of several small ranges, or some of a
// large one. Its rows are the ones that its pages complete.
type Group struct {
	Device backend.Device
	Sizes  tuning.Sizes

	options *Options
	parts   []part
	pages   measure.Group
	load    load

	mayLeave bool    // another group follows, to take its last rows
	mostLeft float64 // memory that those may keep

	previous, edge *edge
	dictionaries   []*edge // of the earlier groups that measure those which its pages need
}

// part is the pages that a group has of one range.
type part struct {
	*decode.Progress
	from, to int  // among the group's runs
	last     bool // no more follow
}

// edge is what later groups wait for. The pages that they need, dictionaries too, stay with their range's Progress. Its fields may be read once the channel before them is closed.
type edge struct {
	measured chan struct{}
	failed   bool

	numbered chan struct{}
	stopped  bool             // no rows follow
	counted  []decode.Counted // of its last range, if that goes on
	left     []*decode.Rows   // for the next group, which so completes a batch of the caller's
	memory   float64          // that those keep
	before   int64            // rows since the last such batch, without those
}

func newEdge() *edge { return &edge{measured: make(chan struct{}), numbered: make(chan struct{})} }

// errOvertaken is the error of the groups after one that has failed. A read reports that one's.
var errOvertaken = errors.New("an earlier page group has failed")

// Memory returns the bytes that Measure allocates.
func (g *Group) Memory() int64 { return int64(g.load.Cost - g.load.Stored + g.load.Scratch) }

// BatchSize returns the bytes of the batches that are fastest to make.
func (g *Group) BatchSize() int64 {
	if len(g.parts) == 0 {
		return g.Sizes.Batch
	}
	return max(g.Sizes.Batch, g.Sizes.PerColumn*int64(len(g.parts[0].File.Leaves())))
}

// Measure measures the pages, waits for the group before, and returns the rows that are then complete,
// with how many come before them as decode.Batching has it. Any error follows those rows. Each group's
// Measure must have been called before the next one's is.
func (g *Group) Measure(ctx context.Context, q backend.Queue) (rows []*decode.Rows, before int64, err error) {
	e := g.edge
	e.stopped = true
	defer close(e.numbered)
	if err := g.measure(ctx, q); err != nil {
		return nil, 0, err
	}
	// Only the first range can have begun in an earlier group.
	split := min(len(g.parts), 1)
	later, laterErr := g.accept(g.parts[split:])
	if err = await(ctx, g.previous.numbered); err == nil && g.previous.stopped {
		err = errOvertaken
	}
	if err == nil {
		rows, err = g.accept(g.parts[:split])
		rows, before, g.previous.left = append(g.previous.left, rows...), g.previous.before, nil
	}
	if err != nil {
		release(later)
		return rows, before, err
	}
	if rows = append(rows, later...); laterErr != nil {
		return rows, before, laterErr
	}
	if n := len(g.parts); n > 0 && !g.parts[n-1].last {
		e.counted = g.parts[n-1].Counted()
	}
	rows = g.leave(rows, before)
	g.Release()
	e.stopped = false
	return rows, before, nil
}

// Abandon takes the place of Measure, so that later groups do not wait for this one.
func (g *Group) Abandon() {
	if e := g.edge; !isClosed(e.measured) {
		e.failed, e.stopped = true, true
		close(e.measured)
		close(e.numbered)
	}
}

func (g *Group) measure(ctx context.Context, q backend.Queue) error {
	g.edge.failed = true
	defer close(g.edge.measured)
	pending := slices.DeleteFunc(g.dictionaries, func(e *edge) bool { return isClosed(e.measured) && !e.failed })
	if len(pending) > 0 {
		g.pages.AwaitDictionaries = func() error {
			for _, e := range pending {
				if err := await(ctx, e.measured); err != nil {
					return err
				} else if e.failed {
					return errOvertaken
				}
			}
			return nil
		}
	}
	err := g.pages.Measure(q, g.options.Stats)
	g.edge.failed = err != nil
	return err
}

func (g *Group) accept(parts []part) (all []*decode.Rows, err error) {
	for i := 0; i < len(parts) && err == nil; i++ {
		p := &parts[i]
		var rows *decode.Rows
		if rows, err = p.Accept(g.pages.Runs[p.from:p.to], p.last); rows != nil {
			all = append(all, rows)
		}
	}
	return all, err
}

// leave gives the next group the rows after the last batch of the caller's that they complete, so that
// the next batch is assembled in one piece. It returns the others.
func (g *Group) leave(rows []*decode.Rows, before int64) []*decode.Rows {
	e, size := g.edge, g.options.BatchRows
	if e.before = decode.Unknown; size == 0 || before == decode.Unknown {
		return rows
	}
	var all float64
	over := before
	for _, r := range rows {
		if r.Range.File.Filter != nil {
			return rows
		}
		all, over = all+float64(r.Count()), int64((uint64(over)+uint64(r.Count()))%uint64(size))
	}
	if e.memory = g.load.Room; all <= float64(over) {
		e.memory += g.previous.memory
	}
	if !g.mayLeave || e.memory > g.mostLeft {
		e.before, e.memory = over, 0
		return rows
	}
	n := len(rows)
	for ; n > 0 && over > 0 && rows[n-1].Count() <= over; n-- {
		over -= rows[n-1].Count()
	}
	if e.left = slices.Clone(rows[n:]); n > 0 && over > 0 {
		e.left, over = slices.Insert(e.left, 0, rows[n-1].SplitOff(over)), 0
	}
	e.before = over
	return rows[:n]
}

// Release frees what a group has that has failed, or was never measured. No group may be at work.
func (g *Group) Release() {
	g.pages.Release()
	for _, p := range g.parts {
		if p.last {
			p.Release()
		}
	}
	if g.previous != nil {
		release(g.previous.left)
		g.previous.left = nil
	}
	g.parts, g.previous, g.dictionaries = nil, nil, nil
}

func release(rows []*decode.Rows) {
	for _, r := range rows {
		r.Release()
	}
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
