package fuzz

import (
	"bytes"
	"errors"
	"hash/crc32"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// FuzzChecksum stores some bytes as one value, under the checksum that they had before some bits were flipped.
func FuzzChecksum(f *testing.F) {
	for i, plain := range samplePages() {
		f.Add(plain, uint8(i), uint32(1000*i), uint8(i%2), ways[i%len(ways)])
		f.Add(plain, uint8(0), uint32(i), uint8(1-i%2), uint16(splitPages|i<<skewShift))
	}
	f.Fuzz(func(t *testing.T, pattern []byte, repeats uint8, at uint32, flip uint8, way uint16) {
		stored := bytes.Repeat(pattern, 1+int(repeats))
		if stored = stored[:min(len(stored), mostSize/2)]; len(stored) == 0 {
			return
		}
		sum := crc32.ChecksumIEEE(stored)
		stored[int(at)%len(stored)] ^= flip
		page := testfile.Page{Count: 1, Values: stored, Edit: func(header testfile.Struct) { header[testfile.HeaderChecksum] = int32(sum) }}
		watchLeaks(t)
		got, err := compare(kerneltest.Context(t), onePage(fixed(len(stored)), way, page).Bytes(), way)
		if err != nil {
			t.Fatal(err)
		}
		corrupt, _ := errors.AsType[*pqgpu.CorruptError](got.refusal)
		if mismatch := corrupt != nil && corrupt.Code == pages.ChecksumMismatch; mismatch != (flip != 0) || !mismatch && got.refusal != nil {
			t.Errorf("with the bits %#x flipped: %v", flip, got)
		}
	})
}
