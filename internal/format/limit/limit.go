// Package limit names the bounds on what a file may ask for, and the options that lift them.
package limit

import (
	"fmt"

	"github.com/pqgpu/parquet-gpu/pages"
)

// Limits is pqgpu.Limits, with every field set.
type Limits struct {
	FooterSize int64
	Depth      int
	PageSize   int64
	PageValues int64
	PageMemory int64
	RowSize    int64
}

// Default is above what real files have.
var Default = Limits{
	FooterSize: 256 << 20, Depth: 128, PageSize: 3 << 29, PageValues: 1 << 28, PageMemory: 8 << 30, RowSize: 4 << 30,
}

// The values of a LimitError's Limit, which are the fields of Limits.
const (
	FooterSize = "FooterSize"
	Depth      = "Depth"
	PageSize   = "PageSize"
	PageValues = "PageValues"
	PageMemory = "PageMemory"
	RowSize    = "RowSize"
)

// The values of a LimitError's Option.
const (
	WithLimits       = "pqgpu.WithLimits"
	WithDecryption   = "pqgpu.WithDecryption"
	WithInt96Unit    = "pqgpu.WithInt96Unit"
	WithLargeOffsets = "pqgpu.WithLargeOffsets"
	WithMemoryLimit  = "pqgpu.WithMemoryLimit"

	WithoutCalendarRebase = "pqgpu.WithoutCalendarRebase"
)

// Exceeded returns the error for something that is over one of the Limits.
func Exceeded(place pages.Place, limit, format string, args ...any) error {
	return &pages.LimitError{Place: place, Detail: fmt.Sprintf(format, args...), Option: WithLimits, Limit: limit}
}
