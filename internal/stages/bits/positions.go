package bits

import (
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// positionBits is the tile of one job, which has a word for each thread.
const positionBits = 64 * threads

// PositionsJob lists the ones in a tile of a bitmap.
type PositionsJob struct {
	Src   kernel.Ptr[uint64] // or nil for all ones; its last word has none after Bits
	Dst   kernel.Ptr[int64]
	First int64  // the number of the tile's first bit
	Bits  uint32 // 1 to positionBits
}

// Positions numbers the rows of a selection.
var Positions = kernel.Stage[PositionsJob]{Kernel: "bits_positions", Threads: threads, Host: positions}

// AppendPositions appends the jobs that list the ones of a bitmap, which is also at src. Its bits
// are numbered from first.
func AppendPositions(jobs []PositionsJob, dst kernel.Ptr[int64], src kernel.Ptr[uint64], bitmap []uint64, first int64) []PositionsJob {
	for at := 0; at < len(bitmap); at += threads {
		tile, ones := bitmap[at:min(at+threads, len(bitmap))], 0
		for _, word := range tile {
			ones += bits.OnesCount64(word)
		}
		if ones > 0 {
			jobs = append(jobs, PositionsJob{Src: src.Add(int64(at)), Dst: dst, First: first + 64*int64(at), Bits: 64 * uint32(len(tile))})
			dst = dst.Add(int64(ones))
		}
	}
	return jobs
}

// AppendSequence appends the jobs that write count numbers from first on.
func AppendSequence(jobs []PositionsJob, dst kernel.Ptr[int64], first, count int64) []PositionsJob {
	for at := int64(0); at < count; at += positionBits {
		jobs = append(jobs, PositionsJob{Dst: dst.Add(at), First: first + at, Bits: uint32(min(count-at, positionBits))})
	}
	return jobs
}

func positions(job *PositionsJob) {
	if job.Src == 0 {
		dst := job.Dst.Slice(int(job.Bits))
		for i := range dst {
			dst[i] = job.First + int64(i)
		}
		return
	}
	next := job.Dst
	for i, word := range job.Src.Slice(int(job.Bits+63) / 64) {
		dst, first := next.Slice(bits.OnesCount64(word)), job.First+64*int64(i)
		for k := range dst {
			dst[k], word = first+int64(bits.TrailingZeros64(word)), word&(word-1)
		}
		next = next.Add(int64(len(dst)))
	}
}
