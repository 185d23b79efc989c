package schema

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"
)

// Target is the form that a dataset gives to the batches of one of its files.
type Target struct {
	Schema  *arrow.Schema
	Origins []Origin // for each field
	// Constants holds, by field, the bytes of an int64 or a string that all rows have.
	// Any other field that is missing is null.
	Constants map[int][]byte
}

// MaxRows returns how many rows the 32-bit offsets of the constants allow. A nil target has none.
func (t *Target) MaxRows() int64 {
	rows := int64(math.MaxInt64)
	if t != nil {
		for _, value := range t.Constants {
			rows = min(rows, math.MaxInt32/int64(max(len(value), 1)))
		}
	}
	return rows
}
