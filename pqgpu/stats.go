package pqgpu

import (
	"sync/atomic"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Stats describes a read's work, which runs ahead of the batches taken. Work that is done again,
// after a read has given way in a [MemoryBudget] or left a GPU, counts again.
type Stats struct {
	// Backend is GPU if the read demanded it or any page was decoded there, and
	// otherwise CPU.
	Backend Backend

	// Rows have been given, of about RowsExpected. That falls as a filter rejects rows, is 0 until the
	// first footers are read, and equals Rows once the read has given all.
	Rows, RowsExpected int64

	// The time of the read so far, by what held it up. It waits for the store while the next rows' bytes or
	// footers are on their way, for the device while they are decoded, and for the caller between batches.
	WaitedForStore, WaitedForDevice, WaitedForCaller time.Duration

	Requests   int64 // to a store or an io.ReaderAt that is not the disk or memory
	Retries    int64 // requests that were made again, after a failure or because they were slow
	CacheHits  int64 // files whose footers were in the dataset's [MetadataCache]
	MemoryHeld int64 // the bytes that count against the memory limit at the moment

	BytesRead         int64 // from the files, not counting their footers
	BytesSkipped      int64 // of the pages that were passed over for having no wanted row, outside RowGroupsSkipped
	BytesDecompressed int64 // of the pages decoded
	Pages             int64 // decoded, dictionaries included
	GPUPages          int64 // those of Pages that the GPU backend decoded

	// What a filter ruled out without decoding it. The rows and row groups of a file
	// that was never opened are not known, and do not count.
	FilesSkipped, RowGroupsSkipped, RowsSkipped int64
	// Those of RowGroupsSkipped in which no entry of a dictionary passes the filter.
	RowGroupsSkippedByDictionary int64
	// RowsRejected had the filter's columns decoded, and failed it.
	RowsRejected int64
	// RowsDeleted were left out by WithDeletedRows, from the row groups that no filter ruled out.
	RowsDeleted int64

	// Those of GPUPages for which the host did a step that has no kernel.
	HostDecrypted, HostDecompressed, HostDecoded int64
	// HostRebuilt counts the VARIANT values of a read on the GPU that the host rebuilt from their shredded columns.
	HostRebuilt int64

	// GPUOutOfMemory says that Auto moved pages to the CPU for want of GPU memory.
	GPUOutOfMemory bool
	// GPULost says that Auto has kept to the CPU since a sticky CUDA error, such as an illegal
	// address in any kernel of the process. Only a new process can use that GPU again.
	GPULost bool
}

// Monitor gives the [Stats] of a read that has no reader to ask, such as a loop over [Rows]. The zero value is ready to use.
type Monitor struct{ latest atomic.Pointer[watched] }

// WithMonitor has a monitor follow the read, in place of any earlier one.
func WithMonitor(m *Monitor) ReadOption {
	return func(s *readSettings) { s.monitor = m }
}

// Stats returns the work so far of the latest read, or zeros if none has begun. Any goroutine may call it, at any time.
func (m *Monitor) Stats() Stats {
	if w := m.latest.Load(); w != nil {
		return w.stats()
	}
	return Stats{}
}

// Stats returns the work done so far. Any goroutine may call it, at any time.
func (r *reader) Stats() Stats { return r.watched.stats() }

// watched is where a read counts its work.
type watched struct {
	plan.Stats
	tally    store.Tally
	rows     atomic.Int64
	onGPU    atomic.Bool // it demands one
	complete atomic.Bool
}

func (w *watched) stats() Stats {
	waits := w.Clock.Spent()
	stats := Stats{
		Backend: CPU, Rows: w.rows.Load(),
		WaitedForStore: waits[plan.ForStore], WaitedForDevice: waits[plan.ForDevice], WaitedForCaller: waits[plan.ForCaller],
		Requests: w.tally.Requests.Load(), Retries: w.tally.Retries.Load(), CacheHits: w.CacheHits.Load(), MemoryHeld: w.MemoryHeld.Load(),
		BytesRead: w.BytesRead.Load(), BytesSkipped: w.BytesSkipped.Load(), BytesDecompressed: w.BytesDecompressed.Load(),
		GPUPages: w.GPUPages.Load(), Pages: w.Pages.Load(),
		HostDecrypted: w.HostDecrypted.Load(), HostDecompressed: w.HostDecompressed.Load(), HostDecoded: w.HostDecoded.Load(),
		HostRebuilt:  w.HostRebuilt.Load(),
		FilesSkipped: w.FilesSkipped.Load(), RowGroupsSkipped: w.RowGroupsSkipped.Load(), RowsSkipped: w.RowsSkipped.Load(),
		RowGroupsSkippedByDictionary: w.RowGroupsSkippedByDictionary.Load(),
		RowsRejected:                 w.RowsRejected.Load(), RowsDeleted: w.RowsDeleted.Load(),
		GPUOutOfMemory: w.GPUOutOfMemory.Load(), GPULost: w.GPULost.Load(),
	}
	if stats.RowsExpected = stats.Rows; !w.complete.Load() {
		stats.RowsExpected = max(w.RowsExpected(), stats.Rows)
	}
	if w.onGPU.Load() || stats.GPUPages > 0 {
		stats.Backend = GPU
	}
	return stats
}
