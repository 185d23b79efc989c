package bits

import "github.com/pqgpu/parquet-gpu/internal/device/kernel"

// AndJob writes a tile of the intersection of two bitmaps.
type AndJob struct {
	A, B, Dst kernel.Ptr[uint64]
	Words     uint32
}

// And intersects bitmaps.
var And = kernel.Stage[AndJob]{Kernel: "bits_and", Threads: threads, Host: and}

// AppendAnd appends the jobs that intersect two bitmaps of length bits. All three
// are aligned to 8 bytes and have PaddedSize(length) bytes, which the jobs cover.
func AppendAnd(jobs []AndJob, dst, a, b kernel.Ptr[byte], length int64) []AndJob {
	const tileSize = tileBits / 8
	for at, size := int64(0), PaddedSize(length); at < size; at += tileSize {
		jobs = append(jobs, AndJob{
			A: kernel.Ptr[uint64](a.Add(at)), B: kernel.Ptr[uint64](b.Add(at)), Dst: kernel.Ptr[uint64](dst.Add(at)),
			Words: uint32(min(size-at, tileSize) / 8),
		})
	}
	return jobs
}

func and(job *AndJob) {
	a, b, dst := job.A.Slice(int(job.Words)), job.B.Slice(int(job.Words)), job.Dst.Slice(int(job.Words))
	for i := range dst {
		dst[i] = a[i] & b[i]
	}
}
