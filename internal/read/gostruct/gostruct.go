// Package gostruct fills Go structs from Arrow records, a column at a time.
package gostruct

import (
	"errors"
	"fmt"
	"iter"
	"reflect"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// A filler sets some Go values, which start as zeros, from an array's slots from one on. It leaves
// those of nulls as they are.
type filler func(to values, a arrow.Array, from int) error

// values is some Go values of one type, evenly spaced: the elements of a slice, or one field of each.
type values struct {
	first  unsafe.Pointer
	stride uintptr
	count  int
}

func (v values) at(i int) unsafe.Pointer { return unsafe.Add(v.first, uintptr(i)*v.stride) }

// field returns what lies at an offset in each value.
func (v values) field(offset uintptr) values {
	if v.count > 0 {
		v.first = unsafe.Add(v.first, offset)
	}
	return v
}

// newValues returns a slice of zeros, and its elements.
func newValues(slice reflect.Type, count int) (reflect.Value, values) {
	all := reflect.MakeSlice(slice, count, count)
	return all, values{all.UnsafePointer(), slice.Elem().Size(), count}
}

// Plan is how the records of one schema become values of T.
type Plan[T any] struct {
	Columns []string // the dotted paths that it needs, or nil for all
	Counted []string // those whose unit of time decides what an integer gets

	schema *arrow.Schema
	record arrow.DataType // a struct of the schema's fields
	fill   filler
	rows   []T
	done   int64
}

// NewPlan checks that T fits a schema, of which some columns are partition keys. If the columns
// were chosen for it, any field may lack one.
func NewPlan[T any](s *arrow.Schema, keys []string, chosen bool) (*Plan[T], error) {
	t := reflect.TypeFor[T]()
	if pointee(t).Kind() != reflect.Struct && !isAny(t) && !isObject(t) {
		return nil, fmt.Errorf("rows are read into structs, map[string]any or any, and %v is none of those", t)
	}
	p := planner{whole: s, keys: keys, chosen: chosen, columns: []string{}}
	record := arrow.StructOf(s.Fields()...)
	fill, err := p.filler(place{field: pointee(t).Name()}, t, record)
	if err == nil && !chosen && p.columns != nil && len(p.columns) == 0 && pointee(t).Size() > 0 {
		err = fmt.Errorf("no field of %v has a column", t)
	}
	return &Plan[T]{Columns: p.columns, Counted: p.counted, schema: s, record: record, fill: fill}, err
}

// Rows yields a record's rows, some at a time. The slice is reused, but nothing that it points to.
func (p *Plan[T]) Rows(record arrow.RecordBatch) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		columns := make([]arrow.ArrayData, record.NumCols())
		for i, column := range record.Columns() {
			columns[i] = column.Data()
		}
		// So many rows stay in the cache while each column visits them.
		const size, leastRows, mostRows = 128 << 10, 16, 512
		if n := min(max(size/max(pointee(reflect.TypeFor[T]()).Size(), 8*uintptr(len(columns)), 1), leastRows), mostRows, uintptr(record.NumRows())); n > uintptr(len(p.rows)) {
			p.rows = make([]T, n)
		}
		data := array.NewData(p.record, int(record.NumRows()), []*memory.Buffer{nil}, columns, 0, 0)
		defer data.Release()
		all := array.NewStructData(data)
		defer all.Release()
		for from := 0; from < all.Len(); {
			rows := p.rows[:min(len(p.rows), all.Len()-from)]
			good, err := p.fillRows(rows, all, from)
			if from, p.done = from+good, p.done+int64(good); !yield(rows[:good], nil) {
				return
			}
			if err != nil {
				yield(nil, fmt.Errorf("row %d of the read: %w", p.done, err))
				return
			}
		}
	}
}

// fillRows returns how many rows come before the first that fails.
func (p *Plan[T]) fillRows(rows []T, all arrow.Array, from int) (good int, err error) {
	fill := func(rows []T, from int) error {
		clear(rows)
		return p.fill(values{unsafe.Pointer(&rows[0]), unsafe.Sizeof(rows[0]), len(rows)}, all, from)
	}
	if fill(rows, from) == nil {
		return len(rows), nil
	}
	for ; good < len(rows); good++ {
		if err := fill(rows[good:good+1], from+good); err != nil {
			return good, err
		}
	}
	return good, nil
}

// place is a Go field and its column.
type place struct {
	field, column string // dotted paths
	tag           tag
	uuid          bool // the column is one
	key           bool // the column is a partition's, and so has values that were text
}

func (p place) mismatch(t reflect.Type, column arrow.DataType) error {
	return fmt.Errorf("field %s is %v, which cannot take column %q of type %v", p.field, t, p.column, column)
}

var errNoFit = errors.New("it does not fit")

// refuses returns the error for one value.
func (p place) refuses(t reflect.Type, a arrow.Array, i int, cause error) error {
	return fmt.Errorf("field %s is %v, which cannot take the value %.60q of column %q: %w", p.field, t, a.ValueStr(i), p.column, cause)
}

// validity tells which of an array's slots are not null.
type validity struct {
	bitmap []byte // or nil if all are valid
	offset uint
}

// validityOf numbers the slots from one.
func validityOf(a arrow.Array, from int) validity {
	if a.NullN() == 0 {
		return validity{}
	}
	return validity{a.NullBitmapBytes(), uint(a.Data().Offset() + from)}
}

func (v validity) has(i int) bool {
	bit := v.offset + uint(i)
	return v.bitmap == nil || v.bitmap[bit/8]>>(bit%8)&1 != 0
}

// eachValid returns a filler that sets one value at a time.
func eachValid(at place, t reflect.Type, set func(to unsafe.Pointer, a arrow.Array, i int) error) filler {
	return func(to values, a arrow.Array, from int) error {
		valid := validityOf(a, from)
		for i := range to.count {
			if !valid.has(i) {
				continue
			}
			if err := set(to.at(i), a, from+i); err != nil {
				return at.refuses(t, a, from+i, err)
			}
		}
		return nil
	}
}
