package nesting

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Check verifies a list array's offsets: they rise from 0 to the child's length,
// in steps of a fixed-size list's size, and every column in the list gives the same.
var Check = kernel.Stage[CheckJob]{Kernel: "nesting_check", Threads: threads, Host: check}

// CheckJob is some of the offsets that one column gives a list array.
type CheckJob struct {
	Offsets  Offsets
	Twin     Offsets // those of the list's first column
	Status   kernel.Ptr[pages.Code]
	From, To uint64 // offsets
	Lists    uint64
	Children uint64
	Size     uint64 // of every list, or 0
}

// AppendCheck appends jobs for all of an array's offsets.
func AppendCheck(jobs []CheckJob, job CheckJob) []CheckJob {
	const tile = 1 << 15
	for job.From = 0; job.From <= job.Lists; job.From += tile {
		job.To = min(job.From+tile, job.Lists+1)
		jobs = append(jobs, job)
	}
	return jobs
}

func check(job *CheckJob) {
	sound := areSound[uint32]
	if job.Offsets.Large {
		sound = areSound[uint64]
	}
	if !sound(job) {
		kernel.Report(job.Status, pages.BadListOffsets)
	}
}

func areSound[T uint32 | uint64](job *CheckJob) bool {
	offsets := kernel.Ptr[T](job.Offsets.Data).Slice(int(job.To))
	twin := kernel.Ptr[T](job.Twin.Data).Slice(int(job.To))
	for i := job.From; i < job.To; i++ {
		offset := uint64(offsets[i])
		switch {
		case offsets[i] != twin[i],
			i == 0 && offset != 0,
			i > 0 && offsets[i] < offsets[i-1],
			i == job.Lists && offset != job.Children,
			job.Size > 0 && offset != i*job.Size:
			return false
		}
	}
	return true
}
