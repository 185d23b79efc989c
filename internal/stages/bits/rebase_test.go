package bits

import (
	"slices"
	"testing"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestRebaseNarrowAndWideOffsetsAcrossTiles(t *testing.T) {
	eachGrid(t, func(t *testing.T, r *kerneltest.Rig) {
		for _, count := range []int{1, threads + 1, tileOffsets, 4*tileOffsets + 1} {
			checkRebase[int32](t, r, count, 1<<30)
			checkRebase[int64](t, r, count, 1<<40-9)
		}
	})
}

func checkRebase[T int32 | int64](t *testing.T, r *kerneltest.Rig, count int, base T) {
	t.Helper()
	offsets, want := []T{0}, []T{}
	for i := range count {
		offsets, want = append(offsets, base+T(3*i)), append(want, T(3*i))
	}
	src, dst := kerneltest.Put(r, offsets...).Add(1), kerneltest.Alloc[T](r, count)
	width := int64(unsafe.Sizeof(base))
	backend.Run(r, Rebase, AppendRebase(nil, kernel.Ptr[byte](dst), kernel.Ptr[byte](src), int64(count), width, int64(base)))
	if !slices.Equal(kerneltest.Get(r, dst, count), want) {
		t.Errorf("%d offsets of %d bytes: wrong values", count, width)
	}
}

func BenchmarkRebase(b *testing.B) {
	benchmark(b, Rebase, func(dst, src kernel.Ptr[byte], size int64) []RebaseJob {
		return AppendRebase(nil, dst, src, size/4, 4, 1000)
	})
}
