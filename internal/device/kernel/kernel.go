// Package kernel holds what Go and CUDA code share: addresses, the record of a
// page, and the pairing of a kernel with its Go sibling.
//
// A kernel may read, but not write, the whole of every aligned 16-byte vector
// that overlaps one of its inputs. It touches nothing else outside its buffers.
package kernel

import (
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/pages"
)

// Stage is one step of decoding. Its kernel and its Host function give the same
// bytes and the same code for every job. Jobs of one launch run in any order.
type Stage[Job any] struct {
	Kernel       string
	Threads      int // in a block
	JobsPerBlock int // 0 means 1
	Host         func(*Job)
}

// Page is what the measuring stages know about a page. Each stage takes up
// where the one before left off, and skips a page that has a code. Once a page
// has a code, its other fields and its stages' outputs mean nothing.
type Page struct {
	Data   Ptr[byte] // the bytes that no stage has consumed, at any alignment
	Size   uint32    // of Data; below 2^31
	Values uint32    // that are not null; below 2^31
	Bytes  uint64    // in all of the page's strings
	Code   pages.Code
	// Checksum is 0 unless the page fails its CRC. It keeps its meaning whatever the code.
	Checksum uint32
}

// Report records damage that a gathering job found. Jobs share a status, so the
// highest code wins, whatever their order.
func Report(status Ptr[pages.Code], code pages.Code) {
	word := (*uint32)(status.Get())
	for {
		old := atomic.LoadUint32(word)
		if old >= uint32(code) || atomic.CompareAndSwapUint32(word, old, uint32(code)) {
			return
		}
	}
}
