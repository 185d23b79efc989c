package schedule

import (
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// Stats counts a read's work so far.
type Stats struct {
	BytesRead, BytesSkipped, BytesDecompressed int64
	Pages, GPUPages                            int64
	RowsRejected                               int64            // by the filter
	Host                                       measure.HostWork // for GPUPages
	OutOfMemory, Lost                          bool             // why the CPU took over from a GPU
}

// measured returns the work of measuring some pages.
func measured(group *measure.Group, device backend.Device, work measure.HostWork) (s Stats) {
	for _, set := range group.Sets {
		for _, p := range set {
			s.Pages, s.BytesDecompressed = s.Pages+1, s.BytesDecompressed+int64(p.DecodedSize)
		}
	}
	if device.IsGPU() {
		s.GPUPages, s.Host = s.Pages, work
	}
	return s
}

// counter is Stats for any number of goroutines.
type counter struct {
	mu    sync.Mutex
	stats Stats
}

func (c *counter) get() Stats {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stats
}

func (c *counter) add(more Stats) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.stats
	s.BytesRead += more.BytesRead
	s.BytesSkipped += more.BytesSkipped
	s.BytesDecompressed += more.BytesDecompressed
	s.RowsRejected += more.RowsRejected
	s.Pages += more.Pages
	s.GPUPages += more.GPUPages
	s.Host.Decrypted += more.Host.Decrypted
	s.Host.Decompressed += more.Host.Decompressed
	s.Host.Decoded += more.Host.Decoded
	s.OutOfMemory, s.Lost = s.OutOfMemory || more.OutOfMemory, s.Lost || more.Lost
}
