package backend

import (
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

const (
	// Alignment is that of every part of a Plan, as Arrow recommends.
	Alignment = 64
	// vectorSize is the widest load of a kernel.
	vectorSize = 16
)

// Plan collects the buffers of a step, so that one allocation and one fill of
// zeros serve them all.
type Plan struct {
	// Allocator, on the CPU, gives each part an Arrow buffer: see Block.Host.
	Allocator memory.Allocator

	parts        []part
	size, zeroed int64
}

type part struct {
	address *uint64
	size    int64
	zeroed  bool
}

// Reserve plans count elements, and Commit stores their address in *ptr. The
// address is never nil.
func Reserve[T any](p *Plan, ptr *kernel.Ptr[T], count int64) {
	p.add(part{address: (*uint64)(ptr), size: count * int64(unsafe.Sizeof(*new(T)))})
}

// ReserveZeroed is Reserve for memory that starts as zeros, up to a multiple of
// Alignment.
func ReserveZeroed[T any](p *Plan, ptr *kernel.Ptr[T], count int64) {
	size := roundUp(count*int64(unsafe.Sizeof(*new(T))), Alignment)
	p.add(part{address: (*uint64)(ptr), size: size, zeroed: true})
	p.zeroed += size
}

func (p *Plan) add(part part) {
	p.parts = append(p.parts, part)
	p.size += roundUp(part.size, Alignment)
}

// roundUp returns the least positive multiple of unit that holds size.
func roundUp(size, unit int64) int64 { return max((size+unit-1)/unit, 1) * unit }

// Reset empties the plan, and keeps its table for the next.
func (p *Plan) Reset() {
	recycle.Empty(&p.parts)
	p.size, p.zeroed = 0, 0
}

// Size returns the bytes planned so far.
func (p *Plan) Size() int64 { return p.size }

// Commit allocates the planned memory. The caller owns one reference to it.
func (p *Plan) Commit(q Queue) (*Block, error) {
	block := &Block{}
	block.refs.Store(1)
	var err error
	switch {
	case len(p.parts) == 0:
	case p.Allocator != nil && !q.Device().IsGPU():
		p.commitToArrow(q, block)
	case Isolate.Load():
		err = p.commitApart(q, block)
	default:
		err = p.commitTogether(q, block)
	}
	if err != nil {
		block.Release()
		return nil, err
	}
	return block, nil
}

func (p *Plan) commitTogether(q Queue, block *Block) error {
	start, err := block.grow(q, p.size)
	if err != nil {
		return err
	}
	q.Zero(start, p.zeroed)
	zeroed, rest := start, start.Add(p.zeroed)
	for _, part := range p.parts {
		next := &rest
		if part.zeroed {
			next = &zeroed
		}
		*part.address = uint64(*next)
		*next = next.Add(roundUp(part.size, Alignment))
	}
	return nil
}

func (p *Plan) commitApart(q Queue, block *Block) error {
	for _, part := range p.parts {
		size := roundUp(part.size, vectorSize)
		start, err := block.grow(q, size)
		if err != nil {
			return err
		}
		*part.address = uint64(start)
		if part.zeroed {
			q.Zero(start, size)
		} else { // Kernels may load the padding, so initcheck must find it written.
			q.Zero(start.Add(part.size), size-part.size)
		}
	}
	return nil
}

func (p *Plan) commitToArrow(q Queue, block *Block) {
	block.hosts = make(map[kernel.Ptr[byte]]*memory.Buffer, len(p.parts))
	for _, part := range p.parts {
		buffer := memory.NewResizableBuffer(p.Allocator)
		buffer.Resize(int(roundUp(part.size, Alignment)))
		start := kernel.Map(buffer.Bytes())
		block.hosts[start] = buffer
		block.allocations = append(block.allocations, allocation{start, func() {
			kernel.Unmap(start)
			buffer.Release()
		}})
		*part.address = uint64(start)
		if part.zeroed {
			q.Zero(start, part.size)
		}
	}
}

// Block is the reference-counted memory of a Plan.
type Block struct {
	refs        atomic.Int64
	allocations []allocation
	hosts       map[kernel.Ptr[byte]]*memory.Buffer
}

type allocation struct {
	start kernel.Ptr[byte]
	free  func()
}

func (b *Block) grow(q Queue, size int64) (kernel.Ptr[byte], error) {
	a, err := q.alloc(size)
	if err == nil {
		b.allocations = append(b.allocations, a)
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
	for _, a := range b.allocations {
		a.free()
	}
	b.allocations, b.hosts = nil, nil
}

// Keep makes another block live as long as this one, which is not yet shared.
func (b *Block) Keep(other *Block) {
	b.allocations = append(b.allocations, allocation{free: other.Retain().Release})
}

// Host returns the Arrow buffer that starts at an address, or nil if the plan's
// Allocator gave none.
func (b *Block) Host(start kernel.Ptr[byte]) *memory.Buffer { return b.hosts[start] }

// Extent is some bytes within a block.
type Extent struct {
	Data  kernel.Ptr[byte]
	Size  int64
	Block *Block
}
