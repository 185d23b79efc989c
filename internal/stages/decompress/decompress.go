// Package decompress decompresses pages in a backend's memory.
//
// On a GPU one block takes one page and works in parallel inside it:
//
//	input.cuh            a tile of input, and what a token is
//	snappy.cuh, lz4.cuh  what the token at a position says
//	chain.cuh            which positions of a tile of input hold tokens
//	batch.cuh            many short literals and matches, copied at once
//	long_copy.cuh        one long literal or match
//	decoder.cuh          the loop over a stream that joins them
//	decompress.cu        a page as one stream
//
// A large Snappy page is shared among many blocks if it can be:
//
//	split.go, job.cuh    which pages, in what steps, and with what tables
//	survey.cuh           the tokens of a stretch of input, without their output
//	split.cu             the steps
//
// Gzip shares the batches and the long copies:
//
//	huffman.cuh          a code, as a table
//	deflate_input.cuh    some bits of input, and what the token at a position says
//	deflate_chain.cuh    which bits start tokens
//	deflate.cuh          the loop over a stream's blocks
//	gzip.cu              a page's members, with adler32.cuh
//
// Zstandard's kernels are in package zstd.
package decompress

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/stages/zstd"
	"github.com/pqgpu/parquet-gpu/pages"
)

const threads = 512

// Job decompresses Src, which must fill Dst exactly. Otherwise Page.Code becomes
// BadCompression and Dst means nothing. The rest of Page is left alone.
type Job struct {
	Page    kernel.Ptr[kernel.Page]
	Src     kernel.Ptr[byte] // at any alignment
	Dst     kernel.Ptr[byte] // 16-byte aligned
	Scratch kernel.Ptr[byte] // on a GPU: ScratchSize bytes, 64-byte aligned, uninitialised
	SrcSize uint32           // below 2^31
	DstSize uint32           // below 2^31
}

var kernels = map[compress.Compression]string{
	compress.Codecs.Snappy: "decompress_snappy",
	compress.Codecs.Lz4Raw: "decompress_lz4",
	compress.Codecs.Gzip:   "decompress_gzip",
}

// HasKernel reports whether a GPU can decompress a codec.
func HasKernel(codec compress.Compression) bool {
	return kernels[codec] != "" || codec == compress.Codecs.Zstd
}

// ScratchSize returns the size of a job's Scratch, which may be 0.
func ScratchSize(checks backend.Checks, codec compress.Compression, srcSize, dstSize int64) int64 {
	switch codec {
	case compress.Codecs.Zstd:
		return zstd.ScratchSize(checks, srcSize, dstSize)
	case compress.Codecs.Snappy:
		return splitScratchSize(checks, srcSize, dstSize)
	default:
		return 0
	}
}

// Run queues the jobs, which it may change. On a GPU the codec must have a kernel.
// Following is how many bytes the read has yet to upload, which says how soon the
// pages are needed.
func Run(q backend.Queue, codec compress.Compression, jobs []Job, following int64) {
	// The slowest pages start first, so that none of them runs alone at the end.
	large := 0
	for i := range jobs {
		if jobs[i].DstSize >= partSize {
			jobs[large], jobs[i], large = jobs[i], jobs[large], large+1
		}
	}
	slices.SortFunc(jobs[:large], func(a, b Job) int { return cmp.Compare(b.DstSize, a.DstSize) })
	if codec == compress.Codecs.Zstd && q.Device().IsGPU() {
		converted := make([]zstd.Job, len(jobs))
		for i, job := range jobs {
			converted[i] = zstd.Job(job)
		}
		zstd.Run(q, converted)
		return
	}
	if codec == compress.Codecs.Snappy && q.Device().IsGPU() {
		split(q, jobs, following)
	}
	backend.Run(q, kernel.Stage[Job]{
		Kernel:  kernels[codec],
		Threads: threads,
		Host:    func(job *Job) { decompress(codec, job) },
	}, jobs)
}

func decompress(codec compress.Compression, job *Job) {
	dst, src := job.Dst.Slice(int(job.DstSize)), job.Src.Slice(int(job.SrcSize))
	if hostcodec.Decompress(codec, dst, src) != nil {
		job.Page.Get().Code = pages.BadCompression
	}
}
