package pipeline

import (
	"context"
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// makeRoom comes before the unit allocates for its taken pages, and for more bytes.
//
// A row needs a page of every column, so a unit may have to go over its budget, and by
// any amount: a few bytes can stand for a large page, in any number of columns. That has
// a limit, and only the unit that the consumer waits for may do it.
func (d *decoder) makeRoom(ctx context.Context, cursors []*cursor, more int64) error {
	size := more
	for _, c := range cursors {
		size += c.held()
	}
	switch limit := d.config.Limits.PageMemory; {
	case size <= d.unit.budget+d.config.unitSize():
		return nil
	case size > limit:
		return &pages.LimitError{
			Place:  pages.Place{RowGroup: d.unit.groups[0].index, Page: -1, Offset: -1},
			Detail: fmt.Sprintf("a page of each column takes %d bytes of memory, and the limit is %d", size, limit),
			Option: measure.LimitsOption,
		}
	}
	return d.awaitTurn(ctx, d.unit)
}

// held returns the memory of the column's pages, once those taken are measured.
func (c *cursor) held() int64 {
	size := cost(c.taken) + cost(c.measured)
	if dictionary := c.chunk.Dictionary; dictionary != nil && (len(c.taken) == 0 || c.taken[0] != dictionary) {
		size += dictionary.Cost()
	}
	for _, p := range c.fetched {
		size += int64(p.StoredSize)
	}
	return size
}
