package filter

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// kept runs Match over some rows, from the last of some tests.
func kept(r *kerneltest.Rig, rows int, tests ...Test) (all []uint32) {
	job := MatchJob{
		Tests: kerneltest.Put(r, append(make([]Test, 2), tests...)...), First: uint32(len(tests) + 1),
		Mask: kerneltest.Alloc[uint32](r, (rows+31)/32),
	}
	var jobs []MatchJob
	for from := 0; from < rows; from += Tile {
		job.From, job.To = uint32(from), uint32(min(from+Tile, rows))
		jobs = append(jobs, job)
	}
	backend.Run(r, Match, jobs)
	mask := kerneltest.Get(r, job.Mask, (rows+31)/32)
	for row := range uint32(32 * len(mask)) {
		if mask[row/32]>>(row%32)&1 == 1 {
			all = append(all, row)
		}
	}
	return all
}

// between keeps the values whose keys are from each even edge up to the next.
func between[T any](r *kerneltest.Rig, kind Kind, values []T, edges ...uint64) Test {
	data := kernel.Bytes(values)
	return Test{
		Data: kerneltest.Put(r, data...), Size: uint64(len(data)), Entries: uint64(len(values)), Width: uint32(len(data) / len(values)),
		Kind: kind, Edges: kerneltest.Put(r, edges...), Count: uint32(len(edges)), Even: Reject, Odd: Accept,
	}
}

func TestMatchOrdersEachKindOfKey(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		zero := between(r, Float, []float32{-1, float32(math.Copysign(0, -1)), 0, 1e-45, float32(math.NaN())}, 1<<31, 1<<31+1)
		zero.Infinity = 0x7f800000
		nan := zero
		nan.Edges, nan.Count = kerneltest.Put[uint64](r, math.MaxUint32), 1

		words := between(r, Bytewise, []byte("aababcb\xff"), 0, 2, 3)
		words.Offsets, words.Width, words.Entries = kernel.Ptr[byte](kerneltest.Put[uint32](r, 0, 1, 3, 6, 7, 8)), 4, 5
		words.Keys, words.Count = kerneltest.Put(r, []byte("abb")...), 2
		indexed := words
		indexed.Indices, indexed.IndexWidth = kernel.Ptr[byte](kerneltest.Put[uint16](r, 2, 0, 4, 1, 2)), 2

		negative := between(r, Wide, [][2]int64{{-1, -1}, {0, 0}, {-1, 0}, {0, math.MinInt64}, {5, 7}}, 0, 0, 1)
		negative.Keys, negative.Count = kerneltest.Put[byte](r, 0x80), 2

		for name, c := range map[string]struct {
			test Test
			want []uint32
		}{
			"bits":       {between(r, Bit, []byte{0b10110}), []uint32{1, 2, 4}},
			"unsigned":   {between(r, Unsigned, []uint8{0, 1, 200, 2, 255}, 1, 3, 255), []uint32{1, 3, 4}},
			"signed":     {between(r, Signed, []int16{-32768, -1, 0, 1, 32767}, 1<<15-1, 1<<15+1), []uint32{1, 2}},
			"both zeros": {zero, []uint32{1, 2}},
			"NaN":        {nan, []uint32{4}},
			"strings":    {words, []uint32{1, 2}},
			"dictionary": {indexed, []uint32{0, 3, 4}},
			"decimals":   {negative, []uint32{0, 3}},
		} {
			if got := kept(r, 5, c.test); !slices.Equal(got, c.want) {
				t.Errorf("%s: got rows %v, want %v", name, got, c.want)
			}
		}
	})
}

func TestTestsChainAcrossWordsAndTiles(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(1, 2))
		for _, rows := range []int{1, 31, 32, 33, Tile - 1, Tile, 2*Tile + 65} {
			a, b := make([]uint64, rows), make([]uint32, rows)
			var want []uint32
			for i := range a {
				if a[i], b[i] = random.Uint64N(10), random.Uint32N(10); a[i] < 2 || a[i] >= 5 && b[i] == 7 {
					want = append(want, uint32(i))
				}
			}
			third, second, first := between(r, Unsigned, b, 7, 8), between(r, Unsigned, a, 5), between(r, Unsigned, a, 0, 2)
			second.Odd, first.Even = 2, 3
			if got := kept(r, rows, third, second, first); !slices.Equal(got, want) {
				t.Errorf("of %d rows %d are kept, want %d", rows, len(got), len(want))
			}
		}
	})
}

func checkRanges[T int8 | int16 | int32 | int64 | uint32 | uint64](t *testing.T, r *kerneltest.Rig, kind Kind, ascending ...T) {
	random, values := rand.New(rand.NewPCG(3, 4)), make([]T, 100)
	for i := range values {
		values[i] = ascending[random.IntN(len(ascending))]
	}
	// Keys are unsigned, and start at 0 for the least value.
	key := func(value T) uint64 { return uint64(value) - uint64(ascending[0]) }
	for i, low := range ascending {
		for _, end := range ascending[i:] {
			edges := slices.Compact([]uint64{key(low), key(end)})
			var want []uint32
			for row, value := range values {
				if value >= low && (value < end || len(edges) == 1) {
					want = append(want, uint32(row))
				}
			}
			if got := kept(r, len(values), between(r, kind, values, edges...)); !slices.Equal(got, want) {
				t.Errorf("%T from %d to %d: got rows %v, want %v", low, low, end, got, want)
			}
		}
	}
}

func TestRangesOfIntegersOnBothSidesOfTheSignBit(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		checkRanges[int8](t, r, Signed, math.MinInt8, -1, 0, math.MaxInt8)
		checkRanges[int16](t, r, Signed, math.MinInt16, -1, 0, math.MaxInt16)
		checkRanges[int32](t, r, Signed, math.MinInt32, math.MinInt32+1, -1, 0, 1, math.MaxInt32)
		checkRanges[int64](t, r, Signed, math.MinInt64, math.MinInt64+1, -1, 0, 1<<32, math.MaxInt64)
		checkRanges[uint32](t, r, Unsigned, 0, 1, 1<<31-1, 1<<31, math.MaxUint32)
		checkRanges[uint64](t, r, Unsigned, 0, 1<<32, 1<<63-1, 1<<63, math.MaxUint64)
	})
}
