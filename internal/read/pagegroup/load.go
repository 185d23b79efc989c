package pagegroup

import (
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

type load = measure.Load

func weigh(l load, s *tuning.Sizes) float64 {
	return max(l.Room+l.Pages*float64(s.PerPage), l.Stored*float64(s.PerStoredByte))
}

// arrayOverhead stands for an array of a field that a file lacks.
const arrayOverhead = 512

// baseLoad returns that of a range apart from its pages.
func baseLoad(r *fetch.Range) load {
	l := load{Pages: 1}
	if t := r.File.Target; t != nil {
		l.Room = arrayOverhead * float64(max(len(t.Origins)-len(r.File.Tree.Fields), 0))
	}
	return l
}

// estimate returns a range's load by its footer, from the start of its chunks to its last row.
func estimate(r *fetch.Range) load {
	l := baseLoad(r)
	for i := range r.Chunks {
		c := &r.Chunks[i]
		whole := load{Room: measure.Estimate(&c.Chunk.Chunk.Chunk, c.Leaf), Stored: float64(c.Size), Pages: float64(c.DataPages + 1)}
		l = l.Plus(whole.Times(float64(r.To) / float64(c.EndRow)))
	}
	return l
}

// bounds is how large one group may be.
type bounds struct {
	tuning.Sizes
	weight float64
	budget float64 // the most memory, unless one page is larger
}

// boundsOf returns those of a group of some weight, in a read with a memory limit.
func boundsOf(s tuning.Sizes, weight float64, memory int64) bounds {
	return bounds{s, weight, max(float64(memory)/8, 1)}
}

// fill returns what part of a group some pages take. They should take half of its budget, which leaves
// room for the rest of a row. Scratch would make groups smallest for zstd, whose launches take longest,
// so it may take most of that room.
func (b *bounds) fill(l load) float64 {
	return max(weigh(l, &b.Sizes)/b.weight, l.Room/(b.budget/2), (l.Room+l.Scratch)/(b.budget*7/8))
}
