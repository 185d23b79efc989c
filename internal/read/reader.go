package read

import (
	"context"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/mix"
	"github.com/pqgpu/parquet-gpu/internal/read/rebatch"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// Reader gives a read's outputs. Between its caller's calls, a shared budget may take its memory.
type Reader struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	options Options
	plan    *dataset.Plan // or nil if the ranges come from none
	end     func()        // closes the options, once

	mu      sync.Mutex // Close and the budget may come at any time.
	decoder *schedule.Reader
	mixer   *mix.Mixer // that works ahead of the caller, or nil
	steps   []step     // from the decoder on, each takes the outputs of the one before; nil once they are dropped
	rows    int64      // that the caller has taken
	calls   int        // to Next
}

type step interface {
	rebatch.Source
	Close()
}

// newReader starts a read of some ranges, and takes over the options' account and filter.
// The ranges come from a plan, unless that is nil.
func newReader(ctx context.Context, ranges plan.Ranges, p *dataset.Plan, o Options) *Reader {
	r := &Reader{options: o, plan: p, end: sync.OnceFunc(o.close)}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.start(ranges, r.windows())
	r.setIdle()
	return r
}

// windows returns those of a shuffled read, and otherwise nil.
func (r *Reader) windows() *plan.Windows {
	if r.plan == nil {
		return nil
	}
	return r.plan.Windows()
}

func (r *Reader) start(ranges plan.Ranges, windows *plan.Windows) {
	o, decoding := &r.options, r.options.Options
	if windows != nil {
		decoding.BatchRows = 0
	}
	r.decoder = schedule.Start(r.ctx, ranges, decoding)
	r.steps = []step{r.decoder}
	if windows != nil {
		var records memory.Allocator
		if o.Records {
			records = o.Allocator
		}
		mixer := mix.New(r.ctx, r.last(), *windows, o.Account, records)
		r.steps = append(r.steps, mixer)
		if _, shared := o.Account.Budget(); !shared { // A budget may suspend the decoder between the caller's calls.
			r.mixer = mixer
		}
	}
	if size := (rebatch.Size{Rows: o.BatchRows}); size.Rows > 0 {
		if o.ExactBatches {
			size.Exact, size.DropShort = "a batch", true
		}
		r.steps = append(r.steps, rebatch.New(r.ctx, r.last(), size, o.Account, o.Allocator))
	}
}

func (r *Reader) last() step { return r.steps[len(r.steps)-1] }

// Next returns the next output, which the caller must release, or schedule.ErrEnd. After any error the read holds nothing.
func (r *Reader) Next() (decode.Output, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ctx.Err() != nil {
		return decode.Output{}, r.stop(noteof.Error(context.Cause(r.ctx)))
	}
	r.calls++
	r.options.Account.SetIdle()
	if r.steps == nil {
		r.start(r.plan, r.plan.Rewind(r.ctx, r.rows))
	}
	output, err := r.last().Next()
	if err != nil {
		return output, r.stop(err)
	}
	r.rows += output.Rows()
	r.setIdle()
	if r.mixer != nil {
		r.mixer.WorkAhead(output.Rows())
	}
	return output, nil
}

// setIdle lets a budget suspend the read until the next call to Next. What costs least to make again goes first.
func (r *Reader) setIdle() {
	if _, shared := r.options.Account.Budget(); !shared {
		return
	}
	suspensions := []func(){r.whileIdle(r.decoder.Suspend)}
	if r.windows() != nil {
		suspensions = append(suspensions, r.whileIdle(r.dropSteps))
	}
	r.options.Account.SetIdle(suspensions...)
}

// whileIdle returns a function that suspends the read, unless its caller has come back by then.
func (r *Reader) whileIdle(suspend func()) func() {
	calls := r.calls
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.calls == calls {
			suspend()
		}
	}
}

// dropSteps needs the lock. It frees all that the steps hold. A shuffled read can start them again.
func (r *Reader) dropSteps() {
	for _, s := range slices.Backward(r.steps) { // A step may be using the one before it.
		s.Close()
	}
	r.steps = nil
}

// stop needs the lock. It ends the read with an error, and returns that.
func (r *Reader) stop(err error) error {
	r.cancel(err)
	r.dropSteps()
	r.end()
	return err
}

// Close stops the read and frees what it holds. Next then returns the first cause. Any goroutine may call it.
func (r *Reader) Close(cause error) {
	r.cancel(cause) // A call to Next that is waiting has the lock.
	r.mu.Lock()
	defer r.mu.Unlock()
	_ = r.stop(cause)
}
