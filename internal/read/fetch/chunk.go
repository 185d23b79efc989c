package fetch

import (
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/pages"
)

// lookAhead is read beyond a page, so that the next one's size is usually known.
const lookAhead = 1 << 10

// Chunk is a Column that reads a chunk from its start. Its spans do not end where pages do.
// It must not move after Init.
type Chunk struct {
	spans
	collector Collector
	data      scanner

	dataOffset, end int64 // of the data pages, in the file
	rows            int64
	pageSize        int64 // of a large data page
	longestSpan     int64

	requested   int64            // the offset that spans reach
	found, need int64            // where the next page starts, and the fewest bytes that it has
	partial     []backend.Extent // its bytes so far
	ended       bool
}

// Init prepares a chunk.
func (c *Chunk) Init(source *store.Source, chunk *plan.Chunk, to Collector, options *Options, limits Limits) {
	*c = Chunk{
		collector: to, dataOffset: chunk.Offset + chunk.DictionarySize, end: chunk.Offset + chunk.Size, rows: chunk.EndRow,
		pageSize: (chunk.Size - chunk.DictionarySize) / chunk.DataPages, longestSpan: limits.Bytes,
		requested: chunk.Offset, found: chunk.Offset,
	}
	c.data.init(source, chunk.Chunk.Chunk, nil, options, limits.Pages)
	if c.ended = c.data.Done(); c.ended {
		to.End(nil)
	}
}

// Want is that of a Column.
func (c *Chunk) Want(_ int64, fraction float64) int64 {
	from := max(c.found, c.dataOffset)
	guess := from + int64(math.Ceil(fraction*float64(c.end-from))) + c.pageSize + c.pageSize/4
	to := min(max(min(guess, c.requested+c.longestSpan), c.found+c.need+lookAhead), c.end)
	if c.ended || to <= c.requested {
		return 0
	}
	return to - c.requested
}

// Request is that of a Column.
func (c *Chunk) Request(spans []*Span, size int64) []*Span {
	c.requested += size
	return append(spans, c.add(&c.data, c.requested-size, size))
}

// Reach is that of a Column.
func (c *Chunk) Reach() int64 {
	return int64(float64(max(c.requested-c.dataOffset, 0)) / float64(max(c.end-c.dataOffset, 1)) * float64(min(c.rows, 1<<62)))
}

// Collect is that of a Column.
func (c *Chunk) Collect() {
	for span := c.arrived(); span != nil; span = c.arrived() {
		switch {
		case c.ended:
		case span.fetch.err != nil:
			c.ended = true
			c.collector.End(span.fetch.err)
		default:
			c.ended = !c.collectData(span)
		}
		span.release()
	}
	if c.ended {
		c.dropPartial()
	}
}

// collectData reports whether more pages may follow a span's.
func (c *Chunk) collectData(span *Span) bool {
	found := span.found
	for i := range found {
		page := &found[i]
		if page.Kind != pages.Dictionary {
			c.pageSize = max(c.pageSize, int64(page.StoredSize))
		}
		if !c.collector.Add(page, c.extents(page, span)) {
			return false
		}
	}
	if span.ended {
		c.collector.End(span.err)
		return false
	}
	if span.nextPage != c.found {
		c.dropPartial()
	}
	c.found, c.need = span.nextPage, span.need
	if rest := span.within(c.found, span.scanned); rest.Size > 0 {
		rest.Block.Retain()
		c.partial = append(c.partial, rest)
	}
	if size := span.scanned - span.offset; size > 0 && size < span.Size { // It had too many pages.
		c.longestSpan = size
	}
	if !c.Pending() {
		c.requested = span.scanned
	}
	return true
}

// extents returns where the stored bytes are of a page that ends in a span.
func (c *Chunk) extents(page *pages.Page, span *Span) []backend.Extent {
	span.extent[0] = span.within(page.Body, page.Body+int64(page.StoredSize))
	if page.Body >= span.offset {
		return span.extent[:]
	}
	var extents []backend.Extent
	header := page.Body - c.found
	for _, e := range c.partial {
		if header < e.Size {
			extents = append(extents, backend.Extent{Data: e.Data.Add(header), Size: e.Size - header, Block: e.Block})
		}
		header = max(header-e.Size, 0)
	}
	return append(extents, span.extent[0])
}

func (c *Chunk) dropPartial() {
	for _, e := range c.partial {
		e.Block.Release()
	}
	c.partial = nil
}

// Release is that of a Column.
func (c *Chunk) Release() {
	c.ended = true
	c.Collect()
}
