package zstd

import (
	"cmp"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// A match may copy from anywhere in the last megabytes, so a page has no parts that stand alone. Instead
// each byte of output gets a cell: the byte itself, or a link to the earlier cell that it copies.
//
//	zstd_place    a thread for each page says where each block's output starts
//	zstd_link     writes the cells, which needs no earlier output
//	zstd_resolve  follows all links at once, and writes the bytes
//
// The last two take a page one stretch after another, which bounds the cells. A link to before its
// stretch is a byte at once. All of this is for the blocks of a page's first round.
const (
	// A page is split if it is longer than a stretch. Writers aim at pages of 1 MiB and overshoot a little.
	stretchSize = 2 << 20
	cellSize    = 4
	partSize    = 32 << 10 // the cells of one thread block

	// A launch with as much work as this many of its pages keeps the GPU busy without a split.
	pagesToFill = 48
)

var (
	place   = kernel.Stage[task]{Kernel: "zstd_place", Threads: listThreads, JobsPerBlock: listThreads}
	link    = kernel.Stage[partJob]{Kernel: "zstd_link", Threads: threads}
	resolve = kernel.Stage[partJob]{Kernel: "zstd_resolve", Threads: threads}
)

type partJob struct {
	Task  task
	Begin uint32 // of the stretch, in the output
	Part  uint32 // of the stretch
}

// stretchOf returns the size of a page's stretches, or 0 if it is never split. One that did not compress is
// a few long literals, which one block copies quickly.
func stretchOf(checks backend.Checks, srcSize, dstSize int64) int64 {
	switch {
	case dstSize < cmp.Or(checks.SplitFrom, stretchSize):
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
	var stretches [][]partJob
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
			if n == len(stretches) {
				stretches = append(stretches, nil)
			}
			for part := int64(0); part*partSize < min(stretch, size-begin); part++ {
				stretches[n] = append(stretches[n], partJob{Task: *page, Begin: uint32(begin), Part: uint32(part)})
			}
		}
	}
	backend.Run(q, place, large)
	for _, parts := range stretches {
		backend.Run(q, link, parts)
		backend.Run(q, resolve, parts)
	}
}
