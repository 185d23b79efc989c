package cdevice

import (
	"context"
	"errors"
	"fmt"
	"structs"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/tensor"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// Tensor is struct DLManagedTensorVersioned, with its DLTensor: https://dmlc.github.io/dlpack/latest/c_api.html.
type Tensor struct {
	_            structs.HostLayout
	Major, Minor uint32
	Context      uintptr
	Deleter      uintptr
	Flags        uint64

	Data                 uintptr
	DeviceType, DeviceID int32 // The types that we use are Arrow's too.
	Dimensions           int32
	Code, Bits           uint8
	Lanes                uint16
	Shape, Strides       *int64
	ByteOffset           uint64
}

const (
	flagReadOnly, flagCopied               = 1, 2
	codeInt, codeUint, codeFloat, codeBool = 0, 1, 2, 6
)

// ExportTensor returns a tensor for a consumer, with a reference of its own.
func ExportTensor(t *tensor.Tensor) (*Tensor, error) {
	if err := available(); err != nil {
		return nil, err
	}
	d := ofTensor(t)
	defer d.release()
	return d.tensor(t, flagReadOnly), nil
}

func ofTensor(t *tensor.Tensor) *Data {
	d := inBlock(arrow.Field{}, t.Device, t.Block)
	if d.gpu == nil && t.Data != 0 {
		d.pins.Pin(t.HostPointer())
	}
	return d
}

// TensorOptions add where a tensor is to lie.
type TensorOptions struct {
	tensor.Options
	Device backend.Device // or nil for that of the columns
	Copy   *bool          // whether it has memory of its own, or nil for only if it must
}

// TensorOf returns the tensor of some arrays, or children, that this package has exported.
func TensorOf(o TensorOptions, arrays ...*Array) (*Tensor, error) {
	var first *Data
	columns := make([]tensor.Column, len(arrays))
	for i, a := range arrays {
		owner, err := exportOf(a)
		if err != nil {
			return nil, err
		}
		if columns[i], first = owner.tree.column(), owner.data; columns[i].Array == nil {
			return nil, fmt.Errorf("%w: a tensor is made of columns, and not of a batch or a slice", errors.ErrUnsupported)
		}
		defer columns[i].Block.Release()
	}
	t, err := tensor.Of(context.Background(), o.Options, columns...)
	if err != nil {
		return nil, err
	}
	defer t.Block.Release()
	if o.Device == nil {
		o.Device = t.Device
	}
	mayShare := t.Shared && o.Device == t.Device
	switch {
	case o.Copy != nil && !*o.Copy && !mayShare:
		return nil, errors.New("the tensor cannot be had without a copy")
	case mayShare && (o.Copy == nil || !*o.Copy): // One release then serves the batch and its tensors.
		return first.tensor(t, flagReadOnly), nil
	case t.Shared || o.Device != t.Device:
		if t, err = t.CopyTo(context.Background(), o.Device); err != nil {
			return nil, err
		}
		defer t.Block.Release()
	}
	d := ofTensor(t)
	defer d.release()
	return d.tensor(t, flagCopied), nil
}

// tensor exports one whose memory the data keeps.
func (d *Data) tensor(t *tensor.Tensor, flags uint64) *Tensor {
	o := newOwner()
	d.refs.Add(1)
	d.exported.Store(true)
	o.onRelease(d.release)
	dimensions := len(t.Shape)
	sizes, out := alloc[int64](o, 2*dimensions), &alloc[Tensor](o, 1)[0]
	copy(sizes[copy(sizes, t.Shape):], t.Strides)
	*out = Tensor{
		Major: 1, Context: o.id, Deleter: callbacks.DeleteTensor, Flags: flags,
		Data: t.Address(t.Device), DeviceType: d.deviceType(), Dimensions: int32(dimensions), Shape: &sizes[0], Strides: &sizes[dimensions],
		Code: codeFloat, Bits: uint8(max(t.Type.(arrow.FixedWidthDataType).BitWidth(), 8)), Lanes: 1,
	}
	switch id := t.Type.ID(); {
	case arrow.IsSignedInteger(id):
		out.Code = codeInt
	case arrow.IsUnsignedInteger(id):
		out.Code = codeUint
	case id == arrow.BOOL:
		out.Code = codeBool
	}
	if d.gpu != nil {
		out.DeviceID = int32(d.gpu.Ordinal())
	}
	return out
}

func deleteTensor(t *Tensor) { release(t.Context) }
