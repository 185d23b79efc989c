package render

import (
	"math"
	"math/big"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

// A kind is what a format must know about a value's text in order to quote it.
type kind int

const (
	kindNull   kind = iota // no text
	kindNumber             // a JSON number, true or false
	kindWord               // printable ASCII of our own making, such as a date or NaN
	kindString             // the file's own bytes, meant as text
	kindBinary             // the file's own bytes
	kindNested             // JSON
)

// A column appends the text of its i-th value to dst.
type column func(dst []byte, i int) ([]byte, kind)

func columnsOf(record arrow.RecordBatch) []column {
	columns := make([]column, record.NumCols())
	for i, values := range record.Columns() {
		columns[i] = columnOf(record.Schema().Field(i), values)
	}
	return columns
}

// columnOf takes only the metadata from the field.
func columnOf(field arrow.Field, values arrow.Array) column {
	if variants, ok := variant.ColumnOf(values); ok {
		return variantColumn(variants)
	}
	valid := validColumn(field, values)
	return func(dst []byte, i int) ([]byte, kind) {
		if values.IsNull(i) {
			return dst, kindNull
		}
		return valid(dst, i)
	}
}

// validColumn is a column that is never asked for a null.
func validColumn(field arrow.Field, values arrow.Array) column {
	if a, ok := values.(*array.FixedSizeBinary); ok && schema.IsInterval(field) && a.DataType().(arrow.FixedWidthDataType).Bytes() == intervalSize {
		return intervalColumn(a)
	}
	switch a := values.(type) {
	case *array.Null:
		return func(dst []byte, _ int) ([]byte, kind) { return dst, kindNull }
	case *extensions.UUIDArray:
		return verbatim(kindWord, a.ValueStr)
	case array.ExtensionArray:
		return columnOf(field, a.Storage())
	case *array.Dictionary:
		entries := columnOf(field, a.Dictionary())
		return func(dst []byte, i int) ([]byte, kind) { return entries(dst, a.GetValueIndex(i)) }
	case array.ListLike: // A map too, as a list of keys and values.
		return listColumn(a)
	case *array.Struct:
		return structColumn(a)
	case interface{ Value(i int) string }:
		return verbatim(kindString, a.Value)
	case interface{ Value(i int) []byte }:
		return verbatim(kindBinary, a.Value)
	}
	if c := numberColumn(values); c != nil {
		return c
	}
	if c := timeColumn(values); c != nil {
		return c
	}
	return verbatim(kindString, values.ValueStr)
}

func verbatim[T string | []byte](k kind, value func(int) T) column {
	return func(dst []byte, i int) ([]byte, kind) { return append(dst, value(i)...), k }
}

// numberColumn returns nil if the values are not numbers.
func numberColumn(values arrow.Array) column {
	if id := values.DataType().ID(); id == arrow.BOOL || arrow.IsInteger(id) {
		return verbatim(kindNumber, values.ValueStr)
	}
	switch a := values.(type) {
	case *array.Float16:
		return floatColumn(32, func(i int) float32 { return number.Half(a.Value(i)) })
	case *array.Float32:
		return floatColumn(32, a.Value)
	case *array.Float64:
		return floatColumn(64, a.Value)
	case *array.Decimal32:
		return decimalColumn(a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal64:
		return decimalColumn(a, func(i int) *big.Int { return big.NewInt(int64(a.Value(i))) })
	case *array.Decimal128:
		return decimalColumn(a, func(i int) *big.Int { return a.Value(i).BigInt() })
	case *array.Decimal256:
		return decimalColumn(a, func(i int) *big.Int { return a.Value(i).BigInt() })
	}
	return nil
}

func floatColumn[T float32 | float64](bits int, value func(int) T) column {
	return func(dst []byte, i int) ([]byte, kind) { return appendFloat(dst, float64(value(i)), bits) }
}

// appendFloat gives the fewest digits that read back as the same number, laid out as JavaScript does.
func appendFloat(dst []byte, v float64, bits int) ([]byte, kind) {
	notation := byte('f')
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...), kindWord
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...), kindWord
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...), kindWord
	case size != 0 && (size < 1e-6 || size >= 1e21):
		notation = 'e'
	}
	return strconv.AppendFloat(dst, v, notation, -1, bits), kindNumber
}

func decimalColumn(values arrow.Array, unscaled func(int) *big.Int) column {
	scale := int(values.DataType().(arrow.DecimalType).GetScale())
	return func(dst []byte, i int) ([]byte, kind) {
		return number.AppendDecimal(dst, unscaled(i), scale), kindNumber
	}
}
