package pipeline

import (
	"fmt"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// cursor is the progress through one column chunk. Its pages are fetched, then
// measured, and then dropped once all their rows are in batches.
type cursor struct {
	chunk   measure.Chunk
	group   *rowGroup
	scanner *pages.Scanner
	step    int64 // stored bytes to fetch at a time
	share   int64 // of the unit's memory

	part *Part // or nil if the whole chunk is read
	end  int64 // the row that its pages end before

	span fetch.Span // the fetch in progress
	head *head      // or nil

	fetched     []*measure.Page
	fetchedRows int64 // of a flat column, in all pages scanned
	fetchErr    error // what follows the fetched pages

	taken    []*measure.Page // being measured
	measured []*measure.Page
	rows     int64  // that start in all pages measured or skipped
	lastDef  uint32 // of those pages
	err      error  // what follows the measured pages
}

func (c *cursor) isFlat() bool { return c.chunk.Leaf.MaxRep() == 0 }

// allFetched reports whether the chunk has no more pages to fetch.
func (c *cursor) allFetched() bool { return c.fetchErr != nil || c.scanner.Done() }

// complete returns how many of the row group's rows this column can give. A row
// of a list may go on in the next page, and the last row waits for the last
// page, where any surplus shows.
func (c *cursor) complete() int64 {
	switch {
	case c.err == nil && c.allFetched() && len(c.fetched) == 0:
		return c.rows
	case c.isFlat():
		return min(c.rows, c.end-1)
	}
	return max(c.rows-1, 0)
}

func (c *cursor) wantsMore() bool { return c.err == nil && c.complete() < c.group.to }

// stalls reports whether the row group's next row waits for this column.
func (c *cursor) stalls() bool { return c.complete() <= c.group.next }

func cost(list []*measure.Page) (total int64) {
	for _, p := range list {
		total += p.Cost()
	}
	return total
}

// take picks the pages to measure now: those that fit in the column's share, or
// all, and at least one if the row group waits for it.
func (c *cursor) take(all bool) {
	n, held, rows := 0, cost(c.measured), c.rows
	needed := c.stalls()
	for ; n < len(c.fetched) && c.wantsMore(); n++ {
		p := c.fetched[n]
		held += p.Cost()
		past := c.isFlat() && rows >= c.group.to && rows < c.end
		if past || !all && !needed && held > c.share {
			break
		}
		if p.Kind == pages.Dictionary {
			c.chunk.Dictionary = p
		} else {
			rows, needed = rows+int64(p.Values), false
		}
	}
	c.taken, c.fetched = c.fetched[:n:n], c.fetched[n:]
}

// endMeasure accepts the taken pages up to the first damaged one.
func (c *cursor) endMeasure() {
	c.measured = slices.Grow(c.measured, len(c.taken))
	c.endFetch() // Only now is its upload over, even if no page of it was kept.
	for _, p := range c.taken {
		if c.err == nil {
			c.err = c.accept(p)
		}
		switch {
		case p.Kind == pages.Dictionary:
		case c.err == nil:
			c.measured = append(c.measured, p)
		default:
			p.Release()
		}
	}
	c.taken = nil
	if c.err == nil && len(c.fetched) == 0 {
		c.err = c.fetchErr
		if c.err == nil && c.scanner.Done() && c.rows != c.end {
			c.err = c.miscounted(pages.Place{
				RowGroup: c.chunk.RowGroup, Column: c.chunk.Column, Page: -1, Offset: c.chunk.Offset,
			}, c.rows)
		}
	}
}

func (c *cursor) accept(p *measure.Page) error {
	if p.Err != nil || p.Kind == pages.Dictionary {
		return p.Err
	}
	if c.lastDef < c.chunk.Leaf.Tiers[p.FirstRep].MinDef {
		return p.Corrupt(pages.BadNesting, "")
	}
	if c.rows+p.Rows() > c.end {
		return c.miscounted(p.Place, c.rows+p.Rows())
	}
	p.FirstRow, c.rows, c.lastDef = c.rows, c.rows+p.Rows(), p.LastDef
	return nil
}

func (c *cursor) miscounted(place pages.Place, rows int64) error {
	detail := fmt.Sprintf("they hold %d and the footer says %d", rows, c.group.rows)
	if c.part != nil {
		detail = fmt.Sprintf("they end at row %d and the offset index says %d", rows, c.end)
	}
	return &pages.CorruptError{Place: place, Code: pages.RowCountMismatch, Detail: detail}
}

// drop releases the pages that end before the row group's next row.
func (c *cursor) drop() {
	for len(c.measured) > 0 && c.measured[0].FirstRow+c.measured[0].Rows() <= c.group.next {
		c.measured[0].Release()
		c.measured = c.measured[1:]
	}
}

func (c *cursor) release() {
	for _, list := range [...][]*measure.Page{c.fetched, c.taken, c.measured} {
		for _, p := range list {
			if p != c.chunk.Dictionary {
				p.Release()
			}
		}
	}
	c.chunk.Dictionary.Release()
	c.endFetch()
}
