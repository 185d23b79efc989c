package assemble

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// conform returns the dataset's arrays, given those of the file at the same place.
func (b *builder) conform(origins []schema.Origin, have []*column.Array, length int64, constants map[int][]byte) []*column.Array {
	arrays := make([]*column.Array, len(origins))
	for i := range origins {
		o := &origins[i]
		if o.Node >= 0 {
			a := have[o.Node]
			if arrays[i], a.Type = a, o.Field.Type; o.Children != nil {
				a.Children = b.conform(o.Children, a.Children, a.Len, nil)
			} else if t, ok := a.Type.(*arrow.DictionaryType); ok {
				a.Dictionary.Type = t.ValueType
			}
		} else if value, ok := constants[i]; ok {
			arrays[i] = b.constant(o.Field.Type, length, value)
		} else {
			arrays[i] = b.blank(o.Field, length)
		}
	}
	return arrays
}

// blank plans an array of nulls, or of zeros if it is a required field below nulls.
func (b *builder) blank(field arrow.Field, length int64) *column.Array {
	array, t := b.newArray(field.Type, uint64(length)), schema.Storage(field.Type)
	if t.ID() == arrow.NULL {
		array.Nulls, array.Buffers = length, nil
		return array
	}
	if validity := &array.Buffers[0]; field.Nullable && length > 0 {
		array.Nulls, validity.Size = length, bits.Size(length)
		b.zeroed = append(b.zeroed, validity)
	}
	switch t := t.(type) {
	case *arrow.DictionaryType: // An index that is not null must have an entry.
		b.addZeros(array, 4*length)
		array.Dictionary = b.blank(arrow.Field{Type: t.ValueType}, min(length-array.Nulls, 1))
	case *arrow.BooleanType:
		b.addZeros(array, bits.Size(length))
	case arrow.FixedWidthDataType:
		b.addZeros(array, length*int64(t.Bytes()))
	case *arrow.StructType:
	case *arrow.FixedSizeListType:
		length *= int64(t.Len())
	case arrow.ListLikeType:
		b.addZeros(array, (length+1)*int64(offsetWidth(t)))
		length = 0
	case *arrow.StringViewType, *arrow.BinaryViewType:
		b.addZeros(array, length*gather.ViewSize)
	default:
		b.addZeros(array, (length+1)*int64(offsetWidth(t)))
		b.addZeros(array, 0)
	}
	for _, child := range schema.Children(t) {
		array.Children = append(array.Children, b.blank(child, length))
	}
	return array
}

func (b *builder) addZeros(array *column.Array, size int64) {
	array.Buffers = append(array.Buffers, column.Buffer{Size: size})
	b.zeroed = append(b.zeroed, &array.Buffers[len(array.Buffers)-1])
}

// shareZeros plans one stretch of zeros for all the buffers of the batch's blank arrays.
func (b *builder) shareZeros() {
	if b.zeroed == nil {
		return
	}
	largest := slices.MaxFunc(b.zeroed, func(x, y *column.Buffer) int { return cmp.Compare(x.Size, y.Size) })
	backend.ReserveZeroed(b.out, &largest.Data, largest.Size)
	b.later(func() {
		for _, buffer := range b.zeroed {
			buffer.Data = largest.Data
		}
	})
}

// run is the slots of one job of a constant. To the gathering stages it is a page of
// so many indices 0, with a dictionary of one entry.
const run = 4 << 10

// constant plans an array of one value. Only that value is uploaded.
func (b *builder) constant(t arrow.DataType, length int64, value []byte) *column.Array {
	array := b.newArray(t, uint64(length))
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		b.addBuffer(array, 4*length, true)
		array.Dictionary = b.constant(dictionary.ValueType, 1, value)
		return array
	}
	if schema.IsView(t) {
		b.constantViews(array, value)
		return array
	}
	width := int64(len(value))
	if arrow.IsBaseBinary(t.ID()) {
		b.multiples(b.addBuffer(array, (length+1)*int64(offsetWidth(t)), width == 0), length, width, hasLargeOffsets(t))
	}
	b.repeat(b.addBuffer(array, length*width, false), length, value)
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

// missing adds the size of the fields that a file lacks among some nodes.
func (s *sizer) missing(origins []schema.Origin, nodes []*schema.Node, slots uint64) {
	for i := range origins {
		if o := &origins[i]; o.Node < 0 {
			s.blank(o.Field.Type, slots)
		} else if node := nodes[o.Node]; o.Children != nil {
			s.missing(o.Children, node.Children, countSlots(s.slice.under(node), node.Depth))
		}
	}
}

func (s *sizer) blank(t arrow.DataType, slots uint64) {
	s.addZeros(slots/8, 1)
	switch t := schema.Storage(t).(type) {
	case arrow.FixedWidthDataType:
		s.addZeros(slots, t.Bytes())
	case *arrow.StructType:
		for _, f := range t.Fields() {
			s.blank(f.Type, slots)
		}
	case *arrow.FixedSizeListType:
		s.blank(t.Elem(), min(slots, huge/uint64(max(t.Len(), 1)))*uint64(t.Len()))
	case *arrow.StringViewType, *arrow.BinaryViewType:
		s.addZeros(slots, gather.ViewSize)
	default:
		s.addZeros(slots, offsetWidth(t))
	}
}

// addZeros counts a buffer that shares its memory with all others of zeros.
func (s *sizer) addZeros(count uint64, width int) {
	var own sizer
	own.add(count, width)
	s.Bytes, s.zeros = min(s.Bytes+max(own.Bytes-s.zeros, 0), huge), max(s.zeros, own.Bytes)
}
