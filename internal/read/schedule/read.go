// Package schedule carries out a plan. It cuts the plan into page groups, runs several at once
// within a memory limit, and hands over their batches in order.
//
//	group 0   fetch ─ measure ─ emit
//	group 1           fetch ─── measure ─── emit
//	group 2                     fetch ───── measure ───── emit
//	group 3                                 fetch ─ measure ─ emit
//
// There are two drivers. A Reader works ahead of its caller, and a Stepper only inside its calls.
package schedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// ErrEnd follows the last output. It is not io.EOF, which a file or a context may fail with.
var ErrEnd = errors.New("the read has no more rows")

// Options are all of a read but what it selects.
type Options struct {
	decode.Form
	Filter     *selection.Filter // has the tests of all files, if any has one
	Limit      int64             // is of use only with a filter: the read may leave out all but so many rows
	OnlyTests  bool              // outputs are the rows that pass the filter
	UseIndexes bool              // offset indexes may be believed
	Devices    Devices
	Limits     limit.Limits
	Memory     int64
	Budget     *Budget // or nil
	BatchRows  int64   // that the caller will cut the outputs into, or 0
	Checksums  bool
	Remote     bool // the files are slow to answer
}

// copies returns how many times its bytes a batch may take while it is made.
func (o *Options) copies() int64 {
	if o.Filter != nil {
		return o.Copies() + 1
	}
	return o.Copies()
}

// read is what both drivers are made of.
type read struct {
	options  *Options
	fetching fetch.Options
	stats    *counter

	grouper *grouper
	memory  *accountant
	readers fetch.Readers
	buffer  reorderBuffer
	running sync.WaitGroup
	started int // page groups
}

func newRead(grouper *grouper, stats *counter) *read {
	options := grouper.options
	stats.add(Stats{Lost: options.Devices.hasLostGPU()})
	r := &read{
		options: options, fetching: fetch.Options{Checksums: options.Checksums, PageSize: options.Limits.PageSize}, stats: stats,
		grouper: grouper, readers: fetch.Readers{Remote: options.Remote},
		memory: &accountant{Budget: cmp.Or(options.Budget, NewBudget(unlimited))},
	}
	if grouper.stats = stats; options.Filter != nil && !options.OnlyTests {
		grouper.firstPass = &firstPass{read: r}
	}
	return r
}

// dispatch has page groups started in order, whenever the window has room. They end with ctx.
// The plan's source gets a context that lasts until the read is closed, since it cannot go on after an error.
func (r *read) dispatch(ctx, lasting context.Context) {
	r.running.Go(func() {
		hasRoom := func() bool { return ctx.Err() == nil && r.buffer.window.hasRoom(len(r.buffer.groups)) }
		for r.buffer.await(ctx, hasRoom) == nil {
			g := r.nextGroup(ctx, lasting)
			if g == nil {
				return
			}
			r.run(ctx, ctx, g)
		}
	})
}

// nextGroup adds a page group to the buffer, or else closes that and returns nil.
func (r *read) nextGroup(ctx, lasting context.Context) *pageGroup {
	if !r.grouper.hasMore(ctx, lasting) {
		r.buffer.close(r.grouper.err)
		return nil
	}
	g, limit := r.grouper.group(ctx, lasting), r.options.Memory
	g.batchSize = min(g.sizes.batch, limit/4/r.options.copies())
	g.account.accountant, g.account.order, g.account.ceiling = r.memory, r.started, min(limit/8*g.sizes.eighthsAhead, g.sizes.memoryAhead)
	r.started++
	r.buffer.add(g)
	return g
}

var errPaused = errors.New("the page group is paused")

// run starts a goroutine for a page group. Pause is ctx, or a child of it that ends with errPaused.
func (r *read) run(ctx, pause context.Context, g *pageGroup) {
	working := workingOn(g.sizes.gpu)
	working.Add(1)
	r.running.Go(func() {
		w := worker{pageGroup: g, read: r, ctx: ctx, pause: pause}
		err := parallel.Guard(w.run)
		if working.Add(-1); !errors.Is(err, errPaused) {
			r.buffer.finish(g, err)
		}
	})
}

// releasePages frees all but the outputs, once no page group is running.
func (r *read) releasePages() {
	for _, g := range r.buffer.groups {
		for _, s := range g.slices {
			s.release()
		}
	}
	r.grouper.release()
}

// release frees all, once no page group is running.
func (r *read) release() {
	r.releasePages()
	r.buffer.discard()
}

// rest returns a read of the rows that the caller has not taken, once no page group is running.
func (r *read) rest() *read {
	var ranges []plan.Range
	var last *plan.Range
	add := func(from *plan.Range, row int64) {
		if from != last {
			rest := *from
			rest.From = row
			rest, _ = rest.With(rest.Rows) // It has its last row.
			ranges, last = append(ranges, rest), from
		}
	}
	for _, g := range r.buffer.groups {
		for _, p := range g.results.outputs {
			add(p.from, p.row)
		}
		for _, s := range g.slices {
			add(s.Range, s.from)
		}
	}
	g := r.grouper
	for i, waiting := range g.waiting {
		if i == 0 {
			add(waiting.Range, max(waiting.From, g.next))
		} else {
			add(waiting.Range, waiting.From)
		}
	}
	options := *r.options
	rest := newGrouper(plan.List(slices.Concat(ranges, g.undescribed, g.untested), g.source), &options, g.sizeOfRead)
	rest.rowsBefore = unknown
	return newRead(rest, r.stats)
}

// onCPU moves a read that has not started to the CPU, because of a GPU's error.
func (r *read) onCPU(err error) *read {
	r.stats.add(Stats{OutOfMemory: errors.Is(err, cuda.ErrOutOfMemory), Lost: errors.Is(err, cuda.ErrContextLost)})
	r.options.Devices = Devices{}
	return r
}
