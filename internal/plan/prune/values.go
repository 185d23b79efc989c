package prune

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// values is a decoded column, by its rows in the row group.
type values struct {
	domain predicate.Domain
	leaf   arrow.Array
	arrays []arrow.Array // the lists and structs around it from the outermost, and then the leaf
	shift  int64         // from a row to its index
	at     func(i int) []byte
}

func valuesOf(record arrow.RecordBatch, path []int, shift int64, domain predicate.Domain) *values {
	v := &values{domain: domain, shift: shift}
	for depth, field := range path {
		if depth == 0 {
			v.leaf = record.Column(field)
		} else if lists, ok := v.leaf.(array.ListLike); ok {
			v.leaf = lists.ListValues()
		} else {
			v.leaf = v.leaf.(*array.Struct).Field(field)
		}
		if extension, ok := v.leaf.(array.ExtensionArray); ok {
			v.leaf = extension.Storage()
		}
		v.arrays = append(v.arrays, v.leaf)
	}
	v.at = v.raw()
	return v
}

// runs yields the indices of some rows that are not null, as ranges.
func (v *values) runs(rows Range) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		descend(v.arrays, int(rows.From+v.shift), int(rows.To+v.shift), yield)
	}
}

// descend yields what some slots of the first array have in the last, leaving out all that is within a null.
func descend(arrays []arrow.Array, from, to int, yield func(from, to int) bool) bool {
	if len(arrays) == 0 {
		return from == to || yield(from, to)
	}
	for a := arrays[0]; from < to; {
		end := to
		if a.NullN() > 0 {
			for end = from; end < to && a.IsValid(end); {
				end++
			}
		}
		first, last := int64(from), int64(end)
		if lists, ok := a.(array.ListLike); ok && from < end {
			first, _ = lists.ValueOffsets(from)
			_, last = lists.ValueOffsets(end - 1)
		}
		if !descend(arrays[1:], int(first), int(last), yield) {
			return false
		}
		from = end + 1
	}
	return true
}

// raw returns a function that gives a value as Arrow holds it, and a boolean as a byte.
func (v *values) raw() func(i int) []byte {
	switch leaf := v.leaf.(type) {
	case *array.Boolean:
		truths := map[bool][]byte{false: {0}, true: {1}}
		return func(i int) []byte { return truths[leaf.Value(i)] }
	case *array.String, *array.Binary:
		return variable[int32](leaf.Data())
	case *array.LargeString, *array.LargeBinary:
		return variable[int64](leaf.Data())
	}
	width := v.leaf.DataType().(arrow.FixedWidthDataType).Bytes()
	data := v.leaf.Data().Buffers()[1].Bytes()[v.leaf.Data().Offset()*width:]
	return func(i int) []byte { return data[i*width:][:width] }
}

func variable[T int32 | int64](a arrow.ArrayData) func(i int) []byte {
	offsets, data := arrow.GetOffsets[T](a, 1), a.Buffers()[2].Bytes()
	return func(i int) []byte { return data[offsets[i]:offsets[i+1]] }
}

func (v *values) key(raw []byte) string {
	if v.domain.Order == predicate.Bytewise {
		return string(raw)
	}
	return string(v.domain.AppendKey(nil, raw))
}

// summarize returns exactly what some rows hold.
func (v *values) summarize(rows Range) (s summary) {
	var count int64
	var low, high []byte
	for from, to := range v.runs(rows) {
		count += int64(to - from)
		for i := from; i < to; i++ {
			switch value := v.at(i); {
			case v.isNaN(value):
				s.nans = true
			case !s.bounded:
				low, high, s.bounded = value, value, true
			case v.less(value, low):
				low = value
			case v.less(high, value):
				high = value
			}
		}
	}
	if s.values, s.nulls = count > 0, count < rows.To-rows.From; s.bounded {
		s.low, s.high = v.key(low), v.key(high)
	}
	return s
}

func (v *values) isNaN(value []byte) bool {
	return v.domain.Order == predicate.Float && word(value)<<1>>1>>(64-8*len(value)) > v.domain.Infinity()
}

// less orders values as their keys do, but for the two zeros of floats.
func (v *values) less(a, b []byte) bool {
	if v.domain.Order == predicate.Bytewise {
		return bytes.Compare(a, b) < 0
	}
	for first := true; ; first = false {
		x, y := word(a), word(b)
		if x != y || len(a) <= 8 {
			switch {
			case !first || v.domain.Order < predicate.Signed:
				return x < y
			case v.domain.Order == predicate.Float && int64(x&y) < 0:
				return x > y
			}
			return int64(x) < int64(y)
		}
		a, b = a[:len(a)-8], b[:len(b)-8]
	}
}

// word returns the highest eight bytes of a little-endian number, followed by zeros if it has fewer.
func word(number []byte) uint64 {
	switch len(number) {
	case 1:
		return uint64(number[0]) << 56
	case 2:
		return uint64(binary.LittleEndian.Uint16(number)) << 48
	case 4:
		return uint64(binary.LittleEndian.Uint32(number)) << 32
	}
	return binary.LittleEndian.Uint64(number[len(number)-8:])
}
