package backend

import (
	"cmp"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
)

// StagingSize is the size of a pinned staging buffer. Smaller uploads do not fill
// PCIe, and larger ones delay the first upload and take longer to pin.
const StagingSize = 4 << 20

// Staging is host memory whose bytes are on their way to a device.
type Staging interface {
	// Bytes may be written until Send, and read until Return.
	Bytes() []byte
	// Send starts the upload. Queue.AwaitUploads waits for it.
	Send() error
	Return()
}

// Upload sends bytes of any size to the queue's device, ahead of the queue's commands.
func Upload(q Queue, dst kernel.Ptr[byte], src []byte) error {
	return inStagingBuffers(dst, src, q.Fill)
}

func inStagingBuffers(dst kernel.Ptr[byte], src []byte, fill func(kernel.Ptr[byte], int, func([]byte) error) error) error {
	for part := range slices.Chunk(src, StagingSize) {
		err := fill(dst, len(part), func(staged []byte) error {
			copy(staged, part)
			return nil
		})
		if err != nil {
			return err
		}
		dst = dst.Add(int64(len(part)))
	}
	return nil
}

// inPlace is the CPU's staging buffer, which is its own destination.
type inPlace []byte

func (p inPlace) Bytes() []byte { return p }
func (inPlace) Send() error     { return nil }
func (inPlace) Return()         {}

func (g *gpu) Stage(dst kernel.Ptr[byte], size int, slow bool) (Staging, error) {
	if slow || size > StagingSize {
		data, free, err := hostmem.Get(int64(size))
		if err != nil {
			return nil, err
		}
		return &pageable{g, dst, data, free}, nil
	}
	s, err := g.up.borrow()
	if err != nil {
		return nil, err
	}
	return pinned{s, g, dst, size}, nil
}

// fill stages size bytes, has them written, and sends them.
func (g *gpu) fill(dst kernel.Ptr[byte], size int, write func([]byte) error) error {
	staging, err := g.Stage(dst, size, false)
	if err != nil {
		return err
	}
	defer staging.Return()
	if err := write(staging.Bytes()); err != nil {
		return err
	}
	return staging.Send()
}

// pinned is a staging buffer from a GPU's ring.
type pinned struct {
	*slot
	gpu  *gpu
	dst  kernel.Ptr[byte]
	size int
}

func (p pinned) Bytes() []byte { return p.data[:p.size] }

func (p pinned) Return() {
	p.slot.Return()
	p.gpu.unpark()
}

func (p pinned) Send() error {
	stream := p.gpu.uploads[p.gpu.sent.Add(1)%uploadStreams]
	err := p.gpu.step(nil, stream, UploadStep, func() error { return stream.Upload(uint64(p.dst), p.Bytes()) })
	if err = cmp.Or(err, p.guard(stream)); err != nil {
		insist(stream.Sync)
	}
	return err
}

// pageable is a staging buffer in ordinary memory. A GPU's few pinned buffers serve all
// reads, so it borrows them only once its bytes are there.
type pageable struct {
	gpu  *gpu
	dst  kernel.Ptr[byte]
	data []byte
	free func()
}

func (p *pageable) Bytes() []byte { return p.data }
func (p *pageable) Send() error   { return inStagingBuffers(p.dst, p.data, p.gpu.fill) }
func (p *pageable) Return()       { p.free() }
