package assemble

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// run is the slots of one job of a constant. To the gathering stages it is a page of
// so many indices 0, with a dictionary of one entry.
const run = 4 << 10

// constant plans an array of one value. Only that value is uploaded.
func (b *builder) constant(t arrow.DataType, length int64, value []byte) *column.Array {
	array := b.newArray(t, uint64(length))
	switch t := schema.Storage(t).(type) {
	case *arrow.DictionaryType:
		b.addBuffer(array, 4*length, true)
		array.Dictionary = b.constant(t.ValueType, 1, value)
	case *arrow.StringViewType, *arrow.BinaryViewType:
		b.constantViews(array, value)
	case *arrow.BooleanType:
		out := b.addBuffer(array, bits.Size(length), true)
		if value[0] != 0 && length > 0 {
			last := new(column.Buffer)
			b.later(func() { last.Data = out.Data.Add(out.Size - 1) })
			b.repeat(out, out.Size-1, []byte{0xff})
			b.repeat(last, 1, []byte{0xff >> (8*out.Size - length)})
		}
	default:
		width := int64(len(value))
		if arrow.IsBaseBinary(t.ID()) {
			b.multiples(b.addBuffer(array, (length+1)*int64(offsetWidth(t)), width == 0 || length == 0), length, width, hasLargeOffsets(t))
		}
		b.repeat(b.addBuffer(array, length*width, false), length, value)
	}
	return array
}

// repeat fills a buffer with one value.
func (b *builder) repeat(out *column.Buffer, length int64, value []byte) {
	width := len(value)
	if width == 0 {
		return
	}
	if b.zeros == nil {
		b.zeros = new(kernel.Ptr[uint32])
		backend.ReserveZeroed(&b.scratch, b.zeros, run)
	}
	entry := table(b.assembly, value)
	b.later(func() {
		source := gather.Source{Data: *entry, Indices: *b.zeros, Size: uint64(width), Entries: 1, Width: uint32(width)}
		for first := int64(0); first < length; first += run {
			b.fixed = gather.AppendFixed(b.fixed, gather.FixedJob{
				Source: source, Span: runAt(first, length), Out: out.Data, Width: uint32(width),
			})
		}
	})
}

// multiples plans the offsets of strings of one width.
func (b *builder) multiples(out *column.Buffer, length, width int64, large bool) {
	if width == 0 {
		return
	}
	offsets := b.steppings[width]
	if offsets == nil {
		steps := make([]uint32, run+1)
		for i := range steps {
			steps[i] = uint32(int64(i) * width)
		}
		if offsets = table(b.assembly, steps); b.steppings == nil {
			b.steppings = map[int64]*kernel.Ptr[uint32]{}
		}
		b.steppings[width] = offsets
	}
	b.later(func() {
		for first := int64(0); first < length; first += run {
			b.ends = gather.AppendEnds(b.ends, gather.EndsJob{
				Span: runAt(first, length), Offsets: *offsets, Out: out.Data, Start: uint64(first * width), Large: large,
			})
		}
	})
}

func runAt(first, length int64) gather.Span {
	return gather.Span{First: uint64(first), To: uint64(min(first+run, length))}
}

// table puts a few values in the scratch memory, and returns where their address will be.
func table[T any](a *assembly, values []T) *kernel.Ptr[T] {
	at := new(kernel.Ptr[T])
	backend.Reserve(&a.scratch, at, int64(len(values)))
	a.later(func() { backend.Write(a.q, *at, values) })
	return at
}

// constant adds the size of an array of one value.
func (s *sizer) constant(t arrow.DataType, slots uint64, value []byte) {
	s.add(1, len(value))
	switch t := schema.Storage(t).(type) {
	case arrow.FixedWidthDataType: // as a dictionary's indices are
		s.add(slots, t.Bytes())
	case *arrow.StringViewType, *arrow.BinaryViewType:
		s.add(slots, gather.ViewSize)
	default:
		s.add(slots, offsetWidth(t)+len(value))
	}
}
