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
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
)

// ErrEnd follows the last output. It is not io.EOF, which a file or a context may fail with.
var ErrEnd = errors.New("the read has no more rows")

// Options are all of a read but what it selects.
type Options struct {
	decode.Form
	Devices   Devices
	Limits    limit.Limits
	Memory    int64
	Checksums bool
	Remote    bool // the files are slow to answer
}

// read is what both drivers are made of.
type read struct {
	options  *Options
	fetching fetch.Options
	stats    *counter

	grouper *grouper
	memory  accountant
	readers fetch.Readers
	buffer  reorderBuffer
	running sync.WaitGroup
	started int // page groups
	ahead   int // how many of them may wait to be consumed, by the device of the last
}

func newRead(grouper *grouper, stats *counter) *read {
	options := grouper.options
	stats.add(Stats{Lost: options.Devices.hasLostGPU()})
	return &read{
		options: options, fetching: fetch.Options{Checksums: options.Checksums, PageSize: options.Limits.PageSize}, stats: stats,
		grouper: grouper, memory: accountant{limit: options.Memory}, readers: fetch.Readers{Remote: options.Remote}, ahead: 1,
	}
}

// nextGroup adds a page group to the buffer, or else closes that and returns nil.
func (r *read) nextGroup() *pageGroup {
	if !r.grouper.hasMore() {
		r.buffer.close(r.grouper.err)
		return nil
	}
	g, sizes := r.grouper.group()
	g.account = account{accountant: &r.memory, order: r.started}
	r.started, r.ahead = r.started+1, sizes.ahead
	r.buffer.add(g)
	return g
}

var errPaused = errors.New("the page group is paused")

// run starts a goroutine for a page group. Pause is ctx, or a child of it that ends with errPaused.
func (r *read) run(ctx, pause context.Context, g *pageGroup) {
	r.running.Go(func() {
		w := worker{pageGroup: g, read: r, ctx: ctx, pause: pause}
		if err := parallel.Guard(w.run); !errors.Is(err, errPaused) {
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

// onCPU returns the rest of a read that has stopped with an error, if the CPU may take that
// over. Otherwise it returns nil.
func (r *read) onCPU(err error) *read {
	if !r.options.Devices.fallsBack(err) || len(r.buffer.groups) == 0 || len(r.buffer.groups[0].slices) == 0 {
		return nil
	}
	r.stats.add(Stats{OutOfMemory: errors.Is(err, cuda.ErrOutOfMemory), Lost: errors.Is(err, cuda.ErrContextLost)})
	next, options := r.buffer.groups[0].slices[0], *r.options
	rest := slices.Clone(r.grouper.ranges[next.index:])
	rest[0].From, options.Devices = next.from, Devices{}
	return newRead(newGrouper(rest, &options, r.grouper.sizeOfRead), r.stats)
}
