// Package schedule carries out a plan. It runs several page groups at once within a memory limit, and
// hands over their batches in order.
//
//	fetches   ──────────────────────────────────────
//	group 0       measure ─ assemble
//	group 1               measure ─── assemble
//	group 2                       measure ───── assemble
//
// It does no planning, and knows nothing of pages or of what options have chosen the rows.
package schedule

import (
	"context"
	"errors"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
)

// ErrEnd follows the last output. It is not io.EOF, which a file or a context may fail with.
var ErrEnd = errors.New("the read has no more rows")

// Options are all of a read but what it selects.
type Options struct {
	decode.Form
	Devices   Devices
	Limits    limit.Limits
	Checksums bool
	Account   *account.Account
	// Locate is the last step of planning, which the read's ranges have not yet been through.
	Locate func(plan.Ranges) plan.Ranges

	// OnDemand makes the read work only inside Next. Between calls it has no goroutine and touches neither
	// the file nor the allocator, so its owner may unmap the one or use the other. It chooses devices for
	// the bytes so far, since its caller may stop at any row.
	OnDemand bool
	// Inner says that the read serves another, whose account it shares. It takes half of that, and works ahead at once.
	Inner bool
}

// Memory returns the limit that the read sizes its work for.
func (o *Options) Memory() int64 {
	if o.Inner {
		return o.Account.Limit() / 2
	}
	return o.Account.Limit()
}

// pageAllocator returns that of pages on the host. Memory in Go's heap lets as much garbage gather, which
// a small limit has no room for.
func (o *Options) pageAllocator() memory.Allocator {
	if o.Copies() > 1 && o.Memory() >= 256<<20 {
		return hostmem.PooledInHeap
	}
	return o.Allocator
}

// Reader is a read, for one goroutine at a time. If it must give up its memory or its GPU, it goes on from the row
// that its caller has come to.
type Reader struct {
	options Options
	ctx     context.Context
	cancel  context.CancelFunc
	feed    *pagegroup.Feed
	pace    pace

	pipeline *pipeline // or nil while the read is suspended, and once it is closed
	taken    []decode.Output
	before   int64 // the rows of the caller's batch that come before the next pipeline's, or decode.Unknown
}

// Start starts a read, which the caller must close.
func Start(ctx context.Context, ranges plan.Ranges, options Options) *Reader {
	r := &Reader{options: options}
	if options.BatchRows == 0 {
		r.before = decode.Unknown
	}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.feed = pagegroup.NewFeed(r.ctx, options.Locate(ranges))
	if options.Devices.hasLostGPU() {
		options.Stats.GPULost.Store(true)
	}
	if !options.OnDemand {
		r.resume()
		r.pipeline.update(func() {})
	}
	return r
}

func (r *Reader) resume() {
	o := r.options
	grouping := &pagegroup.Options{
		Options: fetch.Options{Checksums: o.Checksums, Limits: o.Limits, Allocator: o.pageAllocator(), Stats: o.Stats},
		Records: o.Records, OnDemand: o.OnDemand, BatchRows: o.BatchRows, Memory: o.Memory, Device: o.Devices.chooser(&r.pace, o.OnDemand),
	}
	if !o.ValidateUTF8 { // Strings that are validated must lie end to end.
		grouping.Shared = o.Allocator
	}
	r.pipeline = newPipeline(r.ctx, r.feed, &o, grouping, r.before)
	r.pipeline.window.eager = o.Inner
}

// Next returns the next output, which the caller must release, or ErrEnd. Any
// error closes the read, and Next must not be called again.
func (r *Reader) Next() (output decode.Output, err error) {
	defer r.pace.waitedSince(time.Now())
	for err = context.Cause(r.ctx); err == nil && len(r.taken) == 0; {
		err = r.take()
	}
	if err != nil {
		r.Close()
		return output, noteof.Error(err)
	}
	if r.options.OnDemand && r.pipeline != nil {
		r.pipeline.wait()
		r.feed.Wait()
	}
	output, r.taken[0], r.taken = r.taken[0], decode.Output{}, r.taken[1:]
	return output, nil
}

func (r *Reader) take() error {
	if r.pipeline == nil {
		r.resume()
	}
	next, err := r.pipeline.take()
	if o := &r.options; o.Devices.fallsBack(err) {
		o.Stats.GPUOutOfMemory.CompareAndSwap(false, errors.Is(err, cuda.ErrOutOfMemory))
		o.Stats.GPULost.CompareAndSwap(false, errors.Is(err, cuda.ErrContextLost))
		r.Suspend()
		o.Devices = Devices{}
		return nil
	}
	if err != nil {
		return err
	}
	rows := r.feed.Done(next.inRange, next.end)
	if r.taken = next.outputs; r.options.Filter != nil && !r.options.OnlyTests {
		for _, output := range r.taken {
			rows -= output.Rows()
		}
		r.options.Stats.RowsRejected.Add(rows)
	}
	return nil
}

// HasOutput reports whether Next would return an output at once.
func (r *Reader) HasOutput() bool {
	return len(r.taken) > 0 || r.pipeline != nil && r.pipeline.hasOutput()
}

// Suspend frees all that the read holds of the rows that its caller has not taken. Next makes them again.
func (r *Reader) Suspend() {
	if r.pipeline != nil {
		r.pipeline.close()
		r.pipeline, r.before = nil, decode.Unknown
		r.feed.Rewind(r.options.Locate)
	}
}

// Close stops the read and frees what it holds.
func (r *Reader) Close() {
	r.cancel()
	r.Suspend()
	r.feed.Wait()
	for _, output := range r.taken {
		output.Release()
	}
	r.taken = nil
}
