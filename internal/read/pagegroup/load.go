package pagegroup

import (
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// load is what it takes to measure some pages. It has floats, since a footer may claim more than integers hold.
type load struct {
	memory  float64 // to allow for them
	cost    float64 // the part of that which they do take
	scratch float64 // that measuring takes beyond it
	stored  float64
	pages   float64
}

func (l load) plus(o load) load {
	return load{l.memory + o.memory, l.cost + o.cost, l.scratch + o.scratch, l.stored + o.stored, l.pages + o.pages}
}

func (l load) times(n float64) load {
	return load{l.memory * n, l.cost * n, l.scratch * n, l.stored * n, l.pages * n}
}

func (l load) weight(s *tuning.Sizes) float64 {
	return max(l.memory+l.pages*float64(s.PerPage), l.stored*float64(s.PerStoredByte))
}

func loadOf(chunk *measure.Chunk, e *measure.Entry, onGPU bool) load {
	l := load{memory: float64(chunk.Room(e)), cost: float64(e.Cost), stored: float64(e.StoredSize), pages: 1}
	if onGPU {
		l.scratch = float64(chunk.Scratch(e))
	}
	return l
}

// arrayOverhead stands for an array of a field that a file lacks.
const arrayOverhead = 512

// baseLoad returns that of a range apart from its pages.
func baseLoad(r *fetch.Range) load {
	l := load{pages: 1}
	if t := r.File.Target; t != nil {
		l.memory = arrayOverhead * float64(max(len(t.Origins)-len(r.File.Tree.Fields), 0))
	}
	return l
}

// estimate returns a range's load by its footer, from the start of its chunks to its last row.
func estimate(r *fetch.Range) load {
	l := baseLoad(r)
	for i := range r.Chunks {
		c := &r.Chunks[i]
		whole := load{memory: float64(measure.Estimate(&c.Chunk.Chunk.Chunk, c.Leaf)), stored: float64(c.Size), pages: float64(c.DataPages + 1)}
		l = l.plus(whole.times(float64(r.To) / float64(c.EndRow)))
	}
	return l
}

// bounds is how large one group may be.
type bounds struct {
	tuning.Sizes
	weight float64
	budget float64 // the most memory, unless one page is larger
}

// fill returns what part of a group some pages take. They should take half of its budget, which leaves
// room for the rest of a row. Scratch would make groups smallest for zstd, whose launches take longest,
// so it may take most of that room.
func (b *bounds) fill(l load) float64 {
	return max(l.weight(&b.Sizes)/b.weight, l.memory/(b.budget/2), (l.memory+l.scratch)/(b.budget*7/8))
}
