package pqgpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// event is a row whose id is sorted, and whose kind, from a dictionary, is null if empty.
type event struct {
	id, part int
	kind     string
	tags     []string
}

func newEvents(r *rand.Rand, first, n int) []event {
	events := make([]event, n)
	for i := range events {
		events[i] = event{id: first + i, kind: all("", "get", "put")[r.IntN(3)]}
		for range r.IntN(4) {
			events[i].tags = append(events[i].tags, fmt.Sprintf("%040d", r.Uint64()))
		}
	}
	return events
}

// eventFile has small pages and a page index.
func eventFile(events []event, groupRows int64, properties ...parquet.WriterProperty) []byte {
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(
		all(idField, nullable("kind", stringType), nullable("tags", arrow.ListOf(stringType))), nil))
	defer b.Release()
	kinds, tags := b.Field(1).(*array.StringBuilder), b.Field(2).(*array.ListBuilder)
	for _, e := range events {
		b.Field(0).(*array.Int64Builder).Append(int64(e.id))
		if e.kind == "" {
			kinds.AppendNull()
		} else {
			kinds.Append(e.kind)
		}
		tags.Append(true)
		for _, tag := range e.tags {
			tags.ValueBuilder().(*array.StringBuilder).Append(tag)
		}
	}
	return written(b.NewRecordBatch(), append(all(
		parquet.WithMaxRowGroupLength(groupRows), parquet.WithPageIndexEnabled(true), parquet.WithBatchSize(32), parquet.WithDataPageSize(512),
		parquet.WithDictionaryDefault(false), parquet.WithDictionaryFor("kind", true), parquet.WithDataPageVersion(parquet.DataPageV2),
	), properties...)...)
}

// condition is a filter as text, or "" for none, and in Go.
type condition struct {
	text  string
	holds func(event) bool
}

func conditions(r *rand.Rand, rows int) []condition {
	a, b, width := r.IntN(rows+1), r.IntN(rows+1), r.IntN(100)
	return []condition{
		{"", func(event) bool { return true }},
		{fmt.Sprintf("id in (%d, %d, %d)", a, b, rows-1), func(e event) bool { return e.id == a || e.id == b || e.id == rows-1 }},
		{fmt.Sprintf("id >= %d and id < %d and kind <> 'get'", a, a+width), func(e event) bool { return e.id >= a && e.id < a+width && e.kind == "put" }},
		{fmt.Sprintf("(id < %d or id > %d) and kind is null", a/4, b), func(e event) bool { return (e.id < a/4 || e.id > b) && e.kind == "" }},
	}
}

// expect returns the id and tags of the events that pass, as randomfile.Rows gives them.
func (c condition) expect(events []event) (rows []any) {
	for _, e := range events {
		if c.holds(e) {
			tags := make([]any, len(e.tags))
			for i := range tags {
				tags[i] = e.tags[i]
			}
			rows = append(rows, []any{string(binary.LittleEndian.AppendUint64(nil, uint64(e.id))), tags})
		}
	}
	return rows
}

func TestSkippingPagesGivesTheRowsThatPass(t *testing.T) {
	const rows = 3000
	eachBackend(t, func(t rig) {
		var skipped int64
		for seed := range uint64(map[bool]int{false: 12, true: 3}[t.emulated()]) {
			r := rand.New(rand.NewPCG(seed, 4))
			events, properties := newEvents(r, 0, rows), all(parquet.WithCompression(all(codecs.Snappy, codecs.Uncompressed, codecs.Gzip)[seed%3]))
			var keys []pqgpu.OpenOption
			if seed%4 == 3 {
				properties, keys = append(properties, parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(testKey))), all(withTestKey)
			}
			f := open(t, eventFile(events, rows>>(seed%2), properties...), keys...)
			for i, c := range conditions(r, rows)[1:] {
				from, to := r.IntN(100), rows-r.IntN(2)*500
				got := t.read(f, where(c.text), pqgpu.WithColumns("id", "tags"), pqgpu.WithRows(int64(from), int64(to)),
					pqgpu.WithMemoryLimit(all[int64](1<<30, 200<<10)[(int(seed)+i)%2]))
				if err := randomfile.Compare(got.rows(), c.expect(events[from:to])); err != nil {
					t.Fatalf("seed %d, where %s: %v", seed, c.text, err)
				}
				if s := got.stats; s.RowsSkipped+s.RowsRejected+int64(got.numRows()) != int64(to-from) {
					t.Errorf("seed %d, where %s: %d of %d rows, with %+v", seed, c.text, got.numRows(), to-from, s)
				}
				if got.stats.RowGroupsSkipped == 0 {
					skipped += got.stats.RowsSkipped
				}
			}
		}
		if skipped < rows {
			t.Errorf("the page index saved only %d rows", skipped)
		}
	})
}

type countedFile struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (f *countedFile) ReadAt(data []byte, offset int64) (int, error) {
	f.bytes.Add(int64(len(data)))
	return f.ReaderAt.ReadAt(data, offset)
}

func TestAThousandthOfASortedColumnReadsUnderTwoPercent(t *testing.T) {
	const rows = 150_000
	data := eventFile(newEvents(rand.New(rand.NewPCG(1, 5)), 0, rows), rows, parquet.WithDataPageSize(4<<10))
	eachBackend(t, func(t rig) {
		file := &countedFile{ReaderAt: bytes.NewReader(data)}
		f := columntest.Must(pqgpu.OpenReader(t.Context(), file, int64(len(data))))
		r := t.read(f, where("id >= 70000 and id < 70150"))
		if read := file.bytes.Load(); r.numRows() != rows/1000 || read*50 >= int64(len(data)) || !strings.HasPrefix(r.json(), "[70000,") {
			t.Errorf("%d rows took %d of %d bytes", r.numRows(), read, len(data))
		}
	})
}
