// Package handle hides device arrays behind the types of package arrowdev.
//
// Those types are defined over the ones here, whose fields are hidden. So this module
// converts between the two, and nobody else can:
//
//	public := (*arrowdev.Batch)(handle.OfBatch(batch)) // shares the batch's references
//	batch := (*handle.Batch)(public).Batch()
//
// Arrays, buffers and devices convert as batches do.
package handle

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
)

// Device underlies arrowdev.Device. Its zero value is the CPU.
type Device struct{ gpu backend.Device }

// OfDevice returns a device's handle.
func OfDevice(device backend.Device) Device {
	if device == backend.CPU() {
		return Device{}
	}
	return Device{device}
}

// Backend returns the device behind the handle.
func (d Device) Backend() backend.Device {
	if d.gpu == nil {
		return backend.CPU()
	}
	return d.gpu
}

// Batch underlies arrowdev.Batch.
type Batch struct{ batch *column.Batch }

// OfBatch returns a handle, without taking a reference.
func OfBatch(b *column.Batch) *Batch { return &Batch{b} }

// Batch returns the batch behind the handle.
func (h *Batch) Batch() *column.Batch { return h.batch }

// Array underlies arrowdev.Array.
type Array struct{ array *column.Array }

// OfArray returns a handle, without taking a reference.
func OfArray(a *column.Array) *Array { return &Array{a} }

// Array returns the array behind the handle.
func (h *Array) Array() *column.Array { return h.array }

// Buffer underlies arrowdev.Buffer.
type Buffer struct{ held column.Held }

// OfBuffer returns a handle, without taking a reference.
func OfBuffer(h column.Held) *Buffer { return &Buffer{h} }

// Held returns the buffer behind the handle.
func (h *Buffer) Held() column.Held { return h.held }
