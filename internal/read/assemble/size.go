package assemble

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
	"github.com/pqgpu/parquet-gpu/pages"
)

// huge is more than any memory holds. Counts stop there, so that they cannot wrap.
const huge = 1 << 50

// Size is what it takes to assemble a slice.
type Size struct {
	Bytes int64 // at most
	// Dictionaries is the part of Bytes that a slice of any number of rows has: the
	// chunks' dictionaries, for the columns that are read as dictionary arrays.
	Dictionaries int64
	// Overflow is a page of a column that has more strings or list elements than
	// its offsets can count, or nil.
	Overflow *measure.Page
}

// Measure returns a slice's size. It fails if the columns of a list disagree on
// the number of its elements, which every slice must be checked for.
func Measure(slice Slice) (Size, error) {
	s := sizer{slice: slice}
	for _, node := range slice.Tree.Fields {
		s.node(node)
	}
	if t := slice.Target; t != nil {
		s.missing(t.Origins, slice.Tree.Fields, uint64(slice.Rows), nil)
	}
	return s.Size, s.err
}

type sizer struct {
	Size
	slice Slice
	zeros int64 // the part of Bytes that blank arrays share
	err   error
}

// add counts a buffer, with its padding.
func (s *sizer) add(count uint64, width int) {
	bytes := min(count+1, huge/uint64(max(width, 1))) * uint64(width)
	s.Bytes = min(s.Bytes+int64(bytes)+64, huge)
}

// limit notes an overflow if count is beyond the offsets of a type.
func (s *sizer) limit(count uint64, large bool, segments []measure.Segment) {
	if count > math.MaxInt32 && !large {
		s.Overflow = segments[0].Page
	}
}

func (s *sizer) node(node *schema.Node) {
	segments := s.slice.under(node)
	slots := countSlots(segments, node.Depth)
	s.add(slots/8, 1)
	switch t := s.slice.storage(node); {
	case node.Derived != nil:
		s.derived(node, slots)
		return
	case node.Leaf != nil:
		s.leaf(t, segments, slots)
	case t.ID() != arrow.STRUCT:
		s.list(node, t, slots)
	}
	for _, child := range node.Children {
		s.node(child)
	}
}

func (s *sizer) list(node *schema.Node, t arrow.DataType, lists uint64) {
	first := s.slice.under(node)
	elements, size := countSlots(first, node.Depth+1), fixedSize(t)
	s.limit(elements, hasLargeOffsets(t), first)
	if size > 0 && elements >= nesting.MaxSlots { // It may be more: the rules stop counting there.
		s.Overflow = first[0].Page
	}
	for leaf := range leaves(node) {
		s.add(lists, 8)
		segments := s.slice.Columns[leaf.Index]
		n := countSlots(segments, node.Depth+1)
		agrees := n == elements && (size == 0 || n%size == 0 && n/size == lists)
		if !agrees && s.Overflow == nil && s.err == nil {
			s.err = segments[0].Page.Corrupt(pages.BadListOffsets, "")
		}
	}
}

func (s *sizer) leaf(t arrow.DataType, segments []measure.Segment, slots uint64) {
	if schema.IsView(t) {
		s.views(segments, slots)
		return
	}
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		s.add(slots, 4)
		all := segments
		t, segments, slots = schema.Storage(dictionary.ValueType), entries(all), 0
		for i := range segments {
			slots += uint64(segments[i].Values())
		}
		s.limit(slots, false, all)
		if all[0].Page.Chunk.Dictionary != nil {
			var own sizer
			own.leaf(t, segments[:1], uint64(segments[0].Values()))
			s.Dictionaries = min(s.Dictionaries+own.Bytes, huge)
		}
	}
	var bytes uint64
	for i := range segments {
		bytes = min(bytes+min(segments[i].Bytes(), huge), huge)
		if segments[i].Bytes() > math.MaxUint32 { // A page's own offsets wrap there.
			s.Overflow = segments[i].Page
		}
	}
	s.add(bytes, 1)
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		s.add(slots, fixed.Bytes())
	} else if t.ID() != arrow.NULL {
		s.add(slots, offsetWidth(t))
		s.limit(bytes, hasLargeOffsets(t), segments)
	}
}

func countSlots(segments []measure.Segment, depth uint8) (n uint64) {
	for i := range segments {
		n = min(n+segments[i].Slots(int(depth)), huge)
	}
	return n
}

func hasLargeOffsets(t arrow.DataType) bool {
	return t.ID() == arrow.LARGE_LIST || arrow.IsLargeBinaryLike(t.ID())
}

func offsetWidth(t arrow.DataType) int {
	if hasLargeOffsets(t) {
		return 8
	}
	return 4
}

// fixedSize returns the size of a fixed-size list, and 0 for other types.
func fixedSize(t arrow.DataType) uint64 {
	if list, ok := t.(*arrow.FixedSizeListType); ok {
		return uint64(list.Len())
	}
	return 0
}
