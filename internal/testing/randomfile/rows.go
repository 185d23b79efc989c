package randomfile

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

// Rows returns a record's values in a form that outlives it and does not depend on
// its layout. A null is nil, and a leaf's value is a string of its bytes, so floats
// are compared by their bits. A row, a struct, a list and a map are each an []any.
func Rows(record arrow.RecordBatch) []any {
	rows := make([]any, record.NumRows())
	for i := range rows {
		rows[i] = members(int(record.NumCols()), record.Column, i)
	}
	return rows
}

func members(n int, column func(int) arrow.Array, i int) []any {
	values := make([]any, n)
	for c := range values {
		values[c] = valueAt(column(c), i)
	}
	return values
}

func valueAt(a arrow.Array, i int) any {
	if a.DataType().ID() == arrow.NULL || a.IsNull(i) {
		return nil
	}
	switch a := a.(type) {
	case array.ExtensionArray:
		return valueAt(a.Storage(), i)
	case *array.Dictionary:
		return valueAt(a.Dictionary(), a.GetValueIndex(i))
	case *array.Struct:
		return members(a.NumField(), a.Field, i)
	case array.ListLike:
		from, to := a.ValueOffsets(i)
		elements := make([]any, to-from)
		for n := range elements {
			elements[n] = valueAt(a.ListValues(), int(from)+n)
		}
		return elements
	case *array.Boolean:
		if a.Value(i) {
			return "\x01"
		}
		return "\x00"
	case interface{ Value(int) string }:
		return strings.Clone(a.Value(i))
	case interface{ Value(int) []byte }:
		return string(a.Value(i))
	}
	width := a.DataType().(arrow.FixedWidthDataType).Bytes()
	return string(a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+i)*width:][:width])
}

// Compare returns an error that shows the first difference between rows, or nil.
func Compare(got, want []any) error {
	for i := range min(len(got), len(want)) {
		if reflect.DeepEqual(got[i], want[i]) {
			continue
		}
		g, w := got[i].([]any), want[i].([]any)
		for c := range min(len(g), len(w)) {
			if !reflect.DeepEqual(g[c], w[c]) {
				return fmt.Errorf("row %d, column %d: got %.400s, want %.400s", i, c, fmt.Sprintf("%q", g[c]), fmt.Sprintf("%q", w[c]))
			}
		}
		return fmt.Errorf("row %d has %d columns, want %d", i, len(g), len(w))
	}
	if len(got) != len(want) {
		return fmt.Errorf("%d rows, want %d", len(got), len(want))
	}
	return nil
}
