// Package cdevice exports device arrays through Arrow's C interfaces, without cgo:
//
//	https://arrow.apache.org/docs/format/CDataInterface.html
//	https://arrow.apache.org/docs/format/CDeviceDataInterface.html
//
// All that a struct points to is in C memory, but for the buffers of the CPU
// backend, which are pinned. Every struct, child or not, has an owner of its own,
// so that a consumer can move it and release it in any order, from any thread. The
// buffers go with the last struct of their export.
package cdevice

import "structs"

// Bits of Schema.Flags.
const (
	flagDictionaryOrdered = 1
	flagNullable          = 2
	flagMapKeysSorted     = 4
)

// Values of ArrowDeviceType.
const (
	DeviceCPU  = 1
	DeviceCUDA = 2
)

// Schema is struct ArrowSchema.
type Schema struct {
	_           structs.HostLayout
	Format      *byte
	Name        *byte
	Metadata    *byte
	Flags       int64
	NumChildren int64
	Children    **Schema
	Dictionary  *Schema
	Release     uintptr
	PrivateData uintptr
}

// Array is struct ArrowArray.
type Array struct {
	_           structs.HostLayout
	Length      int64
	NullCount   int64
	Offset      int64
	NumBuffers  int64
	NumChildren int64
	Buffers     *uintptr
	Children    **Array
	Dictionary  *Array
	Release     uintptr
	PrivateData uintptr
}

// DeviceArray is struct ArrowDeviceArray.
type DeviceArray struct {
	_          structs.HostLayout
	Array      Array
	DeviceID   int64
	DeviceType int32
	SyncEvent  *uintptr // a pointer to a CUevent, not the CUevent itself
	Reserved   [3]int64
}

// Stream is struct ArrowDeviceArrayStream.
type Stream struct {
	_            structs.HostLayout
	DeviceType   int32
	GetSchema    uintptr
	GetNext      uintptr
	GetLastError uintptr
	Release      uintptr
	PrivateData  uintptr
}
