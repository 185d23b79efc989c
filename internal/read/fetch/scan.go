package fetch

import (
	"errors"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// scanner parses the page headers of a chunk, and lists the pages that hold rows of its range. It
// sees the bytes of one request after another, while they are on their way to the device.
type scanner struct {
	pages.Scanner
	started, ended   bool
	dictionaryValues int32
	rows             int64 // before the next page, as far as headers or the plan say
	skipped          int64 // those of them since the last page that was listed

	partial []backend.Extent // the bytes so far of a page that goes on in the next request
	last    *segment         // that was cut
}

// table is where a goroutine lists pages.
type table struct {
	entries []measure.Entry
	found   []pages.Page // as a pages.Scanner gives them
	skipped int64        // bytes
	touched byte         // keeps the compiler from dropping the loads of touchHeaders

	onGPU bool
	owner *Range       // of the last pages, or nil
	load  measure.Load // of those
}

// count adds the last entry to the load of its range.
func (t *table) count(r *Request) {
	if r.owner != t.owner {
		t.flush()
	}
	t.owner, t.load = r.owner, t.load.Plus(r.Chunk.Load(&t.entries[len(t.entries)-1], t.onGPU))
}

func (t *table) flush() {
	if t.owner != nil {
		t.owner.addFound(t.load)
	}
	t.owner, t.load = nil, measure.Load{}
}

// scanStep is how many bytes are parsed at once. It bounds the pages in a table's found.
const scanStep = 64 << 10

// see parses a request's next bytes, and appends its pages to the table.
func (s *scanner) see(t *table, r *Request, offset int64, data []byte) {
	last := offset+int64(len(data)) == r.offset+r.size
	if offset == r.offset && !s.ended {
		s.begin(r)
	}
	for len(data) > 0 && !s.ended && !s.Done() {
		n := min(len(data), scanStep)
		var err error
		t.found, err = s.Feed(t.found[:0], data[:n])
		for i := 0; i < len(t.found) && r.Err == nil; i++ {
			r.Err = s.list(t, r, &t.found[i])
		}
		if r.Err == nil && !s.ended {
			r.Err = r.numbered(err)
		}
		data, s.ended = data[n:], s.ended || r.Err != nil
	}
	if last {
		s.finish(r)
	}
}

func (s *scanner) begin(r *Request) {
	chunk := r.Chunk.Chunk.Chunk.Chunk
	if !s.started {
		s.started, s.dictionaryValues = true, measure.NoDictionary
	} else if r.Chunk.Pages == nil {
		return
	}
	if r.Chunk.Pages != nil { // Each request is whole pages.
		chunk.Offset, chunk.Size, chunk.Values = r.offset, r.size, r.Chunk.MostValues
	}
	if s.Scanner = *pages.NewScanner(chunk, false); r.located != nil {
		s.skipped, s.rows = s.skipped+r.located[0].FirstRow-s.rows, r.located[0].FirstRow
	}
}

// list adds a page to the table, unless the read has no use for it.
func (s *scanner) list(t *table, r *Request, page *pages.Page) error {
	if s.ended {
		return nil
	}
	if err := r.check(page); err != nil {
		return err
	}
	isData, flat, values := page.Kind != pages.Dictionary, r.Chunk.IsFlat(), int64(page.Values)
	switch {
	case isData && flat && r.located == nil && r.owner.lacksRows(s.rows, values):
		s.rows, s.skipped, t.skipped = s.rows+values, s.skipped+values, t.skipped+int64(page.StoredSize)
		return nil
	case isData && values == 0:
		return nil
	case !isData:
		s.dictionaryValues = page.Values
	}
	page.HasChecksum = page.HasChecksum && r.options().Checksums
	t.entries = append(t.entries, measure.Entry{
		Header: page.Header, Number: int32(page.Page), Ordinal: int32(page.Ordinal), DictionaryValues: s.dictionaryValues,
		Offset: page.Offset, Next: page.Body + int64(page.StoredSize), Skipped: s.skipped, Data: r.data.Add(max(page.Body-r.offset, 0)),
	})
	if err := r.Chunk.Complete(&t.entries[len(t.entries)-1], &r.options().Limits); err != nil {
		t.entries = t.entries[:len(t.entries)-1]
		return err
	}
	if t.count(r); page.Body < r.offset {
		r.Start = s.startOf(page)
	}
	if s.skipped = 0; isData && flat && r.located == nil {
		s.rows += values
		s.ended = s.rows >= r.owner.To && r.owner.To < r.Chunk.EndRow
	}
	return nil
}

// startOf returns references to the bytes of a page's body that came with earlier requests.
func (s *scanner) startOf(page *pages.Page) (start []backend.Extent) {
	header := page.Body - page.Offset
	for _, e := range s.partial {
		if header < e.Size {
			start = append(start, backend.Extent{Data: e.Data.Add(header), Size: e.Size - header, Block: e.Block.Retain()})
		}
		header = max(header-e.Size, 0)
	}
	return start
}

// finish follows a request's last byte.
func (s *scanner) finish(r *Request) {
	peek, end := s.Scanner, r.offset+r.size // Rewinding a copy leaves the scanner as it is.
	if r.nextPage, r.need = peek.Rewind(); !s.ended {
		r.Err = r.checkSize(r.nextPage, r.need)
	}
	switch located := r.Chunk.Pages; {
	case located == nil:
		s.ended = s.ended || s.Done()
	case r.located != nil:
		s.rows = r.located[len(r.located)-1].EndRow
		s.ended = s.ended || end == located.Data[len(located.Data)-1].End()
	}
	s.ended = s.ended || r.Err != nil
	r.Ends, r.Skipped, s.skipped = s.ended, s.skipped, 0
	if r.nextPage > r.offset || s.ended {
		s.dropPartial()
	}
	if from := max(r.nextPage, r.offset); !s.ended && r.Chunk.Pages == nil && from < end {
		s.partial = append(s.partial, backend.Extent{Data: r.data.Add(from - r.offset), Size: end - from, Block: r.Block.Retain()})
	}
}

func (s *scanner) dropPartial() {
	for _, e := range s.partial {
		e.Block.Release()
	}
	s.partial = nil
}

// lacksRows reports whether a page of some rows comes before the range's end, and has none of its rows.
func (r *Range) lacksRows(first, rows int64) bool {
	return first+rows <= r.From || r.Rows != nil && rows > 0 && first+rows <= r.To && r.Rows.Count(max(first, r.From), first+rows) == 0
}

// numbered makes the page in an error count from the start of its chunk.
func (r *Request) numbered(err error) error {
	if err == nil || r.located == nil {
		return err
	}
	if corrupt, ok := errors.AsType[*pages.CorruptError](err); ok {
		moved := *corrupt
		moved.Page += r.located[0].Number
		return &moved
	}
	return err
}

// check holds a page against what the plan took it to be, and makes its numbers count from the start of its chunk.
func (r *Request) check(page *pages.Page) error {
	switch isData := page.Kind != pages.Dictionary; {
	case r.located != nil:
		if page.Page, page.Ordinal = page.Page+r.located[0].Number, page.Ordinal+r.located[0].Ordinal; !isData {
			return &pages.CorruptError{Place: page.Place, Code: pages.MisplacedDictionary, Detail: "the offset index lists it as a data page"}
		}
	case r.Chunk.Pages != nil && isData:
		return &pages.CorruptError{Place: page.Place, Code: pages.BadChunkRange, Detail: "the offset index leaves out this page"}
	}
	return r.checkSize(page.Offset, page.Body+int64(page.StoredSize)-page.Offset)
}

// checkSize refuses a large page in the same words, whether or not all of it has been read.
func (r *Request) checkSize(offset, size int64) error {
	most := r.options().Limits.PageSize
	if size <= most+lookAhead {
		return nil
	}
	place := r.Chunk.Place()
	place.Offset = offset
	return limit.Exceeded(place, limit.PageSize, "the page takes %d bytes, and the limit is %d", size, most)
}
