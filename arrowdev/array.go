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

// Array is an Arrow array on a device.
type Array handle.Array

// UploadArray is [Upload] for one array.
func UploadArray(ctx context.Context, device Device, host arrow.Array) (*Array, error) {
	a, err := backend.WithQueue(ctx, device.backend(), func(q backend.Queue) (*column.Array, error) {
		return hostcopy.UploadArray(q, host)
	})
	return arrayOf(a), err
}

func arrayOf(a *column.Array) *Array {
	if a == nil {
		return nil
	}
	return (*Array)(handle.OfArray(a))
}

func (a *Array) inner() *column.Array { return (*handle.Array)(a).Array() }

// Retain adds a reference. The columns of a batch share their memory, so one
// that is retained keeps all of it.
func (a *Array) Retain() { a.inner().Block.Retain() }

// Release drops a reference.
func (a *Array) Release() { a.inner().Block.Release() }

// Device returns the device that holds the array.
func (a *Array) Device() Device { return deviceOf(a.inner().Device) }

// DataType returns the type of the elements.
func (a *Array) DataType() arrow.DataType { return a.inner().Type }

// Len returns the number of elements.
func (a *Array) Len() int64 { return a.inner().Len }

// NullN returns the number of nulls.
func (a *Array) NullN() int64 { return a.inner().Nulls }

// NumBuffers returns the number of buffers in the type's layout.
func (a *Array) NumBuffers() int { return len(a.inner().Buffers) }

// Buffer returns buffer i, without adding a reference. Buffers are in Arrow's
// order: validity, then values or offsets, then the bytes of strings; or validity,
// views, and any number of data buffers. An array
// without nulls may have an absent validity buffer. Buffer panics if i is out of
// range.
func (a *Array) Buffer(i int) *Buffer {
	array := a.inner()
	return (*Buffer)(handle.OfBuffer(column.Held{Buffer: array.Buffers[i], Device: array.Device, Block: array.Block}))
}

// NumChildren returns the number of a struct's fields, 1 for a list or a map,
// and 0 otherwise.
func (a *Array) NumChildren() int { return len(a.inner().Children) }

// Child returns child i, without adding a reference. It panics if i is out of
// range.
func (a *Array) Child(i int) *Array { return arrayOf(a.inner().Children[i]) }

// Dictionary returns the values of a dictionary array, without adding a
// reference, and nil for any other array.
func (a *Array) Dictionary() *Array { return arrayOf(a.inner().Dictionary) }

// Slice returns elements [from, to), which the caller must release. A range
// outside the array is an error.
//
// The slice shares the array's values, string bytes and dictionary. It shares
// bitmaps and offsets too where they keep the package's promises as they are, and
// otherwise has them rewritten on the device.
func (a *Array) Slice(ctx context.Context, from, to int64) (*Array, error) {
	slice, err := backend.WithQueue(ctx, a.inner().Device, func(q backend.Queue) (*column.Array, error) {
		return slice.Array(q, a.inner(), from, to)
	})
	return arrayOf(slice), err
}

// ToHost is [Batch.ToHost] for one array.
func (a *Array) ToHost(ctx context.Context, mem memory.Allocator) (arrow.Array, error) {
	return backend.WithQueue(ctx, a.inner().Device, func(q backend.Queue) (arrow.Array, error) {
		return hostcopy.DownloadArray(q, a.inner(), mem)
	})
}
