package fuzz

import (
	"bytes"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// FuzzFilterText parses a filter, which must print as text that parses to the
// same, and binds it to columns of every type.
func FuzzFilterText(f *testing.F) {
	record := columntest.Record(20)
	for seed := range 30 {
		f.Add(randomfilter.New(seeded(seed), record.Schema(), randomfile.Rows(record)).String())
	}
	f.Add("!(`c1` && 1.5e3 <= c10) || c32 NOT LIKE 'a''%' or c13 between date '2024-1-1' and '2024-03-01 1:00+01'")
	f.Add("``")
	f.Add("exists(c1, x -> x.a['k'][0].b > 1 and not list_contains(x, 2)) or len(c2) = 0 or regexp_matches(c32, '(?i)^a+')")
	f.Fuzz(func(t *testing.T, text string) {
		p, err := filter.Parse(text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "filter: at character ") {
				t.Errorf("the error has no position: %v", err)
			}
			return
		}
		again, err := filter.Parse(p.String())
		if err != nil || again.String() != p.String() {
			t.Fatalf("%q prints as %q, which gives %q, %v", text, p, again, err)
		}
		if _, err := predicate.Bind(p, record.Schema()); err != nil && !strings.HasPrefix(err.Error(), "filter: column ") {
			t.Errorf("the error names no column: %v", err)
		}
	})
}

// FuzzIndexes overwrites part of a chunk's column index, offset index or bloom filter.
func FuzzIndexes(f *testing.F) {
	files := generate(12, func(seed int) *randomfile.File {
		return columntest.Must(randomfile.New(uint64(seed), 200, parquet.WithStats(true), parquet.WithPageIndexEnabled(true),
			parquet.WithBloomFilterEnabled(true), parquet.WithMaxBloomFilterBytes(128), parquet.WithDataPageSize(1), parquet.WithBatchSize(20)))
	})
	for i := range 36 {
		f.Add(uint8(i/3), uint16(i), uint8(i), uint16(i%7*3), []byte{byte(37 * i)})
	}
	f.Fuzz(func(t *testing.T, which uint8, seed uint16, part uint8, at uint16, damage []byte) {
		written := pick(which, files...)
		data := bytes.Clone(written.Bytes)
		file := columntest.Must(footer.Read(bytes.NewReader(data), int64(len(data)), limit.Default, nil))
		for _, group := range file.Whole().RowGroups {
			for _, c := range group.Columns {
				offset := pick(part, c.GetColumnIndexOffset(), c.GetOffsetIndexOffset(), c.MetaData.GetBloomFilterOffset())
				if size := int64(pick(part, c.GetColumnIndexLength(), c.GetOffsetIndexLength(), c.MetaData.GetBloomFilterLength())); size > 0 {
					copy(data[offset+int64(at)%size:offset+size], damage)
				}
			}
		}
		where := randomfilter.New(seeded(int(seed)), written.Schema(), written.Expect(randomfile.Selection{}).Rows)
		checkPruning(t, file, data, where.Predicate)
		check(t, data, 0, pqgpu.WithFilter(where.Predicate))
	})
}

// checkPruning fails unless ranges are in order, and the pages for them hold them and lie within their chunks.
func checkPruning(t *testing.T, file *footer.File, data []byte, where filter.Predicate) {
	tree := columntest.Must(schema.Build(file.Meta, schema.Options{}))
	bound := columntest.Must(predicate.Bind(where, tree.Arrow))
	for g := range file.NumRowGroups() {
		ranges, end := columntest.Must(prune.Rows(bound, file, tree, g, bytes.NewReader(data), 0)), int64(-1)
		for _, r := range ranges {
			if r.From <= end || r.To <= r.From || r.To > file.Rows(g) {
				t.Fatalf("ranges %v of %d rows", ranges, file.Rows(g))
			}
			end = r.To
		}
		rows := new(rowset.Set)
		for _, r := range ranges {
			rows.AddRange(r.From, r.To)
		}
		source := store.SourceOf(bytes.NewReader(data), int64(len(data)), 0)
		if r, some := (plan.Range{File: &plan.File{Source: source, Footer: file, Tree: tree}, RowGroup: g, To: file.Rows(g)}).With(rows); some {
			checkPages(t, &r)
		}
	}
}

func checkPages(t *testing.T, r *plan.Range) {
	whole, chunks := columntest.Must(r.Chunks()), readtest.Located(*r, true)
	for i := range chunks {
		if chunks[i].Pages == nil {
			continue
		}
		var held int64
		for _, p := range chunks[i].Pages.Data {
			if held += r.Rows.Count(max(p.FirstRow, r.From), min(p.EndRow, r.To)); p.Offset < whole[i].Offset || p.End() > whole[i].Offset+whole[i].Size {
				t.Fatalf("%+v of %+v", p, whole[i])
			}
		}
		if held != r.Count() {
			t.Fatalf("the pages have %d of %d rows", held, r.Count())
		}
	}
}
