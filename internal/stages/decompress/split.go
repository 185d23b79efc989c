package decompress

import (
	"cmp"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Most Snappy encoders take 64 KiB of input at a time and never match across the
// boundary, so many blocks can share a large page. Four launches try that:
//
//	guess    measures the tokens of each stretch of input, from a guessed entry
//	confirm  follows the true chain, and measures again where a guess was wrong
//	cut      finds the token that starts each part of output
//	parts    decodes each part as a stream of its own
//
// If every part fills its output from its own input, the page is right. Any other
// page is then decoded whole, and only that reports a fault. So these kernels
// decide nothing but speed, and have no Go siblings.
const (
	partSize    = 64 << 10 // of output
	stretchSize = 7680     // of input

	// Splitting parses a page twice, which pays only if the GPU would otherwise wait for
	// it. Writers aim at pages of 1 MiB and overshoot a little, and those stay whole.
	splitSize = 2 << 20
	// Split pages come out about this many times as fast as one block writes, so a launch
	// with as much work as this many of its pages gains nothing.
	pagesToFill = 48
	// PCIe moves this many bytes while one block writes one. A page that ends before
	// the rest of the file has arrived delays nothing, unless it is so large that it holds
	// up its compute stream.
	uploadRatio = 40
	giantSize   = 8 << 20
)

// A split page's scratch holds a Progress, a Mark for each part, and a table of Stretch.
type (
	// Progress has a word for each launch that can give up, so that no launch reads
	// what it writes. All start as 1 if confirm succeeds. A launch that gives up
	// clears its word and those after it.
	Progress struct{ Parsed, Cut, Decoded uint32 }

	// Mark is where a token starts, in the input and in the output.
	Mark struct{ At, Written uint32 }

	// Stretch describes the tokens that start in stretchSize bytes of input: where the
	// first starts, where the last ends, and the length of their output.
	Stretch struct{ Entry, Exit, Length uint32 }
)

type partJob struct {
	Page Job
	Part uint32
	_    uint32
}

func partCount(dstSize int64) int64 { return (dstSize + partSize - 1) / partSize }

// splitScratchSize is 0 for a page that is never split.
func splitScratchSize(checks backend.Checks, srcSize, dstSize int64) int64 {
	if dstSize < cmp.Or(checks.SplitFrom, splitSize) {
		return 0
	}
	return int64(unsafe.Sizeof(Progress{})) +
		int64(unsafe.Sizeof(Mark{}))*partCount(dstSize) +
		int64(unsafe.Sizeof(Stretch{}))*(srcSize/stretchSize+1)
}

// shouldSplit judges a page in a launch with so many bytes of output. One that did not
// compress is a few long literals, which one block copies quickly.
func shouldSplit(checks backend.Checks, srcSize, dstSize, total, following int64) bool {
	isLate := dstSize > min(following/uploadRatio, giantSize)
	pays := isLate && srcSize < dstSize && dstSize*pagesToFill > total
	return splitScratchSize(checks, srcSize, dstSize) > 0 && (pays || checks.SplitFrom != 0)
}

// split queues the launches for the Snappy pages that should be split. It clears the
// Scratch of the others, which tells decompress_snappy that they have no progress.
func split(q backend.Queue, jobs []Job, following int64) {
	var total int64
	for _, job := range jobs {
		total += int64(job.DstSize)
	}
	var large []Job
	var parts []partJob
	for i, job := range jobs {
		if !shouldSplit(q.Checks(), int64(job.SrcSize), int64(job.DstSize), total, following) {
			jobs[i].Scratch = 0
			continue
		}
		large = append(large, job)
		for part := range uint32(partCount(int64(job.DstSize))) {
			parts = append(parts, partJob{Page: job, Part: part})
		}
	}
	backend.Run(q, kernel.Stage[partJob]{Kernel: "decompress_guess", Threads: threads}, parts)
	backend.Run(q, kernel.Stage[Job]{Kernel: "decompress_confirm", Threads: threads}, large)
	backend.Run(q, kernel.Stage[partJob]{Kernel: "decompress_cut", Threads: threads}, parts)
	backend.Run(q, kernel.Stage[partJob]{Kernel: "decompress_parts", Threads: threads}, parts)
}
