// Package plan is what a read is to do, as plain data: ranges of rows, and the bytes of
// each column that hold them. The packages below it make plans, and none carries one out.
package plan

import (
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// File is one file of a read. Files of one schema should share their Tree.
type File struct {
	Source *store.Source
	Footer *footer.File
	Tree   *schema.Tree
	Target *schema.Target // or nil if batches have the tree's schema
}

// Range is rows [From, To) of a row group. It is not empty.
type Range struct {
	File     *File
	RowGroup int
	From, To int64
	// Runs has, for each leaf, the pages that hold the rows. Without it, or where a run
	// is nil, the chunk is read from its start.
	Runs []*PageRun
}

// PageRun is consecutive data pages of a chunk, as its offset index gives them. They start
// and end with a row.
type PageRun struct {
	footer.Bytes
	FirstRow, EndRow int64
	Page, Ordinal    int          // of the first, among all pages and among data pages
	Dictionary       footer.Bytes // its Size is 0 if there is none
}

// Chunk is what a range reads of one column chunk. With a Run, the offset and size are
// the run's, and the other sizes and counts are in proportion.
type Chunk struct {
	footer.Chunk
	Run              *PageRun // or nil
	FirstRow, EndRow int64    // of the row group
	MostValues       int64    // that the footer allows
}

// Chunks returns the range's chunk of each leaf.
func (r *Range) Chunks() ([]Chunk, error) {
	leaves := r.File.Tree.Leaves
	chunks := make([]Chunk, len(leaves))
	for i, leaf := range leaves {
		whole, err := r.File.Footer.Chunk(r.RowGroup, leaf)
		if err != nil {
			return nil, r.File.Source.Blame(err)
		}
		chunks[i] = Chunk{Chunk: whole, EndRow: r.File.Footer.Rows(r.RowGroup), MostValues: whole.Values}
		if r.Runs != nil && r.Runs[i] != nil {
			chunks[i].narrow(r.Runs[i])
		}
	}
	return chunks, nil
}

func (c *Chunk) narrow(run *PageRun) {
	inProportion := func(n, bytes int64) int64 {
		return int64(float64(min(n, 1<<60)) * min(float64(bytes)/float64(max(c.Size, 1)), 1))
	}
	c.DecodedSize = inProportion(c.DecodedSize, run.Size+run.Dictionary.Size)
	c.Values = max(inProportion(c.Values, run.Size), run.EndRow-run.FirstRow)
	c.DataPages = max(inProportion(c.DataPages, run.Size), 1)
	c.Offset, c.Size, c.DictionarySize = run.Offset, run.Size, 0
	c.Run, c.FirstRow, c.EndRow = run, run.FirstRow, run.EndRow
}
