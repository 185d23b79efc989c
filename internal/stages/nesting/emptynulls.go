package nesting

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// EmptyNulls verifies that the null lists or strings of an array are empty. Arrow
// lets a null span elements, and cuDF does not.
var EmptyNulls = kernel.Stage[EmptyNullsJob]{Kernel: "nesting_empty_nulls", Threads: threads, Host: emptyNulls}

// EmptyNullsJob is slots [From, To) of an array.
type EmptyNullsJob struct {
	Offsets  Offsets
	Validity kernel.Ptr[uint32]
	Status   kernel.Ptr[pages.Code]
	From, To uint64
}

// AppendEmptyNulls appends jobs for all of an array's slots.
func AppendEmptyNulls(jobs []EmptyNullsJob, job EmptyNullsJob, slots uint64) []EmptyNullsJob {
	const tile = 1 << 15
	for job.From = 0; job.From < slots; job.From = job.To {
		job.To = min(job.From+tile, slots)
		jobs = append(jobs, job)
	}
	return jobs
}

func emptyNulls(job *EmptyNullsJob) {
	empty := areNullsEmpty[uint32]
	if job.Offsets.Large {
		empty = areNullsEmpty[uint64]
	}
	if !empty(job) {
		kernel.Report(job.Status, pages.BadListOffsets)
	}
}

func areNullsEmpty[T uint32 | uint64](job *EmptyNullsJob) bool {
	offsets, validity := kernel.Ptr[T](job.Offsets.Data).Slice(int(job.To)+1), job.Validity.Slice(int(job.To+31)/32)
	for i := job.From; i < job.To; i++ {
		if validity[i/32]>>(i%32)&1 == 0 && offsets[i] != offsets[i+1] {
			return false
		}
	}
	return true
}
