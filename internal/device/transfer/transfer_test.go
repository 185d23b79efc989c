package transfer_test

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/device/transfer"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestOnlyTheStretchChanges(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, size := range []int{0, 1, 15, 16, 17, 4099, 16<<10 + 1, 300 << 10, 8<<20 + 5} {
			for _, skews := range [][2]int{{0, 0}, {3, 0}, {0, 8}, {0, -1}, {5, -1}} {
				want := bytes.Repeat([]byte{0xee}, skews[0]+size+20)
				dst, stretch := kerneltest.Put(r, want...), want[skews[0]:][:size]
				clear(stretch)
				var src kernel.Ptr[byte]
				if skews[1] >= 0 {
					for i := range stretch {
						stretch[i] = byte(random.Uint32())
					}
					src = kerneltest.PutSkewed(r, stretch, skews[1])
				}
				backend.Run(r, transfer.Copy, transfer.Append(nil, dst.Add(int64(skews[0])), src, int64(size)))
				if got := kerneltest.Get(r, dst, len(want)); !bytes.Equal(got, want) {
					t.Errorf("%d bytes at skews %v differ", size, skews)
				}
			}
		}
	})
}
