package arrowdev

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
)

// Batch is a record batch on a device: columns of one length, and their schema.
type Batch handle.Batch

// Upload copies a host record to a device. Unions, list views and run-end encoded
// arrays give an error that matches [errors.ErrUnsupported].
func Upload(ctx context.Context, device Device, record arrow.RecordBatch) (*Batch, error) {
	return newBatch(ctx, device.backend(), func(q backend.Queue) (*column.Batch, error) {
		return hostcopy.Upload(q, record)
	})
}

func newBatch(ctx context.Context, device backend.Device, build func(backend.Queue) (*column.Batch, error)) (*Batch, error) {
	batch, err := backend.WithQueue(ctx, device, build)
	if err != nil {
		return nil, err
	}
	return (*Batch)(handle.OfBatch(batch)), nil
}

func (b *Batch) inner() *column.Batch { return (*handle.Batch)(b).Batch() }

// Retain adds a reference.
func (b *Batch) Retain() { b.inner().Block.Retain() }

// Release drops a reference. The memory is freed once no batch, column, slice
// or export refers to any of it.
func (b *Batch) Release() { b.inner().Block.Release() }

// Device returns the device that holds the batch.
func (b *Batch) Device() Device { return deviceOf(b.inner().Device) }

// Schema returns the names and types of the columns.
func (b *Batch) Schema() *arrow.Schema { return b.inner().Schema }

// NumRows returns the length of every column.
func (b *Batch) NumRows() int64 { return b.inner().Rows }

// NumCols returns the number of columns.
func (b *Batch) NumCols() int { return len(b.inner().Columns) }

// Column returns column i, without adding a reference. It panics if i is out of
// range.
func (b *Batch) Column(i int) *Array { return arrayOf(b.inner().Columns[i]) }

// Slice returns rows [from, to), which the caller must release. See [Array.Slice].
func (b *Batch) Slice(ctx context.Context, from, to int64) (*Batch, error) {
	return newBatch(ctx, b.inner().Device, func(q backend.Queue) (*column.Batch, error) {
		return slice.Batch(q, b.inner(), from, to)
	})
}

// ToHost returns the batch as an ordinary record, which the caller must release.
// What has to be copied goes into memory from mem, or from the default allocator
// if mem is nil.
func (b *Batch) ToHost(ctx context.Context, mem memory.Allocator) (arrow.RecordBatch, error) {
	return backend.WithQueue(ctx, b.inner().Device, func(q backend.Queue) (arrow.RecordBatch, error) {
		return hostcopy.Download(q, b.inner(), mem)
	})
}
