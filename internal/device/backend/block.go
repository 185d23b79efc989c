package backend

import (
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Block is the reference-counted memory of a Plan.
type Block struct {
	refs        atomic.Int64
	allocations []allocation
	size        int64 // of those on a GPU
	hosts       map[kernel.Ptr[byte]]*memory.Buffer
	kept        []*Block
	lentOn      atomic.Pointer[cuda.Device] // or nil
}

type allocation struct {
	start kernel.Ptr[byte]
	free  func()
}

// NewBlock returns a block without memory, to which the caller has a reference.
func NewBlock() *Block {
	b := new(Block)
	b.refs.Store(1)
	return b
}

// Adopt gives an Arrow buffer an address on the CPU, for as long as the block lives.
func (b *Block) Adopt(buffer *memory.Buffer) kernel.Ptr[byte] {
	buffer.Retain()
	return b.hold(buffer, buffer.Bytes())
}

// hold takes over a reference to a buffer, and maps some of its bytes.
func (b *Block) hold(buffer *memory.Buffer, data []byte) kernel.Ptr[byte] {
	if b.hosts == nil {
		b.hosts = map[kernel.Ptr[byte]]*memory.Buffer{}
	}
	start := kernel.Map(data)
	b.hosts[start] = buffer
	b.allocations = append(b.allocations, allocation{start, func() {
		kernel.Unmap(start)
		buffer.Release()
	}})
	return start
}

func (b *Block) grow(q Queue, size int64) (kernel.Ptr[byte], error) {
	a, err := q.alloc(size)
	if err == nil {
		b.allocations, b.size = append(b.allocations, a), b.size+size
	}
	return a.start, err
}

// Retain adds a reference and returns the block.
func (b *Block) Retain() *Block {
	b.refs.Add(1)
	return b
}

// Release drops a reference, and with the last one frees the memory. A nil
// block has nothing to release.
func (b *Block) Release() {
	if b == nil || b.refs.Add(-1) != 0 {
		return
	}
	allocations, gpu := b.allocations, b.lentOn.Load()
	free := func() {
		for _, a := range allocations {
			a.free()
		}
	}
	if gpu != nil && allocations != nil {
		gpu.FreeAfterWork(b.size, free)
	} else {
		free()
	}
	for _, other := range b.kept {
		if gpu != nil {
			other.Lend(gpu)
		}
		other.Release()
	}
	b.allocations, b.hosts, b.kept = nil, nil, nil
}

// Lend says that another library's kernels, on any stream of a GPU, may read the block's memory and what it keeps.
// That is then freed only after their work. Slices share their memory, so most releases cost no call to the driver.
func (b *Block) Lend(gpu *cuda.Device) { b.lentOn.Store(gpu) }

// Keep makes another block live as long as this one, which is not yet shared.
func (b *Block) Keep(other *Block) {
	if len(b.kept) == 0 || b.kept[len(b.kept)-1] != other {
		b.kept = append(b.kept, other.Retain())
	}
}

// Host returns the Arrow buffer that starts at an address, or nil if neither the block, which may
// be nil, nor one that it keeps has such a buffer.
func (b *Block) Host(start kernel.Ptr[byte]) *memory.Buffer {
	if b == nil {
		return nil
	}
	host := b.hosts[start]
	for i := 0; host == nil && i < len(b.kept); i++ {
		host = b.kept[i].Host(start)
	}
	return host
}

// Extent is some bytes within a block.
type Extent struct {
	Data  kernel.Ptr[byte]
	Size  int64
	Block *Block
}
