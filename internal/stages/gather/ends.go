package gather

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

// Ends writes a string array's offsets: where each slot ends, and 0 before the first.
var Ends = kernel.Stage[EndsJob]{Kernel: "gather_ends", Threads: threads, Host: ends}

// EndsJob is some of one page's strings. The page's part of the array is under 4 GiB.
type EndsJob struct {
	Span    Span
	Offsets kernel.Ptr[uint32] // the page's
	Out     kernel.Ptr[byte]   // the array's
	Start   uint64             // the bytes in the array before the page's part
	Large   bool               // Out has 64 bits to an offset, not 32
}

// AppendEnds appends jobs for the slots from job.Span.First to job.Span.To.
func AppendEnds(jobs []EndsJob, job EndsJob) []EndsJob {
	for job.Span = range job.Span.tiles {
		jobs = append(jobs, job)
	}
	return jobs
}

func ends(job *EndsJob) {
	if job.Large {
		endsAs[uint64](job)
	} else {
		endsAs[uint32](job)
	}
}

func endsAs[T uint32 | uint64](job *EndsJob) {
	span, present := &job.Span, job.Span.bitmap()
	value, count := span.values()
	offsets := job.Offsets.Slice(value + count + 1)
	start, base := T(job.Start), offsets[span.Value]
	out := kernel.Ptr[T](job.Out).Slice(int(span.To) + 1)
	if span.From == 0 {
		out[0] = 0
	}
	out = out[span.From+1:]
	if present == nil {
		offsets = offsets[value+1:]
		if small, ok := any(out).([]uint32); ok {
			done := vector.add(small, offsets, uint32(start)-base)
			out, offsets = out[done:], offsets[done:]
		}
		for i, end := range offsets {
			out[i] = start + T(end-base)
		}
		return
	}
	for i := range out {
		value += present.bit(span.From + uint64(i))
		out[i] = start + T(offsets[value]-base)
	}
}
