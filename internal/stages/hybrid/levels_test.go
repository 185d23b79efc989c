package hybrid

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

// encoded is one kind of level, without its framing.
type encoded struct {
	max  int
	data []byte
	want []uint32
}

type levelsCase struct {
	name     string
	framing  Framing
	count    int
	rep, def encoded
	cut      int // bytes missing from the end of the page
	code     pages.Code
}

// afterLevels stands for a page's values.
const afterLevels = "values"

// put returns the case's job, and its page's first record.
func (c *levelsCase) put(r *kerneltest.Rig, skew int) (LevelsJob, kernel.Page) {
	var body []byte
	stream := func(e encoded) Stream {
		s := Stream{Max: uint32(e.max), Framing: c.framing}
		if e.max == 0 {
			return s
		}
		switch s.Out = kerneltest.Alloc[uint8](r, c.count); c.framing {
		case Apart:
			s.Data, s.Size = kerneltest.PutSkewed(r, e.data, skew), uint32(len(e.data))
		case Prefixed:
			body = append(body, testfile.Prefixed(e.data)...)
		case BitPacked:
			body = append(body, e.data...)
		}
		return s
	}
	job := LevelsJob{Rep: stream(c.rep), Def: stream(c.def)}
	body = append(body, afterLevels...)
	body = body[:len(body)-c.cut]
	page := kernel.Page{Data: kerneltest.PutSkewed(r, body, skew), Size: uint32(len(body)), Values: uint32(c.count)}
	job.Page = kerneltest.Put(r, page)
	return job, page
}

func checkLevels(t *testing.T, cases []levelsCase) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		jobs, before := make([]LevelsJob, len(cases)), make([]kernel.Page, len(cases))
		for i := range cases {
			jobs[i], before[i] = cases[i].put(r, i%17)
		}
		backend.Run(r, Levels, jobs)
		for i, c := range cases {
			page := kerneltest.Get(r, jobs[i].Page, 1)[0]
			if page.Code != c.code {
				t.Errorf("%s: got %v, want %v", c.name, page.Code, c.code)
			}
			if page.Code != pages.OK || c.code != pages.OK {
				continue
			}
			values := len(slices.DeleteFunc(slices.Clone(c.def.want), func(def uint32) bool { return def != uint32(c.def.max) }))
			size := uint32(len(afterLevels))
			if want := (kernel.Page{Data: before[i].Data.Add(int64(before[i].Size - size)), Size: size, Values: uint32(values)}); page != want {
				t.Errorf("%s: got %+v, want %+v", c.name, page, want)
			}
			same := func(s Stream, want []uint32) bool {
				return slices.EqualFunc(kerneltest.Get(r, s.Out, c.count), want, func(a uint8, b uint32) bool { return uint32(a) == b })
			}
			if c.rep.max > 0 && !same(jobs[i].Rep, c.rep.want) || values < c.count && !same(jobs[i].Def, c.def.want) {
				t.Errorf("%s: the levels differ", c.name)
			}
		}
	})
}

func soundLevels(r *rand.Rand, s shape, framing Framing, maxRep, maxDef, count int) levelsCase {
	encode := func(most int) encoded {
		data, want := s.stream(r, testfile.Width(most), most, count)
		if framing == BitPacked {
			levels := make([]int, count)
			for i := range levels {
				levels[i] = int(want[i])
			}
			data = testfile.BitPacked(testfile.Width(most), levels...)
		}
		return encoded{most, data, want}
	}
	name := fmt.Sprintf("%d levels up to %d and %d in %s, framing %d", count, maxRep, maxDef, s.name, framing)
	return levelsCase{name: name, framing: framing, count: count, rep: encode(maxRep), def: encode(maxDef)}
}

func TestLevelsInEveryFramingAndShapeOfRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	var cases []levelsCase
	for _, s := range shapes {
		for _, framing := range []Framing{Apart, Prefixed, BitPacked} {
			for _, most := range [][2]int{{0, 1}, {0, 2}, {1, 3}, {5, 16}, {127, 255}} {
				cases = append(cases, soundLevels(r, s, framing, most[0], most[1], counts[len(cases)%len(counts)]))
			}
		}
	}
	checkLevels(t, cases)
}

func TestOddAndDamagedLevels(t *testing.T) {
	run := func(most, level, count int) encoded {
		return encoded{most, testfile.Run(8, level, count), slices.Repeat([]uint32{uint32(level)}, 9)}
	}
	tail := len(afterLevels)
	checkLevels(t, []levelsCase{
		{name: "no nulls", count: 9, rep: run(1, 1, 9), def: run(3, 3, 9)},
		{name: "no nulls in a longer run", count: 9, def: run(1, 1, 500)},
		{name: "only nulls", count: 9, def: run(1, 0, 9)},
		{name: "no nulls, but one level short", count: 9, def: run(1, 1, 8), code: pages.LevelsTruncated},
		{name: "no bytes", count: 9, def: encoded{max: 1}, code: pages.LevelsTruncated},
		{name: "high level that fits its width", count: 9, def: run(2, 3, 9), code: pages.LevelTooHigh},
		{name: "high level before the end", count: 9, def: run(2, 3, 1), code: pages.LevelTooHigh},
		{name: "short repetition before high definition", count: 9, rep: run(1, 0, 1), def: run(2, 3, 9), code: pages.LevelsTruncated},
		{name: "size past the page", framing: Prefixed, count: 9, def: run(1, 1, 9), cut: tail + 1, code: pages.LevelsTruncated},
		{name: "size cut off", framing: Prefixed, count: 9, def: run(1, 1, 9), cut: tail + 3, code: pages.LevelsTruncated},
		{name: "BIT_PACKED cut off", framing: BitPacked, count: 9, def: encoded{max: 1, data: []byte{0}}, cut: tail, code: pages.LevelsTruncated},
		{name: "BIT_PACKED too high", framing: BitPacked, count: 1, def: encoded{max: 2, data: []byte{0xc0}}, code: pages.LevelTooHigh},
	})
}

func TestRandomDamageToLevels(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(5, 5)), map[pages.Code]bool{}
	cases := make([]levelsCase, 100)
	for i := range cases {
		c := soundLevels(r, pick(r, shapes...), pick(r, Apart, Prefixed), pick(r, 1, 2), pick(r, 2, 3, 5, 200), pick(r, counts[:10]...))
		e := pick(r, &c.rep, &c.def)
		e.data = damage(r, e.data)
		switch e.want = literal(e.data, testfile.Width(e.max), c.count); {
		case len(e.want) > 0 && slices.Max(e.want) > uint32(e.max):
			c.code = pages.LevelTooHigh
		case len(e.want) < c.count:
			c.code = pages.LevelsTruncated
		}
		cases[i], seen[c.code] = c, true
	}
	if len(seen) != 3 {
		t.Fatalf("the damage gives only %v", seen)
	}
	checkLevels(t, cases)
}

// BenchmarkLevels counts a byte for each level written.
func BenchmarkLevels(b *testing.B) {
	const count = 1 << 17
	for _, s := range []shape{packedAlike, shortRuns, longRuns} {
		for maxRep, name := range []string{"flat", "list"} {
			b.Run(s.name+"/"+name, func(b *testing.B) {
				c := soundLevels(rand.New(rand.NewPCG(6, 6)), s, Prefixed, maxRep, 1+2*maxRep, count)
				kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
					// The stage changes its records, so each launch starts from a copy.
					jobs, records, at := make([]LevelsJob, n), make([]kernel.Page, n), kerneltest.Alloc[kernel.Page](r, n)
					for i := range jobs {
						jobs[i], records[i] = c.put(r, i%16)
						jobs[i].Page = at.Add(int64(i))
					}
					return func() {
						backend.Write(r, at, records)
						backend.Run(r, Levels, jobs)
					}, n * count * (1 + maxRep)
				})
			})
		}
	}
}
