package tensor

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/float16"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/stages/dense"
)

func isElement(t arrow.DataType) bool {
	id := t.ID()
	return arrow.IsInteger(id) || arrow.IsFloating(id) || id == arrow.FLOAT16 || id == arrow.BOOL
}

// elementOf returns the type that a tensor has values as by default, or nil if they are no numbers.
func elementOf(t arrow.DataType) arrow.DataType {
	switch t = column.Storage(t); t.ID() {
	case arrow.DATE32, arrow.DATE64, arrow.TIME32, arrow.TIME64, arrow.TIMESTAMP, arrow.DURATION:
		return signed(widthOf(t))
	case arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256:
		return arrow.PrimitiveTypes.Float64
	}
	if isElement(t) {
		return t
	}
	return nil
}

func signed(width int64) arrow.DataType {
	if width == 4 {
		return arrow.PrimitiveTypes.Int32
	}
	return arrow.PrimitiveTypes.Int64
}

// widthOf returns a type's bytes, which are 1 for a Boolean.
func widthOf(t arrow.DataType) int64 { return int64(t.(arrow.FixedWidthDataType).BitWidth()+7) / 8 }

func kindOf(t arrow.DataType) dense.Kind {
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return dense.Bit
	case arrow.IsUnsignedInteger(id):
		return dense.Unsigned
	case arrow.IsFloating(id), id == arrow.FLOAT16:
		return dense.Float
	}
	return dense.Signed
}

// holds reports whether a tensor of some type can take values of another. A float may round them.
func holds(to, values arrow.DataType) bool {
	from := elementOf(values)
	switch kind := kindOf(to); {
	case to.ID() == from.ID():
		return true
	case kind == dense.Float:
		return widthOf(to) >= 4
	case kind == dense.Bit || kindOf(from) == dense.Float:
		return false
	}
	return kindOf(from) == dense.Bit || widthOf(to) > widthOf(from) && (kindOf(to) == dense.Signed || kindOf(from) == dense.Unsigned)
}

// commonType returns that of the columns if they have one. Otherwise it is the first of int64, float32 and float64
// that has all their values exactly, or the last.
func commonType(sources []source) arrow.DataType {
	first := elementOf(sources[0].numbers.Type)
	same, integers, single := true, true, true
	for i := range sources {
		t := elementOf(sources[i].numbers.Type)
		same, integers = same && t.ID() == first.ID(), integers && holds(arrow.PrimitiveTypes.Int64, t)
		single = single && (widthOf(t) <= 2 || t.ID() == arrow.FLOAT32)
	}
	switch {
	case same:
		return first
	case integers:
		return arrow.PrimitiveTypes.Int64
	case single:
		return arrow.PrimitiveTypes.Float32
	}
	return arrow.PrimitiveTypes.Float64
}

// bitsOf returns a number as an element of some type.
func bitsOf(x float64, t arrow.DataType) (uint64, error) {
	switch t.ID() {
	case arrow.FLOAT16:
		return uint64(float16.New(float32(x)).Uint16()), nil
	case arrow.FLOAT32:
		return uint64(math.Float32bits(float32(x))), nil
	case arrow.FLOAT64:
		return math.Float64bits(x), nil
	}
	least, end := 0.0, math.Ldexp(1, t.(arrow.FixedWidthDataType).BitWidth())
	if kindOf(t) == dense.Signed {
		least, end = -end/2, end/2
	}
	switch {
	case x != math.Trunc(x) || x < least || x >= end:
		return 0, fmt.Errorf("a tensor of %v cannot be filled with %v: give it another type", t, x)
	case x < 0:
		return uint64(int64(x)), nil
	}
	return uint64(x), nil
}
