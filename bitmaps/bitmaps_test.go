package bitmaps

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func public(device backend.Device) arrowdev.Device { return arrowdev.Device(handle.OfDevice(device)) }

func eachDevice(t *testing.T, test func(t *testing.T, device arrowdev.Device)) {
	columntest.Each(t, func(t *testing.T, device backend.Device) { test(t, public(device)) })
}

// reference repacks and counts a bit at a time.
func reference(get func(int) bool, offset, length, dstOffset int64) (packed []byte, ones int64) {
	packed = make([]byte, (dstOffset+length+511)/512*64)
	for i := range length {
		if get(int(offset + i)) {
			bitutil.SetBit(packed, int(dstOffset+i))
			ones++
		}
	}
	return packed, ones
}

func TestUnpaddedBytesAtRandomOffsetsUnderACappedGrid(t *testing.T) {
	kerneltest.Cap(t, 1)
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		rng, random := rand.New(rand.NewPCG(4, 4)), rand.NewChaCha8([32]byte{})
		for _, length := range []int64{0, 1, 8, 31, 64, 511, 512, 513, 4099, 600_001} {
			for range 4 {
				offset, dstOffset := rng.Int64N(70), rng.Int64N(3)*rng.Int64N(400)
				src := make([]byte, (offset+length+7)/8)
				columntest.Must(random.Read(src))
				want, ones := reference(func(i int) bool { return bitutil.BitIsSet(src, i) }, offset, length, dstOffset)

				if got, err := RepackBytes(kerneltest.Context(t), device, src, offset, length, dstOffset); err != nil || !bytes.Equal(got, want) {
					t.Errorf("%d bits from %d to %d: wrong bytes, or %v", length, offset, dstOffset, err)
				}
				if got, err := CountBytes(kerneltest.Context(t), device, src, offset, length); err != nil || got != ones {
					t.Errorf("%d bits from %d: got %d, %v, want %d", length, offset, got, err, ones)
				}
			}
		}
	})
}

func TestValuesAndValidityOfASlicedBoolArray(t *testing.T) {
	record := columntest.Record(900)
	host := record.Column(1).(*array.Boolean)
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		whole := columntest.Must(arrowdev.UploadArray(kerneltest.Context(t), device, host))
		defer whole.Release()
		slice := columntest.Must(whole.Slice(kerneltest.Context(t), 13, 800))
		defer slice.Release()
		for i, get := range []func(int) bool{host.IsValid, host.Value} {
			want, ones := reference(get, 13+70, 600, 5)
			repacked := columntest.Must(Repack(kerneltest.Context(t), slice.Buffer(i), 70, 600, 5))
			if !bytes.Equal(columntest.Must(repacked.ToHost(kerneltest.Context(t))), want) {
				t.Errorf("buffer %d: wrong bytes", i)
			}
			if repacked.Address()%64 != 0 || repacked.Device() != device {
				t.Errorf("buffer %d: the result is at %#x on %v", i, repacked.Address(), repacked.Device())
			}
			if got := columntest.Must(Count(kerneltest.Context(t), slice.Buffer(i), 70, 600)); got != ones {
				t.Errorf("buffer %d: %d ones, want %d", i, got, ones)
			}
			repacked.Release()
		}
	})
}

func TestRangesOutsideTheBitmap(t *testing.T) {
	ctx, src := kerneltest.Context(t), []byte{1, 2}
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		buffer := columntest.Must(upload(ctx, device, src, 0, 16))
		defer buffer.Release()
		for _, r := range [][2]int64{{-1, 1}, {0, -1}, {0, 17}, {16, 1}, {17, 0}, {math.MaxInt64, math.MaxInt64}} {
			_, count := Count(ctx, buffer, r[0], r[1])
			_, repack := Repack(ctx, buffer, r[0], r[1], 0)
			_, countBytes := CountBytes(ctx, device, src, r[0], r[1])
			_, repackBytes := RepackBytes(ctx, device, src, r[0], r[1], 0)
			if count == nil || repack == nil || countBytes == nil || repackBytes == nil {
				t.Errorf("%v: got %v, %v, %v and %v", r, count, repack, countBytes, repackBytes)
			}
		}
		for _, dstOffset := range []int64{-1, maxDstOffset + 1, math.MaxInt64} {
			if _, err := Repack(ctx, buffer, 0, 1, dstOffset); err == nil {
				t.Errorf("destination offset %d: no error", dstOffset)
			}
		}
	})
}

func TestAnAbsentValidityBufferHasNoBits(t *testing.T) {
	host := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.PrimitiveTypes.Int8, 0)
	eachDevice(t, func(t *testing.T, device arrowdev.Device) {
		a := columntest.Must(arrowdev.UploadArray(kerneltest.Context(t), device, host))
		defer a.Release()
		if ones, err := Count(kerneltest.Context(t), a.Buffer(0), 0, 0); ones != 0 || err != nil {
			t.Errorf("no bits: got %d, %v", ones, err)
		}
		if _, err := Count(kerneltest.Context(t), a.Buffer(0), 0, 1); err == nil {
			t.Error("one bit: no error")
		}
	})
}

func TestACancelledContext(t *testing.T) {
	ctx, cancel := context.WithCancel(kerneltest.Context(t))
	cancel()
	if _, err := CountBytes(ctx, arrowdev.CPU(), []byte{1}, 0, 8); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestADriverFailureAtAnyCallLeaksNothing(t *testing.T) {
	columntest.FailEachCall(t, func(device backend.Device) error {
		packed, err := RepackBytes(kerneltest.Context(t), public(device), []byte{0xf0}, 3, 4, 1)
		if err != nil {
			return err
		}
		ones, err := CountBytes(kerneltest.Context(t), public(device), packed, 0, 512)
		if err == nil && (ones != 3 || packed[0] != 0b11100) {
			t.Errorf("got %d ones in %08b, and no error", ones, packed[0])
		}
		return err
	})
}
