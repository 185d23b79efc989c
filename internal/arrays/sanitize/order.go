package sanitize

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// orderOf returns how cuDF orders the values of a fixed-width type. All that it imports are
// floats or integers, and decimals, dates and times are signed ones.
func orderOf(t arrow.Type) func(a, b []byte) int {
	switch {
	case arrow.IsFloating(t):
		return compareFloats
	case arrow.IsUnsignedInteger(t):
		return compareUnsigned
	}
	return compareSigned
}

func compareUnsigned(a, b []byte) int {
	for i := len(a) - 1; i >= 0; i-- {
		if a[i] != b[i] {
			return cmp.Compare(a[i], b[i])
		}
	}
	return 0
}

func compareSigned(a, b []byte) int {
	last := len(a) - 1
	return cmp.Or(cmp.Compare(int8(a[last]), int8(b[last])), compareUnsigned(a[:last], b[:last]))
}

// compareFloats takes 0 and -0 for one value, and all NaNs for another, which is the greatest.
func compareFloats(a, b []byte) int {
	return cmp.Compare(-float(b), -float(a)) // In Go's order a NaN is the least.
}

func float(value []byte) float64 {
	if len(value) == 4 {
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(value)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(value))
}
