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

// Options are the same for all chunks of a read.
type Options struct {
	Checksums bool
	PageSize  int64 // the limit on a page's stored bytes
}

// Collector takes a chunk's pages in order.
type Collector interface {
	// Add takes a page whose stored bytes are in some extents, and keeps neither argument.
	// It returns false if it wants no more pages, and no End.
	Add(page *pages.Page, stored []backend.Extent) bool
	// End follows the last page, with the error that stopped the chunk if there is one.
	End(err error)
}

// Chunk requests the bytes of one column chunk in spans, and finds its pages. A span may be
// requested before earlier ones have arrived, so spans do not end where pages do.
//
// It is for one goroutine at a time, and must not move after Init.
type Chunk struct {
	collector  Collector
	data       scanner
	dictionary *scanner // of a run of pages, until its dictionary page is requested

	dataOffset, end int64 // of the data pages, in the file
	pageSize        int64 // of a large data page
	longestSpan     int64

	requested     int64 // the offset that spans reach
	pending, last *Span // the first and the last of those not yet collected

	found, need int64            // where the next page starts, and the fewest bytes that it has
	partial     []backend.Extent // its bytes so far
	ended       bool
}

// Init prepares a chunk whose spans have up to about longestSpan bytes and mostPages pages.
func (c *Chunk) Init(source *store.Source, chunk *plan.Chunk, to Collector, options *Options, longestSpan int64, mostPages int) {
	*c = Chunk{
		collector: to, dataOffset: chunk.Offset + chunk.DictionarySize, end: chunk.Offset + chunk.Size,
		pageSize: (chunk.Size - chunk.DictionarySize) / chunk.DataPages, longestSpan: longestSpan,
		requested: chunk.Offset, found: chunk.Offset,
	}
	stored := chunk.Chunk.Chunk
	stored.Values = chunk.MostValues
	c.data.init(source, stored, chunk.Run, options, mostPages)
	if run := chunk.Run; run != nil && run.Dictionary.Size > 0 {
		stored.Offset, stored.Size = run.Dictionary.Offset, run.Dictionary.Size
		c.dictionary = new(scanner)
		c.dictionary.init(source, stored, nil, options, 1)
	}
	if c.ended = c.data.Done(); c.ended {
		to.End(nil)
	}
}

// Pending reports whether some spans are requested and not collected.
func (c *Chunk) Pending() bool { return c.pending != nil }

// Want returns how many more bytes to request, for some fraction of the pages that are not
// yet collected. That is a guess, but it always completes one more page or header.
func (c *Chunk) Want(fraction float64) int64 {
	from := max(c.found, c.dataOffset)
	guess := from + int64(math.Ceil(fraction*float64(c.end-from))) + c.pageSize + c.pageSize/4
	to := min(max(min(guess, c.requested+c.longestSpan), c.found+c.need+lookAhead), c.end)
	switch {
	case c.ended || to <= c.requested:
		return 0
	case c.dictionary != nil:
		return to - c.requested + c.dictionary.size
	}
	return to - c.requested
}

// Request appends the spans of as many bytes as Want has returned. The caller must Start them.
func (c *Chunk) Request(spans []*Span, size int64) []*Span {
	if d := c.dictionary; d != nil {
		spans, size, c.dictionary = append(spans, c.newSpan(d, d.expected, d.size)), size-d.size, nil
	}
	c.requested += size
	return append(spans, c.newSpan(&c.data, c.requested-size, size))
}

// Requested returns the fraction of the data pages' bytes that spans reach.
func (c *Chunk) Requested() float64 {
	return float64(max(c.requested-c.dataOffset, 0)) / float64(max(c.end-c.dataOffset, 1))
}

func (c *Chunk) newSpan(s *scanner, offset, size int64) *Span {
	span := &Span{Extent: backend.Extent{Size: size}, scanner: s, offset: offset}
	if c.pending == nil {
		c.pending = span
	} else {
		c.last.next = span
	}
	c.last = span
	return span
}

// Collect hands the pages of the spans that have arrived to the collector.
func (c *Chunk) Collect() {
	for c.pending != nil && c.pending.fetch.isDone() {
		span := c.pending
		c.pending = span.next
		switch {
		case c.ended:
		case span.fetch.err != nil:
			c.ended = true
			c.collector.End(span.fetch.err)
		case span.scanner == &c.data:
			c.ended = !c.collectData(span)
		default:
			c.ended = !c.collectDictionary(span)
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
	if c.pending == nil {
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

// collectDictionary reports whether a run's data pages may follow the span before them.
func (c *Chunk) collectDictionary(span *Span) bool {
	switch found := span.found; {
	case len(found) > 0 && found[0].Kind == pages.Dictionary:
		return c.collector.Add(&found[0], c.extents(&found[0], span))
	case len(found) > 0:
		c.collector.End(&pages.CorruptError{Place: found[0].Place, Code: pages.BadChunkRange, Detail: "the offset index leaves out this page"})
	case span.err != nil:
		c.collector.End(span.err)
	default:
		return true
	}
	return false
}

func (c *Chunk) dropPartial() {
	for _, e := range c.partial {
		e.Block.Release()
	}
	c.partial = nil
}

// Release drops the chunk's references to memory. The fetches of its spans must be done.
func (c *Chunk) Release() {
	c.ended = true
	c.Collect()
}
