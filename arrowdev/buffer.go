package arrowdev

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
)

// Buffer is a run of bytes on a device. An absent buffer has no address and no
// bytes.
type Buffer handle.Buffer

func (b *Buffer) inner() column.Held { return (*handle.Buffer)(b).Held() }

// Retain adds a reference.
func (b *Buffer) Retain() { b.inner().Block.Retain() }

// Release drops a reference.
func (b *Buffer) Release() { b.inner().Block.Release() }

// Device returns the device that holds the buffer.
func (b *Buffer) Device() Device { return deviceOf(b.inner().Device) }

// Address returns a CUdeviceptr, or on the CPU a host address, which is valid
// while the buffer is. It is 0 if the buffer is absent. Do not write through it.
func (b *Buffer) Address() uintptr { return b.inner().Address(b.inner().Device) }

// Size returns the bytes in use, without any padding.
func (b *Buffer) Size() int64 { return b.inner().Size }

// ToHost returns a copy of the bytes in use.
func (b *Buffer) ToHost(ctx context.Context) ([]byte, error) {
	return backend.WithQueue(ctx, b.inner().Device, func(q backend.Queue) ([]byte, error) {
		data := backend.Read(q, b.inner().Data, int(b.Size()))
		if err := q.Wait(); err != nil {
			return nil, err
		}
		return data, nil
	})
}
