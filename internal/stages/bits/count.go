// Package bits holds the stages that finish and slice arrays: they count a
// bitmap's ones, move its bits, and move offsets back to zero.
//
// Bit i of a bitmap is bit i%8 of byte i/8:
// https://arrow.apache.org/docs/format/Columnar.html#validity-bitmaps.
package bits

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	threads  = 256
	tileBits = 1 << 18 // of one job: 32 KiB
)

// CountJob adds the ones in a tile of a bitmap to a total.
type CountJob struct {
	Src  kernel.Ptr[byte] // at any alignment
	Ones kernel.Ptr[uint64]
	Skip uint32 // bits of Src's first byte that come before the tile
	Bits uint32 // 1 to tileBits
}

// Count counts set bits.
var Count = kernel.Stage[CountJob]{Kernel: "bits_count", Threads: threads, Host: count}

// AppendCount appends the jobs that add the ones among a bitmap's first length
// bits to *ones. The bits after them may hold anything.
func AppendCount(jobs []CountJob, bitmap kernel.Ptr[byte], length int64, ones kernel.Ptr[uint64]) []CountJob {
	return AppendCountFrom(jobs, bitmap, 0, length, ones)
}

// AppendCountFrom is AppendCount for the length bits that start at a bit offset.
func AppendCountFrom(jobs []CountJob, bitmap kernel.Ptr[byte], offset, length int64, ones kernel.Ptr[uint64]) []CountJob {
	for at, end := offset, offset+length; at < end; at += tileBits {
		jobs = append(jobs, CountJob{
			Src:  bitmap.Add(at / 8),
			Ones: ones,
			Skip: uint32(at % 8),
			Bits: uint32(min(end-at, tileBits)),
		})
	}
	return jobs
}

func count(job *CountJob) {
	end := job.Skip + job.Bits
	src := job.Src.Slice(int(end+7) / 8)
	// Count whole bytes, less the bits at either end that are not the tile's.
	ones := -bits.OnesCount8(src[0]&(1<<job.Skip-1)) - bits.OnesCount8(src[len(src)-1]>>((end-1)%8+1))
	for ; len(src) >= 8; src = src[8:] {
		ones += bits.OnesCount64(binary.LittleEndian.Uint64(src))
	}
	for _, b := range src {
		ones += bits.OnesCount8(b)
	}
	atomic.AddUint64(job.Ones.Get(), uint64(ones))
}
