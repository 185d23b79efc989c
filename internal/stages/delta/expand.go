package delta

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const expandThreads = 256

// ExpandJob is the values from From up to To of a DELTA_BYTE_ARRAY page that
// Lengths has accepted. They hold fewer than 2^32 bytes.
type ExpandJob struct {
	Chars                       kernel.Ptr[byte] // the page's Data after Lengths
	Offsets, Prefixes, Suffixes kernel.Ptr[uint32]
	Out                         kernel.Ptr[byte] // at any alignment
	From, To                    uint32
	// Before is how many values lie between Out and value From. AppendExpand sets
	// it, because the host does not know their size.
	Before uint32
}

// Expand writes values in full, one after another.
var Expand = kernel.Stage[ExpandJob]{Kernel: "delta_expand", Threads: expandThreads, Host: expand}

// AppendExpand appends a job, cut into as many as suit the queue's device.
func AppendExpand(jobs []ExpandJob, q backend.Queue, job ExpandJob) []ExpandJob {
	// A job may search all the values before it for its first prefix, so a cap on
	// the number of jobs keeps the work linear.
	const leastValues, mostJobs = 2048, 32
	step := job.To
	if q.Device().IsGPU() {
		step = max(leastValues, job.To/mostJobs+1)
	}
	for job.From < job.To {
		part := job
		part.To = min(job.From+step, job.To)
		jobs = append(jobs, part)
		job.From, job.Before = part.To, job.Before+step
	}
	return jobs
}

func expand(job *ExpandJob) {
	from, to := int(job.From), int(job.To)
	if from == to {
		return
	}
	offsets, prefixes, suffixes := job.Offsets.Slice(to+1), job.Prefixes.Slice(to), job.Suffixes.Slice(to+1)
	chars := job.Chars.Slice(int(suffixes[to]))
	start := offsets[from] - offsets[from-int(job.Before)]
	out := job.Out.Add(int64(start)).Slice(int(offsets[to] - offsets[from]))

	// Each byte of the first value is in the last suffix that covers its position.
	at := offsets[from+1] - offsets[from]
	for i, missing := from, at; missing > 0; i-- {
		if prefix := prefixes[i]; prefix < missing {
			copy(out[prefix:missing], chars[suffixes[i]:])
			missing = prefix
		}
	}
	previous := uint32(0)
	for i := from + 1; i < to; i++ {
		prefix, suffix := prefixes[i], suffixes[i+1]-suffixes[i]
		copyAtLeast(out[at:], out[previous:], prefix)
		copyAtLeast(out[at+prefix:], chars[suffixes[i]:], suffix)
		previous, at = at, at+prefix+suffix
	}
}

// copyAtLeast copies n bytes, and may overwrite the rest of dst. One move of a
// fixed size is faster than a call that branches on each length.
func copyAtLeast(dst, src []byte, n uint32) {
	const short = 16
	if n <= short && len(dst) >= short && len(src) >= short {
		*(*[short]byte)(dst) = [short]byte(src)
	} else {
		copy(dst, src[:n])
	}
}
