package assemble

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/pages"
)

// conform returns the target's arrays, given those of the file at the same place.
func (b *builder) conform(origins []schema.Origin, have []*column.Array, length int64) []*column.Array {
	arrays := make([]*column.Array, len(origins))
	for i := range origins {
		switch o := &origins[i]; {
		case o.Node >= 0:
			a := have[o.Node]
			if arrays[i], a.Type = a, o.Field.Type; o.Children != nil {
				a.Children = b.conform(o.Children, a.Children, a.Len)
			} else if t, ok := a.Type.(*arrow.DictionaryType); ok {
				a.Dictionary.Type = t.ValueType
			}
		case o.Position:
			arrays[i] = b.rowPositions()
		case o.Value != nil:
			arrays[i] = b.constant(o.Field.Type, length, o.Value)
		default:
			arrays[i] = b.blank(o.Field, length)
		}
	}
	return arrays
}

// checkRequired refuses a null in a field that is nullable only in the file. A slot below a
// null struct is null too, and excused is how many of those there are.
func (b *builder) checkRequired(origins []schema.Origin, nodes []*schema.Node, arrays []*column.Array, excused int64) error {
	for i := range origins {
		o, a := &origins[i], arrays[i]
		if o.Node < 0 {
			continue
		}
		node, below := nodes[o.Node], max(excused, a.Nulls)
		if !o.Field.Nullable && node.Field.Nullable && a.Nulls > excused {
			place := b.slice.under(node)[0].Page.Place()
			place.Page, place.Offset = -1, -1
			return &pages.SchemaError{Place: place, Detail: fmt.Sprintf("field %q has a null, and is not nullable in the schema", o.Field.Name)}
		}
		if t := schema.Storage(o.Field.Type); t.ID() != arrow.STRUCT {
			below *= int64(fixedSize(t))
		}
		if err := b.checkRequired(o.Children, node.Children, a.Children, below); err != nil {
			return err
		}
	}
	return nil
}

// rowPositions plans the number of each row in its file. Only a bitmap of them is uploaded.
func (b *builder) rowPositions() *column.Array {
	array := b.newArray(arrow.PrimitiveTypes.Int64, uint64(b.slice.Rows))
	out, done := b.addBuffer(array, 8*b.slice.Rows, false), int64(0)
	for _, p := range b.slice.Positions {
		from, to, at := p.Set.Row(p.Rank), p.Set.Row(p.Rank+p.Count-1)+1, done
		if done += p.Count; to-from == p.Count {
			b.later(func() {
				b.positions = bits.AppendSequence(b.positions, kernel.Ptr[int64](out.Data).Add(at), p.FirstRow+from, p.Count)
			})
			continue
		}
		bitmap, first := p.Set.Bitmap(nil, from, to)
		src := table(b.assembly, bitmap)
		b.later(func() {
			b.positions = bits.AppendPositions(b.positions, kernel.Ptr[int64](out.Data).Add(at), *src, bitmap, p.FirstRow+first)
		})
	}
	return array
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

// missing adds the size of the fields that a file lacks among some nodes. Segments gave their
// number of slots, unless they are the rows.
func (s *sizer) missing(origins []schema.Origin, nodes []*schema.Node, slots uint64, segments []measure.Segment) {
	for i := range origins {
		switch o := &origins[i]; {
		case o.Position:
			s.add(slots, 8)
		case o.Value != nil:
			if s.constant(o.Field.Type, slots, o.Value); segments != nil && slots > uint64(o.MostSlots()) {
				s.Overflow = segments[0].Page
			}
		case o.Node < 0:
			s.blank(o.Field.Type, slots)
		case o.Children != nil:
			node := nodes[o.Node]
			own := s.slice.under(node)
			s.missing(o.Children, node.Children, countSlots(own, node.Depth), own)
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
