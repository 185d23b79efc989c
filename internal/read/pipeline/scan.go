package pipeline

import (
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

const (
	// lookAhead is read beyond a page, so that the next one's size is usually known.
	lookAhead = 1 << 10
	// scanStep is how many bytes are scanned between looks at the number of pages.
	scanStep = 64 << 10
	// fewPages is how many pages a column may have fetched, however small its share.
	fewPages = 1 << 10
)

var spareHeaders recycle.Pool[[]pages.Page]

// planSpan sets what to fetch now, if anything.
func (c *cursor) planSpan(limits measure.Limits) {
	enough := cost(c.fetched)+cost(c.measured) >= c.share && (len(c.fetched) > 0 || !c.stalls())
	if !c.wantsMore() || c.allFetched() || enough || c.hasManyPages() {
		return
	}
	offset, need := c.scanner.Rewind()
	if need > limits.PageSize+lookAhead && need > c.step {
		c.fetchErr = &pages.LimitError{
			Place:  pages.Place{RowGroup: c.chunk.RowGroup, Column: c.chunk.Column, Page: -1, Offset: offset},
			Detail: fmt.Sprintf("the page takes %d bytes, and the limit is %d", need, limits.PageSize),
			Option: measure.LimitsOption,
		}
		return
	}
	size := min(max(c.step, need+lookAhead), c.chunk.Offset+c.chunk.Size-offset)
	c.span = fetch.Span{Source: c.group.input.Source, Offset: offset, Size: size, See: func(data []byte) { c.scan(data, limits) }}
}

// hasManyPages reports whether keeping track of the fetched pages takes all of the
// column's share. Pages of a few bytes cost far more than the footer suggests.
func (c *cursor) hasManyPages() bool {
	return int64(len(c.fetched)) > max(c.share/measure.PageOverhead, fewPages)
}

// scan takes the span's next bytes, while they are on their way to the device.
func (c *cursor) scan(data []byte, limits measure.Limits) {
	headers := spareHeaders.Get()
	defer spareHeaders.Put(headers)
	for len(data) > 0 && !c.allFetched() {
		if c.hasManyPages() { // The next span starts from here, and is as long as this one was.
			offset, _ := c.scanner.Rewind()
			c.step = offset - c.span.Offset
			return
		}
		n := min(len(data), scanStep)
		if *headers, c.fetchErr = c.scanner.Feed(*headers, data[:n]); c.part != nil {
			*headers, c.fetchErr = c.part.renumber(*headers, c.fetchErr)
		}
		for i := range *headers {
			if err := c.keep(&(*headers)[i], limits); err != nil {
				c.fetchErr = err
				break
			}
		}
		recycle.Empty(headers)
		data = data[n:]
	}
}

// keep adds a page to the fetched ones, if the read needs it.
func (c *cursor) keep(header *pages.Page, limits measure.Limits) error {
	if header.Kind != pages.Dictionary {
		if c.fetchedRows += int64(header.Values); c.isFlat() && c.fetchedRows <= c.group.next {
			c.rows = c.fetchedRows
			return nil
		}
		if header.Values == 0 && !header.Damaged {
			return nil
		}
	}
	p := measure.NewPage(*header, &c.chunk, c.span.Data.Add(header.Body-c.span.Offset), c.span.Block)
	if err := p.Check(limits); err != nil {
		p.Release()
		return err
	}
	c.fetched = append(c.fetched, p)
	return nil
}
