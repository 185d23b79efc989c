// Package slice cuts ranges of rows out of arrays on a device, and joins them.
package slice

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/builder"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/device/transfer"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/dense"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// Batch returns rows [from, to) of a batch, complete and with a reference of
// their own. After an error the queue must be closed.
//
// Values, string bytes and dictionaries are always shared. Bitmaps and offsets
// are shared where they meet column.Array's promises as they are, and copied otherwise.
// Arrow's own offset field would spare those copies, but the bits around the
// slice would then not be zero.
func Batch(q backend.Queue, batch *column.Batch, from, to int64) (*column.Batch, error) {
	if from < 0 || from > to || to > batch.Rows {
		return nil, fmt.Errorf("slice [%d:%d] is out of range for %d rows", from, to, batch.Rows)
	}
	sliced, err := Join(q, Options{}, []Rows{{batch, from, to}})
	if err != nil {
		return nil, err
	}
	return sliced[0], nil
}

// Rows is rows [From, To) of a batch.
type Rows struct {
	Batch    *column.Batch
	From, To int64
}

// Options say how rows are joined.
type Options struct {
	Allocator memory.Allocator // of new buffers on the CPU, or nil
	// A joined dictionary has each value once. If it would be large for its rows it has only those that
	// they use, unless it is ordered or this is set.
	KeepUnused bool
	// AlwaysUnify treats a list of one like any other, so that its dictionaries have each value once too.
	AlwaysUnify bool
}

// Join returns a batch for each list of rows, with the waits of one. The rows of a list have one schema.
// A list of one is sliced as by Batch, and any other is copied but for the data buffers of views.
func Join(q backend.Queue, options Options, lists ...[]Rows) ([]*column.Batch, error) {
	s := slicer{Builder: builder.Builder{Queue: q, Plan: backend.Plan{Allocator: options.Allocator}}, options: options}
	batches := make([]*column.Batch, len(lists))
	for i, list := range lists {
		first, parts := list[0].Batch, make([]elements, len(list))
		batches[i] = &column.Batch{Schema: first.Schema, Columns: make([]*column.Array, len(first.Columns)), Device: first.Device}
		for _, r := range list {
			batches[i].Rows += r.To - r.From
		}
		for c := range first.Columns {
			if len(list) > 1 || options.AlwaysUnify { // A join keeps its parts until it is filled.
				parts = make([]elements, len(list))
			}
			for j, r := range list {
				parts[j] = elements{r.Batch.Columns[c], r.From, r.To}
			}
			var err error
			if batches[i].Columns[c], err = s.join(parts); err != nil {
				return nil, err
			}
		}
	}
	made, err := s.run()
	if err != nil {
		return nil, err
	}
	defer made.Release()
	for i, batch := range batches {
		if batch.Block = made.Retain(); len(lists) > 1 { // Each keeps only the batches that it comes from.
			defer made.Release()
			batch.Block = backend.NewBlock()
			batch.Block.Keep(made)
			setBlock(batch.Columns, made, batch.Block)
		}
		for _, r := range lists[i] {
			if len(lists[i]) == 1 || s.sharesViews {
				batch.Block.Keep(r.Batch.Block)
			}
		}
	}
	return batches, nil
}

// setBlock gives the arrays that have one block another.
func setBlock(arrays []*column.Array, old, block *backend.Block) {
	for _, a := range arrays {
		if a != nil && a.Block == old {
			a.Block = block
			setBlock(a.Children, old, block)
			setBlock([]*column.Array{a.Dictionary}, old, block)
		}
	}
}

// Array is Batch for one array.
func Array(q backend.Queue, a *column.Array, from, to int64) (*column.Array, error) {
	batch, err := Batch(q, &column.Batch{Rows: a.Len, Columns: []*column.Array{a}, Block: a.Block}, from, to)
	if err != nil {
		return nil, err
	}
	return batch.Columns[0], nil
}

type slicer struct {
	builder.Builder
	options     Options
	sharesViews bool // some array has the data buffers of the views that it joins
	// afterRead continues arrays that wait for their first and last offsets.
	afterRead []func() error
	counted   []*column.Array // that need a null count

	copies   []transfer.Job
	repacks  []bits.RepackJob
	rebases  []bits.RebaseJob
	gathers  []gather.FixedJob
	views    []gather.JoinViewsJob
	measures []dense.MeasureJob
	lengths  map[*column.Array][]dense.Lengths // that those find
	ones     *kernel.Ptr[byte]                 // or nil
}

// run waits once for each level of offsets, and once more for all of the kernels.
func (s *slicer) run() (*backend.Block, error) {
	for len(s.afterRead) > 0 {
		if err := s.Queue.Wait(); err != nil {
			return nil, err
		}
		level := s.afterRead
		s.afterRead = nil
		for _, resume := range level {
			if err := resume(); err != nil {
				return nil, err
			}
		}
	}
	defer func() {
		for a, parts := range s.lengths {
			if all := dense.Merge(parts); all.Least == all.Most {
				a.ListSize = int64(all.Most)
			}
		}
	}()
	return s.FinishCounting(s.counted, func() {
		backend.Run(s.Queue, dense.Measure, s.measures)
		backend.Run(s.Queue, transfer.Copy, s.copies)
		backend.Run(s.Queue, bits.Rebase, s.rebases)
		backend.Run(s.Queue, bits.Repack, s.repacks)
		backend.Run(s.Queue, gather.Fixed, s.gathers)
		backend.Run(s.Queue, gather.JoinViews, s.views)
	})
}

func (s *slicer) all(arrays []*column.Array, from, to int64) (sliced []*column.Array, err error) {
	sliced = make([]*column.Array, len(arrays))
	for i, src := range arrays {
		if sliced[i], err = s.rows(src, from, to); err != nil {
			return nil, err
		}
	}
	return sliced, nil
}

// rows plans rows [from, to) of an array.
func (s *slicer) rows(src *column.Array, from, to int64) (*column.Array, error) {
	l, err := column.LayoutOf(src.Type)
	if err != nil {
		return nil, err
	}
	a := s.Array(src.Type, to-from, l)
	if l.Kind == column.ViewKind {
		a.Buffers = append(a.Buffers, src.Buffers[column.DataBuffers:]...)
	}
	if a.Len == src.Len {
		*a = *src
		return a, nil
	}
	a.Dictionary = src.Dictionary
	if l.Kind != column.NullKind && src.Nulls > 0 && a.Len > 0 {
		s.bitmap(a, src, column.ValidityBuffer, from)
		s.counted = append(s.counted, a)
	}
	switch l.Kind {
	case column.BoolKind:
		s.bitmap(a, src, column.ValuesBuffer, from)
	case column.FixedKind, column.ViewKind:
		a.Buffers[column.ValuesBuffer] = part(src.Buffers[column.ValuesBuffer], from*l.Width, to*l.Width)
	case column.BinaryKind, column.ListKind:
		s.variable(a, src, l, from, to)
	case column.FixedListKind, column.StructKind:
		a.Children, err = s.all(src.Children, from*l.Width, to*l.Width)
	}
	return a, err
}

// bitmap shares buffer i if the slice starts on a block of it, and either ends
// on one or has the source's own padding after it.
func (s *slicer) bitmap(a, src *column.Array, i int, from int64) {
	dst, bitmap, to := &a.Buffers[i], src.Buffers[i], from+a.Len
	switch {
	case a.Len == 0:
		*dst = part(bitmap, 0, 0)
	case from%bits.BlockBits == 0 && (to%bits.BlockBits == 0 || to == src.Len):
		*dst = part(bitmap, from/8, bits.Size(to))
	default:
		s.Reserve(dst, bits.Size(a.Len), bits.PaddedSize(a.Len))
		s.Later(func() error {
			s.repacks = bits.AppendRepack(s.repacks, dst.Data, 0, bitmap.Data, from, a.Len)
			return nil
		})
	}
}

// variable plans strings or lists, whose extent only the device knows.
func (s *slicer) variable(a, src *column.Array, l column.Layout, from, to int64) {
	offsets := part(src.Buffers[column.OffsetsBuffer], from*l.Width, (to+1)*l.Width)
	var ends [2][8]byte // Offsets are not negative, so narrow ones widen with zeros.
	s.Queue.Read(ends[0][:l.Width], offsets.Data)
	s.Queue.Read(ends[1][:l.Width], offsets.Data.Add(a.Len*l.Width))
	s.afterRead = append(s.afterRead, func() (err error) {
		first, last := int64(binary.LittleEndian.Uint64(ends[0][:])), int64(binary.LittleEndian.Uint64(ends[1][:]))
		s.offsets(&a.Buffers[column.OffsetsBuffer], offsets, l.Width, first)
		if l.Kind == column.BinaryKind {
			a.Buffers[column.BytesBuffer] = part(src.Buffers[column.BytesBuffer], first, last)
		}
		if l.Kind == column.ListKind && last > first && (last-first)%a.Len == 0 {
			s.findListSize(a, dense.Level{Offsets: offsets.Data, Width: uint32(l.Width)})
		}
		a.Children, err = s.all(src.Children, first, last)
		return err
	})
}

// findListSize spares each of many slices a wait of its own when it becomes a tensor.
func (s *slicer) findListSize(a *column.Array, level dense.Level) {
	var found kernel.Ptr[dense.Lengths]
	backend.Reserve(&s.Plan, &found, dense.Tiles(a.Len))
	if s.lengths == nil {
		s.lengths = map[*column.Array][]dense.Lengths{}
	}
	s.Later(func() error {
		s.measures = dense.AppendMeasure(s.measures, level, a.Len, found)
		s.lengths[a] = backend.Read(s.Queue, found, int(dense.Tiles(a.Len)))
		return nil
	})
}

func (s *slicer) offsets(dst *column.Buffer, src column.Buffer, width, first int64) {
	if first == 0 {
		*dst = src
		return
	}
	s.Reserve(dst, src.Size, src.Size)
	s.Later(func() error {
		s.rebases = bits.AppendRebase(s.rebases, dst.Data, src.Data, src.Size/width, width, first)
		return nil
	})
}

// part returns bytes [from, to) of a buffer.
func part(b column.Buffer, from, to int64) column.Buffer {
	if from == to { // From may be the buffer's end, which is not its address to give.
		return column.Buffer{Data: b.Data}
	}
	return column.Buffer{Data: b.Data.Add(from), Size: to - from}
}
