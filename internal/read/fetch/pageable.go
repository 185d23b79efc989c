package fetch

import (
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

// pageable is a piece in ordinary memory, for a source that may keep it waiting. A GPU's
// few pinned buffers serve all reads, so it borrows them only once its bytes have come.
type pageable struct {
	q    backend.Queue
	dst  kernel.Ptr[byte]
	data []byte
}

var sparePageables recycle.Pool[pageable]

func newPageable(q backend.Queue, dst kernel.Ptr[byte], size int) *pageable {
	p := sparePageables.Get()
	p.q, p.dst, p.data = q, dst, slices.Grow(p.data, size)[:size]
	return p
}

func (p *pageable) Send() error { return backend.Upload(p.q, p.dst, p.data) }

func (p *pageable) Bytes() []byte { return p.data }

func (p *pageable) Return() {
	*p = pageable{data: p.data[:0]}
	sparePageables.Put(p)
}
