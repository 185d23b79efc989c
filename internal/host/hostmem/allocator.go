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
var Pooled memory.Allocator = &pooled{pool: &shared}

// PooledInHeap is Pooled for the pages of a read whose records are in Go's heap. The collector paces
// itself by the memory that it sees in use. If it saw only the records it would run after each, and
// give their memory back to the system just before the next one needs it, at up to twice the time.
var PooledInHeap memory.Allocator = &pooled{pool: &inHeap}

type pooled struct {
	pool  *pool
	frees sync.Map // by first byte
}

func (p *pooled) Allocate(size int) []byte {
	if size <= small {
		return memory.DefaultAllocator.Allocate(size)
	}
	data, free, err := p.pool.get(int64(size))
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
