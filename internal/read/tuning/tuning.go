// Package tuning is the one table of the sizes that make reads fast. None bears on what a read gives.
// The names in brackets are the workloads of bench/make_workloads.py that set each.
package tuning

import (
	"math"
	"runtime"
	"time"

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
	Rate                  int64 // the stored bytes a second that are decoded, or else that a fast network brings
	FirstPass             int64 // the memory of the columns that a filter's first pass takes in its first step
	OnePass               int64 // the stored bytes of a local read from which such a step adds under a third to its time [the shares]
}

// gpu gives a group about a millisecond of PCIe's time, and some hundreds of pages: a launch takes as
// long as its slowest page, however few there are [lineitem-snappy, logs-zstd]. Several groups wait
// for each compute stream, so that kernels never stop [lineitem-gzip].
var gpu = Sizes{
	Ends: 64 * mib, Largest: 256 * mib, PerStoredByte: 6, PerPage: 64 * kib, Widest: 384 * mib, Batch: 512 * mib, PerColumn: 128 * kib,
	LeastGroups: 4, MostGroups: 24, MemoryAhead: math.MaxInt64, EighthsAhead: 5,
	Fetch: 12 * mib, FirstAhead: 96 * mib, MostAhead: 192 * mib, Rate: 12_500e6, FirstPass: 192 * mib, OnePass: 512 * mib,
}

// cpu keeps a group's pages in the cache from one stage to the next [lineitem-snappy]. It works ahead
// in little of the limit, since pages and records have separate heaps that each stay at their peak.
func cpu(cores int64) Sizes {
	return Sizes{
		Ends: 4 * mib, Largest: 8 * mib, PerPage: 4 * kib, Widest: 64 * mib, Batch: 16 * mib, PerColumn: 128 * kib,
		LeastGroups: 1, MostGroups: int(cores) + 1, MemoryAhead: max(cores-1, 1) * 64 * mib, EighthsAhead: 2,
		Fetch: mib, FirstAhead: mib, MostAhead: 2 * mib * cores, Rate: 400e6 * cores, FirstPass: 2 * mib * (cores + 1),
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

// SmallRead is the bytes of pages up to which a read runs in its caller's goroutine alone [the look-ups].
const SmallRead = 512 * kib

// Way says how to read over a link.
type Way struct {
	Call     int64 // the most bytes of one
	Gap      int64 // the most that is read and not used, to save one
	Calls    int   // at once
	CallCost int64 // what each counts for toward a Turn, beyond its bytes
	// Early is how many of a read's first bytes come in calls of a quarter of the size, for the sake of its first batch.
	Early int64
	// Lead is how long before they are needed to ask for bytes: the time of a call, and of a second one if that is late.
	Lead time.Duration
}

// Turn is how much a reader takes on at once, in calls that are smaller [lineitem-1000-row-groups, one column].
const Turn = 256 * kib

// SlowTurn is longer than a turn takes that only copies from the page cache. A longer one has probably waited for a disk.
const SlowTurn = time.Millisecond

// Copiers returns how many readers may copy from the page cache at once. With more threads than cores, one that holds
// the driver's lock is put off for milliseconds, and every other caller of the driver with it. Work ahead of a read's
// caller leaves that most of the cores [the training loops].
func Copiers(callerWaits bool) int {
	cores := runtime.GOMAXPROCS(0)
	if callerWaits {
		return cores
	}
	return (cores + 3) / 4
}

// WayOver returns the way to read over a link, which may be nil.
//
// A core copies 2 to 6 GB/s from the page cache, and PCIe 5 takes 50. With all readers at work on the same few
// staging buffers, those are complete soon and in order, and stay in the cache [comments-none].
// Over a link that has a latency, a call spends about half of its time on bytes: larger ones would end later, and
// smaller ones take more connections to fill the network. A store may also charge for each [the distant store].
func WayOver(link *store.Link) Way {
	if link == nil {
		return Way{Call: mib, Calls: 16, CallCost: 2 * kib}
	}
	m := link.Measures()
	if m.RequestCost == 0 {
		return Way{Call: 4 * mib, Calls: store.Requests, CallCost: Turn}
	}
	w := Way{Call: max(m.RequestCost, mib), Gap: min(m.RequestCost, 128*kib), Calls: m.Requests, CallCost: Turn}
	if !m.HasRate {
		w.Call = max(w.Call, 4*mib)
	} else if w.Call >= 2*mib {
		w.Early = 8 * w.Call
	}
	w.Lead = 3 * time.Duration(float64(m.Latency)*(1+float64(w.Call)/float64(m.RequestCost)))
	return w
}
