package cdevice

import (
	"slices"
	"structs"
	"sync"
	"sync/atomic"
	"unsafe"
)

var (
	libc struct {
		calloc, free uintptr
	}
	callbacks Callbacks
	linking   struct {
		once sync.Once
		err  error
	}
)

// Callbacks are C function pointers. They can never be freed, so there is one of each.
type Callbacks struct {
	_                                               structs.HostLayout
	ReleaseSchema, ReleaseArray, DeleteTensor       uintptr
	GetSchema, GetNext, GetLastError, ReleaseStream uintptr
}

// Wrap lets a C library put its own functions around the callbacks. It must come before any export.
func Wrap(wrap func(*Callbacks)) error {
	err := available()
	if err == nil {
		wrap(&callbacks)
	}
	return err
}

// available returns an error unless libc and callbacks are ready.
func available() error {
	linking.once.Do(func() { linking.err = link() })
	return linking.err
}

// owner holds what one struct keeps alive. The struct's private_data is a number
// that leads to it, and nothing leads back, since the struct may move.
type owner struct {
	id       uintptr
	cleanUps []func()
	stream   *stream // if the struct is a Stream
	data     *Data   // if it is an Array
	tree     *tree   // likewise
	below    []Array // likewise: its children or its dictionary
}

var (
	owners    sync.Map // id -> *owner
	lastOwner atomic.Uintptr
)

func newOwner() *owner {
	o := &owner{id: lastOwner.Add(1)}
	owners.Store(o.id, o)
	return o
}

// ownerOf returns nil for a struct that has been released.
func ownerOf(privateData uintptr) *owner {
	found, _ := owners.Load(privateData)
	o, _ := found.(*owner)
	return o
}

// onRelease adds a step to release. As with defer, the last runs first.
func (o *owner) onRelease(cleanUp func()) { o.cleanUps = append(o.cleanUps, cleanUp) }

// release frees what a struct owns, unless that has been done.
func release(privateData uintptr) {
	found, ok := owners.LoadAndDelete(privateData)
	if !ok {
		return
	}
	o := found.(*owner)
	for _, cleanUp := range slices.Backward(o.cleanUps) {
		cleanUp()
	}
	for i := range o.below {
		o.below[i].drop()
	}
	if o.data != nil {
		o.data.release()
	}
}

// Live returns the number of structs, children included, that await release.
func Live() (n int) {
	for range owners.Range {
		n++
	}
	return n
}

// calloc returns n zeroed elements of C memory, whose address is never nil.
func calloc[T any](n int) []T {
	address := invoke(libc.calloc, uintptr(max(n, 1)), unsafe.Sizeof(*new(T)))
	if address == 0 {
		panic("arrowdev: out of C memory") // As make and cgo's malloc do.
	}
	return unsafe.Slice(*(**T)(unsafe.Pointer(&address)), max(n, 1))[:n]
}

func free[T any](elements []T) {
	invoke(libc.free, uintptr(unsafe.Pointer(unsafe.SliceData(elements))))
}

// alloc is calloc for memory that an owner frees.
func alloc[T any](o *owner, n int) []T {
	elements := calloc[T](n)
	o.onRelease(func() { free(elements) })
	return elements
}

// cString returns a copy of s in C memory, with a NUL after it.
func cString(o *owner, s string) *byte {
	data := alloc[byte](o, len(s)+1)
	copy(data, s)
	return &data[0]
}

// allocChildren returns pointers to n structs, which count as released until
// they are filled, and which are released along with their owner.
func allocChildren(o *owner, n int) []*Schema {
	if n == 0 {
		return nil
	}
	structs, pointers := alloc[Schema](o, n), alloc[*Schema](o, n)
	for i := range structs {
		pointers[i] = &structs[i]
		o.onRelease(structs[i].drop)
	}
	return pointers
}

// A consumer may have put its own callback in a child, so drop calls whichever
// is there. Ours needs no trip through C.

func (s *Schema) drop() {
	if s.Release == callbacks.ReleaseSchema {
		releaseSchema(s)
	} else if s.Release != 0 {
		invoke(s.Release, uintptr(unsafe.Pointer(s)))
	}
}

func (a *Array) drop() {
	if a.Release == callbacks.ReleaseArray {
		releaseArray(a)
	} else if a.Release != 0 {
		invoke(a.Release, uintptr(unsafe.Pointer(a)))
	}
}

// store writes a consumer's struct as plain bytes. An assignment would show the
// garbage collector the pointers that it overwrites, which may be uninitialised.
func store[T any](dst, src *T) {
	size := unsafe.Sizeof(*src)
	copy(unsafe.Slice((*byte)(unsafe.Pointer(dst)), size), unsafe.Slice((*byte)(unsafe.Pointer(src)), size))
}
