// Package builder makes arrays in a device's memory. It and its neighbours run stages on whole
// columns, and so stand above both the devices and the stages.
package builder

import (
	"cmp"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
)

// Builder makes arrays that share one block. Their new buffers have no address
// until it is allocated, so what fills them is put off until then.
type Builder struct {
	Queue  backend.Queue
	Plan   backend.Plan
	arrays []*column.Array
	fills  []func() error
}

// Array returns an array that has no buffers yet.
func (b *Builder) Array(t arrow.DataType, length int64, l column.Layout) *column.Array {
	a := &column.Array{Type: t, Len: length, Buffers: make([]column.Buffer, l.Buffers), Device: b.Queue.Device()}
	if l.Kind == column.NullKind {
		a.Nulls = length
	}
	b.arrays = append(b.arrays, a)
	return a
}

// Reserve plans a buffer that uses size of its padded bytes.
func (b *Builder) Reserve(buffer *column.Buffer, size, padded int64) {
	buffer.Size = size
	backend.Reserve(&b.Plan, &buffer.Data, padded)
}

// Later adds a function for Finish to call, once the buffers have addresses.
func (b *Builder) Later(fill func() error) { b.fills = append(b.fills, fill) }

// Finish allocates and fills the buffers, and returns their block.
func (b *Builder) Finish() (*backend.Block, error) {
	block, err := b.Plan.Commit(b.Queue)
	if err != nil {
		return nil, err
	}
	for _, fill := range b.fills {
		if err = fill(); err != nil {
			break
		}
	}
	// Even after a failure, copies may be under way.
	if err := cmp.Or(err, b.Queue.Wait()); err != nil {
		block.Release()
		return nil, err
	}
	for _, a := range b.arrays {
		a.Block = block
	}
	return block, nil
}

// FinishCounting is Finish, with a launch after the fills, and after that a
// count of some arrays' nulls.
func (b *Builder) FinishCounting(counted []*column.Array, launch func()) (*backend.Block, error) {
	var counters kernel.Ptr[uint64]
	var ones []uint64
	if len(counted) > 0 {
		backend.ReserveZeroed(&b.Plan, &counters, int64(len(counted)))
	}
	b.Later(func() error {
		launch()
		var counts []bits.CountJob
		for i, a := range counted {
			counts = bits.AppendCount(counts, a.Buffers[column.ValidityBuffer].Data, a.Len, counters.Add(int64(i)))
		}
		backend.Run(b.Queue, bits.Count, counts)
		ones = backend.Read(b.Queue, counters, len(counted))
		return nil
	})
	block, err := b.Finish()
	if err != nil {
		return nil, err
	}
	for i, a := range counted {
		a.Nulls = a.Len - int64(ones[i])
	}
	return block, nil
}
