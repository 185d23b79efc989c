// Package drifted has drifted from drifted.cu.
package drifted

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

const (
	none     = -1
	allBits  = 1<<64 - 1
	tileSize = 512
	First    = 0
	Second   = 2
)

type (
	job struct {
		Data     kernel.Ptr[byte]
		MaxLevel uint8
		_        [3]uint8
		Sizes    [3]uint32
	}
	Swapped  struct{ Second, First uint32 }
	Narrower struct{ Size, Level uint32 }
	Longer   struct{ Size uint32 }
	Renamed  struct{ Rows uint32 }
)
