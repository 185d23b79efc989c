package kerneltest

import (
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
