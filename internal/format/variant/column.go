package variant

import (
	"math"
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/pages"
)

// Column is a host array of VARIANT values that are not shredded.
type Column struct {
	*array.Struct
	metadata, values binaries
}

type binaries interface{ Value(int) []byte }

// ColumnOf reports false for any other array.
func ColumnOf(a arrow.Array) (c Column, ok bool) {
	variants, ok := a.(*extensions.VariantArray)
	if !ok || variants.IsShredded() {
		return c, false
	}
	c.Struct = variants.Storage().(*array.Struct)
	field := func(name string) binaries {
		i, _ := c.DataType().(*arrow.StructType).FieldIdx(name)
		own, _ := c.Field(i).(binaries)
		return own
	}
	c.metadata, c.values = field("metadata"), field("value")
	return c, c.metadata != nil && c.values != nil
}

// Open is the package's Open for a slot that is not null.
func (c Column) Open(i int) (Reader, Value) { return Open(c.metadata.Value(i), c.values.Value(i)) }

// Check goes through the VARIANT values in a record, at any depth, and returns the fault of the first that is malformed.
func Check(record arrow.RecordBatch) error {
	for i, a := range record.Columns() {
		if err := check(a, 0, a.Len()); err != nil {
			return Corrupt(record.ColumnName(i), err)
		}
	}
	return nil
}

// Corrupt returns a Reader's error as that of a column.
func Corrupt(column string, err error) error {
	place := pages.At(-1)
	place.Column = column
	return &pages.CorruptError{Place: place, Code: pages.BadVariant, Detail: err.Error()}
}

func check(a arrow.Array, from, to int) (err error) {
	if !isIn(a.DataType()) {
		return nil
	}
	c, isVariant := ColumnOf(a)
	if e, ok := a.(array.ExtensionArray); ok {
		a = e.Storage()
	}
	for i := from; i < to && err == nil; i++ {
		switch lists, isList := a.(array.ListLike); {
		case a.IsNull(i):
		case isVariant:
			r, v := c.Open(i)
			r.skip(v)
			err = r.Err
		case isList:
			start, end := lists.ValueOffsets(i)
			err = check(lists.ListValues(), int(start), int(end))
		default:
			for f, fields := 0, a.(*array.Struct); f < fields.NumField() && err == nil; f++ {
				err = check(fields.Field(f), i, i+1)
			}
		}
	}
	return err
}

func isIn(t arrow.DataType) bool {
	switch t := t.(type) {
	case *extensions.VariantType:
		return true
	case arrow.ExtensionType:
		return isIn(t.StorageType())
	case *arrow.StructType:
		for i := range t.NumFields() {
			if isIn(t.Field(i).Type) {
				return true
			}
		}
	case arrow.ListLikeType:
		return isIn(t.Elem())
	}
	return false
}

func (r *Reader) skip(v Value) {
	if v.Type == Object || v.Type == Array {
		for _, member := range r.Members(v) {
			r.skip(member)
		}
	}
}

// Digits returns an integer, or a decimal without its point.
func (v Value) Digits() *big.Int { return decimal128.New(v.Int128()).BigInt() }

// Float returns a Float or a Double.
func (v Value) Float() float64 {
	if v.Type == Float {
		return float64(math.Float32frombits(uint32(v.Int())))
	}
	return math.Float64frombits(uint64(v.Int()))
}

// Time returns a date's midnight or a timestamp, in UTC.
func (v Value) Time() time.Time {
	switch v.Type {
	case Date:
		return time.Unix(v.Int()*24*60*60, 0).UTC()
	case Micros, LocalMicros:
		return time.UnixMicro(v.Int()).UTC()
	}
	return time.Unix(0, v.Int()).UTC()
}
