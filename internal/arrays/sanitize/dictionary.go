package sanitize

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// dictionary gives a dictionary array its distinct values in ascending order. They are sorted on
// the host, since they are few beside the indices, which are rewritten on the device.
func (s *sanitizer) dictionary(a, src *column.Array, at place) error {
	if src.Nulls > 0 {
		return at.refuse("cuDF ignores the nulls among a dictionary's values")
	}
	width := column.Storage(a.Type).(*arrow.DictionaryType).BitWidth() / 8
	if reach := int64(1) << min(8*width-1, 31); src.Len > reach {
		return at.refuse("cuDF needs signed indices, and %d bits do not reach %d values", 8*width, src.Len)
	}
	if a.Dictionary = src; src.Len < 2 {
		return nil
	}
	old, err := download(s.Queue, src, at)
	if err != nil {
		return err
	}
	distinct, table := old.sortDistinct()
	if len(distinct) == len(table) && slices.IsSorted(distinct) {
		return nil
	}
	a.Dictionary = s.upload(src.Type, old, distinct)

	var onDevice column.Buffer
	indices := &a.Buffers[column.ValuesBuffer]
	job := gather.RemapJob{Indices: indices.Data, Entries: uint32(len(table)), Width: uint32(width)}
	s.send(&onDevice, kernel.Bytes(table))
	s.Reserve(indices, indices.Size, indices.Size)
	s.Later(func() error {
		job.Table, job.Out = kernel.Ptr[uint32](onDevice.Data), indices.Data
		s.remaps = gather.AppendRemap(s.remaps, job, uint64(a.Len))
		return nil
	})
	return nil
}

// values is a dictionary on the host.
type values struct {
	column.Layout
	count         int
	data, offsets []byte
	compare       func(a, b []byte) int
}

func download(q backend.Queue, src *column.Array, at place) (*values, error) {
	l, err := column.LayoutOf(src.Type)
	if err != nil {
		return nil, err
	}
	read := func(i int) []byte { return backend.Read(q, src.Buffers[i].Data, int(src.Buffers[i].Size)) }
	v := &values{Layout: l, count: int(src.Len)}
	switch {
	case l.Kind == column.BinaryKind:
		v.offsets, v.data, v.compare = read(column.OffsetsBuffer), read(column.BytesBuffer), bytes.Compare
	case l.Kind == column.FixedKind && src.Dictionary == nil:
		v.data, v.compare = read(column.ValuesBuffer), orderOf(column.Storage(src.Type).ID())
	default:
		return nil, at.refuse("a dictionary for cuDF must be sorted, and one of %s cannot be", src.Type)
	}
	return v, q.Wait()
}

func (v *values) at(i uint32) []byte {
	switch {
	case v.Kind == column.FixedKind:
		return v.data[int64(i)*v.Width:][:v.Width]
	case v.Width == 8:
		offsets := v.offsets[8*int64(i):]
		return v.data[binary.LittleEndian.Uint64(offsets):binary.LittleEndian.Uint64(offsets[8:])]
	}
	offsets := v.offsets[4*int64(i):]
	return v.data[binary.LittleEndian.Uint32(offsets):binary.LittleEndian.Uint32(offsets[4:])]
}

// sortDistinct returns the index of each distinct value, in the values' order, and for each
// index its value's place in that list. Of equal values, the first stands for all.
func (v *values) sortDistinct() (distinct, table []uint32) {
	order, table := make([]uint32, v.count), make([]uint32, v.count)
	for i := range order {
		order[i] = uint32(i)
	}
	slices.SortFunc(order, func(i, j uint32) int { return cmp.Or(v.compare(v.at(i), v.at(j)), cmp.Compare(i, j)) })
	for _, i := range order {
		if len(distinct) == 0 || v.compare(v.at(distinct[len(distinct)-1]), v.at(i)) != 0 {
			distinct = append(distinct, i)
		}
		table[i] = uint32(len(distinct) - 1)
	}
	return distinct, table
}

// upload plans an array of the chosen values.
func (s *sanitizer) upload(t arrow.DataType, v *values, chosen []uint32) *column.Array {
	a := s.Array(t, int64(len(chosen)), v.Layout)
	data, offsets := make([]byte, 0, len(v.data)), make([]byte, v.Width, max(int64(len(v.offsets)), v.Width))
	for _, i := range chosen {
		if data = append(data, v.at(i)...); v.Kind == column.BinaryKind {
			offsets = binary.LittleEndian.AppendUint64(offsets, uint64(len(data)))[:int64(len(offsets))+v.Width]
		}
	}
	if v.Kind == column.BinaryKind {
		s.send(&a.Buffers[column.OffsetsBuffer], offsets)
	}
	s.send(&a.Buffers[len(a.Buffers)-1], data)
	return a
}

func (s *sanitizer) send(buffer *column.Buffer, data []byte) {
	s.Reserve(buffer, int64(len(data)), int64(len(data)))
	s.Later(func() error { return backend.Upload(s.Queue, buffer.Data, data) })
}
