// Package transfer copies and clears small stretches of memory with a kernel.
//
// A copy engine would queue a table of jobs behind the uploads of the file, for up
// to a millisecond. A kernel reads and writes pinned host memory at once, and one
// launch serves any number of stretches.
package transfer

import (
	"cmp"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const threads = 256

// Copy carries out transfers that do not overlap.
var Copy = kernel.Stage[Job]{Kernel: "transfer_copy", Threads: threads, Host: transfer}

// Job copies bytes at any alignment, and reads no others.
type Job struct {
	Dst  kernel.Ptr[byte]
	Src  kernel.Ptr[byte] // nil for zeros
	Size uint32
}

// Append appends the jobs for size bytes.
func Append(jobs []Job, dst, src kernel.Ptr[byte], size int64) []Job {
	const (
		step        = threads * 16 // One round trip over PCIe, which is slow while uploads fill it.
		largestTile = 256 << 10
		enoughJobs  = 1024 // to fill a GPU
	)
	tile := min(max(size/enoughJobs/step, 1)*step, largestTile)
	if src == 0 {
		tile = largestTile
	}
	for at := int64(0); at < size; at += tile {
		job := Job{Dst: dst.Add(at), Size: uint32(min(tile, size-at))}
		if src != 0 {
			job.Src = src.Add(at)
		}
		jobs = append(jobs, job)
	}
	return jobs
}

func transfer(job *Job) {
	dst := job.Dst.Slice(int(job.Size))
	clear(dst[copy(dst, job.Src.Slice(len(dst))):])
}

// Overlap reports whether two jobs write the same byte.
func Overlap(jobs []Job) bool {
	jobs = slices.SortedFunc(slices.Values(jobs), func(a, b Job) int { return cmp.Compare(a.Dst, b.Dst) })
	for i := 1; i < len(jobs); i++ {
		if jobs[i-1].Dst.Add(int64(jobs[i-1].Size)) > jobs[i].Dst {
			return true
		}
	}
	return false
}
