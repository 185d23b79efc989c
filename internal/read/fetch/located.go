package fetch

import (
	"fmt"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Located is a Column for a chunk whose pages the plan has located. Each span is whole pages.
type Located struct {
	spans
	collector Collector
	source    *store.Source
	chunk     *plan.Chunk
	options   *Options
	limits    Limits
	flat      bool

	dictionary footer.Bytes // until it is requested
	requested  int          // of the data pages
	collected  int
	ended      bool
}

// NewLocated returns the column of a chunk that has Pages. A flat one has a value or a null for each row.
func NewLocated(source *store.Source, chunk *plan.Chunk, to Collector, options *Options, limits Limits, flat bool) *Located {
	to.Skip(chunk.FirstRow)
	return &Located{collector: to, source: source, chunk: chunk, options: options, limits: limits, flat: flat, dictionary: chunk.Pages.Dictionary}
}

// Want returns the bytes of the next pages that have rows before a goal. A list is known to end
// only once the next page has been seen.
func (c *Located) Want(goal int64, _ float64) (size int64) {
	for i, page := range c.chunk.Pages.Data[c.requested:] {
		wanted := (page.FirstRow < goal || !c.flat && i == 0) && size+page.Size <= c.limits.Bytes && i < c.limits.Pages
		if c.ended || !wanted && (i > 0 || c.Pending()) {
			break
		}
		size += page.Size
	}
	if size == 0 {
		return 0
	}
	return size + c.dictionary.Size
}

// Request is that of a Column.
func (c *Located) Request(spans []*Span, size int64) []*Span {
	if c.dictionary.Size > 0 {
		spans, size, c.dictionary = append(spans, c.newSpan(c.dictionary, nil)), size-c.dictionary.Size, footer.Bytes{}
	}
	for size > 0 {
		left := c.chunk.Pages.Data[c.requested:]
		run, n := left[0].Bytes, 1
		for ; run.Size < size && left[n].Offset == run.End(); n++ {
			run.Size += left[n].Size
		}
		spans, size, c.requested = append(spans, c.newSpan(run, left[:n])), size-run.Size, c.requested+n
	}
	return spans
}

func (c *Located) newSpan(bytes footer.Bytes, run []plan.Page) *Span {
	stored, s := c.chunk.Chunk.Chunk, new(scanner)
	stored.Offset, stored.Size, stored.Values = bytes.Offset, bytes.Size, c.chunk.MostValues
	s.init(c.source, stored, run, c.options, len(run)+c.limits.Pages)
	return c.add(s, bytes.Offset, bytes.Size)
}

// Reach is that of a Column.
func (c *Located) Reach() int64 { return c.chunk.Pages.Data[max(c.requested-1, 0)].EndRow }

// Collect is that of a Column.
func (c *Located) Collect() {
	for span := c.arrived(); span != nil; span = c.arrived() {
		c.ended = c.ended || !c.collect(span)
		span.release()
	}
}

// collect reports whether more pages may follow a span's.
func (c *Located) collect(span *Span) bool {
	if err := c.check(span); err != nil {
		c.collector.End(err)
		return false
	}
	for i := range span.found {
		page := &span.found[i]
		if span.extent[0] = span.within(page.Body, page.Body+int64(page.StoredSize)); !c.collector.Add(page, span.extent[:]) {
			return false
		}
	}
	all, run := c.chunk.Pages.Data, span.scanner.run
	if c.collected += len(run); span.err != nil || c.collected == len(all) {
		c.collector.End(span.err)
		return false
	}
	if run != nil {
		c.collector.Skip(all[c.collected].FirstRow - run[len(run)-1].EndRow)
	}
	return true
}

// check holds a span's pages against what the plan took them to be.
func (c *Located) check(span *Span) error {
	run, place := span.scanner.run, span.scanner.place
	place.Offset = span.offset
	data := slices.IndexFunc(span.found, func(p pages.Page) bool { return p.Kind != pages.Dictionary })
	switch {
	case span.fetch.err != nil:
		return span.fetch.err
	case run == nil && data >= 0:
		return &pages.CorruptError{Place: span.found[data].Place, Code: pages.BadChunkRange, Detail: "the offset index leaves out this page"}
	case !span.ended:
		return &pages.CorruptError{Place: place, Code: pages.BadChunkRange, Detail: "the offset index leaves out pages here"}
	case run == nil || !c.flat || span.err != nil:
		return nil
	}
	rows := run[0].FirstRow
	for i := range span.found {
		rows += int64(span.found[i].Values)
	}
	if want := run[len(run)-1].EndRow; rows != want {
		return &pages.CorruptError{Place: place, Code: pages.RowCountMismatch, Detail: fmt.Sprintf("they end at row %d and the offset index says %d", rows, want)}
	}
	return nil
}

// Release is that of a Column.
func (c *Located) Release() {
	c.ended = true
	c.Collect()
}
