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
}
