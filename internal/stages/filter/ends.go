package filter

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

// Runs is some chosen strings or lists of an array.
type Runs struct {
	Offsets kernel.Ptr[byte]   // the array's, or nil for lists of a fixed size
	Indices kernel.Ptr[uint32] // of those chosen, or nil for all
	Entries uint32             // in the array
	Count   uint32             // of those chosen
	Width   uint32             // of an offset, or without Offsets the elements of a list
}

// runs is Runs on the CPU.
type runs struct {
	offsets []byte
	indices []uint32
	width   uint32
}

func (r *Runs) open() runs {
	return runs{r.Offsets.Slice((int(r.Entries) + 1) * int(r.Width)), r.Indices.Slice(int(r.Count)), r.Width}
}

// extent returns where a chosen run's elements are in the array.
func (r *runs) extent(i int) (from, to uint64) {
	if r.indices != nil {
		i = int(r.indices[i])
	}
	if r.offsets == nil {
		return uint64(i) * uint64(r.width), uint64(i+1) * uint64(r.width)
	}
	return load(r.offsets, i, r.width), load(r.offsets, i+1, r.width)
}

// Ends scans the lengths of runs. It takes two launches, the first for each
// job's total and the second for the offsets, so no block waits for another.
var Ends = kernel.Stage[EndsJob]{Kernel: "filter_ends", Threads: threads, Host: ends}

// EndsJob is chosen runs [From, To), of an array that has offsets.
type EndsJob struct {
	Runs     Runs
	Total    kernel.Ptr[uint64] // out, unless nil: Start plus the runs' lengths
	Out      kernel.Ptr[byte]   // out, unless nil: the new offsets, as wide as the old
	Start    uint64             // the lengths of the runs before From
	From, To uint32
}

func ends(job *EndsJob) {
	if job.Runs.Width == 8 {
		endsAs[uint64](job)
	} else {
		endsAs[uint32](job)
	}
}

func endsAs[T uint32 | uint64](job *EndsJob) {
	src, out, end := job.Runs.open(), kernel.Ptr[T](job.Out).Slice(int(job.To)+1), job.Start
	if out != nil && job.From == 0 {
		out[0] = 0
	}
	for i := int(job.From); i < int(job.To); i++ {
		from, to := src.extent(i)
		if end += to - from; out != nil {
			out[i+1] = T(end)
		}
	}
	if job.Total != 0 {
		*job.Total.Get() = end
	}
}
