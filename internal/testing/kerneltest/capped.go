package kerneltest

import (
	"fmt"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// EachAndCapped is Each, and then runs the test on a GPU grid of two blocks, so
// that a block takes many jobs.
func EachAndCapped(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	Each(t, test)
	t.Run("gpu capped", func(t *testing.T) {
		backend.GridLimit.Store(2)
		defer backend.GridLimit.Store(0)
		test(t, New(t, GPU(t)))
	})
}

// EachAndSplit is EachAndCapped, and then runs the test on the GPU with every page split
// into parts of each size.
func EachAndSplit(t *testing.T, sizes []int64, test func(t *testing.T, r *Rig)) {
	t.Helper()
	EachAndCapped(t, test)
	for _, size := range sizes {
		t.Run(fmt.Sprint("gpu in parts of ", size), func(t *testing.T) {
			backend.SplitSize.Store(size)
			defer backend.SplitSize.Store(0)
			test(t, New(t, GPU(t)))
		})
	}
}
