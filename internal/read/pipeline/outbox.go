package pipeline

import (
	"context"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// Output is a batch on the device or a record on the host.
type Output struct {
	Batch  *column.Batch
	Record arrow.RecordBatch
}

// Release drops the output's reference. The zero Output has none.
func (o Output) Release() {
	if o.Record != nil {
		o.Record.Release()
	} else if o.Batch != nil {
		o.Batch.Block.Release()
	}
}

// parcel is outputs that were assembled together, and the memory reserved for them.
type parcel struct {
	outputs []Output
	size    int64
}

// outbox puts the outputs of concurrent units back in order, and bounds the memory
// of those that wait for the consumer.
type outbox struct {
	mu      sync.Mutex
	changed sync.Cond
	units   []*unit // those not yet consumed
	started int     // how many of them
	free    int64   // bytes; may be negative
}

func newOutbox(units []*unit, size int64) *outbox {
	o := &outbox{units: units, free: size}
	o.changed.L = &o.mu
	return o
}

// update changes the state and wakes all who wait.
func (o *outbox) update(change func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change()
	o.changed.Broadcast()
}

// when waits until try, which may change the state, succeeds. The owner of the
// context calls update when it ends.
func (o *outbox) when(ctx context.Context, try func() bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for ctx.Err() == nil {
		if try() {
			o.changed.Broadcast()
			return nil
		}
		o.changed.Wait()
	}
	return context.Cause(ctx)
}

// admit waits until the next unit is few enough places ahead of the consumer.
func (o *outbox) admit(ctx context.Context, ahead func() int) error {
	return o.when(ctx, func() bool {
		ok := o.started < ahead()
		if ok {
			o.started++
		}
		return ok
	})
}

func (o *outbox) awaitFirst(ctx context.Context, u *unit) error {
	return o.when(ctx, func() bool { return o.units[0] == u })
}

// reserve waits for memory for a parcel. The parcel that the consumer needs next
// goes over the bound, since later ones could otherwise keep it out for ever.
func (o *outbox) reserve(ctx context.Context, u *unit, size int64) error {
	return o.when(ctx, func() bool {
		ok := size <= o.free || o.units[0] == u && len(u.parcels) == 0
		if ok {
			o.free -= size
		}
		return ok
	})
}

// put follows each reserve.
func (o *outbox) put(u *unit, outputs []Output, size int64) {
	o.update(func() {
		if len(outputs) == 0 {
			o.free += size
		} else {
			u.parcels = append(u.parcels, parcel{outputs, size})
		}
	})
}

func (o *outbox) finish(u *unit, err error) {
	o.update(func() { u.done, u.err = true, err })
}

// take returns the next output, the next unit's error, or io.EOF.
func (o *outbox) take(ctx context.Context) (output Output, err error) {
	waitErr := o.when(ctx, func() bool {
		for len(o.units) > 0 {
			u := o.units[0]
			if len(u.parcels) > 0 {
				p := &u.parcels[0]
				output, p.outputs[0], p.outputs = p.outputs[0], Output{}, p.outputs[1:]
				if len(p.outputs) == 0 {
					o.free, u.parcels = o.free+p.size, u.parcels[1:]
				}
				return true
			}
			if err = u.err; !u.done || err != nil {
				return u.done
			}
			o.units, o.started = o.units[1:], o.started-1
			o.changed.Broadcast()
		}
		err = io.EOF
		return true
	})
	if waitErr != nil {
		return Output{}, waitErr
	}
	return output, err
}

// discard releases what nobody will take, once all units have stopped.
func (o *outbox) discard() {
	o.update(func() {
		for _, u := range o.units {
			for _, p := range u.parcels {
				for _, output := range p.outputs {
					output.Release()
				}
			}
			u.parcels = nil
		}
	})
}
