// Package fetch moves ranges of files into a backend's memory. Pieces are read
// in parallel and each is sent at once. The caller sees every byte on its way, in
// order, which is when page headers are parsed.
package fetch

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Span is a range of a file.
type Span struct {
	Source       *Source
	Offset, Size int64
	// See gets the span's bytes in order, in any number of calls, and must not keep them.
	See func([]byte)

	// Data is where the bytes are, and Block is a reference to that memory. The
	// caller releases it, after an error too.
	Data  kernel.Ptr[byte]
	Block *backend.Block
}

// Fetch is a set of reads in progress. The first failure ends the others.
type Fetch struct {
	readers *Readers
	ctx     context.Context
	fail    context.CancelCauseFunc
	pieces  sync.WaitGroup
	gaps    atomic.Int64
}

// Fetch returns an empty Fetch, on which the caller must call Wait.
func (r *Readers) Fetch(ctx context.Context) *Fetch {
	ctx, fail := context.WithCancelCause(ctx)
	return &Fetch{readers: r, ctx: ctx, fail: fail}
}

// Start puts spans end to end in one allocation, and has them read after all that
// were started before.
func (f *Fetch) Start(q backend.Queue, spans []*Span) {
	start, size, err := place(q, spans)
	if err != nil {
		f.fail(err)
	} else if size > 0 {
		f.readers.add(f.cutShares(q, spans, start, size))
	}
}

// Wait returns once all spans have been seen and are on their way to the device.
func (f *Fetch) Wait() error {
	f.pieces.Wait()
	defer f.fail(nil)
	return context.Cause(f.ctx)
}

// Gaps returns the bytes that were read between spans, to save requests.
func (f *Fetch) Gaps() int64 { return f.gaps.Load() }

func place(q backend.Queue, spans []*Span) (start kernel.Ptr[byte], size int64, err error) {
	for _, span := range spans {
		size += span.Size
	}
	if size == 0 {
		return 0, 0, nil
	}
	var plan backend.Plan
	backend.Reserve(&plan, &start, size)
	block, err := plan.Commit(q)
	if err != nil {
		return 0, 0, err
	}
	defer block.Release()
	next := start
	for _, span := range spans {
		span.Data, span.Block, next = next, block.Retain(), next.Add(span.Size)
	}
	return start, size, nil
}
