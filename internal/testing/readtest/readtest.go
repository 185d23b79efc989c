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
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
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
	file := &plan.File{Source: store.SourceOf(input, input.Size(), 0), Footer: columntest.Must(footer.Read(input, input.Size(), limit.Default, nil))}
	file.Tree = columntest.Must(schema.Build(file.Footer.Meta, schema.Options{Int96Unit: arrow.Nanosecond}))
	for group := range file.Footer.NumRowGroups() {
		ranges = append(ranges, plan.Range{File: file, RowGroup: group, To: file.Footer.Rows(group)})
	}
	return ranges
}

// Located returns a range's chunks once its pages have been located.
func Located(r plan.Range, useIndexes bool) []plan.Chunk {
	step := prune.Locator{UseIndexes: useIndexes, Stats: new(plan.Stats)}.Of(plan.List([]plan.Range{r}, nil))
	return columntest.Must(columntest.Must(step.Next(context.Background(), plan.All))[0].Chunks())
}

// Chunks returns those of a range.
func Chunks(r *plan.Range) []measure.Chunk { return columntest.Must(fetch.NewRange(r, nil)).Chunks }

// Runs returns a run for each page of each of some chunks of a range. Their bytes last until the end of the test.
func Runs(t *testing.T, q backend.Queue, r *plan.Range, chunks []measure.Chunk) (columns [][]*measure.Run) {
	t.Helper()
	for i := range chunks {
		chunk, dictionary := &chunks[i], int32(measure.NoDictionary)
		data := make([]byte, chunk.Size)
		columntest.Must(r.File.Source.At(context.Background()).ReadAt(data, chunk.Offset))
		var column []*measure.Run
		for _, page := range columntest.Must(pages.NewScanner(chunk.Chunk.Chunk.Chunk, true).Feed(nil, data)) {
			if page.Kind == pages.Dictionary {
				dictionary = page.Values
			}
			stored := Upload(t, q, data[page.Body-chunk.Offset:][:page.StoredSize])
			entry := measure.Entry{
				Header: page.Header, Number: int32(page.Page), DictionaryValues: dictionary,
				Offset: page.Offset, Next: page.Body + stored.Size, Data: stored.Data,
			}
			columntest.Must(0, chunk.Complete(&entry, &limit.Default))
			run := &measure.Run{Chunk: chunk, Entries: []measure.Entry{entry}, Block: stored.Block.Retain()}
			t.Cleanup(run.Release)
			column = append(column, run)
		}
		column[len(column)-1].Ends, columns = true, append(columns, column)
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

// Measure measures some runs, whose pages last until the end of the test.
func Measure(t *testing.T, q backend.Queue, runs ...*measure.Run) {
	t.Helper()
	group := &measure.Group{Runs: runs}
	t.Cleanup(group.Release)
	columntest.Must(0, group.Measure(q, new(plan.Stats)))
}

// Measured returns the data pages of each of a range's chunks, with their rows numbered.
func Measured(t *testing.T, q backend.Queue, r *plan.Range) (columns [][]*measure.Page) {
	t.Helper()
	for _, runs := range Runs(t, q, r, Chunks(r)) {
		Measure(t, q, runs...)
		var column []*measure.Page
		var rows int64
		for _, run := range runs {
			if p := run.Pages[0]; p.Kind != pages.Dictionary {
				p.FirstRow, rows, column = rows, rows+p.Rows(), append(column, p)
			}
		}
		columns = append(columns, column)
	}
	return columns
}
