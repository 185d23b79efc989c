package checksum

import (
	"hash/crc32"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func noise(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(data)
	return data
}

func TestPagesOfAnySizeAndAlignment(t *testing.T) {
	kerneltest.EachAndSplit(t, []int64{4099}, func(t *testing.T, r *kerneltest.Rig) {
		for i, size := range []int{0, 1, 3, 4, 5, 4*threads - 1, 4 * threads, 4*threads + 1, partSize, 2*partSize + 7} {
			data := noise(size)
			page := kerneltest.Put(r, kernel.Page{Data: 1, Size: 2, Values: 3, Bytes: 4})
			backend.Run(r, Sum, Append(nil, r, page, kerneltest.PutSkewed(r, data, i), uint32(size)))
			want := kernel.Page{Data: 1, Size: 2, Values: 3, Bytes: 4, Checksum: crc32.ChecksumIEEE(data)}
			if got := kerneltest.Get(r, page, 1)[0]; got != want {
				t.Errorf("%d bytes give %+v, want %+v", size, got, want)
			}
		}
	})
}

func TestAPartThatGigabytesFollow(t *testing.T) {
	const after = 1<<31 - 12345
	zeros := make([]byte, 1<<20)
	withPart, alone := crc32.ChecksumIEEE([]byte("part")), uint32(0)
	for left := after; left > 0; left -= len(zeros) {
		some := zeros[:min(left, len(zeros))]
		withPart, alone = crc32.Update(withPart, crc32.IEEETable, some), crc32.Update(alone, crc32.IEEETable, some)
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		page := kerneltest.Put(r, kernel.Page{Checksum: alone})
		backend.Run(r, Sum, []Job{{Page: page, Data: kerneltest.Put(r, []byte("part")...), Size: 4, After: after}})
		if got := kerneltest.Get(r, page, 1)[0].Checksum; got != withPart {
			t.Errorf("got %#x, want %#x", got, withPart)
		}
	})
}
