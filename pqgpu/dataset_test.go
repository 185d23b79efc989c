package pqgpu_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var (
	int64Type  = arrow.PrimitiveTypes.Int64
	stringType = arrow.BinaryTypes.String
	idField    = arrow.Field{Name: "id", Type: int64Type}
)

// ids returns a file of one column that counts from one number to before another.
func ids(from, to int) []byte {
	var rows []string
	for id := from; id < to; id++ {
		rows = append(rows, fmt.Sprintf(`{"id":%d}`, id))
	}
	return fromJSON("["+strings.Join(rows, ",")+"]", idField)
}

func where(text string) pqgpu.ReadOption {
	return pqgpu.WithFilter(columntest.Must(filter.Parse(text)))
}

// gives reads a source in every way, and compares its JSON.
func (t rig) gives(s source, want string, options ...pqgpu.ReadOption) result {
	t.Helper()
	results := all(t.read(s, options...), t.read(s, append(slices.Clone(options), pqgpu.WithMemoryLimit(1))...))
	if t.backend == pqgpu.GPU {
		results = append(results, t.tryBatches(s, options...))
	}
	for _, r := range results {
		if r.err != nil || r.json() != want {
			t.Fatalf("in %d batches, with the error %v:\n got %.600s\nwant %.600s", len(r.records), r.err, r.json(), want)
		}
	}
	return results[0]
}

func TestColumnsMatchByName(t *testing.T) {
	a, b := arrow.Field{Name: "a", Type: int64Type}, arrow.Field{Name: "b", Type: stringType}
	objects := map[string][]byte{
		"1": fromJSON(`[{"id":1,"s":{"a":1},"l":[{"a":5},null],"t":"x"},{"id":2}]`, idField,
			nullable("s", arrow.StructOf(a)), nullable("l", arrow.ListOf(arrow.StructOf(a))), nullable("t", stringType), nullable("v", arrow.Null)),
		"2": fromJSON(`[{"s":{"b":"y","a":3},"l":[{"b":"z"}],"t":"w","v":true}]`, nullable("v", arrow.FixedWidthTypes.Boolean),
			nullable("t", arrow.BinaryTypes.LargeString), nullable("l", arrow.ListOf(arrow.StructOf(b))), nullable("s", arrow.StructOf(b, a)), nullable("id", int64Type)),
	}
	eachBackend(t, func(t rig) {
		d := t.dataset(&bucket{objects: objects}, ".")
		r := t.gives(d, `[1,2,null] [{"a":1,"b":null},null,{"a":3,"b":"y"}] [[{"a":5,"b":null},null],null,[{"a":null,"b":"z"}]] ["x",null,"w"] [null,null,true]`)
		if !columntest.Must(d.Schema(t.Context())).Equal(r.schema) || !r.schema.Field(0).Nullable {
			t.Errorf("the schema is %v", r.schema)
		}
		t.gives(d, `[{"b":null},null,{"b":"y"}] [1,2,null]`, pqgpu.WithColumns("s.b", "id"))
		t.gives(d, `[[{"b":null},null],null,[{"b":"z"}]]`, pqgpu.WithColumns("l.b"), pqgpu.WithDictionaries("l.b"))
		t.gives(d, `[{"a":1},null]`, pqgpu.WithColumns("s.a"), where("s.b is null"))
		t.gives(d, `["w"]`, pqgpu.WithColumns("t"), where("v = true"))
		mentions(t, t.try(d, pqgpu.WithColumns("s.c")).err, `no column "s.c"`)
	})
}

func TestAFieldThatTheValuesOfOneFilesMapLackIsNull(t *testing.T) {
	p, q := nullable("p", int64Type), nullable("q", stringType)
	inList := func(m arrow.DataType) arrow.Field { return nullable("l", arrow.ListOf(m)) }
	before, after := arrow.MapOf(stringType, arrow.StructOf(p)), arrow.MapOf(stringType, arrow.StructOf(p, q))
	b := &bucket{objects: map[string][]byte{
		"old":  fromJSON(`[{"m":[{"key":"a","value":{"p":1}},{"key":"b"}],"l":[[{"key":"c","value":{"p":2}}]]}]`, nullable("m", before), inList(before)),
		"new":  fromJSON(`[{"m":[{"key":"d","value":{"p":3,"q":"x"}}],"l":[null]}]`, nullable("m", after), inList(after)),
		"list": fromJSON(`[{"m":[{"key":"e"}]}]`, nullable("m", arrow.ListOf(arrow.StructOf(nullable("key", stringType))))),
	}}
	const oldRow, newRow = `[{"key":"a","value":{"q":null}},{"key":"b","value":null}]`, `[{"key":"d","value":{"q":"x"}}]`
	eachBackend(t, func(t rig) {
		selection := pqgpu.WithColumns("m.key", "m.value.q")
		if r := t.gives(t.dataset(b, "old", "new"), "["+oldRow+","+newRow+"]", selection); r.schema.Field(0).Type.ID() != arrow.MAP {
			t.Errorf("the schema is %v", r.schema)
		}
		t.gives(t.dataset(b, "new", "old"), "["+newRow+","+oldRow+"]", selection)
		t.gives(t.dataset(b, "old", "new"), `[[[{"key":"c","value":{"q":null}}]],[null]]`, pqgpu.WithColumns("l.key", "l.value.q"))
		t.gives(t.dataset(b, "old", "new"), "["+newRow+"]", selection, pqgpu.WithRows(1, 2))
		mentions(t, t.try(t.dataset(b, "new", "list"), selection).err, `"m" is map<`, "in new, and list<", "in list")
	})
}

func TestWritersSpellingsOfOneTypeMatch(t *testing.T) {
	file := func(zone string, text arrow.DataType) []byte {
		at := &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: zone}
		return fromJSON(`[{"at":0,"l":[0],"j":"1"}]`, nullable("at", at), nullable("l", arrow.ListOf(at)), nullable("j", columntest.Must(extensions.NewJSONType(text))))
	}
	b := &bucket{objects: map[string][]byte{
		"1": file("+00:00", stringType), "2": file("Etc/UTC", arrow.BinaryTypes.LargeString), "paris": file("Europe/Paris", stringType), "naive": file("", stringType),
	}}
	eachBackend(t, func(t rig) {
		for _, options := range all(nil, all(pqgpu.WithDictionaries("at")), all(where("at = '1970-01-01'"))) {
			r := t.read(t.dataset(b, "1", "2"), options...)
			for i, field := range r.schema.Fields() {
				if last := r.records[1].Column(i); !array.Equal(r.records[0].Column(i), last) || !arrow.TypeEqual(last.DataType(), field.Type) {
					t.Errorf("%v has %v of %v", field, last, last.DataType())
				}
			}
		}
		mentions(t, t.try(t.dataset(b, "1", "paris")).err, "Europe/Paris")
		mentions(t, t.try(t.dataset(b, "1", "naive")).err, "in naive")
	})
}

func TestADottedNameIsNotAFieldThatAStructLacks(t *testing.T) {
	dotted, r := nullable("s.b", int64Type), rig{T: t, backend: pqgpu.CPU}
	d := r.dataset(&bucket{objects: map[string][]byte{
		"1": fromJSON(`[{"s.b":1}]`, dotted, nullable("s", arrow.StructOf(nullable("a", int64Type)))),
		"2": fromJSON(`[{"s.b":2}]`, dotted, nullable("s", arrow.StructOf(nullable("b", int64Type)))),
		"3": fromJSON(`[{"s.b":3}]`, dotted),
	}}, ".")
	r.gives(d, "[1,2,3] [null,null,null]", pqgpu.WithFilter(filter.And(filter.Greater("s.b", 0), filter.IsNull("s"))))
}

// Between them, the random files have every type, and so every kind of missing column.
func TestColumnsThatAFileLacksAreNull(t *testing.T) {
	other := fromJSON(`[{"only here":1},{"only here":2}]`, nullable("only here", int64Type))
	eachBackend(t, func(t rig) {
		for seed := range uint64(12) {
			file := columntest.Must(randomfile.New(seed, 100))
			d, want := t.dataset(&bucket{objects: map[string][]byte{"1": file.Bytes, "2": other}}, "."), file.Expect(randomfile.Selection{})
			var names []string
			for _, f := range want.Schema.Fields() {
				names = append(names, f.Name)
			}
			r := t.try(d, pqgpu.WithColumns(names...))
			if t.backend == pqgpu.GPU {
				r = t.tryBatches(d, pqgpu.WithColumns(names...))
			}
			nulls := any(make([]any, len(names)))
			if err := errors.Join(r.err, randomfile.Compare(r.rows(), append(want.Rows, nulls, nulls))); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
	})
}

func TestErrorsNameTheirFiles(t *testing.T) {
	damaged := testfile.File{
		Schema:    all(testfile.Required("id", types.Int64)),
		RowGroups: all(testfile.RowGroup{{Pages: all(testfile.DataPage(encodings.Plain, 2, testfile.Plain[int64](1)))}}),
	}
	b := &bucket{objects: map[string][]byte{
		"good": ids(0, 2), "other": fromJSON(`[{"x":1}]`, nullable("x", int64Type)), "text": fromJSON(`[{"id":"1","x":2}]`, nullable("id", stringType), nullable("x", int64Type)),
		"damaged": damaged.Bytes(), "csv1": []byte("a,b\n"), "csv2": []byte("a,b\n"),
	}}
	eachBackend(t, func(t rig) {
		mentions(t, t.try(t.dataset(b, "other", "good", "text")).err, `"id" is int64 in good, and utf8 in text`)
		t.gives(t.dataset(b, "good", "text"), "[null,null,2]", pqgpu.WithColumns("x"))
		mentions(t, t.try(t.dataset(b, "good", "csv1", "csv2")).err, "open csv1", "CSV")

		r := t.try(t.dataset(b, "good", "damaged", "good"))
		if !errors.As(r.err, new(*pqgpu.CorruptError)) || as[*fs.PathError](t, r.err).Path != "damaged" || r.json() != "[0,1]" {
			t.Errorf("got %s and then %v", r.json(), r.err)
		}
	})
}

func TestAFileThatChangesIsAnError(t *testing.T) {
	r, path := rig{T: t, backend: pqgpu.CPU}, filepath.Join(t.TempDir(), "f")
	columntest.Must(0, os.WriteFile(path, ids(0, 2), 0o600))
	d := r.dataset(pqgpu.LocalStore(), path)
	r.gives(d, "[0,1]")
	columntest.Must(0, os.WriteFile(path, ids(0, 20), 0o600))
	if err := r.try(d).err; !errors.Is(err, pqgpu.ErrChanged) {
		t.Errorf("got %v", err)
	}
}
