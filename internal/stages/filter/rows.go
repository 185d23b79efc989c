package filter

import (
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Rows lists the places of a bitmap's ones.
var Rows = kernel.Stage[RowsJob]{Kernel: "filter_rows", Threads: threads, Host: rows}

// RowsJob is the part of a bitmap that a MatchJob wrote.
type RowsJob struct {
	Mask     kernel.Ptr[uint32]
	Out      kernel.Ptr[uint32] // where this job's first row goes
	Kept     uint32
	From, To uint32
}

func rows(job *RowsJob) {
	mask, out := job.Mask.Slice((int(job.To)+31)/32), job.Out.Slice(int(job.Kept))
	for i := int(job.From / 32); i < len(mask); i++ {
		for word := mask[i]; word != 0; word &= word - 1 {
			out[0], out = uint32(32*i+bits.TrailingZeros32(word)), out[1:]
		}
	}
}
