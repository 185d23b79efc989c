package pipeline

import (
	"cmp"
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// rowGroup is the progress through one row group.
type rowGroup struct {
	input    *Input
	index    int
	rows     int64
	next, to int64         // the rows still to read
	chunks   []pages.Chunk // for each leaf
	parts    []*Part       // for each leaf, or nil
	cursors  []*cursor
	stride   int64 // the most rows to try in a batch, after one that was too large; or 0
}

// chunk returns what is read of a leaf's chunk.
func (g *rowGroup) chunk(leaf int) pages.Chunk {
	if g.parts != nil && g.parts[leaf] != nil {
		return g.parts[leaf].narrow(g.chunks[leaf])
	}
	return g.chunks[leaf]
}

// weigh returns the row group's stored bytes, and the memory to measure all at once.
func (g *rowGroup) weigh() (stored, estimate int64) {
	for i, leaf := range g.input.Tree.Leaves {
		chunk := g.chunk(i)
		stored, estimate = stored+chunk.Size, estimate+measure.Estimate(&chunk, leaf)
	}
	return stored, estimate
}

// ready returns the row up to which all columns are measured.
func (g *rowGroup) ready() int64 {
	end := g.to
	for _, c := range g.cursors {
		end = min(end, c.complete())
	}
	return end
}

// damage returns the error that keeps the next row from ever being ready, or nil.
// Of several it is the one whose page has the earliest first row, then column.
func (g *rowGroup) damage(limits Limits) error {
	var first *cursor
	stopped, waiting := false, false
	for _, c := range g.cursors {
		if c.err == nil && c.stalls() {
			if len(c.measured) > 1 && cost(c.measured[1:]) > limits.RowSize {
				return rowTooLarge(c.measured[0].Place, limits.RowSize)
			}
			waiting = true // Its next page may hold earlier damage.
		}
		if c.err == nil {
			continue
		}
		stopped = stopped || c.stalls()
		if first == nil || cmp.Or(cmp.Compare(c.rows, first.rows), c.chunk.Leaf.Column-first.chunk.Leaf.Column) < 0 {
			first = c
		}
	}
	if !stopped || waiting {
		return nil
	}
	return first.err
}

func rowTooLarge(place pages.Place, limit int64) error {
	detail := fmt.Sprintf("one row decodes to more than %d bytes", limit)
	return &pages.LimitError{Place: place, Detail: detail, Option: measure.LimitsOption}
}

// cut returns the next batch: the ready rows, or as many as fit in memory and in
// 32-bit offsets. It returns their size too.
func (g *rowGroup) cut(q backend.Queue, config *Config) (assemble.Slice, int64, error) {
	columns := make([][]*measure.Page, len(g.cursors))
	for i, c := range g.cursors {
		columns[i] = c.measured
	}
	ready := min(g.ready()-g.next, g.input.Target.MaxRows())
	for rows := min(ready, cmp.Or(g.stride, ready)); ; {
		segments, err := measure.Cut(q, columns, g.next, g.next+rows)
		if err != nil {
			return assemble.Slice{}, 0, err
		}
		slice := assemble.Slice{Tree: g.input.Tree, Target: g.input.Target, Rows: rows, Columns: segments}
		size, err := assemble.Measure(slice)
		if err == nil && rows == 1 {
			err = g.checkRow(size, config.Limits)
		}
		if err != nil {
			return slice, 0, err
		}
		// Fewer rows do not make a dictionary smaller; they only copy it more often.
		limit := max(config.batchSize(), 2*size.Dictionaries)
		if rows == 1 || size.Overflow == nil && size.Bytes <= limit {
			if g.stride > 0 && size.Bytes < limit/2 && rows == g.stride {
				g.stride *= 2
			}
			return slice, size.Bytes, nil
		}
		// Aim a little low, since rows differ in size.
		part := min(0.9*float64(limit)/float64(size.Bytes), 0.9)
		if size.Overflow != nil {
			part = min(part, 0.5)
		}
		rows = max(int64(part*float64(rows)), 1)
		g.stride = rows
	}
}

// checkRow refuses a single row, which cannot be split.
func (g *rowGroup) checkRow(size assemble.Size, limits Limits) error {
	if size.Bytes > limits.RowSize {
		return rowTooLarge(pages.Place{RowGroup: g.index, Page: -1, Offset: -1}, limits.RowSize)
	}
	if size.Overflow != nil {
		return &pages.LimitError{
			Place: size.Overflow.Place, Option: "pqgpu.WithLargeOffsets",
			Detail: "one row has more bytes or elements than 32-bit offsets can count",
		}
	}
	return nil
}

func (g *rowGroup) release() {
	for _, c := range g.cursors {
		c.release()
	}
	g.cursors = nil
}
