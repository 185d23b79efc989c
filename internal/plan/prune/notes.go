package prune

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// notes is what reads have decoded of one file's statistics and indexes. Nothing in it changes once it is there.
type notes struct {
	mu      sync.Mutex // for adding a column
	columns atomic.Pointer[[]*notedColumn]
	pages   sync.Map // of *headers, by chunkKey
	whole   sync.Map // has the chunkKey of each chunk whose pages have turned out not to start with rows
}

type chunkKey struct{ rowGroup, column int }

// notedColumn is a column as reads of one type see it.
type notedColumn struct {
	columnKey
	chunks []atomic.Pointer[notedChunk] // by row group
}

// columnKey is all that decides a column's keys, in one file.
type columnKey struct {
	column   int
	calendar schema.Calendar
	types    string
}

func keyOf(node *schema.Node) columnKey {
	k := columnKey{node.Leaf.Column, node.Leaf.Calendar, predicate.ValueType(node.Field.Type).String()}
	if w := node.Leaf.Widening; w != nil {
		k.types += " from " + w.From.String()
	}
	return k
}

// notedChunk is what is kept of a column chunk.
type notedChunk struct {
	column     *column // as it is before any read, or nil if there is nothing to learn from it
	index      atomic.Pointer[notedIndex]
	bloom      atomic.Pointer[bloomFilter]
	dictionary atomic.Pointer[dictionary]
}

type notedIndex struct {
	locations []location
	pages     []summary // or nil
}

// notedColumnOf returns nil if the file keeps no notes, or has no room for these.
func notedColumnOf(f *footer.File, key columnKey) *notedColumn {
	n := footer.NotesOf[notes](f)
	if n == nil {
		return nil
	}
	if found := n.find(key); found != nil {
		return found
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	found := n.find(key)
	if found == nil && f.Notes.Reserve(int64(8*f.NumRowGroups()+128)) {
		found = &notedColumn{key, make([]atomic.Pointer[notedChunk], f.NumRowGroups())}
		n.columns.Store(new(append(slices.Clone(n.all()), found)))
	}
	return found
}

func (n *notes) all() []*notedColumn {
	if all := n.columns.Load(); all != nil {
		return *all
	}
	return nil
}

func (n *notes) find(key columnKey) *notedColumn {
	for _, c := range n.all() {
		if c.columnKey == key {
			return c
		}
	}
	return nil
}

// chunk returns what a file says of one of the column's chunks. The column may be nil, and then nothing is kept.
func (n *notedColumn) chunk(f *footer.File, rowGroup int, node *schema.Node) *notedChunk {
	if n != nil {
		if found := n.chunks[rowGroup].Load(); found != nil {
			return found
		}
	}
	made := &notedChunk{column: newColumn(f, rowGroup, node, false)}
	if c := made.column; n != nil && f.Notes.Reserve(int64(unsafe.Sizeof(*made)+unsafe.Sizeof(*c))+c.boundsSize()) {
		if c != nil {
			c.noted = made
		}
		n.chunks[rowGroup].Store(made)
	}
	return made
}

func (c *column) boundsSize() int64 {
	if c == nil {
		return 0
	}
	return int64(len(c.whole.low) + len(c.whole.high))
}

// mayNote reports whether some more bytes may be kept of the chunk.
func (c *column) mayNote(bytes int64) bool { return c.noted != nil && c.file.Notes.Reserve(bytes) }

func (c *column) noteIndex() {
	if c.index == nil || c.noted == nil || c.noted.index.Load() != nil {
		return
	}
	index := &notedIndex{c.locations, c.pages()}
	size := int64(len(index.locations)) * int64(unsafe.Sizeof(location{})+unsafe.Sizeof(summary{}))
	for _, page := range index.pages {
		size += int64(len(page.low) + len(page.high))
	}
	if c.mayNote(size) {
		c.noted.index.Store(index)
	}
}

// notedPages returns where a chunk's pages are, up to some row at least, or nil if that has not been noted.
func notedPages(f *footer.File, key chunkKey, rows int64) *headers {
	if n := footer.NotesOf[notes](f); n != nil {
		if found, ok := n.pages.Load(key); ok && found.(*headers).rows() >= rows {
			return found.(*headers)
		}
	}
	return nil
}

func isNotedWhole(f *footer.File, key chunkKey) (noted bool) {
	if n := footer.NotesOf[notes](f); n != nil {
		_, noted = n.whole.Load(key)
	}
	return noted
}

func noteWhole(f *footer.File, key chunkKey) {
	if n := footer.NotesOf[notes](f); n != nil && f.Notes.Reserve(128) {
		n.whole.Store(key, true)
	}
}

func notePages(f *footer.File, key chunkKey, h *headers) {
	if n := footer.NotesOf[notes](f); n != nil && f.Notes.Reserve(256+int64(len(h.locations))*int64(unsafe.Sizeof(location{})+1)) {
		n.pages.Store(key, h)
	}
}
