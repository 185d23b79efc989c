package filter

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// kept runs Match and Rows over some rows, from the last of some tests.
func kept(r *kerneltest.Rig, rows int, tests ...Test) []uint32 {
	tiles := (rows + Tile - 1) / Tile
	job := MatchJob{
		Tests: kerneltest.Put(r, append(make([]Test, 2), tests...)...), First: uint32(len(tests) + 1),
		Mask: kerneltest.Alloc[uint32](r, (rows+31)/32),
	}
	counts := kerneltest.Alloc[uint32](r, tiles)
	var matches []MatchJob
	for tile := range tiles {
		job.From, job.To, job.Kept = uint32(tile*Tile), uint32(min((tile+1)*Tile, rows)), counts.Add(int64(tile))
		matches = append(matches, job)
	}
	backend.Run(r, Match, matches)
	var all []uint32
	for tile, count := range kerneltest.Get(r, counts, tiles) {
		out := kerneltest.Alloc[uint32](r, int(count))
		backend.Run(r, Rows, []RowsJob{{Mask: job.Mask, Out: out, Kept: count, From: matches[tile].From, To: matches[tile].To}})
		all = append(all, kerneltest.Get(r, out, int(count))...)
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

func TestEndsAndSpreadCompactRunsOfSkewedLengths(t *testing.T) {
	random, offsets, ends := rand.New(rand.NewPCG(3, 4)), []uint64{0}, []uint64{0}
	var data, wantData []byte
	var chosen, wantElements []uint32
	for i := range uint32(700) {
		run := bytes.Repeat([]byte{byte(i)}, []int{0, 0, 1, 9}[random.IntN(4)])
		if i%300 == 1 {
			run = make([]byte, 70_000)
		}
		if i%3 > 0 {
			for k := range run {
				wantElements = append(wantElements, uint32(len(data)+k))
			}
			chosen, wantData = append(chosen, i), append(wantData, run...)
			ends = append(ends, uint64(len(wantData)))
		}
		data = append(data, run...)
		offsets = append(offsets, uint64(len(data)))
	}
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		const cut = 300
		count, size := uint32(len(chosen)), len(wantData)
		runs := Runs{Offsets: kernel.Ptr[byte](kerneltest.Put(r, offsets...)), Indices: kerneltest.Put(r, chosen...), Entries: 700, Count: count, Width: 8}
		total, out := kerneltest.Alloc[uint64](r, 1), kerneltest.Alloc[uint64](r, len(ends))
		backend.Run(r, Ends, []EndsJob{{Runs: runs, Total: total, To: cut}})
		start := kerneltest.Get(r, total, 1)[0]
		backend.Run(r, Ends, []EndsJob{
			{Runs: runs, Out: kernel.Ptr[byte](out), To: cut}, {Runs: runs, Out: kernel.Ptr[byte](out), Start: start, From: cut, To: count},
		})
		if !slices.Equal(kerneltest.Get(r, out, len(ends)), ends) {
			t.Fatal("the offsets differ")
		}
		chars, elements := kerneltest.Alloc[byte](r, size), kerneltest.Alloc[uint32](r, size)
		jobs := AppendSpread(nil, SpreadJob{Runs: runs, Ends: kernel.Ptr[byte](out), Data: kerneltest.Put(r, data...), Out: chars}, int64(size))
		backend.Run(r, Spread, AppendSpread(jobs, SpreadJob{Runs: runs, Ends: kernel.Ptr[byte](out), Out: kernel.Ptr[byte](elements)}, int64(size)))
		if !bytes.Equal(kerneltest.Get(r, chars, size), wantData) || !slices.Equal(kerneltest.Get(r, elements, size), wantElements) {
			t.Error("the bytes or the elements differ")
		}
	})
}

func TestSpreadListsTheElementsOfFixedSizeLists(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		out := kerneltest.Alloc[uint32](r, 6)
		runs := Runs{Indices: kerneltest.Put[uint32](r, 1, 4), Entries: 5, Count: 2, Width: 3}
		backend.Run(r, Spread, AppendSpread(nil, SpreadJob{Runs: runs, Out: kernel.Ptr[byte](out)}, 6))
		if got := kerneltest.Get(r, out, 6); !slices.Equal(got, []uint32{3, 4, 5, 12, 13, 14}) {
			t.Errorf("got %v", got)
		}
	})
}
