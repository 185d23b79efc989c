package nesting

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Cover verifies that a required field is there wherever its struct is valid. A
// struct's nulls come from its first column, so if another column disagreed, the
// field would read as a zero that the file does not hold.
var Cover = kernel.Stage[CoverJob]{Kernel: "nesting_cover", Threads: threads, Host: cover}

// CoverJob is two bitmaps, each zero after its last bit.
type CoverJob struct {
	Parent, Field kernel.Ptr[uint32] // Parent is nil if it has no nulls
	Status        kernel.Ptr[pages.Code]
	Slots         uint64
}

func cover(job *CoverJob) {
	words := int(job.Slots+31) / 32
	valid := job.Parent.Slice(words)
	for i, present := range job.Field.Slice(words) {
		needed := ^uint32(0) >> (32 - min(job.Slots-32*uint64(i), 32))
		if valid != nil {
			needed = valid[i]
		}
		if needed&^present != 0 {
			kernel.Report(job.Status, pages.BadNesting)
			return
		}
	}
}
