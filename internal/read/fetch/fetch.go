// Package fetch moves column chunks into a device's memory, and finds their pages on the way.
//
//	file      |  span  |  span  |      |   span   |      what a Chunk requests
//	uploads   |     upload     |      upload      |      each fills one staging buffer
//	reads     | read | read | read | read | read |      in parallel
//
// An upload is sent as soon as its reads are done. Its spans then see their bytes, each in
// the order of its chunk, and parse the page headers among them.
package fetch

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Fetch is the spans that one page group requests together. The first failure ends them all.
type Fetch struct {
	readers *Readers
	order   int
	ctx     context.Context
	fail    context.CancelCauseFunc

	blocks []*backend.Block
	unseen atomic.Int64 // uploads, and one until Close
	done   chan struct{}
	err    error // once done is closed
	bytes  atomic.Int64
}

// Fetch returns an empty Fetch, on which the caller must call Close, Wait and Release.
// The reads of a lower order come first.
func (r *Readers) Fetch(ctx context.Context, order int) *Fetch {
	f := &Fetch{readers: r, order: order, done: make(chan struct{})}
	f.ctx, f.fail = context.WithCancelCause(ctx)
	f.unseen.Store(1)
	return f
}

// Start puts spans in one allocation on a queue's device, and has them read. On the CPU that is an
// Arrow buffer from mem, unless mem is nil.
//
// A chunk's spans must be started in the order of their requests, and none with a lower
// order than an earlier one that is still pending.
func (f *Fetch) Start(q backend.Queue, mem memory.Allocator, spans []*Span) {
	slices.SortStableFunc(spans, func(a, b *Span) int {
		return cmp.Or(a.source().Order-b.source().Order, cmp.Compare(a.offset, b.offset))
	})
	var size int64
	for _, span := range spans {
		span.fetch, size = f, size+span.Size
	}
	plan := backend.Plan{Allocator: mem}
	var start kernel.Ptr[byte]
	backend.Reserve(&plan, &start, size)
	block, err := plan.Commit(q)
	if err != nil {
		f.fail(err)
		return
	}
	f.blocks = append(f.blocks, block)
	next := start
	for _, span := range spans {
		span.Data, span.Block, next = next, block.Retain(), next.Add(span.Size)
	}
	uploads := f.cut(q.Device(), spans, start, size)
	f.unseen.Add(int64(len(uploads)))
	f.readers.add(uploads)
}

// Close says that no more spans will be started.
func (f *Fetch) Close() { f.seen() }

// Wait returns the bytes that were read, once all spans have been seen and are on their
// way to the device. A failure shows when a span is collected.
func (f *Fetch) Wait() int64 {
	<-f.done
	return f.bytes.Load()
}

// Release drops the fetch's reference to its memory. Its uploads must be over.
func (f *Fetch) Release() {
	for _, block := range f.blocks {
		block.Release()
	}
	f.blocks = nil
}

func (f *Fetch) seen() {
	if f.unseen.Add(-1) == 0 {
		f.err = context.Cause(f.ctx)
		f.fail(nil)
		close(f.done)
	}
}

func (f *Fetch) isDone() bool {
	select {
	case <-f.done:
		return true
	default:
		return false
	}
}
