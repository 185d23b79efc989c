// Package fetch moves column chunks into a device's memory, and lists their pages on the way.
//
//	file      | request | request |    |   request   |     what a Range asks for
//	calls     |   call    | call  |    | call | call |     to the source, in parallel
//	uploads   |         upload                | upload     each fills one staging buffer
//
// An upload is sent as soon as its calls are done. The reader that made the last then parses the page
// headers among its bytes, each chunk's in order. A Queue runs ahead by bytes, and knows nothing of page groups.
package fetch

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// Options are the same for all chunks of a read.
type Options struct {
	Checksums bool
	Limits    limit.Limits
	Allocator memory.Allocator // of pages on the host
	Stats     *plan.Stats
}

// Request is some bytes of a chunk. Once they have arrived, its run has the pages that end in them.
type Request struct {
	measure.Run

	owner        *Range
	fetch        *fetch
	scanner      *scanner    // or nil if these are all of the chunk's bytes, and they lie in one upload
	located      []plan.Page // that they are, if the plan says so
	offset, size int64
	data         kernel.Ptr[byte]
	lifetime     uint8

	nextPage, need int64 // the offset of the page that they end in, and that page's least size
}

func newRequest(r *Range, chunk *measure.Chunk, offset, size int64) Request {
	return Request{Run: measure.Run{Chunk: chunk}, owner: r, offset: offset, size: size}
}

// Size returns the bytes that were asked for.
func (r *Request) Size() int64 { return r.size }

func (r *Request) source() *store.Source { return r.owner.File.Source }
func (r *Request) options() *Options     { return r.fetch.queue.options }

// requestOverhead stands for a request, its chunk and a few entries, in Go's heap.
const requestOverhead = 512

// fetch is requests that are started together, and arrive together. The first failure ends them all.
type fetch struct {
	queue    *Queue
	device   backend.Device
	requests []*Request // until it is closed
	areas    []area     // from then until it is started
	size     int64      // of the memory that it needs
	passing  int64      // the part of that which it needs only until it has arrived

	early bool // the first batch may need it

	started, awaited bool
	ctx              context.Context
	fail             context.CancelCauseFunc
	unseen           atomic.Int64 // uploads, and one until all are queued
	done             chan struct{}
	err              error // once done is closed
}

// area is one allocation, and the calls that fill it.
type area struct {
	placement
	requests []*Request // whose data counts from the start of the area, until that has an address
	calls    []call
	size     int64
}

// placement is what requests have in common that share an allocation.
type placement struct {
	onHost   bool
	lifetime uint8
	shared   *schema.Leaf // the column, if records may keep its bytes as they are stored
}

func (f *fetch) placementOf(r *Request) placement {
	c := r.Chunk
	at := placement{onHost: c.OnHost(f.device), lifetime: r.lifetime}
	// A column to itself would take a call for each chunk, which only a local file can afford.
	if c.Shared != nil && !f.device.IsGPU() && c.Codec == compress.Codecs.Uncompressed && !at.onHost && r.source().Link == nil {
		at.shared = c.Leaf
	}
	return at
}

// close lays out the requests, and so fixes the fetch's size.
func (f *fetch) close() {
	places, last := map[placement]int{}, -1
	for _, r := range f.requests {
		if at := f.placementOf(r); last < 0 || f.areas[last].placement != at {
			var known bool
			if last, known = places[at]; !known {
				last, places[at], f.areas = len(f.areas), len(f.areas), append(f.areas, area{placement: at})
			}
		}
		f.areas[last].requests = append(f.areas[last].requests, r)
	}
	f.size, f.passing = 0, requestOverhead*int64(len(f.requests))
	for i := range f.areas {
		a := &f.areas[i]
		inFiles := func(a, b *Request) int {
			return cmp.Or(a.source().Order-b.source().Order, cmp.Compare(a.offset, b.offset))
		}
		if !slices.IsSortedFunc(a.requests, inFiles) {
			slices.SortStableFunc(a.requests, inFiles)
		}
		a.layOut(f.early)
		if f.size += a.size; f.device.IsGPU() && !a.onHost && a.requests[0].source().Link != nil {
			f.passing += a.size // for staging buffers outside the GPU's ring
		}
	}
	f.size, f.requests = f.size+f.passing, nil
}

// start allocates the fetch's memory through a queue of its device, and has it filled.
func (f *fetch) start(q backend.Queue, meter backend.Meter) {
	f.started, f.done = true, make(chan struct{})
	f.ctx, f.fail = context.WithCancelCause(f.queue.ctx)
	f.unseen.Store(1)
	f.queue.running.Add(1)
	defer f.seen()
	meter.Allocated(f.passing)
	for i := 0; i < len(f.areas) && f.ctx.Err() == nil; i++ {
		a, to := &f.areas[i], q
		if a.onHost {
			to = backend.HostQueue(f.ctx)
		}
		var plan backend.Plan
		if a.shared != nil {
			plan.Allocator = a.requests[0].Chunk.Shared
		}
		var start kernel.Ptr[byte]
		backend.Reserve(&plan, &start, a.size)
		block, err := plan.Commit(backend.Metered(backend.Using(to, f.queue.options.Allocator), meter))
		if err == nil {
			err = to.Wait() // for any padding
		}
		if err != nil {
			block.Release()
			f.fail(err)
			break
		}
		for _, r := range a.requests {
			r.data, r.Block = start+r.data, block.Retain()
		}
		block.Release()
		uploads := a.cut(f, to.Device(), start)
		f.unseen.Add(int64(len(uploads)))
		f.queue.readers.add(f.ctx, uploads)
	}
	f.areas = nil
}

func (f *fetch) seen() {
	if f.unseen.Add(-1) == 0 {
		f.err = context.Cause(f.ctx)
		f.fail(nil)
		f.queue.grant.Freed(f.passing)
		close(f.done)
		f.queue.running.Done()
	}
}
