// Package column holds Arrow arrays in a backend's memory.
package column

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Array is an Arrow array. It never changes once it is complete.
//
// Its bitmaps, BOOL values included, are aligned to 64 bytes and hold zeros from
// their last bit to a multiple of 64 bytes. An array without nulls may lack its
// validity bitmap. It has no offset of its own, and the offsets of its strings or
// lists start at zero.
type Array struct {
	Type       arrow.DataType
	Len        int64
	Nulls      int64    // exact
	Buffers    []Buffer // as in the C data interface: validity first; none for the null type
	Children   []*Array
	Dictionary *Array
	ListSize   int64 // of each of its lists, if they have offsets and are known to be of one size; or 0

	Device backend.Device
	Block  *backend.Block // keeps this array's buffers alive, and those of the arrays below it
}

// Buffer is one buffer of an array. An absent one has a nil address.
type Buffer struct {
	Data kernel.Ptr[byte]
	Size int64 // bytes in use, without padding
}

// Batch is a set of columns of one length.
type Batch struct {
	Schema  *arrow.Schema
	Rows    int64
	Columns []*Array

	Device backend.Device
	Block  *backend.Block // keeps all columns alive; its references are the batch's
}

// Held is a buffer on its own, with what keeps it alive.
type Held struct {
	Buffer
	Device backend.Device
	Block  *backend.Block
}
