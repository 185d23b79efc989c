package arrowdev

import (
	"context"
	"fmt"
	"slices"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/arrays/tensor"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
)

// TensorOptions say how columns become a [Tensor]. With none set, a null or lists of unequal lengths are an error.
type TensorOptions struct {
	// Type is that of the elements: a float32 or a float64, which may round, or a type that has every value of the
	// columns'. By default it is theirs, with times as integers and decimals as float64. Columns of
	// several types give the first of int64, float32 and float64 that has all their values, or else the last.
	Type arrow.DataType
	// Fill takes the place of nulls. It also pads lists, which by default 0 does.
	Fill *float64
	// Length is what the outermost lists are padded or cut to. It may be [Longest].
	Length int64
	// Matrix makes each row one dimension, as it always is for several columns.
	Matrix bool
	// Mask gives Booleans in place of the values, which are false for nulls and padding.
	Mask bool
	// Offsets gives those of one column of lists or strings in place of the values, and takes no other option.
	Offsets bool
}

// Longest is the [TensorOptions.Length] of the longest list.
const Longest = tensor.Longest

// Tensor is numbers on a device, with a shape. It shares a column's memory if that already is the tensor.
type Tensor struct{ inner *tensor.Tensor }

// Tensor returns the named columns as one tensor, side by side, which the caller must release. A column holds
// numbers, Booleans or times, or lists of them. The rows are the first dimension, and each level of lists is
// another, or as many as a fixed_shape_tensor has. Any other type gives an error that matches [errors.ErrUnsupported].
func (b *Batch) Tensor(ctx context.Context, options TensorOptions, columns ...string) (*Tensor, error) {
	batch, chosen := b.inner(), make([]tensor.Column, len(columns))
	for i, name := range columns {
		places := batch.Schema.FieldIndices(name)
		if len(places) != 1 {
			return nil, fmt.Errorf("the batch has %d columns named %q", len(places), name)
		}
		chosen[i] = tensor.Column{Field: batch.Schema.Field(places[0]), Array: batch.Columns[places[0]]}
	}
	return newTensor(ctx, options, chosen...)
}

// Tensor is [Batch.Tensor] for one array, such as a struct's field or the values of lists. An array
// lacks the shape of a fixed_shape_tensor, which is in its field.
func (a *Array) Tensor(ctx context.Context, options TensorOptions) (*Tensor, error) {
	return newTensor(ctx, options, tensor.Column{Array: a.inner()})
}

func newTensor(ctx context.Context, options TensorOptions, columns ...tensor.Column) (*Tensor, error) {
	t, err := tensor.Of(ctx, tensor.Options(options), columns...)
	if err != nil {
		return nil, err
	}
	return &Tensor{t}, nil
}

// Retain adds a reference.
func (t *Tensor) Retain() { t.inner.Block.Retain() }

// Release drops a reference.
func (t *Tensor) Release() { t.inner.Block.Release() }

// DataType returns the type of the elements. A Boolean takes a byte.
func (t *Tensor) DataType() arrow.DataType { return t.inner.Type }

// Shape returns the size of each dimension.
func (t *Tensor) Shape() []int64 { return slices.Clone(t.inner.Shape) }

// Strides returns the elements from one to the next in each dimension. They lie row by
// row, unless a fixed_shape_tensor has a permutation.
func (t *Tensor) Strides() []int64 { return slices.Clone(t.inner.Strides) }

// Buffer returns the elements, without adding a reference.
func (t *Tensor) Buffer() *Buffer { return (*Buffer)(handle.OfBuffer(t.inner.Held)) }

// ExportDLPack hands the tensor to a tensor library without a copy, as a read-only [DLPack] tensor.
// It returns a struct DLManagedTensorVersioned, whose deleter the consumer must call. That is
// like the release of [Batch.Export] in every way.
//
// [DLPack]: https://dmlc.github.io/dlpack/latest/
func (t *Tensor) ExportDLPack() (unsafe.Pointer, error) {
	exported, err := cdevice.ExportTensor(t.inner)
	return unsafe.Pointer(exported), err
}

// ExportDLPack is [Array.Tensor] with no options, and then [Tensor.ExportDLPack].
func (a *Array) ExportDLPack() (unsafe.Pointer, error) {
	t, err := a.Tensor(context.Background(), TensorOptions{})
	if err != nil {
		return nil, err
	}
	defer t.Release()
	return t.ExportDLPack()
}
