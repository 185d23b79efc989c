package kernel

import (
	"sync"
	"unsafe"
)

// Ptr is the address of a T in a backend's memory, and 0 is nil. On a GPU it
// is a device pointer. On the CPU it is a mapped buffer's number and an offset
// in it, so the Go siblings are bounds-checked and jobs hide no Go pointers.
//
//	| buffer: 24 bits | offset: 40 bits |
type Ptr[T any] uint64

const (
	offsetBits = 40
	shelfSize  = 1 << 12
)

// mapped holds the CPU backend's buffers. Shelves never move, so a lookup takes
// no lock: whoever holds a Ptr got it after its entry was written.
var mapped struct {
	sync.Mutex
	shelves [shelfSize]*[shelfSize][]byte
	free    []uint64
	last    uint64

	bytes, peak int64
}

// Map gives a host buffer an address, until Unmap.
func Map(data []byte) Ptr[byte] {
	mapped.Lock()
	defer mapped.Unlock()
	var id uint64
	if n := len(mapped.free); n > 0 {
		id, mapped.free = mapped.free[n-1], mapped.free[:n-1]
	} else {
		mapped.last++
		id = mapped.last
	}
	shelf := &mapped.shelves[id/shelfSize]
	if *shelf == nil {
		*shelf = new([shelfSize][]byte)
	}
	(*shelf)[id%shelfSize] = data[:len(data):len(data)]
	mapped.bytes += int64(len(data))
	mapped.peak = max(mapped.peak, mapped.bytes)
	return Ptr[byte](id << offsetBits)
}

// Unmap forgets an address that Map returned.
func Unmap(p Ptr[byte]) {
	mapped.Lock()
	defer mapped.Unlock()
	id := uint64(p) >> offsetBits
	entry := &mapped.shelves[id/shelfSize][id%shelfSize]
	mapped.bytes, *entry = mapped.bytes-int64(len(*entry)), nil
	mapped.free = append(mapped.free, id)
}

// Mapped returns how many host buffers have an address.
func Mapped() int {
	mapped.Lock()
	defer mapped.Unlock()
	return int(mapped.last) - len(mapped.free)
}

// MappedPeak returns the most bytes that had an address at once, since the last call.
func MappedPeak() (peak int64) {
	mapped.Lock()
	defer mapped.Unlock()
	peak, mapped.peak = mapped.peak, mapped.bytes
	return peak
}

// Add returns the address n elements further on.
func (p Ptr[T]) Add(n int64) Ptr[T] {
	return p + Ptr[T](n*int64(unsafe.Sizeof(*new(T))))
}

// Mapping returns the address that Map gave the buffer which holds a CPU address.
func (p Ptr[T]) Mapping() Ptr[T] { return p >> offsetBits << offsetBits }

// Slice returns the n elements at a CPU address. It is nil for a nil address.
func (p Ptr[T]) Slice(n int) []T {
	if p == 0 || n == 0 {
		return nil
	}
	id, offset := uint64(p)>>offsetBits, uint64(p)&(1<<offsetBits-1)
	return As[T](mapped.shelves[id/shelfSize][id%shelfSize][offset:][:n*int(unsafe.Sizeof(*new(T)))])
}

// Get returns the element at a CPU address.
func (p Ptr[T]) Get() *T { return &p.Slice(1)[0] }

// Bytes returns the memory of a slice whose elements hold no Go pointers.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

// As returns the whole Ts in some memory, which must be aligned for them.
func As[T any](data []byte) []T {
	size := int(unsafe.Sizeof(*new(T)))
	if len(data) < size {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/size)
}
