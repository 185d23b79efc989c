package bits

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

const tileOffsets = 1 << 13 // of one job

// RebaseJob copies a tile of offsets, less a base.
type RebaseJob struct {
	Src   kernel.Ptr[byte] // aligned to Width, as is Dst
	Dst   kernel.Ptr[byte]
	Base  uint64
	Count uint32
	Width uint32 // 4 or 8 bytes
}

// Rebase makes the offsets of a slice start at zero.
var Rebase = kernel.Stage[RebaseJob]{Kernel: "bits_rebase", Threads: threads, Host: rebase}

// AppendRebase appends the jobs that copy count offsets of width bytes each,
// and subtract base from them.
func AppendRebase(jobs []RebaseJob, dst, src kernel.Ptr[byte], count, width, base int64) []RebaseJob {
	for at := int64(0); at < count; at += tileOffsets {
		jobs = append(jobs, RebaseJob{
			Src:   src.Add(at * width),
			Dst:   dst.Add(at * width),
			Base:  uint64(base),
			Count: uint32(min(count-at, tileOffsets)),
			Width: uint32(width),
		})
	}
	return jobs
}

func rebase(job *RebaseJob) {
	if job.Width == 4 {
		subtract[uint32](job)
	} else {
		subtract[uint64](job)
	}
}

func subtract[T uint32 | uint64](job *RebaseJob) {
	dst, base := kernel.Ptr[T](job.Dst).Slice(int(job.Count)), T(job.Base)
	for i, offset := range kernel.Ptr[T](job.Src).Slice(len(dst)) {
		dst[i] = offset - base
	}
}
