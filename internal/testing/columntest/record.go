// Package columntest has what the tests of device arrays share: random arrays of
// every type, and checks for leaks and for the promises of a layout.
package columntest

import (
	"fmt"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

func types() []arrow.DataType {
	number, fixed, text := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	words := &arrow.DictionaryType{IndexType: number.Int32, ValueType: text.String}
	sorted := arrow.MapOf(text.String, arrow.ListOf(fixed.Boolean))
	sorted.KeysSorted = true
	pair := arrow.StructOf(
		arrow.Field{Name: "flag", Type: fixed.Boolean, Nullable: true, Metadata: arrow.MetadataFrom(map[string]string{"k": "v"})},
		arrow.Field{Name: "word", Type: words},
	)
	return []arrow.DataType{
		arrow.Null, fixed.Boolean,
		number.Int8, number.Int16, number.Int32, number.Int64,
		number.Uint8, number.Uint16, number.Uint32, number.Uint64,
		fixed.Float16, number.Float32, number.Float64, fixed.Date32, fixed.Date64,
		fixed.Time32s, fixed.Time32ms, fixed.Time64us, fixed.Time64ns, fixed.Duration_s, fixed.Duration_ns,
		fixed.Timestamp_us, &arrow.TimestampType{Unit: arrow.Millisecond},
		fixed.MonthInterval, fixed.DayTimeInterval, fixed.MonthDayNanoInterval,
		&arrow.Decimal32Type{Precision: 9, Scale: 2}, &arrow.Decimal64Type{Precision: 18, Scale: -3},
		&arrow.Decimal128Type{Precision: 38, Scale: 4}, &arrow.Decimal256Type{Precision: 76, Scale: 5},
		&arrow.FixedSizeBinaryType{ByteWidth: 3},
		text.Binary, text.String, text.LargeBinary, text.LargeString,
		words, &arrow.DictionaryType{IndexType: number.Int32, ValueType: number.Int64, Ordered: true},
		arrow.ListOf(number.Int32), arrow.LargeListOf(arrow.ListOf(text.String)), arrow.ListOf(arrow.Null),
		arrow.FixedSizeListOf(3, fixed.Boolean), arrow.FixedSizeListOf(2, text.String),
		sorted, pair, arrow.ListOf(pair), arrow.StructOf(),
		extensions.NewUUIDType(), extensions.NewOpaqueType(pair, "pair", "test"),
		extensions.NewOpaqueType(words, "word", "test"),
		text.StringView, arrow.ListOf(text.BinaryView),
	}
}

// Record returns a seeded random record with a column of each type, in memory
// that needs no release. Every array in it has an offset, with garbage before and
// after its elements.
func Record(rows int) arrow.RecordBatch {
	g := generator{rand.New(rand.NewPCG(3, uint64(rows)))}
	var fields []arrow.Field
	var columns []arrow.Array
	for i, t := range types() {
		fields = append(fields, arrow.Field{Name: fmt.Sprintf("c%d", i), Type: t, Nullable: true})
		columns = append(columns, array.MakeFromData(g.data(t, rows, true)))
	}
	metadata := arrow.MetadataFrom(map[string]string{"origin": "test", "empty": ""})
	return array.NewRecordBatch(arrow.NewSchema(fields, &metadata), columns, int64(rows))
}

type generator struct{ *rand.Rand }

func (g generator) data(t arrow.DataType, length int, nullable bool) *array.Data {
	if t.ID() == arrow.NULL {
		return array.NewData(t, length, []*memory.Buffer{nil}, nil, length, 0)
	}
	const dictionaryLength = 4
	offset := g.IntN(11)
	n := offset + length + 2
	buffers, nulls := []*memory.Buffer{nil}, 0
	if nullable {
		buffers[0] = g.bytes(n/8+1, 0xff)
		nulls = length - bitutil.CountSetBits(buffers[0].Bytes(), offset, length)
	}
	storage := t
	if extension, ok := t.(arrow.ExtensionType); ok {
		storage = extension.StorageType()
	}
	var children []arrow.ArrayData
	switch storage := storage.(type) {
	case *arrow.BooleanType:
		buffers = append(buffers, g.bytes(n/8+1, 0xff))
	case *arrow.DictionaryType:
		indices := make([]int32, n)
		for i := range indices {
			indices[i] = g.Int32N(dictionaryLength)
		}
		buffers = append(buffers, memory.NewBufferBytes(arrow.GetBytes(indices)))
		values := g.data(storage.ValueType, dictionaryLength, true)
		return array.NewDataWithDictionary(t, length, buffers, nulls, offset, values)
	case arrow.FixedWidthDataType:
		buffers = append(buffers, g.bytes(n*storage.BitWidth()/8, 0x3f)) // never a NaN
	case arrow.BinaryViewDataType:
		buffers = append(buffers, g.views(n)...)
	case arrow.BinaryDataType:
		offsets, end := g.offsets(storage, n)
		buffers = append(buffers, offsets, g.bytes(end, 0x7f))
	case *arrow.FixedSizeListType:
		children = g.children(storage, n*int(storage.Len()))
	case *arrow.StructType:
		children = g.children(storage, n)
	case arrow.NestedType:
		offsets, end := g.offsets(storage, n)
		buffers, children = append(buffers, offsets), g.children(storage, end)
	}
	return array.NewData(t, length, buffers, children, nulls, offset)
}

// views returns some views, short and long, and their two data buffers.
func (g generator) views(n int) []*memory.Buffer {
	const size, longest = 100, 24
	views, data := make([]arrow.ViewHeader, n), []*memory.Buffer{g.bytes(size, 0x7f), g.bytes(size, 0x7f)}
	for i := range views {
		buffer, offset := g.Int32N(2), g.Int32N(size-longest)
		if views[i].SetBytes(data[buffer].Bytes()[offset:][:g.IntN(longest)]); !views[i].IsInline() {
			views[i].SetIndexOffset(buffer, offset)
		}
	}
	return append([]*memory.Buffer{memory.NewBufferBytes(arrow.GetBytes(views))}, data...)
}

func (g generator) children(t arrow.NestedType, length int) (children []arrow.ArrayData) {
	for _, field := range t.Fields() {
		children = append(children, g.data(field.Type, length, field.Nullable))
	}
	return children
}

func (g generator) bytes(n int, mask byte) *memory.Buffer {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(g.Uint32()) & mask
	}
	return memory.NewBufferBytes(data)
}

func (g generator) offsets(t arrow.DataType, n int) (offsets *memory.Buffer, end int) {
	narrow, wide := make([]int32, n+1), make([]int64, n+1)
	for i := range narrow {
		end += g.IntN(4)
		narrow[i], wide[i] = int32(end), int64(end)
	}
	if t.Layout().Buffers[1].ByteWidth == 4 {
		return memory.NewBufferBytes(arrow.GetBytes(narrow)), end
	}
	return memory.NewBufferBytes(arrow.GetBytes(wide)), end
}
