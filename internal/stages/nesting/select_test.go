package nesting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// selection is what Select should make, worked out a level at a time.
type selection struct {
	rep, def         []uint8
	indices, offsets []uint32
	bytes            uint64
}

func TestSelectKeepsTheLevelsAndValuesOfItsRows(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(1, 3))
		for round := range 192 {
			nested, nullable, indexed := round&1 > 0, round&3 > 0, round&4 > 0
			count, maxDef := []int{1, 64, 700, tile + 70}[round/8%4], []uint8{3, 3, 200}[round/32%3]
			job := SelectJob{Levels: Levels{MaxDef: uint32(maxDef)}, From: uint32(random.IntN(count) * (round / 8 % 2)), To: uint32(count)}
			mask := make([]uint64, 1+random.IntN(count/64+1))
			for i := range mask {
				few := uint64(1)<<random.IntN(64) | 3<<random.IntN(64)
				mask[i] = []uint64{0, ^uint64(0), ^few, random.Uint64(), random.Uint64() & random.Uint64()}[random.IntN(5)]
			}
			job.Mask, job.Rows, job.Row = kerneltest.Put(r, mask...), 64*int64(len(mask)), random.Int64N(100)-70

			all, want := randomLevels(random, &job, mask, nested, nullable, indexed)
			job.Values, job.Room, job.Offsets = uint32(len(all.indices)), uint32(len(want.def)), kerneltest.Put(r, all.offsets...)
			job.OutIndices, job.OutOffsets = kerneltest.Alloc[uint32](r, len(want.def)), kerneltest.Alloc[uint32](r, len(want.def)+1)
			if job.Out = kerneltest.Zeros[Selected](r, 1); nested {
				job.Levels.Rep, job.OutRep = kerneltest.Put(r, all.rep...), kerneltest.Alloc[uint8](r, len(want.def))
			}
			if nullable {
				job.Levels.Def, job.OutDef = kerneltest.Put(r, all.def...), kerneltest.Alloc[uint8](r, len(want.def))
			}
			if indexed {
				job.Indices = kerneltest.Put(r, all.indices...)
			}
			backend.Run(r, Select, []SelectJob{job})
			got := kerneltest.Get(r, job.Out, 1)[0]
			if int(got.Levels) != len(want.def) || int(got.Page.Values) != len(want.indices) || got.Page.Bytes != want.bytes ||
				!slices.Equal(kerneltest.Get(r, job.OutIndices, len(want.indices)), want.indices) ||
				!slices.Equal(kerneltest.Get(r, job.OutOffsets, len(want.offsets)), want.offsets) ||
				nested && !slices.Equal(kerneltest.Get(r, job.OutRep, len(want.rep)), want.rep) ||
				nullable && !slices.Equal(kerneltest.Get(r, job.OutDef, len(want.def)), want.def) {
				t.Fatalf("round %d: %+v gives %+v, want %d levels and %d values", round, job, got, len(want.def), len(want.indices))
			}
		}
	})
}

func (s *selection) add(rep, def uint8, present bool, index, size uint32) {
	if s.rep, s.def = append(s.rep, rep), append(s.def, def); present {
		s.bytes += uint64(size)
		s.indices, s.offsets = append(s.indices, index), append(s.offsets, uint32(s.bytes))
	}
}

// randomLevels returns a page for a job, whose Value it sets, and what the job should keep of it.
func randomLevels(random *rand.Rand, job *SelectJob, mask []uint64, nested, nullable, indexed bool) (all, want selection) {
	all.offsets, want.offsets = []uint32{0}, []uint32{0}
	row, maxDef := job.Row-1, uint8(job.Levels.MaxDef)
	for i := range int(job.To) {
		rep, def := uint8(0), maxDef
		if nested {
			rep = uint8(random.IntN(3))
		}
		if nullable && random.IntN(3) == 0 {
			def--
		}
		if i == int(job.From) {
			job.Value = uint32(len(all.indices))
		}
		if i >= int(job.From) && rep == 0 {
			row++
		}
		kept := i >= int(job.From) && row >= 0 && row < job.Rows && mask[row/64]>>(row%64)&1 == 1
		index, size := random.Uint32(), random.Uint32N(stringSize)
		if !indexed {
			index = uint32(len(all.indices)) - job.Value
		}
		if all.add(rep, def, def == maxDef, index, size); kept {
			want.add(rep, def, def == maxDef, index, size)
		}
	}
	return all, want
}
