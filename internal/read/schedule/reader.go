package schedule

import (
	"context"
	"sync"
	"time"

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
	stop context.CancelFunc // ends the page groups of read, or is nil if it is suspended
}

// Start starts a read, which the caller must close.
func Start(ctx context.Context, ranges plan.Ranges, options Options) *Reader {
	r := new(Reader)
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.start(newRead(newGrouper(ranges, &options, func(before, rest int64) int64 { return before + rest }), &r.stats))
	return r
}

func (r *Reader) start(read *read) {
	ctx, stop := context.WithCancel(r.ctx)
	r.read, r.stop = read, stop
	read.memory.suspend = func() { r.suspend(read) }
	read.memory.setIdle(true)
	read.dispatch(ctx, r.ctx)
}

// Next returns the next output, which the caller must release, or ErrEnd. After
// any error the read has stopped and holds nothing.
func (r *Reader) Next() (decode.Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.read.grouper.pace.waitedSince(time.Now())
	if r.stop == nil && r.ctx.Err() == nil {
		r.start(r.read)
	}
	for {
		r.read.memory.setIdle(false)
		output, err := r.read.buffer.take(r.ctx)
		if err == nil {
			r.read.memory.setIdle(true)
			return output, nil
		}
		if !r.read.options.Devices.fallsBack(err) {
			r.cancel(err)
			r.halt()
			return decode.Output{}, err
		}
		r.start(r.halt().onCPU(err))
	}
}

// HasOutput reports whether Next would return an output at once.
func (r *Reader) HasOutput() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.read.buffer.hasOutput()
}

// halt frees all that the read holds, and returns one of the rows that the caller has not taken.
func (r *Reader) halt() *read {
	if r.stop != nil {
		r.stop()
	}
	r.read.running.Wait()
	rest := r.read.rest()
	r.read.release()
	r.read.memory.leave()
	return rest
}

// suspend halts a read until the next call to Next, unless that call has come.
func (r *Reader) suspend(read *read) {
	if !r.mu.TryLock() {
		read.memory.update(func() { read.memory.suspend = func() { r.suspend(read) } })
		return
	}
	defer r.mu.Unlock()
	if r.read == read {
		r.read, r.stop = r.halt(), nil
	}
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
