// Package bitmaps repacks and counts Arrow bitmaps, on a GPU or on the CPU.
//
// Bit i of a bitmap is bit i%8 of byte i/8. Offsets and lengths are in bits. A
// validity bitmap has as many nulls as its length, less its count.
//
// [Repack] and [Count] take a buffer that is on a device, and run there.
// [RepackBytes] and [CountBytes] take plain bytes, and a device to run on.
package bitmaps

import (
	"context"
	"fmt"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
)

// maxDstOffset keeps a stray argument from becoming an enormous allocation. It
// makes for 1 GiB of leading zeros.
const maxDstOffset int64 = 1 << 33

// Count returns how many of the length bits that start at offset are set. A range
// outside the buffer is an error.
func Count(ctx context.Context, src *arrowdev.Buffer, offset, length int64) (int64, error) {
	held := (*handle.Buffer)(src).Held()
	if err := checkRange(held.Size, offset, length); err != nil {
		return 0, err
	}
	return backend.WithQueue(ctx, held.Device, func(q backend.Queue) (int64, error) {
		var plan backend.Plan
		var counter kernel.Ptr[uint64]
		backend.ReserveZeroed(&plan, &counter, 1)
		block, err := plan.Commit(q)
		if err != nil {
			return 0, err
		}
		defer block.Release()
		backend.Run(q, bits.Count, bits.AppendCountFrom(nil, held.Data, offset, length, counter))
		ones := backend.Read(q, counter, 1)
		if err := q.Wait(); err != nil {
			return 0, err
		}
		return int64(ones[0]), nil
	})
}

// Repack returns a new bitmap on the same device, which the caller must release.
// It has the length bits that start at srcOffset in src, starting at dstOffset,
// and zeros before and after them. Its address and its size are multiples of 64
// bytes.
//
// The source needs no alignment and no padding. A range outside it is an error,
// as is a dstOffset that is negative or above 2^33.
func Repack(ctx context.Context, src *arrowdev.Buffer, srcOffset, length, dstOffset int64) (*arrowdev.Buffer, error) {
	held := (*handle.Buffer)(src).Held()
	if err := checkRange(held.Size, srcOffset, length); err != nil {
		return nil, err
	}
	if dstOffset < 0 || dstOffset > maxDstOffset {
		return nil, fmt.Errorf("destination offset %d is not from 0 to %d", dstOffset, maxDstOffset)
	}
	return backend.WithQueue(ctx, held.Device, func(q backend.Queue) (*arrowdev.Buffer, error) {
		var plan backend.Plan
		dst := column.Buffer{Size: bits.PaddedSize(dstOffset + length)}
		backend.Reserve(&plan, &dst.Data, dst.Size)
		block, err := plan.Commit(q)
		if err != nil {
			return nil, err
		}
		backend.Run(q, bits.Repack, bits.AppendRepack(nil, dst.Data, dstOffset, held.Data, srcOffset, length))
		if err := q.Wait(); err != nil {
			block.Release()
			return nil, err
		}
		return (*arrowdev.Buffer)(handle.OfBuffer(column.Held{Buffer: dst, Device: held.Device, Block: block})), nil
	})
}

// CountBytes is [Count] for a bitmap on the host.
func CountBytes(ctx context.Context, device arrowdev.Device, src []byte, offset, length int64) (int64, error) {
	buffer, err := upload(ctx, device, src, offset, length)
	if err != nil {
		return 0, err
	}
	defer buffer.Release()
	return Count(ctx, buffer, offset%8, length)
}

// RepackBytes is [Repack] from the host to the host. The result is padded, but
// has no particular alignment.
func RepackBytes(ctx context.Context, device arrowdev.Device, src []byte, srcOffset, length, dstOffset int64) ([]byte, error) {
	buffer, err := upload(ctx, device, src, srcOffset, length)
	if err != nil {
		return nil, err
	}
	defer buffer.Release()
	repacked, err := Repack(ctx, buffer, srcOffset%8, length, dstOffset)
	if err != nil {
		return nil, err
	}
	defer repacked.Release()
	return repacked.ToHost(ctx)
}

// upload copies just the bytes that hold a range of bits.
func upload(ctx context.Context, device arrowdev.Device, src []byte, offset, length int64) (*arrowdev.Buffer, error) {
	if err := checkRange(int64(len(src)), offset, length); err != nil {
		return nil, err
	}
	held, err := backend.WithQueue(ctx, handle.Device(device).Backend(), func(q backend.Queue) (column.Held, error) {
		return hostcopy.UploadBytes(q, src[offset/8:bits.Size(offset+length)])
	})
	if err != nil {
		return nil, err
	}
	return (*arrowdev.Buffer)(handle.OfBuffer(held)), nil
}

func checkRange(size, offset, length int64) error {
	if offset < 0 || length < 0 || length > 8*size-offset {
		return fmt.Errorf("%d bits at offset %d are out of range for a bitmap of %d bytes", length, offset, size)
	}
	return nil
}
