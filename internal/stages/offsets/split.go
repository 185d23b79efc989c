package offsets

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// One warp follows a page's lengths at about 3 GB/s. On a GPU a large page is cut into
// segments, and three launches share those among warps:
//
//	guess    counts the strings of each segment, from a guess at where the first starts
//	confirm  follows the true chain, and counts again where a guess was wrong
//	record   writes each segment's offsets
//
// Plain then only checks the page. So these kernels decide nothing but speed, and have no
// Go siblings.
const (
	segmentSize = 64 << 10

	// Splitting reads a page twice. That pays for a page of several MiB, and for any but a
	// small one if the read has few bytes left to upload.
	splitSize, lateSplitSize = 2 << 20, 256 << 10
	lateBytes                = 128 << 20
	// fewValues are followed soon enough, however long they are.
	fewValues = 128
)

// Segment describes the strings that start in some bytes of a page: where the first starts,
// where the last ends, how many there are, and how many come before them.
type Segment struct{ Entry, Exit, Count, First uint32 }

type segmentJob struct {
	Page    Job
	Segment uint32
	_       uint32
}

// Split returns how many segments to cut a page into, and their size. It returns 0 for a
// page that stays whole. Following is how many bytes the read has yet to upload.
func Split(q backend.Queue, size, values, following int64) (count, each uint32) {
	switch {
	case values < fewValues:
		return backend.Split(q, size, math.MaxInt64, segmentSize)
	case following < lateBytes:
		return backend.Split(q, size, lateSplitSize, segmentSize)
	}
	return backend.Split(q, size, splitSize, segmentSize)
}

// Run queues Plain, after the launches for the pages that have Segments.
func Run(q backend.Queue, jobs []Job) {
	var split []Job
	var segments []segmentJob
	for _, job := range jobs {
		if job.SegmentCount > 0 {
			split = append(split, job)
		}
		for segment := range job.SegmentCount {
			segments = append(segments, segmentJob{Page: job, Segment: segment})
		}
	}
	backend.Run(q, kernel.Stage[segmentJob]{Kernel: "offsets_guess", Threads: threads, JobsPerBlock: jobsPerBlock}, segments)
	backend.Run(q, kernel.Stage[Job]{Kernel: "offsets_confirm", Threads: threads, JobsPerBlock: jobsPerBlock}, split)
	backend.Run(q, kernel.Stage[segmentJob]{Kernel: "offsets_record", Threads: threads, JobsPerBlock: jobsPerBlock}, segments)
	backend.Run(q, Plain, jobs)
}
