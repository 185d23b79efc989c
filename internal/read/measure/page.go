// Package measure takes pages from their stored bytes to the point where the size
// of their Arrow form is known. It decompresses them, expands their levels and
// indices, and finds their strings, with one launch of each stage and one
// readback for a whole group of pages.
package measure

import (
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Page is a page with what measuring it has found.
type Page struct {
	*Entry
	Chunk  *Chunk
	Memory *backend.Block // that it needs

	// FirstRow is how many of the row group's rows start before the page. Its owner sets that.
	FirstRow int64

	// If Err is not nil, the others mean nothing.
	Err               error
	Levels            nesting.Levels
	End               Position
	FirstRep, LastDef uint32

	record kernel.Ptr[kernel.Page]
	state  kernel.Page    // the record, as last written or read
	host   *memory.Buffer // or nil; see HostBuffer

	plain              kernel.Ptr[byte] // values that were turned into PLAIN ones
	indices, offsets   kernel.Ptr[uint32]
	prefixes, suffixes kernel.Ptr[uint32]

	selected *gather.Source // of a page that a Selection has made, and otherwise nil
}

// Place returns where the page is.
func (p *Page) Place() pages.Place {
	return pages.Place{RowGroup: p.Chunk.RowGroup, Column: p.Chunk.Column, Page: int(p.Number), Offset: p.Offset}
}

// Corrupt returns an error at the page.
func (p *Page) Corrupt(code pages.Code, detail string) error {
	return &pages.CorruptError{Place: p.Place(), Code: code, Detail: detail}
}

// Rows returns how many rows start in a measured page.
func (p *Page) Rows() int64 { return int64(p.End.Slots(0)) }

// NeedsDictionary reports whether measuring a page of the chunk takes its measured dictionary.
func (c *Chunk) NeedsDictionary(e *Entry) bool {
	return c.Leaf.Physical == parquet.Types.ByteArray && e.Indexed() && e.DictionaryValues != NoDictionary
}

// Offsets returns the running sums of the lengths of a page's strings.
func (p *Page) Offsets() kernel.Ptr[uint32] { return p.offsets }

// Source returns where a measured page's values are.
func (p *Page) Source() gather.Source {
	if p.selected != nil {
		return *p.selected
	}
	leaf := p.Chunk.Leaf
	source := gather.Source{
		Data: p.state.Data, Size: uint64(p.state.Size), Entries: p.state.Values, Width: uint32(leaf.Width),
	}
	switch {
	case p.Indexed() && p.Chunk.Dictionary != nil:
		source = p.Chunk.Dictionary.Source()
	case p.indices != 0: // RLE booleans, or nothing but nulls
		source = gather.Source{Width: source.Width}
	case p.plain != 0:
		source.Data, source.Size = p.plain, uint64(source.Entries)*uint64(source.Width)
	case leaf.Physical == parquet.Types.ByteArray:
		source.Offsets = p.offsets
		if p.isPlain() {
			source.Gap = 4
		}
	}
	source.Indices = p.indices
	return source
}

// HostBuffer returns the Arrow buffer that holds the data of the page's Source, or nil if none does.
func (p *Page) HostBuffer() *memory.Buffer {
	if p.Indexed() && p.Chunk.Dictionary != nil {
		p = p.Chunk.Dictionary
	}
	if p.InOrder() {
		return nil
	}
	return p.host
}

func (e *Entry) isPlain() bool {
	return e.Kind == pages.Dictionary || e.Encoding == parquet.Encodings.Plain
}

func (p *Page) isNested() bool { return p.Kind != pages.Dictionary && p.Chunk.Leaf.MaxRep() > 0 }

// levelsSize returns the bytes before the compressed part of the page.
func (e *Entry) levelsSize() int64 { return int64(e.RepSize) + int64(e.DefSize) }

// isCompressed is false for a page of version 2 that has levels and no values,
// to which writers apply no codec.
func (p *Page) isCompressed() bool {
	empty := p.StoredSize == p.DecodedSize && int64(p.StoredSize) == p.levelsSize()
	return p.Chunk.Codec != compress.Codecs.Uncompressed && p.Compressed && !empty
}
