package pipeline

import (
	"errors"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Part is a run of a chunk's data pages, as its offset index gives them. They start
// and end with a row.
type Part struct {
	Offset, Size     int64
	FirstRow, EndRow int64
	Page, Ordinal    int // of the first, among all pages and among data pages

	DictionaryOffset, DictionarySize int64 // the size is 0 if there is none
}

// narrow returns a chunk that stands for the part, with a guess at what it decodes to.
func (p *Part) narrow(chunk pages.Chunk) pages.Chunk {
	share := func(n, bytes int64) int64 {
		return int64(float64(min(n, 1<<60)) * min(float64(bytes)/float64(max(chunk.Size, 1)), 1))
	}
	chunk.DecodedSize = share(chunk.DecodedSize, p.Size+p.DictionarySize)
	chunk.Values = max(share(chunk.Values, p.Size), p.EndRow-p.FirstRow)
	chunk.Offset, chunk.Size = p.Offset, p.Size
	return chunk
}

// head is the dictionary page of a part, which is fetched beside its first data pages.
type head struct {
	span  fetch.Span
	found []pages.Page
	err   error
}

// skipTo puts a new cursor at the start of a part of its chunk.
func (c *cursor) skipTo(p *Part, whole pages.Chunk, checksums bool) {
	c.part, c.rows, c.fetchedRows, c.end = p, p.FirstRow, p.FirstRow, p.EndRow
	data := whole
	if data.Offset, data.Size = p.Offset, p.Size; whole.Decryptor != nil {
		data.Decryptor = laterPages{whole.Decryptor, p.Ordinal}
	}
	c.scanner = pages.NewScanner(data, checksums)
	if p.DictionarySize == 0 {
		return
	}
	whole.Offset, whole.Size = p.DictionaryOffset, p.DictionarySize
	h, scanner := new(head), pages.NewScanner(whole, checksums)
	h.span = fetch.Span{Source: c.group.input.Source, Offset: whole.Offset, Size: whole.Size, See: func(data []byte) {
		if len(h.found) == 0 {
			h.found, h.err = scanner.Feed(nil, data)
		}
	}}
	c.head = h
}

// laterPages decrypts the headers of a scanner that starts within a chunk.
type laterPages struct {
	pages.Decryptor
	first int
}

func (laterPages) HasDictionary() bool { return false }

func (d laterPages) Header(module []byte, ordinal int) ([]byte, error) {
	return d.Decryptor.Header(module, d.first+ordinal)
}

// renumber makes what the part's scanner found count from the start of the chunk.
func (p *Part) renumber(found []pages.Page, err error) ([]pages.Page, error) {
	for i := range found {
		found[i].Page, found[i].Ordinal = found[i].Page+p.Page, found[i].Ordinal+p.Ordinal
		if found[i].Kind == pages.Dictionary {
			return found[:i], &pages.CorruptError{
				Place: found[i].Place, Code: pages.MisplacedDictionary, Detail: "the offset index lists it as a data page",
			}
		}
	}
	if corrupt, ok := errors.AsType[*pages.CorruptError](err); ok {
		moved := *corrupt
		moved.Page += p.Page
		return found, &moved
	}
	return found, err
}

// takeHead puts the dictionary page, once it is fetched, before the data pages.
func (c *cursor) takeHead(limits measure.Limits) {
	h := c.head
	if len(h.found) > 0 && h.found[0].Kind != pages.Dictionary {
		h.err = &pages.CorruptError{Place: h.found[0].Place, Code: pages.BadChunkRange, Detail: "the offset index leaves out this page"}
	} else if len(h.found) > 0 {
		p := measure.NewPage(h.found[0], &c.chunk, h.span.Data.Add(h.found[0].Body-h.span.Offset), h.span.Block)
		c.fetched, h.err = slices.Insert(c.fetched, 0, p), p.Check(limits)
	}
	if h.err != nil {
		for _, p := range c.fetched {
			p.Release()
		}
		c.fetched, c.fetchErr = nil, h.err
	}
}

// endFetch lets go of the spans, whose uploads are over.
func (c *cursor) endFetch() {
	c.span.Block.Release()
	if c.span = (fetch.Span{}); c.head != nil {
		c.head.span.Block.Release()
		c.head = nil
	}
}
