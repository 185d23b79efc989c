package assemble

import (
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/pages"
)

// target says how the values of some segments fill the slots of an array.
type target struct {
	leaf     *schema.Leaf
	segments []measure.Segment
	depth    int
	dense    bool           // there are no slots for nulls
	blank    bool           // there are no values, so the buffers must start as zeros
	present  *column.Buffer // or nil if each slot has a value
}

// spans yields each segment's index and slots. It needs addresses.
func (t target) spans() iter.Seq2[int, gather.Span] {
	return func(yield func(int, gather.Span) bool) {
		span := gather.Span{Present: kernel.Ptr[uint32](address(t.present))}
		for i := range t.segments {
			s := &t.segments[i]
			slots := uint64(s.Values())
			if !t.dense {
				slots = s.Slots(t.depth)
			}
			span.First, span.To, span.Value = span.To, span.To+slots, s.From.Values
			if !yield(i, span) {
				return
			}
		}
	}
}

// leaf plans the buffers of an array of values, after its validity.
func (b *builder) leaf(array *column.Array, t arrow.DataType, to target) {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		b.dictionary(array, t, to)
	case arrow.FixedWidthDataType:
		b.fixedWidth(array, t, to)
	case *arrow.StringViewType, *arrow.BinaryViewType:
		b.views(array, t, to)
	default:
		b.strings(array, t, to)
	}
}

func (b *builder) fixedWidth(array *column.Array, t arrow.FixedWidthDataType, to target) {
	size, isBool := array.Len*int64(t.Bytes()), t.ID() == arrow.BOOL
	if isBool {
		size = bits.Size(array.Len)
	}
	out := b.addBuffer(array, size, isBool || to.blank)
	if !to.blank {
		out, t = b.convert(out, t, to, array.Len)
	}
	status := b.explainedStatuses(to.segments, int96Explainer(to.leaf))
	spelled := make([]kernel.Ptr[byte], len(to.segments))
	for i := range to.segments {
		if to.segments[i].Page.InOrder() {
			backend.Reserve(&b.scratch, &spelled[i], int64(to.segments[i].Bytes()))
		}
	}
	b.later(func() {
		for i, span := range to.spans() {
			s := &to.segments[i]
			job := gather.FixedJob{Source: s.Page.Source(), Span: span, Out: out.Data, Status: b.status(status + i), Width: uint32(t.Bytes())}
			job.Conversion, job.Parameter = conversion(to.leaf, t)
			if spelled[i] != 0 { // The segment's values become a source of their own.
				b.expand = s.AppendExpand(b.expand, b.q, spelled[i])
				job.Source, job.Span.Value = s.Spelled(spelled[i]), 0
			}
			b.fixed = gather.AppendFixed(b.fixed, job)
		}
	})
}

func conversion(leaf *schema.Leaf, t arrow.DataType) (_ gather.Conversion, parameter uint32) {
	switch physical, types := leaf.Physical, parquet.Types; {
	case physical == types.Boolean:
		return gather.Bool, 0
	case physical == types.Int96 && schema.IsWideTimestamp(t):
		return gather.WideInt96, 1
	case physical == types.Int96 && leaf.WholeUnits:
		return gather.WholeInt96, uint32(schema.Tick(t))
	case physical == types.Int96:
		return gather.Int96, uint32(schema.Tick(t))
	case !arrow.IsDecimal(t.ID()):
		return gather.Copy, 0
	case physical == types.Int32, physical == types.Int64:
		return gather.LittleEndian, 0
	}
	return gather.BigEndian, 0
}

func (b *builder) strings(array *column.Array, t arrow.DataType, to target) {
	var size uint64
	for i := range to.segments {
		size += to.segments[i].Bytes()
	}
	offsets := b.addBuffer(array, (array.Len+1)*int64(offsetWidth(t)), array.Len == 0 || to.blank)
	chars, status := b.addBuffer(array, int64(size), false), b.newStatuses(to.segments)
	b.later(func() {
		var start uint64
		for i, span := range to.spans() {
			s := &to.segments[i]
			b.ends = gather.AppendEnds(b.ends, gather.EndsJob{
				Span: span, Offsets: s.Page.Offsets(), Out: offsets.Data, Start: start, Large: hasLargeOffsets(t),
			})
			b.gatherChars(s, chars.Data.Add(int64(start)), t, b.status(status+i))
			start += s.Bytes()
		}
	})
}

// gatherChars adds the jobs that write a segment's strings end to end, and validate them.
func (b *builder) gatherChars(s *measure.Segment, out kernel.Ptr[byte], t arrow.DataType, status kernel.Ptr[pages.Code]) {
	part := gather.Strings{Offsets: s.Page.Offsets(), Out: out, Value: s.From.Values, Count: s.Values(), Size: uint32(s.Bytes())}
	if s.Page.InOrder() {
		b.expand = s.AppendExpand(b.expand, b.q, out)
	} else {
		b.chars = gather.AppendChars(b.chars, gather.CharsJob{Source: s.Page.Source(), Strings: part})
	}
	if b.options.ValidateUTF8 && t.(arrow.BinaryDataType).IsUtf8() && part.Size > 0 {
		b.validate = append(b.validate, gather.ValidateJob{Strings: part, Status: status})
	}
}

// entries returns what a dictionary array's dictionary is made of: the chunk's
// own, and then the values of the pages that do not use it.
func entries(segments []measure.Segment) (all []measure.Segment) {
	if dictionary := segments[0].Page.Chunk.Dictionary; dictionary != nil {
		all = append(all, measure.Segment{Page: dictionary, To: dictionary.End})
	}
	for _, s := range segments {
		if !s.Page.Indexed() {
			all = append(all, s)
		}
	}
	return all
}

func (b *builder) dictionary(array *column.Array, t *arrow.DictionaryType, to target) {
	var own, size uint32
	if dictionary := to.segments[0].Page.Chunk.Dictionary; dictionary != nil {
		own = dictionary.End.Values
	}
	values := target{leaf: to.leaf, segments: entries(to.segments), dense: true}
	for i := range values.segments {
		size += values.segments[i].Values()
	}
	// Below a null parent, a leaf that is not nullable has index 0, which must exist.
	if values.blank = size == 0; values.blank && array.Len > 0 && array.Buffers[0].Size == 0 {
		size = 1
	}
	array.Dictionary = b.newArray(t.ValueType, uint64(size))
	b.leaf(array.Dictionary, schema.Storage(t.ValueType), values)

	out := b.addBuffer(array, 4*array.Len, false)
	b.later(func() {
		next := own
		for i, span := range to.spans() {
			job := gather.FixedJob{Span: span, Out: out.Data, Width: 4, Conversion: gather.Index}
			if s := &to.segments[i]; s.Page.Indexed() {
				job.Source.Indices = s.Page.Source().Indices
			} else {
				job.Parameter, next = next-s.From.Values, next+s.Values()
			}
			b.fixed = gather.AppendFixed(b.fixed, job)
		}
	})
}
