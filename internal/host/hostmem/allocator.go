package hostmem

import (
	"strings"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow/memory"
)

// IsCollected reports whether an allocator's memory is the garbage collector's.
func IsCollected(mem memory.Allocator) bool {
	_, ok := mem.(*memory.GoAllocator)
	return ok
}

// NewBuffer returns an Arrow buffer whose size bytes may hold anything, and whose padding is zero.
//
// Memory from Go's allocator is never used again before it is collected: programs keep slices
// of a record's values after they release it, and with that allocator it is safe.
func NewBuffer(mem memory.Allocator, size int) *memory.Buffer {
	if size > small && IsCollected(mem) {
		mem = unzeroed{mem}
	}
	buffer := memory.NewResizableBuffer(mem)
	buffer.Resize(size)
	clear(buffer.Buf()[size:])
	return buffer
}

// unzeroed is Go's allocator without the zeroing, which costs as much as most stages.
type unzeroed struct{ memory.Allocator }

func (unzeroed) Allocate(size int) []byte {
	var b strings.Builder // Its Grow is the one way to such memory.
	b.Grow(size + alignment)
	b.WriteByte(0)
	start := unsafe.StringData(b.String())
	skip := int(-uintptr(unsafe.Pointer(start)) % alignment)
	return unsafe.Slice(start, b.Cap())[skip : skip+size : skip+size]
}

// Pooled is an allocator whose memory is used again as soon as it is freed. It is not zeroed.
var Pooled memory.Allocator = new(pooled)

type pooled struct{ frees sync.Map } // by first byte

func (p *pooled) Allocate(size int) []byte {
	if size <= small {
		return memory.DefaultAllocator.Allocate(size)
	}
	data, free, err := Get(int64(size))
	if err != nil {
		panic(err) // An allocator has no other way.
	}
	p.frees.Store(&data[0], free)
	return data
}

func (p *pooled) Reallocate(size int, old []byte) []byte {
	data := p.Allocate(size)
	copy(data, old)
	p.Free(old)
	return data
}

func (p *pooled) Free(data []byte) {
	if free, ok := p.frees.LoadAndDelete(unsafe.SliceData(data)); ok {
		free.(func())()
	}
}
