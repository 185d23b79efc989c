package backend

import (
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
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
	*p = Plan{parts: p.parts}
}

// Size returns the bytes planned so far.
func (p *Plan) Size() int64 { return p.size }

// Commit allocates the planned memory. The caller owns one reference to it.
func (p *Plan) Commit(q Queue) (*Block, error) {
	block := NewBlock()
	var err error
	switch {
	case len(p.parts) == 0:
	case p.Allocator != nil && !q.Device().IsGPU():
		p.commitToArrow(q, block)
	case q.Checks().Isolate:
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
	if m, ok := q.(metered); ok {
		size := p.size
		m.meter.Allocated(size)
		block.allocations = append(block.allocations, allocation{free: func() { m.meter.Freed(size) }})
	}
	for _, part := range p.parts {
		buffer := hostmem.NewBuffer(p.Allocator, int(max(part.size, 1)))
		start := block.hold(buffer, buffer.Buf())
		*part.address = uint64(start)
		if part.zeroed {
			q.Zero(start, part.size)
		}
	}
}
