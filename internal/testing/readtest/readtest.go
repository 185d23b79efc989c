// Package readtest gives the tests of each step of a read what the steps before it would.
package readtest

import (
	"bytes"
	"context"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Counting returns a file of one required int64 column, whose rows hold their own numbers.
// Its footer says how many pages a chunk has.
func Counting(groups, pagesPerGroup, rowsPerPage int) testfile.File {
	const encodingStats = 13
	f := testfile.File{Schema: []testfile.Node{testfile.Required("n", parquet.Types.Int64)}}
	var next int64
	for range groups {
		chunk := testfile.Chunk{Edit: func(meta testfile.Struct) {
			meta[encodingStats] = testfile.List{testfile.Struct{1: int(testfile.V1), 2: int(parquet.Encodings.Plain), 3: pagesPerGroup}}
		}}
		for range pagesPerGroup {
			values := make([]int64, rowsPerPage)
			for i := range values {
				values[i], next = next, next+1
			}
			chunk.Pages = append(chunk.Pages, testfile.PlainPage(values...))
		}
		f.RowGroups = append(f.RowGroups, testfile.RowGroup{chunk})
	}
	return f
}

// Ranges returns the plan of a whole file.
func Ranges(data []byte) (ranges []plan.Range) {
	input := bytes.NewReader(data)
	file := &plan.File{Source: store.SourceOf(input, input.Size()), Footer: columntest.Must(footer.Read(input, input.Size(), limit.Default, nil))}
	file.Tree = columntest.Must(schema.Build(file.Footer.Meta, schema.Options{Int96Unit: arrow.Nanosecond}))
	for group := range file.Footer.NumRowGroups() {
		ranges = append(ranges, plan.Range{File: file, RowGroup: group, To: file.Footer.Rows(group)})
	}
	return ranges
}

// Stored is a page whose stored bytes are on a device.
type Stored struct {
	pages.Page
	Extents []backend.Extent
}

// Fetch returns the pages of each of a range's chunks, which last until the end of the test.
func Fetch(t *testing.T, q backend.Queue, r *plan.Range) (columns [][]Stored) {
	t.Helper()
	for _, chunk := range columntest.Must(r.Chunks()) {
		data := make([]byte, chunk.Size)
		columntest.Must(r.File.Source.At(context.Background()).ReadAt(data, chunk.Offset))
		var column []Stored
		for _, page := range columntest.Must(pages.NewScanner(chunk.Chunk.Chunk, true).Feed(nil, data)) {
			column = append(column, Stored{page, []backend.Extent{Upload(t, q, data[page.Body-chunk.Offset:][:page.StoredSize])}})
		}
		columns = append(columns, column)
	}
	return columns
}

// Upload copies bytes to the device, where they last until the end of the test.
func Upload(t *testing.T, q backend.Queue, data []byte) backend.Extent {
	t.Helper()
	var memory backend.Plan
	var at kernel.Ptr[byte]
	backend.Reserve(&memory, &at, int64(len(data)))
	block := columntest.Must(memory.Commit(q))
	t.Cleanup(block.Release)
	if err := backend.Upload(q, at, data); err != nil {
		t.Fatal(err)
	}
	return backend.Extent{Data: at, Size: int64(len(data)), Block: block}
}

// Unmeasured returns the pages of each of a range's chunks, which last until the end of the test.
func Unmeasured(t *testing.T, q backend.Queue, r *plan.Range) (columns [][]*measure.Page) {
	t.Helper()
	arena, chunks := new(measure.Arena), columntest.Must(r.Chunks())
	for i, stored := range Fetch(t, q, r) {
		chunk := &measure.Chunk{Leaf: r.File.Tree.Leaves[i], Codec: chunks[i].Codec}
		var column []*measure.Page
		for _, s := range stored {
			p := arena.NewPage(&s.Page, chunk, s.Extents)
			if t.Cleanup(p.Release); p.Kind == pages.Dictionary {
				chunk.Dictionary = p
			}
			column = append(column, p)
		}
		columns = append(columns, column)
	}
	return columns
}

// Measured is Unmeasured, with the pages measured and their rows numbered. It leaves out the dictionaries.
func Measured(t *testing.T, q backend.Queue, r *plan.Range) [][]*measure.Page {
	t.Helper()
	columns := Unmeasured(t, q, r)
	columntest.Must((&measure.Group{Sets: columns}).Measure(q))
	for i := range columns {
		if columns[i][0].Kind == pages.Dictionary {
			columns[i] = columns[i][1:]
		}
		var rows int64
		for _, p := range columns[i] {
			p.FirstRow, rows = rows, rows+p.Rows()
		}
	}
	return columns
}
