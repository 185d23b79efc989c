package cdevice

import (
	"context"
	"errors"
	"fmt"
	"structs"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
	"github.com/pqgpu/parquet-gpu/pages"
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
	flagReadOnly                 = 1
	codeInt, codeUint, codeFloat = 0, 1, 2
)

// dense is numbers that lie end to end, row by row.
type dense struct {
	address uintptr
	numbers arrow.DataType
	shape   []int64
}

var errUnequal = errors.New("the lists have unequal lengths, and a tensor's rows have one")

// checkDense refuses an array, or a list array's elements, that cannot be a tensor.
func checkDense(t arrow.DataType, nulls int64) error {
	switch id := column.Storage(t).ID(); {
	case !isList(t) && !arrow.IsInteger(id) && !arrow.IsFloating(id) && id != arrow.FLOAT16:
		return fmt.Errorf("%w: a tensor holds integers or floats, or lists of them, and not %v", errors.ErrUnsupported, t)
	case isList(t) && isList(column.Storage(t).(arrow.ListLikeType).Elem()):
		return fmt.Errorf("%w: a tensor holds lists of numbers, and not of lists", errors.ErrUnsupported)
	case nulls > 0:
		return fmt.Errorf("%d values of type %v are null, which a tensor cannot show", nulls, t)
	}
	return nil
}

func isList(t arrow.DataType) bool {
	id := column.Storage(t).ID()
	return id == arrow.LIST || id == arrow.LARGE_LIST || id == arrow.FIXED_SIZE_LIST
}

// deviceDense checks the lengths of lists where they lie.
func deviceDense(a *column.Array) (dense, error) {
	if err := checkDense(a.Type, a.Nulls); err != nil {
		return dense{}, err
	}
	t := column.Storage(a.Type)
	if !isList(t) {
		return dense{a.Buffers[column.ValuesBuffer].Address(a.Device), t, []int64{a.Len}}, nil
	}
	d, err := deviceDense(a.Children[0])
	if err != nil {
		return d, err
	}
	elements, width := d.shape[0], d.shape[0]/max(a.Len, 1)
	if fixed, ok := t.(*arrow.FixedSizeListType); ok {
		width = int64(fixed.Len())
	} else if width*a.Len != elements {
		err = errUnequal
	} else if elements > 0 {
		_, err = backend.WithQueue(context.Background(), a.Device, func(q backend.Queue) (any, error) { return nil, checkLengths(q, a, width) })
	}
	d.shape = []int64{a.Len, width}
	return d, err
}

func checkLengths(q backend.Queue, a *column.Array, width int64) error {
	var plan backend.Plan
	var status kernel.Ptr[pages.Code]
	backend.ReserveZeroed(&plan, &status, 1)
	block, err := plan.Commit(q)
	if err != nil {
		return err
	}
	defer block.Release()
	offsets := nesting.Offsets{Data: a.Buffers[column.ValuesBuffer].Data, Large: column.Storage(a.Type).ID() == arrow.LARGE_LIST}
	backend.Run(q, nesting.Check, nesting.AppendCheck(nil, nesting.CheckJob{
		Offsets: offsets, Twin: offsets, Status: status, Lists: uint64(a.Len), Children: uint64(a.Len * width), Size: uint64(width),
	}))
	code := backend.Read(q, status, 1)
	if err := q.Wait(); err != nil || code[0] == pages.OK {
		return err
	}
	return errUnequal
}

// hostDense takes data that may be a slice.
func hostDense(data arrow.ArrayData) (dense, error) {
	if err := checkDense(data.DataType(), hostNulls(data)); err != nil {
		return dense{}, err
	}
	t, rows := column.Storage(data.DataType()), int64(data.Len())
	if !isList(t) {
		d := dense{uintptr(unsafe.Pointer(zeros)), t, []int64{rows}}
		if rows > 0 {
			d.address = uintptr(unsafe.Pointer(&data.Buffers()[1].Bytes()[data.Offset()*t.(arrow.FixedWidthDataType).Bytes()]))
		}
		return d, nil
	}
	storage := array.NewData(t, data.Len(), data.Buffers(), data.Children(), 0, data.Offset())
	defer storage.Release()
	lists := array.MakeFromData(storage).(array.ListLike)
	defer lists.Release()
	var first, width int64
	for i := range rows {
		start, end := lists.ValueOffsets(int(i))
		if i == 0 {
			first, width = start, end-start
		} else if end-start != width {
			return dense{}, errUnequal
		}
	}
	elements := array.NewSliceData(data.Children()[0], first, first+rows*width)
	defer elements.Release()
	d, err := hostDense(elements)
	d.shape = []int64{rows, width}
	return d, err
}

// ExportTensor returns an array as a tensor, and takes the data over.
func ExportTensor(data *Data) (*Tensor, error) {
	defer data.release()
	if err := available(); err != nil {
		return nil, err
	}
	root, err := data.describe(Options{})
	if err != nil {
		return nil, err
	}
	return data.tensor(&root)
}

// TensorOf returns a tensor that shares the memory of an array, or of any child, that this package has exported.
func TensorOf(a *Array) (*Tensor, error) {
	o, err := exportOf(a)
	if err != nil {
		return nil, err
	}
	return o.data.tensor(o.tree)
}

func (d *Data) tensor(t *tree) (*Tensor, error) {
	if t.dense == nil {
		return nil, fmt.Errorf("%w: a tensor is one column, and not a batch", errors.ErrUnsupported)
	}
	values, err := t.dense()
	if err != nil {
		return nil, err
	}
	o := newOwner()
	d.refs.Add(1)
	d.exported.Store(true)
	o.onRelease(d.release)
	dimensions := len(values.shape)
	shape, strides, out := alloc[int64](o, dimensions), alloc[int64](o, dimensions), &alloc[Tensor](o, 1)[0]
	copy(shape, values.shape)
	if strides[dimensions-1] = 1; dimensions == 2 {
		strides[0] = max(shape[1], 1)
	}
	*out = Tensor{
		Major: 1, Context: o.id, Deleter: callbacks.DeleteTensor, Flags: flagReadOnly,
		Data: values.address, DeviceType: d.deviceType(), Dimensions: int32(dimensions), Shape: &shape[0], Strides: &strides[0],
		Code: codeFloat, Bits: uint8(values.numbers.(arrow.FixedWidthDataType).BitWidth()), Lanes: 1,
	}
	if id := values.numbers.ID(); arrow.IsSignedInteger(id) {
		out.Code = codeInt
	} else if arrow.IsUnsignedInteger(id) {
		out.Code = codeUint
	}
	if d.gpu != nil {
		out.DeviceID = int32(d.gpu.Ordinal())
	}
	return out, nil
}

func deleteTensor(t *Tensor) { release(t.Context) }
