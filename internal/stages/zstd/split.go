package zstd

import (
	"cmp"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// A match may copy from anywhere in the last megabytes, so a page has no parts that stand alone. Instead
// each byte of output gets a cell: the byte itself, or a link to the cell in an earlier block that it copies.
//
//	zstd_place    a thread for each page says where each block's output starts
//	zstd_link     a thread block for each block writes its cells, as zstd_write would its bytes
//	zstd_resolve  follows all links at once, and writes the bytes
//
// The last two take a page one stretch after another, which bounds the cells. A link to before its
// stretch is a byte at once. All of this is for the blocks of a page's first round.
const (
	splitSize   = 2 << 20 // Writers aim at pages of 1 MiB and overshoot a little, and those stay whole.
	stretchSize = 4 << 20
	cellSize    = 4
	// resolveSize is about how many cells one thread block resolves.
	resolveSize = 32 << 10

	// A launch with as much work as this many of its pages keeps the GPU busy without a split.
	pagesToFill = 48
)

var (
	place   = kernel.Stage[task]{Kernel: "zstd_place", Threads: listThreads, JobsPerBlock: listThreads}
	link    = kernel.Stage[stretchJob]{Kernel: "zstd_link", Threads: threads}
	resolve = kernel.Stage[stretchJob]{Kernel: "zstd_resolve", Threads: threads}
)

// stretchJob is a share of the blocks that start in one stretch of a page's output.
type stretchJob struct {
	Task    task
	Stretch uint32
	_       uint32
}

// cellCount leaves room for the last block of a stretch to end beyond it.
func cellCount(stretch, dstSize int64) int64 {
	if stretch == 0 {
		return 0
	}
	return min(stretch+maxBlockSize, dstSize)
}

// stretchOf returns the size of a page's stretches, or 0 if it is never split. One that did not compress is
// a few long literals, which one block copies quickly.
func stretchOf(checks backend.Checks, srcSize, dstSize int64) int64 {
	switch {
	case dstSize < cmp.Or(checks.SplitFrom, splitSize):
		return 0
	case checks.SplitFrom > 0:
		return min(max(checks.SplitFrom, dstSize/3+1), stretchSize)
	case srcSize >= dstSize:
		return 0
	}
	return stretchSize
}

// split queues the launches for the pages that should be split, and sets their StretchSize.
func split(q backend.Queue, pages []task) {
	var total int64
	for i := range pages {
		total += int64(pages[i].DstSize)
	}
	var large []task
	var links, resolves [][]stretchJob // by stretch
	for i := range pages {
		page := &pages[i]
		size := int64(page.DstSize)
		stretch := stretchOf(q.Checks(), int64(page.SrcSize), size)
		if stretch == 0 || size*pagesToFill <= total && q.Checks().SplitFrom == 0 {
			continue
		}
		page.StretchSize = uint32(stretch)
		large = append(large, *page)
		for n, begin := 0, int64(0); begin < size; n, begin = n+1, begin+stretch {
			if n == len(links) {
				links, resolves = append(links, nil), append(resolves, nil)
			}
			job, bytes := stretchJob{Task: *page, Stretch: uint32(n)}, min(stretch, size-begin)
			links[n], resolves[n] = job.appendShares(links[n], bytes, maxBlockSize), job.appendShares(resolves[n], bytes, resolveSize)
		}
	}
	backend.Run(q, place, large)
	for n := range links {
		backend.Run(q, link, links[n])
		backend.Run(q, resolve, resolves[n])
	}
}

// appendShares appends a job for each so many of a stretch's bytes.
func (job stretchJob) appendShares(jobs []stretchJob, bytes, each int64) []stretchJob {
	job.Task.Shares = uint32((bytes + each - 1) / each)
	for job.Task.Share = range job.Task.Shares {
		jobs = append(jobs, job)
	}
	return jobs
}
