package delta

import (
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// IntegersJob is one DELTA_BINARY_PACKED page.
type IntegersJob struct {
	Page  kernel.Ptr[kernel.Page]
	Out   kernel.Ptr[byte] // gets the PLAIN values; aligned to Width
	Width uint32           // of a value, in bytes: 4 or 8
}

// Integers turns a page's deltas into PLAIN values. Sums wrap.
var Integers = kernel.Stage[IntegersJob]{Kernel: "delta_integers", Threads: threads, Host: integers}

func integers(job *IntegersJob) {
	page := job.Page.Get()
	if page.Code != pages.OK || page.Values == 0 {
		return
	}
	s := open(page.Data.Slice(int(page.Size)), page.Values)
	s.left = page.Values - 1 // Nothing follows the stream, so its end does not matter.
	if job.Width == 4 {
		decode(kernel.Ptr[uint32](job.Out).Slice(int(page.Values)), &s)
	} else {
		decode(kernel.Ptr[uint64](job.Out).Slice(int(page.Values)), &s)
	}
	page.Code = s.code
}
