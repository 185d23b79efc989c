package filter

import (
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Spread lists the elements of chosen lists, for a gather of the array below.
// It also copies strings with 64-bit offsets, which gather.Chars cannot address.
// Its jobs divide elements and not runs, so skewed lengths do not skew the work.
var Spread = kernel.Stage[SpreadJob]{Kernel: "filter_spread", Threads: threads, Host: spread}

// SpreadJob is elements [From, To) of the result.
type SpreadJob struct {
	Runs     Runs
	Ends     kernel.Ptr[byte] // the new offsets, if there are old ones
	Data     kernel.Ptr[byte] // the strings' bytes, or nil for lists
	Out      kernel.Ptr[byte] // bytes, or for lists 32-bit indices
	From, To uint64
}

// AppendSpread appends jobs for all of a result's elements.
func AppendSpread(jobs []SpreadJob, job SpreadJob, elements int64) []SpreadJob {
	const tile = 1 << 15
	for job.From = 0; job.From < uint64(elements); job.From = job.To {
		job.To = min(job.From+tile, uint64(elements))
		jobs = append(jobs, job)
	}
	return jobs
}

func spread(job *SpreadJob) {
	src, count := job.Runs.open(), int(job.Runs.Count)
	result := runs{offsets: job.Ends.Slice((count + 1) * int(src.width)), width: src.width}
	i := sort.Search(count, func(i int) bool {
		_, end := result.extent(i)
		return end > job.From
	})
	for at := job.From; at < job.To; i++ {
		start, end := result.extent(i)
		from, _ := src.extent(i)
		from += at - start
		n := int(min(end, job.To) - at)
		if job.Data != 0 {
			copy(job.Out.Add(int64(at)).Slice(n), job.Data.Add(int64(from)).Slice(n))
		} else {
			out := kernel.Ptr[uint32](job.Out).Add(int64(at)).Slice(n)
			for k := range out {
				out[k] = uint32(from) + uint32(k)
			}
		}
		at += uint64(n)
	}
}
