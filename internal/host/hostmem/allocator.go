package hostmem

import (
	"strings"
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
