package fetch

import (
	"errors"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Span is a range of a column chunk's bytes, and the pages that end in it.
type Span struct {
	backend.Extent // set by Start
	offset         int64
	scanner        *scanner
	fetch          *Fetch
	next           *Span // of the chunk

	// What the scanner knows once it has seen the span.
	found          []pages.Page
	scanned        int64 // the offset that it has reached
	nextPage, need int64 // the offset of the page that it is in, and that page's least size
	ended          bool  // the chunk has no more pages
	err            error // why not

	// These spare allocations.
	extent [1]backend.Extent
	few    [2]pages.Page
	many   *[]pages.Page // from sparePages, or nil
}

var sparePages = sync.Pool{New: func() any { return new([]pages.Page) }}

func (s *Span) source() *store.Source { return s.scanner.source }

// within returns the span's part of some bytes of the file.
func (s *Span) within(from, to int64) backend.Extent {
	from = max(from, s.offset)
	return backend.Extent{Data: s.Data.Add(from - s.offset), Size: to - from, Block: s.Block}
}

func (s *Span) release() {
	if s.Block.Release(); s.many != nil {
		*s.many = s.found
		recycle.Empty(s.many)
		sparePages.Put(s.many)
	}
}

// scanner parses the page headers of a chunk, or of a run of its pages. It sees the bytes of
// one span after another, while they are on their way to the device.
type scanner struct {
	pages.Scanner
	source    *store.Source
	options   *Options
	run       []plan.Page // or nil
	place     pages.Place // of the chunk
	size      int64
	mostPages int // in a span

	expected int64    // the offset of the next byte to parse
	last     *segment // that was cut
}

func (s *scanner) init(source *store.Source, chunk pages.Chunk, run []plan.Page, options *Options, mostPages int) {
	*s = scanner{
		Scanner: *pages.NewScanner(chunk, options.Checksums), source: source, options: options, run: run,
		place: pages.Place{RowGroup: chunk.RowGroup, Column: chunk.Column, Page: -1},
		size:  chunk.Size, mostPages: mostPages, expected: chunk.Offset,
	}
}

// scanStep is how many bytes are parsed between looks at the number of pages.
const scanStep = 64 << 10

// see parses the span's next bytes. Pages of a few bytes take far more memory to keep track of
// than their span does, so it stops after too many. The bytes from there on, in later spans
// too, are then ignored, and must be requested again.
func (s *Span) see(offset int64, data []byte) {
	in := s.scanner
	if s.found == nil && s.Size <= scanStep {
		s.found = s.few[:0]
	} else if s.found == nil {
		s.many = sparePages.Get().(*[]pages.Page)
		s.found = *s.many
	}
	for len(data) > 0 && offset == in.expected && s.err == nil && !in.Done() {
		if len(s.found) >= in.mostPages {
			in.expected, _ = in.Rewind()
			break
		}
		n, old := min(len(data), scanStep), len(s.found)
		s.found, s.err = in.Feed(s.found, data[:n])
		offset, data, in.expected = offset+int64(n), data[n:], offset+int64(n)
		s.check(old)
	}
	peek := in.Scanner // Rewinding a copy leaves the scanner as it is.
	s.nextPage, s.need = peek.Rewind()
	if s.scanned = in.expected; s.err == nil {
		s.err = in.checkSize(s.nextPage, s.need)
	}
	s.ended = s.err != nil || in.Done()
}

// check goes over the pages from one index on.
func (s *Span) check(first int) {
	in := s.scanner
	if corrupt, ok := errors.AsType[*pages.CorruptError](s.err); ok && in.run != nil {
		moved := *corrupt
		moved.Page += in.run[0].Number
		s.err = &moved
	}
	for i := first; i < len(s.found); i++ {
		if err := in.checkPage(&s.found[i]); err != nil {
			s.found, s.err = s.found[:i], err
		}
	}
}

// checkPage also makes the numbers of a run's page count from the start of the chunk.
func (s *scanner) checkPage(page *pages.Page) error {
	if s.run != nil {
		page.Page, page.Ordinal = page.Page+s.run[0].Number, page.Ordinal+s.run[0].Ordinal
		if page.Kind == pages.Dictionary {
			return &pages.CorruptError{Place: page.Place, Code: pages.MisplacedDictionary, Detail: "the offset index lists it as a data page"}
		}
	}
	return s.checkSize(page.Offset, page.Body+int64(page.StoredSize)-page.Offset)
}

// checkSize refuses a large page in the same words, whether or not all of it has been read.
func (s *scanner) checkSize(offset, size int64) error {
	if size <= s.options.PageSize+lookAhead {
		return nil
	}
	place := s.place
	place.Offset = offset
	return limit.Exceeded(place, limit.PageSize, "the page takes %d bytes, and the limit is %d", size, s.options.PageSize)
}
