package pqgpu_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var traceFields = []arrow.Field{
	nullable("id", arrow.PrimitiveTypes.Int64), nullable("tags", arrow.ListOf(arrow.BinaryTypes.String)),
	nullable("labels", arrow.MapOf(arrow.BinaryTypes.String, arrow.BinaryTypes.String)),
	nullable("spans", arrow.ListOf(arrow.StructOf(nullable("name", arrow.BinaryTypes.String), nullable("ms", arrow.PrimitiveTypes.Int32)))),
}

func TestFiltersInsideListsAndMaps(t *testing.T) {
	data := fromJSON(`[
		{"id": 0, "tags": ["x", null], "labels": [{"key": "env", "value": "prod"}], "spans": [{"name": "db", "ms": 5}, {"name": "web", "ms": 500}]},
		{"id": 1, "tags": [], "labels": [{"key": "env", "value": "prod"}, {"key": "env", "value": "test"}], "spans": [null, {"name": "db", "ms": 101}]},
		{"id": 2},
		{"id": 3, "tags": [null], "labels": [{"key": "env", "value": null}], "spans": [{"name": "db"}]},
		{"id": 4, "tags": ["y"], "labels": [], "spans": []}]`, traceFields...)
	eachBackend(t, func(t rig) {
		for text, want := range map[string]string{
			"list_contains(tags, 'x')": "[0]", "not list_contains(tags, 'x')": "[1,3,4]", "len(tags) > 1": "[0]", "not len(tags) = 1": "[0,1]",
			"len(tags) is null": "[2]", "1 <= len(labels)": "[0,1,3]", "exists(tags, t -> t is null)": "[0,3]",
			"labels['env'] = 'prod'": "[0]", "labels['env'] != 'prod'": "[1]", "labels['env'] is null": "[2,3,4]", "labels['env'] is not null": "[0,1]",
			"exists(labels, e -> e.value like 't%')": "[1]", "exists(spans, s -> s.name = 'db' and s.ms > 100)": "[1]",
			"exists(spans, s -> s.name = 'db') and exists(spans, s -> s.ms > 100)": "[0,1]", "not exists(spans, s -> s.ms > 100)": "[3,4]",
		} {
			t.run(text, func(t rig) { t.expect(data, want, where(text), pqgpu.WithColumns("id")) })
		}
		for text, words := range map[string]string{
			"spans.name = 'db'": "exists(", "labels.env = 'prod'": "by key", "tags[1] = 'x'": "list_contains", "labels[1] = 'x'": "its keys",
			"len(id) > 1": "not a list", "exists(spans, s -> s.nam = 1)": `no field "nam"`, "list_contains(tags, 1)": "its elements",
			"regexp_matches(labels['a'], '(')": "missing closing", "regexp_matches(labels['a'], 'a.{30}b')": "too large",
		} {
			mentions(t, as[*filter.Error](t, t.try(open(t, data), where(text)).err), words)
		}
	})
}

func TestStatisticsOfListsSkip(t *testing.T) {
	var rows []string
	for i := range 4000 {
		rows = append(rows, fmt.Sprintf(`{"id": %d, "tags": ["a", "tag %d", "z"], "spans": [{"ms": %d}, {"ms": %d}], "labels": [{"key": "k", "value": "%04d"}]}`,
			i, i/1000, i, i+1, i*1009%4000))
	}
	file := func(properties ...parquet.WriterProperty) []byte {
		record, _, err := array.RecordFromJSON(memory.DefaultAllocator, arrow.NewSchema(traceFields, nil), strings.NewReader("["+strings.Join(rows, ",")+"]"))
		return written(columntest.Must(record, err), append(properties, parquet.WithMaxRowGroupLength(1000))...)
	}
	eachBackend(t, func(t rig) {
		id, plain := pqgpu.WithColumns("id"), parquet.WithDictionaryDefault(false)
		paged := file(plain, parquet.WithPageIndexEnabled(true), parquet.WithDataPageSize(400), parquet.WithBatchSize(100))
		if s := t.expect(paged, "[2499,2500]", id, where("exists(spans, s -> s.ms = 2500)")).stats; s.RowGroupsSkipped != 3 || s.RowsSkipped < 3700 {
			t.Errorf("by bounds: %+v", s)
		}
		if s := t.read(open(t, file()), id, where("list_contains(tags, 'tag 2')")).stats; s.RowGroupsSkippedByDictionary != 3 {
			t.Errorf("by dictionaries: %+v", s)
		}
		if s := t.expect(file(plain, parquet.WithBloomFilterEnabled(true)), "[1]", id, where("labels['k'] = '1009'")).stats; s.RowGroupsSkipped != 3 {
			t.Errorf("by bloom filters: %+v", s)
		}
	})
}

func TestABlockListOfThousandsOfWords(t *testing.T) {
	r := rand.New(rand.NewPCG(9, 9))
	var words []filter.Predicate
	var last string
	for range 3000 {
		last = fmt.Sprintf("wö%x", r.Uint32())
		words = append(words, filter.Contains("s", last), filter.ILike("s", "%"+last+"k%"))
	}
	rows := columntest.Must(json.Marshal([]map[string]any{{"s": "a " + last}, {"s": "wö"}, {}, {"s": strings.ToUpper(last) + "\u212a"}, {"s": strings.ToUpper(last)}}))
	f := open(t, fromJSON(string(rows), nullable("s", arrow.BinaryTypes.String)))
	eachBackend(t, func(t rig) {
		for p, want := range map[filter.Predicate]string{filter.Or(words...): "[0,3]", filter.Not(filter.Or(words...)): "[1,4]"} {
			t.gives(f, want, pqgpu.WithFilter(p), pqgpu.WithRowPositions("row"), pqgpu.WithColumns("row"), pqgpu.WithMemoryLimit(64<<20))
		}
	})
}

func TestRowsOfAnySchemaPrintAsJSON(t *testing.T) {
	data := fromJSON(`[
		{"id": 1, "tags": ["x", null], "labels": [{"key": "env", "value": "prod"}], "spans": [{"name": "db", "ms": 5}, null],
		 "price": "12.50", "day": "2024-03-01", "clock": "14:30:00.5", "uuid": "123e4567-e89b-12d3-a456-426614174000", "bytes": "AAE=",
		 "counts": [{"key": 7, "value": 0.1}], "element": {"element": true}},
		{"tags": [], "labels": []}]`,
		append(traceFields[:4:4], nullable("price", &arrow.Decimal128Type{Precision: 5, Scale: 2}), nullable("day", arrow.FixedWidthTypes.Date32),
			nullable("clock", arrow.FixedWidthTypes.Time32ms), nullable("uuid", extensions.NewUUIDType()), nullable("bytes", arrow.BinaryTypes.Binary),
			nullable("counts", arrow.MapOf(arrow.PrimitiveTypes.Int8, arrow.PrimitiveTypes.Float32)),
			nullable("element", arrow.StructOf(nullable("element", arrow.FixedWidthTypes.Boolean))))...)
	const all = `[{"bytes":"AAE=","clock":"14:30:00.5","counts":{"7":0.1},"day":"2024-03-01T00:00:00Z","element":{"element":true},"id":1,` +
		`"labels":{"env":"prod"},"price":12.50,"spans":[{"ms":5,"name":"db"},null],"tags":["x",null],"uuid":"123e4567-e89b-12d3-a456-426614174000"},` +
		`{"bytes":null,"clock":null,"counts":null,"day":null,"element":null,"id":null,"labels":{},"price":null,"spans":null,"tags":[],"uuid":null}]`
	f := open(t, data)
	type some struct {
		ID, Missing any
		Spans       []map[string]any
	}
	for want, got := range map[string][]string{
		all:          {printed[any](t, f), printed[map[string]any](t, f, pqgpu.WithStringViews()), printed[any](t, f, pqgpu.WithDictionaries("tags", "price"))},
		`[{"id":1}]`: {printed[any](t, f, pqgpu.WithColumns("id"), where("len(tags) = 2"))},
		`[{"ID":1,"Missing":null,"Spans":[{"ms":5,"name":"db"},null]},{"ID":null,"Missing":null,"Spans":null}]`: {printed[some](t, f)},
	} {
		for i := range got {
			if got[i] != want {
				t.Errorf("read %d:\n got %s\nwant %s", i, got[i], want)
			}
		}
	}
}

func printed[T any](t *testing.T, f *pqgpu.File, options ...pqgpu.ReadOption) string {
	var rows []T
	for row, err := range pqgpu.Rows[T](t.Context(), f, options...) {
		if rows = append(rows, row); err != nil {
			t.Fatal(err)
		}
	}
	return string(columntest.Must(json.Marshal(rows)))
}
