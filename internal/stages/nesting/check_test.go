package nesting

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// threes returns the offsets of lists of three.
func threes(lists int) []uint64 {
	offsets := make([]uint64, lists+1)
	for i := range offsets {
		offsets[i] = 3 * uint64(i)
	}
	return offsets
}

func checkJob(r *kerneltest.Rig, large bool, offsets, twin []uint64, size uint64) CheckJob {
	lists := uint64(len(offsets) - 1)
	return CheckJob{
		Offsets: putOffsets(r, large, offsets), Twin: putOffsets(r, large, twin), Status: kerneltest.Zeros[pages.Code](r, 1),
		Lists: lists, Children: 3 * lists, Size: size,
	}
}

func TestCheckFindsOneBadOffsetAtTheEdgesOfItsJobs(t *testing.T) {
	const perJob = 1 << 15
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		for _, large := range []bool{false, true} {
			expect := func(name string, want pages.Code, offsets, twin []uint64, size uint64) {
				job := checkJob(r, large, offsets, twin, size)
				backend.Run(r, Check, AppendCheck(nil, job))
				if got := kerneltest.Get(r, job.Status, 1)[0]; got != want {
					t.Errorf("%s, large %t: got %v, want %v", name, large, got, want)
				}
			}
			changed := func(lists, at, by int) []uint64 {
				offsets := threes(lists)
				offsets[at] += uint64(by)
				return offsets
			}
			for _, lists := range []int{0, 1, perJob - 1, perJob} {
				first, last := changed(lists, 0, 1), changed(lists, lists, 1)
				expect(fmt.Sprint(lists, " sound lists"), pages.OK, threes(lists), threes(lists), 3)
				expect(fmt.Sprint("first of ", lists), pages.BadListOffsets, first, first, 0)
				expect(fmt.Sprint("last of ", lists), pages.BadListOffsets, last, last, 0)
			}
			for _, at := range []int{2, threads, perJob - 1, perJob} {
				empty, falling := changed(at+1, at, -3), changed(at+1, at, -4)
				expect(fmt.Sprint("empty list at ", at), pages.OK, empty, slices.Clone(empty), 0)
				expect(fmt.Sprint("fall at ", at), pages.BadListOffsets, falling, falling, 0)
				expect(fmt.Sprint("other size at ", at), pages.BadListOffsets, empty, empty, 3)
				expect(fmt.Sprint("other twin at ", at), pages.BadListOffsets, threes(at+1), empty, 0)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	offsets := threes(benchLevels)
	kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
		var jobs []CheckJob
		for range n {
			jobs = AppendCheck(jobs, checkJob(r, false, offsets, offsets, 0))
		}
		return func() { backend.Run(r, Check, jobs) }, n * 2 * 4 * len(offsets)
	})
}
