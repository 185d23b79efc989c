// Package decode is given measured pages, and returns arrays. It reads no file, starts no goroutine,
// takes no lock and waits for nobody but its device.
//
//	Progress.Accept   numbers the rows of a range's next pages, and returns the Rows that all columns now have
//	Batcher.Next      tests those against a filter, cuts them into batches and assembles these
package decode

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Progress is how far the columns of one range have come. It keeps the pages that have rows which
// it has yet to return.
type Progress struct {
	*plan.Range
	chunks  []measure.Chunk
	limits  *limit.Limits
	columns []progress // or nil before the first pages and after the last
	from    int64      // the first row that has not been returned
	held    []held
}

// held is the memory of some pages, which the rows before one need.
type held struct {
	*backend.Block
	until int64
}

// progress is that of one column.
type progress struct {
	pages []*measure.Page // data pages that are sound, and whose rows are numbered
	Counted
	afterGap bool          // the rows before the next page are not read
	ended    bool          // no more pages follow
	lastDef  uint32        // of the pages so far
	rowStart *measure.Page // in which the last row starts
	rowCost  int64         // of the pages after that
	err      error         // what follows them
}

// Counted is what a column's first pages hold, with the rows of those that were skipped.
type Counted struct{ Rows, Values int64 }

// NewProgress returns that of a range with no pages yet. The caller must release it.
func NewProgress(r *plan.Range, chunks []measure.Chunk, limits *limit.Limits) *Progress {
	return &Progress{Range: r, chunks: chunks, limits: limits, from: r.From}
}

// Accept takes the range's next runs, which may be its last. It returns the rows that they complete, or nil
// if there are none, and then any damage that follows those.
//
// Of several faults, that is the one with the earliest first row, and then column. It waits until no
// other can come before it, so the error does not depend on how the pages were grouped.
func (p *Progress) Accept(runs []*measure.Run, last bool) (*Rows, error) {
	if p.columns == nil {
		p.columns = make([]progress, len(p.chunks))
	}
	for _, run := range runs {
		p.accept(&p.columns[run.Chunk.Index], run)
	}
	to, sound, damaged := p.To, int64(math.MaxInt64), -1
	for i := range p.columns {
		c, chunk := &p.columns[i], &p.chunks[i]
		switch complete := c.complete(chunk); {
		case complete >= p.To:
		case c.err == nil:
			to, sound = min(to, complete), min(sound, complete)
		case damaged < 0 || cmp.Or(cmp.Compare(c.Rows, p.columns[damaged].Rows), chunk.Leaf.Column-p.chunks[damaged].Leaf.Column) < 0:
			to, damaged = min(to, complete), i
		default:
			to = min(to, complete)
		}
	}
	rows := p.take(to)
	if damaged >= 0 && (last || sound > p.columns[damaged].Rows) {
		return rows, p.File.Source.Blame(p.columns[damaged].err)
	}
	if last && to < p.To {
		return rows, fmt.Errorf("internal error: the pages of row group %d stop at row %d of %d", p.RowGroup, to, p.To)
	}
	return rows, nil
}

// Counted returns what each column's pages have held so far.
func (p *Progress) Counted() []Counted {
	counted := make([]Counted, len(p.columns))
	for i := range counted {
		counted[i] = p.columns[i].Counted
	}
	return counted
}

// accept takes in a run's pages, up to the first damaged one.
func (p *Progress) accept(c *progress, run *measure.Run) {
	if c.err != nil || c.ended {
		return
	}
	sound := run.Pages
	for i, page := range run.Pages {
		until := int64(math.MaxInt64)
		if c.err = page.Err; page.Kind != pages.Dictionary {
			c.skip(page.Skipped)
			if c.err == nil {
				c.err = p.count(c, page)
			}
			until = c.Rows
		}
		// Later groups look at a dictionary even if it is damaged, until they come to report that.
		if p.hold(page.Memory, until); c.err != nil {
			sound = sound[:i]
			break
		}
	}
	if len(sound) > 0 && sound[0].Kind == pages.Dictionary {
		sound = sound[1:]
	}
	if len(c.pages) == 0 {
		c.pages = slices.Clip(sound)
	} else {
		c.pages = append(c.pages, sound...)
	}
	if c.err != nil {
		return
	}
	c.skip(run.Skipped)
	if c.ended, c.err = run.Ends, run.Err; c.ended && c.err == nil && c.Rows != run.Chunk.EndRow {
		c.err = miscounted(run.Chunk, run.Chunk.Place(), c.Rows, run.Chunk.EndRow)
	}
}

func (c *progress) skip(rows int64) { c.Rows, c.afterGap = c.Rows+rows, c.afterGap || rows > 0 }

// count numbers the rows of a column's next data page.
func (p *Progress) count(c *progress, page *measure.Page) error {
	chunk, end := page.Chunk, c.Rows+page.Rows()
	if c.lastDef < chunk.Leaf.Tiers[page.FirstRep].MinDef || page.FirstRep > 0 && c.afterGap {
		return page.Corrupt(pages.BadNesting, "")
	}
	if end > chunk.EndRow || end < c.Rows {
		return miscounted(chunk, page.Place(), end, chunk.EndRow)
	}
	if chunk.Pages != nil {
		if want, known := chunk.Pages.EndRow(page.Next); known && end != want {
			return miscounted(chunk, page.Place(), end, want)
		}
	}
	if page.Rows() > 0 {
		c.rowStart, c.rowCost = page, 0
	} else if c.rowCost += page.Cost; c.rowCost > p.limits.RowSize && c.Rows > p.From {
		return rowTooLarge(c.rowStart.Place(), p.limits)
	}
	page.FirstRow, c.Rows, c.Values, c.afterGap, c.lastDef = c.Rows, end, c.Values+int64(page.Values), false, page.LastDef
	return nil
}

func rowTooLarge(place pages.Place, limits *limit.Limits) error {
	return limit.Exceeded(place, limit.RowSize, "one row decodes to more than %d bytes", limits.RowSize)
}

func miscounted(chunk *measure.Chunk, place pages.Place, rows, want int64) error {
	detail := fmt.Sprintf("they hold %d and the footer says %d", rows, want)
	if chunk.Pages != nil {
		detail = fmt.Sprintf("they end at row %d and the offset index says %d", rows, want)
	}
	return &pages.CorruptError{Place: place, Code: pages.RowCountMismatch, Detail: detail}
}

// complete returns the row up to which the column has all that it takes. A list's row may go on in the
// next page, and the last row waits for the last page, where any surplus shows.
func (c *progress) complete(chunk *measure.Chunk) int64 {
	switch {
	case c.ended && c.err == nil:
		return c.Rows
	case chunk.IsFlat():
		return min(c.Rows, chunk.EndRow-1)
	}
	return max(c.Rows-1, 0)
}

func (p *Progress) hold(block *backend.Block, until int64) {
	for i := len(p.held) - 1; i >= 0; i-- {
		if h := &p.held[i]; h.Block == block {
			h.until = max(h.until, until)
			return
		}
	}
	p.held = append(p.held, held{block.Retain(), until})
}

// take returns the rows before one that have not been returned, if there are any, and drops the pages that end there.
func (p *Progress) take(to int64) (rows *Rows) {
	if to > p.from {
		rows = &Rows{Range: p.Range, From: p.from, To: to, limits: p.limits, columns: make([][]*measure.Page, len(p.columns))}
		for i := range p.columns {
			rows.columns[i] = slices.Clip(after(p.columns[i].pages, p.from))
		}
		for _, h := range p.held {
			rows.memory = append(rows.memory, h.Retain())
		}
		p.from = to
	}
	for i := 0; i < len(p.columns) && p.from < p.To; i++ {
		p.columns[i].pages = after(p.columns[i].pages, p.from)
	}
	p.held = slices.DeleteFunc(p.held, func(h held) bool {
		if h.until <= p.from {
			h.Release()
		}
		return h.until <= p.from
	})
	return rows
}

// Release drops the pages that are left. Those of any Rows stay valid.
func (p *Progress) Release() {
	for _, h := range p.held {
		h.Release()
	}
	p.columns, p.held = nil, nil
}
