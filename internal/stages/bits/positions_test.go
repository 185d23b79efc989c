package bits

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestPositionsOfDenseSparseAndEmptyTiles(t *testing.T) {
	const first = 1<<40 - 70
	eachGrid(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, words := range []int{1, threads, 4*threads + 1} {
			bitmap, want := make([]uint64, words), []int64{}
			for i := range 64 * words {
				if random.Float64() < []float64{0.5, 0, 1, 0.001, 0.99}[i/positionBits] {
					bitmap[i/64], want = bitmap[i/64]|1<<(i%64), append(want, first+int64(i))
				}
			}
			dst := kerneltest.Alloc[int64](r, len(want))
			backend.Run(r, Positions, AppendPositions(nil, dst, kerneltest.Put(r, bitmap...), bitmap, first))
			if !slices.Equal(kerneltest.Get(r, dst, len(want)), want) {
				t.Errorf("%d words: wrong positions", words)
			}
		}
		for _, count := range []int{1, 65, positionBits, 2*positionBits + 1} {
			dst := kerneltest.Alloc[int64](r, count)
			backend.Run(r, Positions, AppendSequence(nil, dst, first, int64(count)))
			for i, got := range kerneltest.Get(r, dst, count) {
				if got != first+int64(i) {
					t.Fatalf("number %d of %d is %d", i, count, got)
				}
			}
		}
	})
}
