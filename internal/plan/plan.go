// Package plan is what a read is to do, as plain data: ranges of rows, and the bytes of
// each column that hold them. The packages below it make plans, and none carries one out.
package plan

import (
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// File is one file of a read. Files of one schema should share their trees.
type File struct {
	Source *store.Source
	Footer *footer.File
	Tree   *schema.Tree
	Target *schema.Target // or nil if batches have the tree's schema
	Filter *Filter        // or nil if every row passes
}

// Filter is what a file's rows must pass, and the fields that it takes to tell.
type Filter struct {
	Bound  *predicate.Bound
	Target *schema.Target
	*Columns
}

// Columns is the leaves that a filter needs, beside those of the batches.
type Columns struct {
	Tree   *schema.Tree
	Leaves []*schema.Leaf // those of the batches, and then the others of Tree
	Places []int          // in Leaves, for each of Tree's
}

// NewColumns returns the columns of a filter's tree, for batches of another.
func NewColumns(filter, batches *schema.Tree) *Columns {
	c, places := &Columns{Tree: filter, Leaves: slices.Clone(batches.Leaves)}, map[int]int{}
	for i, leaf := range batches.Leaves {
		places[leaf.Column] = i
	}
	for _, leaf := range filter.Leaves {
		place, shared := places[leaf.Column]
		if !shared {
			place, c.Leaves = len(c.Leaves), append(c.Leaves, leaf)
		}
		c.Places = append(c.Places, place)
	}
	return c
}

// Leaves returns all that the file's ranges read.
func (f *File) Leaves() []*schema.Leaf {
	if f.Filter != nil {
		return f.Filter.Leaves
	}
	return f.Tree.Leaves
}

// Halves returns the file for each pass of a read that decodes the filter's columns first.
func (f *File) Halves() (first, second *File) {
	first, second = new(*f), new(*f)
	first.Tree, first.Target, first.Filter, second.Filter = new(schema.Tree), nil, new(*f.Filter), nil
	first.Filter.Columns = NewColumns(f.Filter.Tree, first.Tree)
	return first, second
}

// Range is some of rows [From, To) of a row group. It is not empty.
type Range struct {
	File     *File
	RowGroup int
	From, To int64
	Rows     *rowset.Set // or nil for all of them
}

// Count returns how many rows the range has.
func (r *Range) Count() int64 { return r.Rows.Count(r.From, r.To) }

// With returns the range with only the rows of a set, unless none of those is in it.
func (r Range) With(rows *rowset.Set) (_ Range, ok bool) {
	first, end := rows.Rank(r.From), rows.Rank(r.To)
	if first == end {
		return r, false
	}
	if r.From, r.To, r.Rows = rows.Row(first), rows.Row(end-1)+1, rows; r.To-r.From == end-first {
		r.Rows = nil
	}
	return r, true
}

// Chunk is what a range reads of one column chunk. With Pages, its sizes and counts are theirs.
type Chunk struct {
	footer.Chunk
	Pages            *Pages // or nil if the chunk is read from its start
	FirstRow, EndRow int64  // of the row group
	MostValues       int64  // that the footer allows
}

// Pages is those of a chunk's pages that hold a range's rows.
type Pages struct {
	Dictionary footer.Bytes // its Size is 0 if there is none, or the pages do not use it
	Data       []Page
}

// Page is a data page with its header. It starts and ends with a row.
type Page struct {
	footer.Bytes
	FirstRow, EndRow int64
	Number, Ordinal  int // among all of the chunk's pages, and among its data pages
}

// Chunks returns the range's chunk of each leaf.
func (r *Range) Chunks() ([]Chunk, error) {
	leaves := r.File.Leaves()
	chunks := make([]Chunk, len(leaves))
	for i, leaf := range leaves {
		whole, err := r.File.Footer.Chunk(r.RowGroup, leaf)
		if err != nil {
			return nil, r.File.Source.Blame(err)
		}
		chunks[i] = Chunk{Chunk: whole, EndRow: r.File.Footer.Rows(r.RowGroup), MostValues: whole.Values}
	}
	return chunks, nil
}

// Narrow leaves the chunk with only some pages, of which there is at least one.
func (c *Chunk) Narrow(pages *Pages) {
	var size, rows int64
	for _, p := range pages.Data {
		size, rows = size+p.Size, rows+p.EndRow-p.FirstRow
	}
	inProportion := func(n, part, whole int64) int64 {
		return int64(float64(min(n, 1<<60)) * min(float64(part)/float64(max(whole, 1)), 1))
	}
	c.DecodedSize, c.Values = inProportion(c.DecodedSize, size+pages.Dictionary.Size, c.Size), max(inProportion(c.Values, rows, c.EndRow), rows)
	c.Size, c.DictionarySize, c.DataPages = size+pages.Dictionary.Size, pages.Dictionary.Size, int64(len(pages.Data))
	c.Pages, c.FirstRow, c.EndRow = pages, pages.Data[0].FirstRow, pages.Data[len(pages.Data)-1].EndRow
}

// Rows returns how many rows the chunk's pages hold.
func (c *Chunk) Rows() (rows int64) {
	if c.Pages == nil {
		return c.EndRow
	}
	for _, p := range c.Pages.Data {
		rows += p.EndRow - p.FirstRow
	}
	return rows
}
