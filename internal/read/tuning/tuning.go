// Package tuning is the one table of the sizes that make reads fast. None bears on what a read gives.
// The names in brackets are the workloads of bench/make_workloads.py that set each.
package tuning

import (
	"math"
	"runtime"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

// Sizes says how work is cut up for a device. A page group is sized by its weight, which is at least its memory.
type Sizes struct {
	Ends, Largest int64 // weights: at the start and the end of a read, and in between
	PerStoredByte int64 // the least weight of each, so that a group's upload is short
	PerPage       int64 // stands for the host's work on a page
	Widest        int64 // the memory up to which a group grows to have a page of every column
	Batch         int64 // the most bytes of one, and about the most that a group makes ahead of the caller
	PerColumn     int64 // what a batch may have for each, if that is more: each costs some microseconds [features-1000-columns]

	LeastGroups, MostGroups int   // that may have started and not be consumed
	MemoryAhead             int64 // of those
	EighthsAhead            int64 // likewise, of the memory limit

	Fetch                 int64 // the stored bytes that share an allocation
	FirstAhead, MostAhead int64 // the stored bytes that are fetched ahead of page groups: at first, and later
	FirstPass             int64 // the memory of the columns that a filter's first pass takes in its first step
}

// gpu gives a group about a millisecond of PCIe's time, and some hundreds of pages: a launch takes as
// long as its slowest page, however few there are [lineitem-snappy, logs-zstd]. Several groups wait
// for each compute stream, so that kernels never stop [lineitem-gzip].
var gpu = Sizes{
	Ends: 64 * mib, Largest: 256 * mib, PerStoredByte: 6, PerPage: 64 * kib, Widest: 384 * mib, Batch: 512 * mib, PerColumn: 128 * kib,
	LeastGroups: 4, MostGroups: 24, MemoryAhead: math.MaxInt64, EighthsAhead: 5,
	Fetch: 12 * mib, FirstAhead: 96 * mib, MostAhead: 192 * mib, FirstPass: 192 * mib,
}

// cpu keeps a group's pages in the cache from one stage to the next [lineitem-snappy]. It works ahead
// in little of the limit, since pages and records have separate heaps that each stay at their peak.
func cpu(cores int64) Sizes {
	return Sizes{
		Ends: 4 * mib, Largest: 8 * mib, PerPage: 4 * kib, Widest: 64 * mib, Batch: 16 * mib, PerColumn: 128 * kib,
		LeastGroups: 1, MostGroups: int(cores) + 1, MemoryAhead: max(cores-1, 1) * 64 * mib, EighthsAhead: 2,
		Fetch: mib, FirstAhead: mib, MostAhead: 2 * mib * cores, FirstPass: 2 * mib * (cores + 1),
	}
}

// SizesFor returns those of the CPU or of a GPU, whose outputs may be records on the host.
func SizesFor(isGPU, records bool) Sizes {
	if !isGPU {
		return cpu(int64(runtime.GOMAXPROCS(0)))
	}
	s := gpu
	if records { // Downloads take longer than uploads, so they should start soon and never stop [comments-snappy].
		s.Ends, s.Largest, s.Batch = 24*mib, 96*mib, 64*mib
	}
	return s
}

// Way says how to read over a link.
type Way struct {
	Call     int64 // the most bytes of one
	Gap      int64 // the most that is read and not used, to save one
	Calls    int   // at once
	CallCost int64 // what each counts for toward a Turn, beyond its bytes
	Ahead    int64 // the stored bytes that must be fetched ahead, to keep so many calls going
}

// Turn is how much a reader takes on at once, in calls that are smaller [lineitem-1000-row-groups, one column].
const Turn = 256 * kib

// WayOver returns the way to read over a link, which may be nil.
//
// A core copies 2 to 6 GB/s from the page cache, and PCIe 5 takes 50. With all readers at work on the same few
// staging buffers, those are complete soon and in order, and stay in the cache [comments-none].
// Any other source may charge for each call, which should also spend most of its time on bytes.
func WayOver(link *store.Link) Way {
	if link == nil {
		return Way{Call: mib, Calls: 16, CallCost: 2 * kib}
	}
	cost := link.RequestCost()
	return Way{
		Call: min(max(3*cost, 4*mib), 8*mib), Gap: min(cost, 128*kib), Calls: store.Requests, CallCost: Turn,
		Ahead: min(store.Requests*8*cost, 512*mib),
	}
}
