package firstpass

import (
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// sample is what a footer says of each row of one range, which is taken to stand for those after it.
type sample struct {
	filter, both, output float64 // stored bytes, by who needs them
	memory               float64 // to measure the filter's columns
	pageRows             float64 // in the smallest page of those
	outputs              int     // columns
	requestCost          int64
}

// sampleOf fails if the footer is damaged, which the range's read then reports.
func sampleOf(r *plan.Range) (sample, error) {
	rows := float64(r.File.Footer.Rows(r.RowGroup))
	s := sample{pageRows: rows, outputs: len(r.File.Tree.Leaves), requestCost: r.File.Source.Link.RequestCost()}
	chunks, err := r.Chunks()
	if err != nil {
		return s, err
	}
	for i := range s.outputs {
		s.output += float64(chunks[i].Size) / rows
	}
	for _, i := range r.File.Filter.Places {
		c := &chunks[i]
		s.memory, s.pageRows = s.memory+measure.Estimate(&c.Chunk.Chunk, r.File.Leaves()[i])/rows, min(s.pageRows, rows/float64(c.DataPages))
		if size := float64(c.Size) / rows; i < s.outputs {
			s.both, s.output = s.both+size, s.output-size
		} else {
			s.filter += size
		}
	}
	s.pageRows = max(s.pageRows, 1)
	return s, nil
}

// paysForTwoPasses weighs what they may save over some rows against the columns that both decode, and the wait between them.
func (s sample) paysForTwoPasses(rows float64) bool {
	// The other columns must have so many bytes, and more than so many requests cost.
	const leastSaving, requestsPerPass = 64 << 10, 32
	return 2*s.output >= s.both+s.filter/2 && s.output*rows >= float64(max(leastSaving, requestsPerPass*s.requestCost))
}

// isTooBrief reports whether a local read of some rows, with up to so many bytes, ends too soon to wait for a first pass.
func (s sample) isTooBrief(rows float64, most int64) bool {
	const least = 32 << 20 // A smaller read takes a few milliseconds either way, and less from a cold disk in two passes.
	size := rows * (s.filter + s.both + s.output)
	return s.requestCost == 0 && size >= least && size <= float64(most)
}

// leastGap returns the rows between those that pass from which a column may have a page to skip.
func (s sample) leastGap() float64 {
	const smallPage = 16 << 10
	return smallPage * float64(s.outputs) / max(s.output, 1e-9)
}

func storedSize(r *plan.Range) (size int64) {
	chunks, _ := r.Chunks() // Damage in what is skipped goes unseen.
	part := float64(r.To-r.From) / float64(r.File.Footer.Rows(r.RowGroup))
	for i := range chunks {
		size += int64(part * float64(chunks[i].Size))
	}
	return size
}
