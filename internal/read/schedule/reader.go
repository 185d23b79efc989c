package schedule

import (
	"context"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// Reader is a read that works ahead of its caller.
type Reader struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	stats  counter

	mu   sync.Mutex // Close may come during Next.
	read *read
	stop context.CancelFunc // ends the page groups of read
}

// Start starts a read, which the caller must close.
func Start(ctx context.Context, ranges []plan.Range, options Options) *Reader {
	r := new(Reader)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.start(newRead(newGrouper(ranges, &options, func(before, rest int64) int64 { return before + rest }), &r.stats))
	return r
}

// start has page groups started in order, whenever few enough wait to be consumed.
func (r *Reader) start(read *read) {
	ctx, stop := context.WithCancel(r.ctx)
	r.read, r.stop = read, stop
	read.running.Go(func() {
		hasRoom := func() bool { return ctx.Err() == nil && len(read.buffer.groups) < read.ahead }
		for read.buffer.await(ctx, hasRoom) == nil {
			g := read.nextGroup()
			if g == nil {
				return
			}
			read.run(ctx, ctx, g)
		}
	})
}

// Next returns the next output, which the caller must release, or ErrEnd. After
// any error the read has stopped and holds nothing.
func (r *Reader) Next() (decode.Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		output, err := r.read.buffer.take(r.ctx)
		if err == nil {
			return output, nil
		}
		r.halt()
		rest := r.read.onCPU(err)
		if rest == nil {
			r.cancel(err)
			return decode.Output{}, err
		}
		r.start(rest)
	}
}

func (r *Reader) halt() {
	r.stop()
	r.read.running.Wait()
	r.read.releasePages()
	r.read.buffer.discard()
}

// Close stops the read and frees what it holds. Next then returns the first cause.
func (r *Reader) Close(cause error) {
	r.cancel(cause)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.halt()
}

// Stats returns the work done so far, which runs ahead of Next.
func (r *Reader) Stats() Stats { return r.stats.get() }
