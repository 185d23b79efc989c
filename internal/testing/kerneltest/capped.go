package kerneltest

import (
	"context"
	"fmt"
	"path"
	"sync"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// checks has the backend.Checks of the tests that have asked for some, by their names.
var checks sync.Map

// Check sets the checks that Context gives a test and its subtests from now on.
func Check(t testing.TB, c backend.Checks) {
	checks.Store(t.Name(), c)
	t.Cleanup(func() { checks.Delete(t.Name()) })
}

// Cap is Check for a grid of some blocks, or of the usual number for 0.
func Cap(t testing.TB, blocks int) { Check(t, backend.Checks{Isolate: true, GridLimit: blocks}) }

// Context returns a test's context with its checks. By default each buffer has an allocation of its own.
func Context(t testing.TB) context.Context {
	for name := t.Name(); name != "."; name = path.Dir(name) {
		if c, ok := checks.Load(name); ok {
			return backend.WithChecks(t.Context(), c.(backend.Checks))
		}
	}
	return backend.WithChecks(t.Context(), backend.Checks{Isolate: true})
}

// EachAndCapped is Each, and then runs the test on a GPU grid of two blocks, so
// that a block takes many jobs.
func EachAndCapped(t *testing.T, test func(t *testing.T, r *Rig)) {
	t.Helper()
	Each(t, test)
	t.Run("gpu capped", func(t *testing.T) {
		Check(t, backend.Checks{Isolate: true, GridLimit: 2})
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
			Check(t, backend.Checks{Isolate: true, SplitSize: size})
			test(t, New(t, GPU(t)))
		})
	}
}
