package fuzz

import (
	"bytes"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// FuzzRepack moves and counts a bitmap's bits, and compares with doing so bit by bit.
func FuzzRepack(f *testing.F) {
	r := seeded(4)
	for i, size := range []int{1, 8, 9, 64, 65, 500} {
		pattern := generate(size, func(int) byte { return byte(r.Uint32()) })
		f.Add(pattern, uint8(0), uint16(i), uint16(0), uint8(0), uint8(i))
		f.Add(pattern, uint8(1+20*i), uint16(7), uint16(130*i), uint8(i), uint8(3*i))
	}
	f.Fuzz(func(t *testing.T, pattern []byte, repeats uint8, from, to uint16, trim, skew uint8) {
		src := bytes.Repeat(pattern[:min(len(pattern), 512)], 1+int(repeats))
		length := 8*len(src) - int(from) - int(trim%8)
		if length <= 0 {
			return
		}
		want, wantOnes := make([]byte, bits.PaddedSize(int64(to)+int64(length))), uint64(0)
		for i := range length {
			if bitutil.BitIsSet(src, int(from)+i) {
				bitutil.SetBit(want, int(to)+i)
				wantOnes++
			}
		}
		watchLeaks(t)
		for name, device := range map[string]backend.Device{"CPU": backend.CPU(), "GPU": gpu} {
			if device == nil {
				continue
			}
			rig := kerneltest.New(t, device)
			in := kerneltest.PutSkewed(rig, src, int(skew%16))
			out, ones := kerneltest.Alloc[byte](rig, len(want)), kerneltest.Zeros[uint64](rig, 1)
			backend.Run(rig, bits.Repack, bits.AppendRepack(nil, out, int64(to), in, int64(from), int64(length)))
			backend.Run(rig, bits.Count, bits.AppendCountFrom(nil, in, int64(from), int64(length), ones))
			if got := kerneltest.Get(rig, out, len(want)); !bytes.Equal(got, want) {
				t.Errorf("on the %s:\n got %.200x\nwant %.200x", name, got, want)
			}
			if got := kerneltest.Get(rig, ones, 1)[0]; got != wantOnes {
				t.Errorf("the %s counts %d ones, want %d", name, got, wantOnes)
			}
		}
	})
}
