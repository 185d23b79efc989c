package render

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// A Scalar is one value of a type that is not nested, as an Arrow buffer holds it.
type Scalar struct {
	Type  arrow.DataType
	Bytes []byte
}

func (s Scalar) array() arrow.Array {
	t, buffers := s.Type, []*memory.Buffer{nil, memory.NewBufferBytes(s.Bytes)}
	if fixed, ok := schema.Storage(t).(arrow.FixedWidthDataType); !ok || fixed.Bytes() != len(s.Bytes) { // A bound may be cut short.
		if t = arrow.BinaryTypes.LargeBinary; isText(s.Type) {
			t = arrow.BinaryTypes.LargeString
		}
		buffers = []*memory.Buffer{nil, memory.NewBufferBytes(arrow.GetBytes([]int64{0, int64(len(s.Bytes))})), buffers[1]}
	}
	return array.MakeFromData(array.NewData(t, 1, buffers, nil, 0, 0))
}

func isText(t arrow.DataType) bool {
	binary, ok := schema.Storage(t).(arrow.BinaryDataType)
	return ok && binary.IsUtf8()
}

// MarshalJSON returns the value as in a line of JSON.
func (s Scalar) MarshalJSON() ([]byte, error) {
	return jsonValue(arrow.Field{}, s.array())(nil, 0), nil
}

// Cell returns the value as in a table.
func (s Scalar) Cell(width int) string {
	text, k := columnOf(arrow.Field{}, s.array())(nil, 0)
	return (&tableWriter{cellWidth: width}).cell(text, k)
}
