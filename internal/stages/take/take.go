// Package take copies the elements of arrays in another order.
package take

import (
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/shuffle"
)

const (
	threads = 256
	// Tile is how many rows or lists a job has.
	Tile = 1 << 12
	// tileUnits is how many bytes or bits a job has.
	tileUnits = 1 << 16
	// VectorSize is the bytes that a thread writes at once.
	VectorSize = 16
)

// Picks says which element of a source each element of an output is. They come in runs of consecutive ones. So
// those of an array also serve for the contents of its lists, with no index for each element.
type Picks struct {
	Starts kernel.Ptr[uint64] // where each run starts in the source
	Sums   kernel.Ptr[uint64] // where each starts in the output, and the last ends; or nil if their lengths are 1
	Runs   uint64
	Scale  uint64 // Starts and Sums count in units of so many elements
}

// Times returns the picks of the parts of the elements, if each has so many.
func (p Picks) Times(parts int64) Picks {
	p.Scale *= uint64(parts)
	return p
}

// each calls visit for the runs, or parts of them, that make up elements [from, to) of the output.
func (p *Picks) each(from, to uint64, visit func(at, source, count uint64)) {
	starts, sums, run := p.Starts.Slice(int(p.Runs)), p.Sums.Slice(int(p.Runs)+1), from/p.Scale
	if sums != nil {
		run = uint64(sort.Search(len(starts), func(i int) bool { return sums[i+1] > run }))
	}
	for ; from < to; run++ {
		first, end := run, run+1
		if sums != nil {
			first, end = sums[run], sums[run+1]
		}
		if end = min(end*p.Scale, to); end > from {
			visit(from, (starts[run]-first)*p.Scale+from, end-from)
			from = end
		}
	}
}

// Permute writes a part of a permutation.
var Permute = kernel.Stage[PermuteJob]{Kernel: "take_permute", Threads: threads, Host: permute}

// PermuteJob is Count numbers of a shuffle.Permutation, from the place First on.
type PermuteJob struct {
	Out                     kernel.Ptr[uint64]
	Size, Key, First, Count uint64
}

func permute(job *PermuteJob) {
	order, out := shuffle.Permutation{Size: job.Size, Key: job.Key}, job.Out.Slice(int(job.Count))
	for i := range out {
		out[i] = order.At(job.First + uint64(i))
	}
}

// Bytes copies bytes, and Bits bits.
var (
	Bytes = kernel.Stage[CopyJob]{Kernel: "take_bytes", Threads: threads, Host: copyBytes}
	Bits  = kernel.Stage[CopyJob]{Kernel: "take_bits", Threads: threads, Host: copyBits}
)

// CopyJob is elements [From, To) of an output, which is aligned to VectorSize and padded to a multiple of it.
// A bitmap must start as zeros.
type CopyJob struct {
	Picks    Picks
	Src, Dst kernel.Ptr[byte]
	From, To uint64
	SrcSize  uint64 // in bytes
}

// AppendCopy appends the jobs for an output of some elements.
func AppendCopy(jobs []CopyJob, job CopyJob, count int64) []CopyJob {
	for job.From = 0; job.From < uint64(count); job.From = job.To {
		job.To = min(job.From+tileUnits, uint64(count))
		jobs = append(jobs, job)
	}
	return jobs
}

func copyBytes(job *CopyJob) {
	switch scale := job.Picks.Scale; {
	case job.Picks.Sums == 0 && scale == 4:
		copyWords[[4]byte](job)
	case job.Picks.Sums == 0 && scale == 8:
		copyWords[[8]byte](job)
	default:
		src, dst := job.Src.Slice(int(job.SrcSize)), job.Dst.Slice(int(job.To))
		job.Picks.each(job.From, job.To, func(at, source, count uint64) { copy(dst[at:], src[source:][:count]) })
	}
}

func copyWords[T any](job *CopyJob) {
	src, dst := kernel.As[T](job.Src.Slice(int(job.SrcSize))), kernel.As[T](job.Dst.Slice(int(job.To))[job.From:])
	for i, source := range job.Picks.Starts.Add(int64(job.From / job.Picks.Scale)).Slice(len(dst)) {
		dst[i] = src[source]
	}
}

func copyBits(job *CopyJob) {
	src, dst := job.Src.Slice(int(job.SrcSize)), job.Dst.Slice(int(job.To+7)/8)
	job.Picks.each(job.From, job.To, func(at, source, count uint64) {
		for end := at + count; at < end; at, source = at+1, source+1 {
			dst[at/8] |= src[source/8] >> (source % 8) & 1 << (at % 8)
		}
	})
}

// Measure and then Place give the offsets of picked strings or lists, and the Picks of their contents.
var (
	Measure = kernel.Stage[ListsJob]{Kernel: "take_measure", Threads: threads, Host: measure}
	Place   = kernel.Stage[ListsJob]{Kernel: "take_place", Threads: threads, Host: place}
)

// ListsJob is lists [From, To) of an output.
type ListsJob struct {
	Picks        Picks
	Src          kernel.Ptr[byte]   // the source's offsets
	Dst          kernel.Ptr[byte]   // for Place: the output's
	Starts, Sums kernel.Ptr[uint64] // of the contents; Measure leaves each list's end within its job in Sums[1:]
	Total        kernel.Ptr[uint64] // from Measure: the length of the job's lists
	Before       uint64             // for Place: that of the earlier jobs'
	From, To     uint64
	Width        uint32 // of an offset
}

func measure(job *ListsJob) {
	if job.Width == 4 {
		measureOf[uint32](job)
	} else {
		measureOf[uint64](job)
	}
}

func measureOf[T uint32 | uint64](job *ListsJob) {
	starts, sums, sum := job.Starts.Slice(int(job.To)), job.Sums.Slice(int(job.To)+1), uint64(0)
	job.Picks.each(job.From, job.To, func(at, source, count uint64) {
		offsets := kernel.Ptr[T](job.Src).Add(int64(source)).Slice(int(count) + 1)
		for i := range count {
			sum += uint64(offsets[i+1] - offsets[i])
			starts[at+i], sums[at+i+1] = uint64(offsets[i]), sum
		}
	})
	*job.Total.Get() = sum
}

func place(job *ListsJob) {
	if job.Width == 4 {
		placeOf[uint32](job)
	} else {
		placeOf[uint64](job)
	}
}

func placeOf[T uint32 | uint64](job *ListsJob) {
	sums, offsets := job.Sums.Slice(int(job.To)+1), kernel.Ptr[T](job.Dst).Slice(int(job.To)+1)
	if job.From == 0 {
		sums[0], offsets[0] = 0, 0
	}
	for i := job.From + 1; i <= job.To; i++ {
		sums[i] += job.Before
		offsets[i] = T(sums[i])
	}
}
