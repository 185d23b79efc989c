package nesting

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// buildJobs makes the array at a depth from pages that end at the cuts. Each page
// has up to skew levels before its part.
func (c *column) buildJobs(r *kerneltest.Rig, depth int, large bool, skew int, cuts ...int) (jobs []BuildJob) {
	slots := len(c.valid[depth])
	job := BuildJob{
		Rules:    c.putRules(r).Add(int64(depth) * int64(c.leaf.MaxDef+1)),
		Validity: kerneltest.Zeros[uint32](r, (slots+31)/32), Status: kerneltest.Zeros[pages.Code](r, 1),
		Def: c.defAt[depth], FixedSize: c.tiers[depth].size > 0,
	}
	if c.isList(depth) {
		job.Offsets = putOffsets(r, large, slices.Repeat([]uint64{1<<64 - 1}, slots+1))
	}
	from := 0
	for _, to := range append(cuts, len(c.def)) {
		start := max(from-skew, 0)
		job.Levels, job.From, job.To = c.put(r, start, to), uint32(from-start), uint32(to-start)
		if job.Slot, job.Last = c.before[from][depth], to == len(c.def); c.isList(depth) {
			job.Child = c.before[from][depth+1]
		}
		jobs, from = append(jobs, job), to
	}
	return jobs
}

func putOffsets(r *kerneltest.Rig, large bool, offsets []uint64) Offsets {
	if large {
		return Offsets{kernel.Ptr[byte](kerneltest.Put(r, offsets...)), true}
	}
	narrow := make([]uint32, len(offsets))
	for i, offset := range offsets {
		narrow[i] = uint32(offset)
	}
	return Offsets{kernel.Ptr[byte](kerneltest.Put(r, narrow...)), false}
}

func getOffsets(r *kerneltest.Rig, o Offsets, n int) (offsets []uint64) {
	if o.Large {
		return kerneltest.Get(r, kernel.Ptr[uint64](o.Data), n)
	}
	for _, offset := range kerneltest.Get(r, kernel.Ptr[uint32](o.Data), n) {
		offsets = append(offsets, uint64(offset))
	}
	return offsets
}

func bitmapOf(valid []bool) []uint32 {
	words := make([]uint32, (len(valid)+31)/32)
	for i := range valid {
		if valid[i] {
			words[i/32] |= 1 << (i % 32)
		}
	}
	return words
}

func TestBuildFromPagesCutAnywhere(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		for name, tiers := range layouts {
			c := newColumn(rand.New(rand.NewPCG(4, 4)), tiers, 2*tile+100)
			for depth, valid := range c.valid {
				for _, skew := range []int{0, 13} {
					jobs := c.buildJobs(r, depth, skew > 0, skew, 1, 2, 33, 33+tile, 34+2*tile)
					backend.Run(r, Build, jobs)
					want := bitmapOf(valid)
					if !slices.Equal(kerneltest.Get(r, jobs[0].Validity, len(want)), want) || kerneltest.Get(r, jobs[0].Status, 1)[0] != pages.OK {
						t.Errorf("%s, depth %d, skew %d: the validity or the status differs", name, depth, skew)
					}
					if c.isList(depth) && !slices.Equal(getOffsets(r, jobs[0].Offsets, len(valid)+1),
						append(slices.Clone(c.offsets[depth]), uint64(len(c.valid[depth+1])))) {
						t.Errorf("%s, depth %d, skew %d: the offsets differ", name, depth, skew)
					}
				}
			}
		}
	})
}

func TestBuildFindsANullKeyAndAnEmptyFixedSizeList(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		const never = 1e-300
		random := rand.New(rand.NewPCG(5, 5))
		for _, at := range []int{-1, 0, tile - 1, tile, tile + 40} {
			keys := newColumn(random, []arrayShape{{nulls: never}}, tile+41)
			lists := newColumn(random, []arrayShape{{size: 1}, {}}, tile+41)
			want := [2]pages.Code{}
			if at >= 0 {
				keys.def[at], lists.def[at], want = 0, 0, [2]pages.Code{pages.NullMapKey, pages.BadListOffsets}
			}
			jobs := slices.Concat(keys.buildJobs(r, 0, false, 0), lists.buildJobs(r, 0, false, 0))
			jobs[0].MapKey, jobs[0].Validity, jobs[1].Validity = true, 0, 0
			backend.Run(r, Build, jobs)
			for i, job := range jobs {
				if got := kerneltest.Get(r, job.Status, 1)[0]; got != want[i] {
					t.Errorf("at level %d: got %v, want %v", at, got, want[i])
				}
			}
		}
	})
}

func BenchmarkBuild(b *testing.B) {
	for _, name := range []string{"flat", "list", "null fixed-size lists"} {
		b.Run(name, func(b *testing.B) {
			c := newColumn(rand.New(rand.NewPCG(6, 6)), layouts[name], benchLevels)
			kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
				var jobs []BuildJob
				for range n {
					jobs = append(jobs, c.buildJobs(r, 0, false, 0)...)
				}
				return func() { backend.Run(r, Build, jobs) }, n * len(c.tiers) * len(c.def)
			})
		})
	}
}
