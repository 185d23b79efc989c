package prune

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// summary says what some rows of a column may hold.
type summary struct {
	nulls, values, nans bool
	bounded             bool
	low, high           string // keys, which may have been widened: no row need have either
}

func (s summary) mayPass(t *predicate.Test) bool {
	switch {
	case s.nulls && t.Null:
		return true
	case !s.values || t.Values.Empty():
		return false
	}
	return !s.bounded || t.Values.Meets(s.low, s.high) || s.nans && t.Values.Has(t.Domain.NaN())
}

// column is a chunk. If it is in a list, its summaries say what the elements of some rows may hold. Those are
// always taken to have nulls, since writers differ on what they count as one there.
type column struct {
	keys
	file      *footer.File
	chunk     footer.Chunk
	stored    footer.Column
	rowGroup  int
	rows      int64
	encrypted bool
	// A gullible column takes its claims as they are written. Any other leaves out those that
	// its writer gets wrong, and those that contradict themselves.
	gullible   bool
	distrusted claims
	nulls      int64 // or footer.Unknown
	whole      summary

	noted *notedChunk // or nil if nothing is kept for later reads

	indexWanted bool
	locations   []location // from the offset index
	index       *columnIndex
	bloom       *bloomFilter                 // or nil
	probes      map[*predicate.Test][]uint64 // the hashes that the bloom filter has been asked for
}

// newColumn returns nil unless a field is such a chunk, and the footer's account of it is sound.
func newColumn(f *footer.File, rowGroup int, node *schema.Node, gullible bool) *column {
	leaf := node.Leaf
	if leaf == nil || predicate.ValueType(node.Field.Type).ID() == arrow.NULL {
		return nil
	}
	rows := f.Rows(rowGroup)
	chunk, err := f.Chunk(rowGroup, leaf)
	if err != nil || chunk.Values < rows || chunk.Values > rows && leaf.MaxRep() == 0 {
		return nil // The read itself reports any damage.
	}
	c := &column{keys: newKeys(f, node), file: f, chunk: chunk, rowGroup: rowGroup, rows: rows, encrypted: chunk.Decryptor != nil, gullible: gullible}
	if c.stored, err = f.Column(rowGroup, leaf.Column); err != nil {
		return nil
	}
	if c.dictionary = c.stored.UsesDictionary; !gullible {
		c.distrusted = distrusted(f.Meta.WriterVersion(), &c.keys)
	}
	stats := c.stored.Statistics()
	if c.nulls = stats.Nulls; c.distrusted&chunkNulls != 0 || c.inList() {
		c.nulls = footer.Unknown
	}
	var minimum, maximum []byte
	switch {
	case c.distrusted&chunkBounds != 0:
	case stats.Min != nil && stats.Max != nil && c.ordered:
		if !stats.Inexact || !c.bigEndian() { // A decimal's first bytes are another number.
			minimum, maximum = stats.Min, stats.Max
		}
	case stats.DeprecatedMin != nil && stats.DeprecatedMax != nil && c.signed:
		minimum, maximum = stats.DeprecatedMin, stats.DeprecatedMax
	}
	var sound bool
	if c.whole, sound = c.summarize(chunk.Values, c.nulls, stats.NaNs, minimum, maximum); !sound || len(stats.Max) > 0 && c.nulls == rows && !gullible {
		c.whole, _ = c.summarize(rows, footer.Unknown, footer.Unknown, nil, nil)
		c.nulls = footer.Unknown
	}
	return c
}

func (c *column) inList() bool { return c.leaf.MaxRep() > 0 }

// summarize also reports whether the claims can all be true.
func (c *column) summarize(rows, nulls, nans int64, minimum, maximum []byte) (s summary, sound bool) {
	optional := c.leaf.MaxDef > 0
	s = summary{nulls: optional && nulls != 0, values: !optional || nulls != rows, nans: c.domain.Order == predicate.Float && nans != 0}
	c.bound(&s, minimum, maximum)
	counted := nulls >= footer.Unknown && nulls <= rows && (optional || nulls <= 0) && nans >= footer.Unknown && nans <= rows-max(nulls, 0)
	return s, c.gullible || counted && (!s.bounded || s.low <= s.high)
}

// ranges returns the rows that may pass a test.
func (c *column) ranges(t *predicate.Test) (ranges []Range) {
	whole := c.whole
	if c.bloom != nil && c.bloom.lacksAll(c.probes[t]) {
		whole.values = false
	}
	if !whole.mayPass(t) {
		return nil
	}
	pages := c.pages()
	if pages == nil {
		return []Range{{0, c.rows}}
	}
	for i, page := range pages {
		if page.mayPass(t) {
			ranges = append(ranges, c.locations[i].rows)
		}
	}
	return union(ranges)
}
