package column

import (
	"errors"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// Kind names one of Arrow's physical layouts:
// https://arrow.apache.org/docs/format/Columnar.html#buffer-listing-for-each-layout.
type Kind int

// The layouts, with their buffers.
const (
	NullKind      Kind = iota // no buffers
	BoolKind                  // validity, bitmap
	FixedKind                 // validity, values or dictionary indices
	BinaryKind                // validity, offsets, bytes
	ListKind                  // validity, offsets; one child
	FixedListKind             // validity; one child
	StructKind                // validity; children
	ViewKind                  // validity, views, and any number of data buffers
)

// The places of buffers in Array.Buffers.
const (
	ValidityBuffer = 0
	ValuesBuffer   = 1
	OffsetsBuffer  = 1
	BytesBuffer    = 2
	ViewsBuffer    = 1
	DataBuffers    = 2 // and all after it
)

// Layout is how the arrays of a type are stored.
type Layout struct {
	Kind    Kind
	Buffers int // but for the data buffers of views
	// Width is the bytes of a value, a view or an offset, or a child's elements in one row.
	Width int64
}

// LayoutOf returns a type's layout, or an error if devices cannot hold it.
func LayoutOf(t arrow.DataType) (Layout, error) {
	t = Storage(t)
	switch t.ID() {
	case arrow.NULL:
		return Layout{NullKind, 0, 0}, nil
	case arrow.BOOL:
		return Layout{BoolKind, 2, 0}, nil
	case arrow.BINARY, arrow.STRING:
		return Layout{BinaryKind, 3, 4}, nil
	case arrow.LARGE_BINARY, arrow.LARGE_STRING:
		return Layout{BinaryKind, 3, 8}, nil
	case arrow.BINARY_VIEW, arrow.STRING_VIEW:
		return Layout{ViewKind, 2, int64(arrow.ViewHeaderSizeBytes)}, nil
	case arrow.LIST, arrow.MAP:
		return Layout{ListKind, 2, 4}, nil
	case arrow.LARGE_LIST:
		return Layout{ListKind, 2, 8}, nil
	case arrow.FIXED_SIZE_LIST:
		return Layout{FixedListKind, 1, int64(t.(*arrow.FixedSizeListType).Len())}, nil
	case arrow.STRUCT:
		return Layout{StructKind, 1, 1}, nil
	}
	if fixed, ok := t.(arrow.FixedWidthDataType); ok {
		return Layout{FixedKind, 2, int64(fixed.BitWidth() / 8)}, nil
	}
	return Layout{}, fmt.Errorf("%w: device arrays of type %s", errors.ErrUnsupported, t)
}

// Storage returns the type that an extension type is stored as, and any other
// type as it is.
func Storage(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return Storage(extension.StorageType())
	}
	return t
}

// Address returns where a buffer is for code outside this module: a CUdeviceptr,
// or on the CPU a host address. It is 0 for an absent buffer.
func (b Buffer) Address(device backend.Device) uintptr {
	if device.IsGPU() {
		return uintptr(b.Data)
	}
	return uintptr(unsafe.Pointer(b.HostPointer()))
}

// nothing is where empty buffers on the CPU point: consumers take a null pointer
// for an absent buffer, and an address past a buffer's end is no Go pointer.
var nothing = new([backend.Alignment]byte)

// HostPointer returns the first byte of a buffer on the CPU, or nil for an
// absent one.
func (b Buffer) HostPointer() *byte {
	switch {
	case b.Data == 0:
		return nil
	case b.Size == 0:
		return &nothing[0]
	}
	return b.Data.Get()
}
