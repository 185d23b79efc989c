// Package tensor gives columns of numbers as tensors, on their device.
package tensor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/dense"
)

// Options are as arrowdev.TensorOptions, which documents them.
type Options struct {
	Type    arrow.DataType
	Fill    *float64
	Length  int64
	Matrix  bool
	Mask    bool
	Offsets bool
}

// Longest is a Length.
const Longest = -1

// Column is an array, with the field that may give it a shape.
type Column struct {
	Field arrow.Field
	*column.Array
}

// Tensor is numbers on a device. It has a reference to its block.
type Tensor struct {
	column.Held
	Type           arrow.DataType // an integer, a float, or a Boolean that takes a byte
	Shape, Strides []int64        // in elements
	Shared         bool           // its memory is a column's
}

// mostElements keeps sizes within 64 bits.
const mostElements = 1 << 48

// Of returns the tensor of some columns of one length.
func Of(ctx context.Context, o Options, columns ...Column) (*Tensor, error) {
	if err := o.check(columns); err != nil {
		return nil, err
	}
	if o.Offsets {
		return offsets(columns[0])
	}
	o.Matrix = o.Matrix || len(columns) > 1
	sources := make([]source, len(columns))
	for i, c := range columns {
		if err := sources[i].describe(c, &o); err != nil {
			return nil, c.blame(err)
		}
	}
	t := &Tensor{Held: column.Held{Device: columns[0].Device}, Type: cmp.Or(o.Type, commonType(sources))}
	if o.Mask {
		t.Type = arrow.FixedWidthTypes.Boolean
	}
	if err := measure(ctx, t.Device, sources); err != nil {
		return nil, err
	}
	if err := t.shape(sources, o.Matrix); err != nil {
		return nil, err
	}
	if s := &sources[0]; len(sources) == 1 && !o.Mask && s.isDense(t.Type) {
		t.Data, t.Block, t.Shared = s.numbers.Buffers[column.ValuesBuffer].Data, s.Block.Retain(), true
		return t, nil
	}
	return backend.WithQueue(ctx, t.Device, func(q backend.Queue) (*Tensor, error) { return t.write(q, sources, &o) })
}

func (c Column) blame(err error) error {
	if c.Field.Name == "" {
		return err
	}
	return fmt.Errorf("column %q: %w", c.Field.Name, err)
}

func (o *Options) check(columns []Column) error {
	switch {
	case len(columns) == 0:
		return errors.New("a tensor needs a column")
	case slices.ContainsFunc(columns, func(c Column) bool { return c.Len != columns[0].Len || c.Device != columns[0].Device }):
		return errors.New("the columns of a tensor must have one length and one device")
	case o.Length < Longest:
		return fmt.Errorf("lists cannot have the length %d", o.Length)
	case o.Type != nil && !isElement(o.Type):
		return fmt.Errorf("%w: a tensor holds integers, floats or Booleans, and not %v", errors.ErrUnsupported, o.Type)
	case o.Offsets && (len(columns) > 1 || *o != Options{Offsets: true}):
		return errors.New("offsets are of one column, and take no other option")
	case o.Mask && o.Type != nil:
		return errors.New("a mask holds Booleans, and takes no type")
	}
	return nil
}

func offsets(c Column) (*Tensor, error) {
	l, err := column.LayoutOf(c.Type)
	if err != nil || l.Kind != column.ListKind && l.Kind != column.BinaryKind {
		return nil, c.blame(fmt.Errorf("%w: %v has no offsets", errors.ErrUnsupported, c.Type))
	}
	return &Tensor{
		Held: column.Held{Buffer: c.Buffers[column.OffsetsBuffer], Device: c.Device, Block: c.Block.Retain()},
		Type: signed(l.Width), Shape: []int64{c.Len + 1}, Strides: []int64{1}, Shared: true,
	}, nil
}

// shape gives the tensor that, its strides and its size.
func (t *Tensor) shape(sources []source, matrix bool) error {
	rows, elements := sources[0].Len, 0.0
	for i := range sources {
		elements += sources[i].rowSize()
	}
	if elements*float64(max(rows, 1)) > mostElements {
		return fmt.Errorf("a tensor of %d rows of %.0f elements is too large", rows, elements)
	}
	t.Shape, t.Strides, t.Size = []int64{rows}, []int64{max(int64(elements), 1)}, rows*int64(elements)*widthOf(t.Type)
	if matrix {
		t.Shape, t.Strides = append(t.Shape, int64(elements)), append(t.Strides, 1)
		return nil
	}
	for _, l := range sources[0].levels {
		sizes, strides := l.dimensions(t.Strides[0] / product(t.Shape[1:]))
		t.Shape, t.Strides = append(t.Shape, sizes...), append(t.Strides, strides...)
	}
	return nil
}

// product takes a size of 0 for 1, as strides do.
func product(sizes []int64) int64 {
	all := int64(1)
	for _, size := range sizes {
		all *= max(size, 1)
	}
	return all
}

// write gives the tensor memory of its own.
func (t *Tensor) write(q backend.Queue, sources []source, o *Options) (*Tensor, error) {
	job := dense.WriteJob{Stride: uint64(t.Strides[0]), OutWidth: uint32(widthOf(t.Type))}
	var err error
	if o.Fill != nil && !o.Mask && slices.ContainsFunc(sources, func(s source) bool { return s.hasGaps() }) {
		if job.Fill, err = bitsOf(*o.Fill, t.Type); err != nil {
			return nil, err
		}
	}
	var levels []dense.Level
	for i := range sources {
		if !o.Mask && !holds(t.Type, sources[i].numbers.Type) {
			return nil, sources[i].blame(fmt.Errorf("a tensor of %v cannot hold every value of %v", t.Type, sources[i].numbers.Type))
		}
		for _, l := range sources[i].levels {
			levels = append(levels, l.Level)
		}
	}
	var plan backend.Plan
	backend.Reserve(&plan, &t.Data, t.Size)
	backend.Reserve(&plan, &job.Levels, int64(len(levels)))
	if t.Block, err = plan.Commit(q); err != nil {
		return nil, err
	}
	backend.Write(q, job.Levels, levels)
	var jobs []dense.WriteJob
	job.Out = t.Data
	for i := range sources {
		own := sources[i].job(job, t.Type, o.Mask)
		jobs = dense.AppendWrite(jobs, own, sources[i].Len)
		job.Out, job.Levels = job.Out.Add(int64(own.RowSize)*widthOf(t.Type)), job.Levels.Add(int64(own.Depth))
	}
	backend.Run(q, dense.Write, jobs)
	if err := q.Wait(); err != nil {
		t.Block.Release()
		return nil, err
	}
	return t, nil
}

// job completes one that has the tensor's side.
func (s *source) job(job dense.WriteJob, to arrow.DataType, mask bool) dense.WriteJob {
	from := column.Storage(s.numbers.Type)
	job.Validity, job.Values = validity(s.numbers), s.numbers.Buffers[column.ValuesBuffer].Data
	job.RowSize, job.Depth, job.Kind, job.Width = uint64(s.rowSize()), uint32(len(s.levels)), kindOf(from), uint32(widthOf(from))
	switch decimal, isDecimal := from.(arrow.DecimalType); {
	case mask:
		job.Kind, job.Width = dense.Present, 1
	case isDecimal:
		job.Divisor = math.Float64bits(math.Pow10(int(decimal.GetScale())))
	case kindOf(to) == dense.Float && to.ID() != from.ID():
		job.Divisor = math.Float64bits(1)
	}
	return job
}

func validity(a *column.Array) kernel.Ptr[byte] {
	if a.Nulls == 0 {
		return 0
	}
	return a.Buffers[column.ValidityBuffer].Data
}

// CopyTo returns the tensor in new memory on a device.
func (t *Tensor) CopyTo(ctx context.Context, device backend.Device) (*Tensor, error) {
	if t.Device.IsGPU() && device.IsGPU() && device != t.Device {
		return nil, fmt.Errorf("%w: copying a tensor from one GPU to another", errors.ErrUnsupported)
	}
	copied := new(*t)
	copied.Device, copied.Shared = device, false
	var plan backend.Plan
	backend.Reserve(&plan, &copied.Data, t.Size)
	return backend.WithQueue(ctx, device, func(q backend.Queue) (_ *Tensor, err error) {
		if copied.Block, err = plan.Commit(q); err != nil {
			return nil, err
		}
		switch {
		case device == t.Device:
			q.Copy(copied.Data, t.Data, t.Size)
		case device.IsGPU():
			err = backend.Upload(q, copied.Data, t.Data.Slice(int(t.Size)))
		default:
			_, err = backend.WithQueue(ctx, t.Device, func(q backend.Queue) (any, error) {
				q.Read(copied.Data.Slice(int(t.Size)), t.Data)
				return nil, q.Wait()
			})
		}
		if err = cmp.Or(err, q.Wait()); err != nil {
			copied.Block.Release()
			return nil, err
		}
		return copied, nil
	})
}
