package measure

import (
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/stages/decompress"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Chunk is a column chunk that is being read.
type Chunk struct {
	plan.Chunk
	Leaf  *schema.Leaf
	Index int // among the chunks of its range

	// Shared is nil unless string views may point into the pages. On the CPU their values
	// are then in Arrow buffers from it, which a record can keep.
	Shared memory.Allocator
	// Dictionary is set by the group that measures it, and stays nil if there is none.
	Dictionary *Page
}

// IsFlat reports whether the chunk has a value or a null for each row, so that its headers give its rows.
func (c *Chunk) IsFlat() bool { return c.Leaf.MaxRep() == 0 }

// Place returns that of the chunk as a whole.
func (c *Chunk) Place() pages.Place {
	return pages.Place{RowGroup: c.RowGroup, Column: c.Column, Page: -1, Offset: c.Offset}
}

// OnHost reports whether the chunk's stored bytes must be fetched to the host,
// because they are decrypted or decompressed there before they go to the device.
func (c *Chunk) OnHost(device backend.Device) bool {
	return c.Decryptor != nil || c.Codec != compress.Codecs.Uncompressed && !decompress.HasKernel(c.Codec) && device.IsGPU()
}

// Entry is a page in a page table. It holds no Go pointer, and never changes once it is made.
type Entry struct {
	pages.Header                      // without its checksum, if that is not to be verified
	Number, Ordinal  int32            // as in pages.Page
	DictionaryValues int32            // of the chunk's dictionary, or NoDictionary
	Offset, Next     int64            // where its header is in the file, and where the page ends
	Skipped          int64            // the rows just before the page, whose pages are not read
	Cost             int64            // the memory that the page holds once it is measured, on any device
	Data             kernel.Ptr[byte] // its stored bytes, or the last of them if its Run has a Start
}

// NoDictionary is the DictionaryValues of the pages of a chunk that has none.
const NoDictionary = -1

// Indexed reports whether the page's values are indices into its chunk's dictionary.
func (e *Entry) Indexed() bool {
	return e.Kind != pages.Dictionary && (e.Encoding == parquet.Encodings.RLEDict || e.Encoding == parquet.Encodings.PlainDict)
}

// Run is some consecutive pages of a chunk, which end in one block of memory.
type Run struct {
	Chunk   *Chunk
	Entries []Entry
	Block   *backend.Block   // or nil
	Start   []backend.Extent // the first page's bytes that came with earlier runs, or nil
	Skipped int64            // the rows just after the pages, whose own pages are not read
	Err     error            // that ends the chunk
	Ends    bool             // no page follows
	// Lifetime is that of the last page, and the others have 0. Pages of one lifetime share an allocation.
	Lifetime uint8

	Pages []*Page // one for each entry, once the run is measured
}

// Release drops the run's references to its stored bytes. Their upload must be over.
func (r *Run) Release() {
	r.Block.Release()
	for _, e := range r.Start {
		e.Block.Release()
	}
	r.Block, r.Start = nil, nil
}
