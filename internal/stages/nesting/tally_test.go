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

// stringSize makes a page's offsets wrap many times.
const stringSize = 1<<30 + 3

// tallyJob counts the whole of a page of levels [from, to).
func (c *column) tallyJob(r *kerneltest.Rig, from, to int) TallyJob {
	values := c.values(from, to)
	offsets := make([]uint32, values+1)
	for i := range offsets {
		offsets[i] = uint32(i) * stringSize
	}
	return TallyJob{
		Page:   kerneltest.Put(r, kernel.Page{Values: values, Bytes: uint64(values) * stringSize}),
		Levels: c.put(r, from, to), Rules: c.putRules(r), Offsets: kerneltest.Put(r, offsets...),
		Out: kerneltest.Alloc[Position](r, 1), Slots: kerneltest.Alloc[uint64](r, len(c.tiers)),
		Depths: uint32(len(c.tiers)), Count: uint32(to - from), Rows: WholePage,
	}
}

// stops returns some rows of a page, with the level at which each starts.
func (c *column) stops(from, to int) map[uint32]int {
	stops, row := map[uint32]int{WholePage: to}, uint32(0)
	for i := from; i < to; i++ {
		if c.rep[i] != 0 {
			continue
		}
		if at := i - from; row < 2 || at >= tile-1 && at <= tile+1 || at == tile/2 || i >= to-2 {
			stops[row] = i
		}
		row++
	}
	return stops
}

func TestTallyUpToRowsOfPagesThatStartInsideARow(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		for name, tiers := range layouts {
			c := newColumn(rand.New(rand.NewPCG(1, 1)), tiers, 2*tile+10)
			var jobs []TallyJob
			var spans [][3]int
			for _, page := range [][2]int{{0, len(c.def)}, {1, 2}, {5, 5 + tile}, {2, 3 + tile}} {
				for rows, stop := range c.stops(page[0], page[1]) {
					job := c.tallyJob(r, page[0], page[1])
					job.Rows = rows
					jobs, spans = append(jobs, job), append(spans, [3]int{page[0], stop, page[1]})
				}
			}
			backend.Run(r, Tally, jobs)
			for i, job := range jobs {
				from, stop, to := spans[i][0], spans[i][1], spans[i][2]
				values, slots := c.values(from, stop), slices.Clone(c.before[stop])
				for depth := range slots {
					slots[depth] -= c.before[from][depth]
				}
				want := Position{uint32(stop - from), values, uint64(values) * stringSize, uint32(c.rep[from]), uint32(c.def[to-1])}
				got, gotSlots := kerneltest.Get(r, job.Out, 1)[0], kerneltest.Get(r, job.Slots, len(slots))
				if got != want || !slices.Equal(gotSlots, slots) {
					t.Errorf("%s, %d rows of levels [%d, %d): got %+v %v, want %+v %v", name, job.Rows, from, to, got, gotSlots, want, slots)
				}
			}
		}
	})
}

// nests says whether each level continues only lists in which it, and the level
// before it, have an element.
func (c *column) nests() bool {
	for i, rep := range c.rep {
		if least := uint8(c.leaf.Tiers[rep].MinDef); c.def[i] < least || i > 0 && c.def[i-1] < least {
			return false
		}
	}
	return true
}

func TestTallyFindsOneLevelThatDoesNotNest(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(2, 2))
		var jobs []TallyJob
		var want []pages.Code
		for _, at := range slices.Repeat([]int{0, 1, 7, 8, 31, 32, 1023, 1024, tile - 1, tile}, 5) {
			c := newColumn(random, layouts["lists of lists of lists"], at+2)
			if c.rep[at] = uint8(random.IntN(len(c.tiers))); random.IntN(2) == 0 {
				c.def[at] = uint8(random.IntN(int(c.leaf.MaxDef) + 1))
			}
			jobs, want = append(jobs, c.tallyJob(r, 0, len(c.def))), append(want, pages.BadNesting)
			if c.nests() {
				want[len(want)-1] = pages.OK
			}
		}
		if slices.Min(want) == slices.Max(want) {
			t.Fatalf("every case gives %v", want[0])
		}
		backend.Run(r, Tally, jobs)
		for i, job := range jobs {
			if got := kerneltest.Get(r, job.Page, 1)[0].Code; got != want[i] {
				t.Errorf("case %d: got %v, want %v", i, got, want[i])
			}
		}
	})
}

// benchLevels is the levels in a page. Benchmarks count a byte for each that is read.
const benchLevels = 1 << 16

func BenchmarkTally(b *testing.B) {
	for _, name := range []string{"list", "lists of lists of lists"} {
		b.Run(name, func(b *testing.B) {
			c := newColumn(rand.New(rand.NewPCG(3, 3)), layouts[name], benchLevels)
			kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
				jobs := make([]TallyJob, n)
				for i := range jobs {
					jobs[i] = c.tallyJob(r, 0, benchLevels)
				}
				return func() { backend.Run(r, Tally, jobs) }, n * 2 * benchLevels
			})
		})
	}
}
