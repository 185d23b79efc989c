// Package zstd decompresses Zstandard pages (RFC 8878) on a GPU. On the CPU that is
// the job of package hostcodec, and both accept exactly the same inputs.
//
// A block's entropy coding hardly depends on the blocks before it, but its matches do.
// So four launches serve any number of pages:
//
//	zstd_list    a thread for each page lists its blocks         list.cuh
//	zstd_decode  two warps for each block decode it to scratch   literals.cuh, sequences.cuh
//	zstd_write   a thread block for each page copies the bytes   execute.cuh, checksum.cuh
//	zstd_finish  repeats those steps if blocks are left over     zstd.cu
//
// Scratch holds all the blocks of a usual page, and at least one block of any page.
// A page that needs more is decoded in several rounds, with less done side by side.
// The bytes of a large page are copied by many thread blocks: see split.go.
package zstd

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	listThreads   = 32
	decodeThreads = 32
	threads       = 512

	maxBlockSize = 128 << 10
	minMatch     = 3
	sections     = 2 // of a block: sequences and literals

	// See task.cuh.
	progressSize = 128
	slotSize     = 128
	sequenceSize = 8
	grain        = 16
)

// Job is an decompress.Job.
type Job struct {
	Page    kernel.Ptr[kernel.Page]
	Src     kernel.Ptr[byte]
	Dst     kernel.Ptr[byte]
	Scratch kernel.Ptr[byte]
	SrcSize uint32
	DstSize uint32
}

// task is a job and the layout of its scratch.
type task struct {
	Page      kernel.Ptr[kernel.Page]
	Src       kernel.Ptr[byte]
	Dst       kernel.Ptr[byte]
	Scratch   kernel.Ptr[byte]
	SrcSize   uint32
	DstSize   uint32
	Slots     uint32
	ArenaSize uint32
	// A launch that shares out a page gives each thread block every Shares-th piece, from Share on.
	Share, Shares uint32
	StretchSize   uint32 // or 0 unless the page is split
	_             uint32
}

var (
	list   = kernel.Stage[task]{Kernel: "zstd_list", Threads: listThreads, JobsPerBlock: listThreads}
	decode = kernel.Stage[task]{Kernel: "zstd_decode", Threads: decodeThreads}
	write  = kernel.Stage[task]{Kernel: "zstd_write", Threads: threads}
	finish = kernel.Stage[task]{Kernel: "zstd_finish", Threads: threads}
)

// ScratchSize returns the size of a job's Scratch: at most 1.3 times dstSize for a
// page of over 274 KiB, and 2.7 times plus 1 KiB for a smaller one. One that may be split has up to 17 MiB more.
func ScratchSize(checks backend.Checks, srcSize, dstSize int64) int64 {
	cells := cellSize * cellCount(stretchOf(checks, srcSize, dstSize), dstSize)
	return progressSize + slots(dstSize)*slotSize + arenaSize(srcSize, dstSize) + cells
}

// slots returns how many blocks a round can list. The reference encoder splits a
// block where its statistics change, seldom into parts of under 8 KiB.
func slots(dstSize int64) int64 { return 4 + dstSize/(8<<10) }

// arenaSize returns the room for a round's decoded literals and sequences. Text and
// numbers come to at most about one sequence and two literals for 8 bytes of output. A column
// of a few distinct numbers packs a sequence into as little as 2 bits of input.
func arenaSize(srcSize, dstSize int64) int64 {
	usual := min(dstSize+dstSize/4, 4*srcSize*sequenceSize)
	densestBlock := min(dstSize, maxBlockSize)*sequenceSize/minMatch + 2*grain
	return (max(usual, densestBlock) + grain - 1) / grain * grain
}

// Run queues the jobs on a GPU. They start in the order given.
func Run(q backend.Queue, jobs []Job) {
	pages := make([]task, len(jobs))
	for i, job := range jobs {
		src, dst := int64(job.SrcSize), int64(job.DstSize)
		pages[i] = task{
			Page: job.Page, Src: job.Src, Dst: job.Dst, Scratch: job.Scratch,
			SrcSize: job.SrcSize, DstSize: job.DstSize,
			Slots: uint32(slots(dst)), ArenaSize: uint32(arenaSize(src, dst)),
			Shares: sections * (job.DstSize/maxBlockSize + 1),
		}
	}
	backend.Run(q, list, pages)
	backend.Run(q, decode, shares(pages))
	split(q, pages)
	backend.Run(q, write, pages)
	backend.Run(q, finish, pages)
}

// shares returns every share of the pages. Those of sequences usually take longest,
// so they all come first, which also spreads them evenly over the multiprocessors.
func shares(pages []task) []task {
	count := 0
	for _, page := range pages {
		count += int(page.Shares)
	}
	all := make([]task, 0, count)
	for section := range uint32(sections) {
		for _, page := range pages {
			for page.Share = section; page.Share < page.Shares; page.Share += sections {
				all = append(all, page)
			}
		}
	}
	return all
}
