package plan

import "sync/atomic"

// Stats is what every step of one read adds its work to, from any goroutine. Package pqgpu
// documents the fields, under the same names.
type Stats struct {
	BytesRead, BytesSkipped, BytesDecompressed atomic.Int64
	Pages, GPUPages                            atomic.Int64

	FilesSkipped, RowGroupsSkipped, RowsSkipped atomic.Int64
	RowGroupsSkippedByDictionary                atomic.Int64
	RowsRejected, RowsDeleted                   atomic.Int64

	HostDecrypted, HostDecompressed, HostDecoded atomic.Int64
	HostRebuilt                                  atomic.Int64
	GPUOutOfMemory, GPULost                      atomic.Bool

	CacheHits, MemoryHeld atomic.Int64
	Clock                 Clock
	// RowsPlanned guesses those of all ranges, before any is rejected. Offset and Limit count those that pass.
	RowsPlanned, Offset, Limit atomic.Int64
}

// RowsExpected guesses how many rows the read gives in all.
func (s *Stats) RowsExpected() int64 {
	return min(max(s.RowsPlanned.Load()-s.RowsRejected.Load(), s.Offset.Load())-s.Offset.Load(), s.Limit.Load())
}
