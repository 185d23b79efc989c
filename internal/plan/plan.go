// Package plan is what a read is to do, as plain data: ranges of rows, and the bytes of
// each column that hold them. The packages below it make plans, and none carries one out.
package plan

import (
	"cmp"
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
	Loose  *predicate.Bound // what statistics can answer of that: see prune.Loosen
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
	// Pages has, for each of the file's Leaves, those that hold the rows, or nil for a chunk that is
	// read from its start. It is nil if they all are.
	Pages []*Pages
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
	Pages      *Pages // or nil if the chunk is read from its start
	EndRow     int64  // of its last page, in the row group
	MostValues int64  // that the footer allows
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

// Size returns the stored bytes of the pages.
func (p *Pages) Size() int64 {
	size := p.Dictionary.Size
	for i := range p.Data {
		size += p.Data[i].Size
	}
	return size
}

// EndRow returns the row at which the page that ends at an offset does, if there is one.
func (p *Pages) EndRow(offset int64) (row int64, ok bool) {
	i, ok := slices.BinarySearchFunc(p.Data, offset, func(page Page, end int64) int { return cmp.Compare(page.End(), end) })
	if !ok {
		return 0, false
	}
	return p.Data[i].EndRow, true
}

// Chunk returns what the range reads of one of its file's Leaves.
func (r *Range) Chunk(leaf int) (Chunk, error) {
	whole, err := r.File.Footer.Chunk(r.RowGroup, r.File.Leaves()[leaf])
	if err != nil {
		return Chunk{}, r.File.Source.Blame(err)
	}
	c := Chunk{Chunk: whole, EndRow: r.File.Footer.Rows(r.RowGroup), MostValues: whole.Values}
	if r.Pages != nil && r.Pages[leaf] != nil {
		c.narrow(r.Pages[leaf])
	}
	return c, nil
}

// Chunks returns the Chunk of each leaf.
func (r *Range) Chunks() (chunks []Chunk, err error) {
	chunks = make([]Chunk, len(r.File.Leaves()))
	for i := 0; i < len(chunks) && err == nil; i++ {
		chunks[i], err = r.Chunk(i)
	}
	return chunks, err
}

// narrow leaves the chunk with only some pages, of which there is at least one.
func (c *Chunk) narrow(pages *Pages) {
	size, rows := pages.Size(), int64(0)
	for _, p := range pages.Data {
		rows += p.EndRow - p.FirstRow
	}
	inProportion := func(n, part, whole int64) int64 {
		return int64(float64(min(n, 1<<60)) * min(float64(part)/float64(max(whole, 1)), 1))
	}
	c.DecodedSize, c.Values = inProportion(c.DecodedSize, size, c.Size), max(inProportion(c.Values, rows, c.EndRow), rows)
	c.Size, c.DictionarySize, c.DataPages = size, pages.Dictionary.Size, int64(len(pages.Data))
	c.Pages, c.EndRow = pages, pages.Data[len(pages.Data)-1].EndRow
}
