package pqgpu_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// variants returns a column's values as arrow-go reads them, with nil for a null slot.
func (r result) variants(column int) (all []*variant.Value) {
	for _, record := range r.records {
		a := record.Column(column).(*extensions.VariantArray)
		for i := range a.Len() {
			if all = append(all, nil); a.Storage().IsValid(i) {
				all[len(all)-1] = new(columntest.Must(a.Value(i)))
			}
		}
	}
	return all
}

// typed spells out a value with the type of each of its parts.
func typed(v *variant.Value) (text string) {
	if v == nil {
		return "none"
	}
	switch own := v.Value().(type) {
	case variant.ObjectValue:
		for key, member := range own.Values() {
			text += fmt.Sprintf("%q: %s, ", key, typed(&member))
		}
		return "{" + text + "}"
	case variant.ArrayValue:
		for member := range own.Values() {
			text += typed(&member) + ", "
		}
		return "[" + text + "]"
	}
	return fmt.Sprint(v.Type(), v.Value())
}

// splitVariant takes a value after its metadata.
func splitVariant(data []byte) *variant.Value {
	width := int(data[0]>>6) + 1
	number := func(i int) (n int) {
		for k, b := range data[1+i*width:][:width] {
			n |= int(b) << (8 * k)
		}
		return n
	}
	size := 1 + (number(0)+2)*width + number(number(0)+1)
	return new(columntest.Must(variant.New(data[:size], data[size:])))
}

func (t rig) failsAsCaseSays(name string, err error, message string) {
	if strings.HasPrefix(message, "Unsupported") {
		_ = as[*pqgpu.UnsupportedError](t, err)
	} else if message != "" && as[*pqgpu.CorruptError](t, err).Code != pages.BadVariant || message == "" && err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

func TestCorpusShreddedVariants(t *testing.T) {
	folder := testenv.Shared(t, "corpus", "shredded_variant")
	file := func(name string) []byte { return columntest.Must(os.ReadFile(filepath.Join(folder, name))) }
	var cases []struct {
		Parquet string   `json:"parquet_file"`
		One     string   `json:"variant_file"`
		Several []string `json:"variant_files"`
		Error   string   `json:"error_message"`
	}
	columntest.Must(0, json.Unmarshal(file("cases.json"), &cases))
	eachBackend(t, func(t rig) {
		for _, c := range cases {
			if c.Parquet == "" {
				continue
			}
			f := open(t, file(c.Parquet))
			got := t.try(f, pqgpu.WithColumns("var"))
			if t.failsAsCaseSays(c.Parquet, got.err, c.Error); c.Error != "" || got.err != nil {
				continue
			}
			if c.One != "" {
				c.Several = []string{c.One}
			}
			values := got.variants(0)
			for i, name := range c.Several {
				var want *variant.Value
				if name != "" {
					want = splitVariant(file(name))
				}
				if len(values) != len(c.Several) || typed(values[i]) != typed(want) {
					t.Errorf("%s, row %d: got %s, want %s", c.Parquet, i, typed(values[i]), typed(want))
				}
			}
		}
	})
}

// variantFile writes some values with arrow-go, which shreds them as a type unless that is nil.
func variantFile(shredding arrow.DataType, values []*variant.Value, properties ...parquet.WriterProperty) []byte {
	t := extensions.NewShreddedVariantType(shredding)
	b := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{nullable("id", arrow.PrimitiveTypes.Int64), nullable("v", t)}, nil))
	defer b.Release()
	for i, v := range values {
		if b.Field(0).(*array.Int64Builder).Append(int64(i)); v == nil {
			b.Field(1).AppendNull()
		} else {
			b.Field(1).(*extensions.VariantBuilder).Append(*v)
		}
	}
	return written(b.NewRecordBatch(), properties...)
}

func variantOf(value any) *variant.Value {
	var b variant.Builder
	columntest.Must(0, b.Append(value))
	return new(columntest.Must(b.Build()))
}

func TestCorpusVariantValues(t *testing.T) {
	folder := testenv.Shared(t, "corpus", "variant")
	file := func(name string) []byte { return columntest.Must(os.ReadFile(filepath.Join(folder, name))) }
	for _, path := range columntest.Must(filepath.Glob(filepath.Join(folder, "*.value"))) {
		name := strings.TrimSuffix(filepath.Base(path), ".value")
		value := columntest.Must(variant.New(file(name+".metadata"), file(name+".value")))
		var want any
		columntest.Must(0, json.Unmarshal(columntest.Must(value.MarshalJSON()), &want))
		if own, ok := map[string]any{
			"primitive_date": "2025-04-16T00:00:00Z", "primitive_time": "12:33:54.123456", "primitive_timestamp": "2025-04-16T16:34:56.78Z",
			"primitive_timestampntz": "2025-04-16T12:34:56.78Z", "primitive_timestamp_nanos": "2024-11-07T12:33:54.123456789Z",
			"primitive_timestampntz_nanos": "2024-11-07T12:33:54.123456789Z", "array_empty": []any{},
		}[name]; ok {
			want = own
		}
		for row, err := range pqgpu.Rows[struct{ V any }](t.Context(), open(t, variantFile(nil, []*variant.Value{&value}))) {
			var got any
			if columntest.Must(0, json.Unmarshal(columntest.Must(json.Marshal(row.V)), &got)); err != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%s: got %v and %v, want %v", name, got, err, want)
			}
		}
	}
}

// randomDocument has usual fields, each of which is sometimes missing, null or of another type.
func randomDocument(r *rand.Rand, i int) any {
	object := func(fields map[string]any) map[string]any {
		for _, key := range []string{"id", "name", "user", "tags", "ms", "ok", "rare"} {
			if _, has := fields[key]; has && r.IntN(8) == 0 {
				if fields[key] = []any{nil, "other", map[string]any{"id": int64(3)}, []any{true}}[r.IntN(4)]; r.IntN(3) == 0 {
					delete(fields, key)
				}
			}
		}
		return fields
	}
	if r.IntN(30) == 0 {
		return []any{"text", []any{"a"}, nil}[r.IntN(3)]
	}
	return object(map[string]any{
		"user": object(map[string]any{"id": int64(i / 10), "name": strings.Repeat("n", r.IntN(1<<r.IntN(8)))}),
		"tags": []any{"a", fmt.Sprint("t", r.IntN(3)), int64(1)}[:1+r.IntN(3)], "ms": float64(r.IntN(40)) / 4, "ok": r.IntN(2) == 0, "rare": int64(r.IntN(300)),
	})
}

var shreddings = func() []arrow.DataType {
	user := arrow.StructOf(nullable("id", arrow.PrimitiveTypes.Int64), nullable("name", arrow.BinaryTypes.String))
	return []arrow.DataType{
		nil, arrow.BinaryTypes.String, arrow.StructOf(nullable("user", arrow.StructOf(nullable("id", arrow.PrimitiveTypes.Int32)))),
		arrow.StructOf(nullable("user", user), nullable("tags", arrow.ListOf(arrow.BinaryTypes.String)),
			nullable("ms", arrow.PrimitiveTypes.Float64), nullable("ok", arrow.FixedWidthTypes.Boolean)),
	}
}()

// inDocument returns the value at a path of keys and indices, or nil.
func inDocument(document any, path ...any) any {
	for _, step := range path {
		object, _ := document.(map[string]any)
		elements, _ := document.([]any)
		if i, ok := step.(int); !ok {
			document = object[step.(string)]
		} else if document = nil; i < len(elements) {
			document = elements[i]
		}
	}
	return document
}

// documents returns some, and a folder in which each file shreds its part of them in another way.
func documents(each int) (all []any, b *bucket) {
	r, b := rand.New(rand.NewPCG(3, 3)), &bucket{objects: map[string][]byte{}}
	for i, shredding := range shreddings {
		values := make([]*variant.Value, each)
		for k := range values {
			if all = append(all, nil); r.IntN(20) > 0 {
				all[len(all)-1] = randomDocument(r, len(all))
				values[k] = variantOf(all[len(all)-1])
			}
		}
		b.objects[fmt.Sprint(i, ".parquet")] = variantFile(shredding, values, parquet.WithMaxRowGroupLength(int64(each/2)), parquet.WithDataPageSize(500), parquet.WithBatchSize(50))
	}
	return all, b
}

func TestVariantsThatAreShreddedDifferentlyReadAsOneType(t *testing.T) {
	want, b := documents(300)
	eachBackend(t, func(t rig) {
		for _, options := range [][]pqgpu.ReadOption{nil, {pqgpu.WithBatchSize(77), pqgpu.WithLargeOffsets()}, {pqgpu.WithStringViews(), pqgpu.WithMemoryLimit(100 << 10)}} {
			var got []any
			for row, err := range pqgpu.Rows[map[string]any](t.Context(), t.dataset(b, "."), append(options, pqgpu.WithBackend(t.backend))...) {
				if got = append(got, row["v"]); err != nil {
					t.Fatal(err)
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got %.300v, want %.300v", fmt.Sprint(got), fmt.Sprint(want))
			}
		}
		whole := t.read(t.dataset(b, "."))
		if !reflect.DeepEqual(t.readSplits(b, 1), whole.rows()) || t.backend == pqgpu.GPU && whole.stats.HostRebuilt == 0 {
			t.Errorf("splits give other rows, or %d were rebuilt", whole.stats.HostRebuilt)
		}
		if t.backend == pqgpu.GPU {
			t.same(t.tryBatches(t.dataset(b, ".")), whole)
		}
	})
}

func TestPathsIntoVariants(t *testing.T) {
	all, b := documents(2200)
	is := func(types ...any) func(any) bool {
		return func(v any) bool {
			return slices.ContainsFunc(types, func(t any) bool { return reflect.TypeOf(t) == reflect.TypeOf(v) })
		}
	}
	paths := []struct {
		text  string
		t     arrow.DataType
		steps []any
		takes func(any) bool
	}{
		{"v.user.id", arrow.PrimitiveTypes.Int64, []any{"user", "id"}, is(int64(0))},
		{`"v".user['id']`, arrow.PrimitiveTypes.Float32, []any{"user", "id"}, is(int64(0))},
		{"v.user.name", arrow.BinaryTypes.String, []any{"user", "name"}, is("")},
		{"v.user.name.id", arrow.PrimitiveTypes.Uint16, []any{"user", "name", "id"}, is(int64(0))},
		{"v.rare", arrow.PrimitiveTypes.Int8, []any{"rare"}, func(v any) bool { n, ok := v.(int64); return ok && n <= math.MaxInt8 }},
		{"v.tags[1]", arrow.BinaryTypes.LargeString, []any{"tags", 1}, is("")},
		{"v.ms", arrow.PrimitiveTypes.Float64, []any{"ms"}, is(0.0)},
		{"v.ok", arrow.FixedWidthTypes.Boolean, []any{"ok"}, is(true)},
		{"v.missing", arrow.FixedWidthTypes.Date32, []any{"missing"}, is()},
		{"v.user", extensions.NewDefaultVariantType(), []any{"user"}, func(any) bool { return true }},
	}
	options, names := []pqgpu.ReadOption{pqgpu.WithUTF8Validation()}, []string{}
	for _, p := range paths {
		options, names = append(options, pqgpu.WithVariantPath(p.text, p.t)), append(names, p.text)
	}
	options = append(options, pqgpu.WithColumns(names...))
	eachBackend(t, func(t rig) {
		i := 0
		for row, err := range pqgpu.Rows[map[string]any](t.Context(), t.dataset(b, "."), append(options, pqgpu.WithBackend(t.backend))...) {
			for _, p := range paths {
				want := inDocument(all[i], p.steps...)
				if !p.takes(want) {
					want = nil
				}
				if err != nil || fmt.Sprint(row[p.text]) != fmt.Sprint(want) {
					t.Fatalf("row %d, %s: got %v and %v, want %v", i, p.text, row[p.text], err, want)
				}
			}
			i++
		}
		got := t.read(t.dataset(b, "."), options...)
		if i != len(all) || !reflect.DeepEqual(t.readSplits(b, 1, options...), got.rows()) {
			t.Errorf("%d rows, or splits give others", i)
		}
		if t.backend == pqgpu.GPU {
			t.same(t.tryBatches(t.dataset(b, "."), options...), got)
		}
		f := open(t, b.objects["3.parquet"])
		for _, more := range []pqgpu.ReadOption{pqgpu.WithStringViews(), pqgpu.WithRowPositions("row"), where("v.user.id > 0")} {
			if r := t.read(f, more, pqgpu.WithVariantPath("v.user.name", arrow.BinaryTypes.String)); r.schema.Field(2).Type.ID() != arrow.STRING {
				t.Errorf("beside the other columns, the schema is %v", r.schema)
			}
		}
		strict := t.try(f, pqgpu.WithVariantPath("v.user.id", arrow.PrimitiveTypes.Int64), pqgpu.WithStrictVariantPaths())
		mentions(t, as[*pqgpu.SchemaError](t, strict.err), "v.user.id", "row group 0", "int64")
	})
}

func TestFiltersOnPathsIntoVariants(t *testing.T) {
	all, b := documents(400)
	number := func(v any, passes func(float64) bool) bool {
		n, isInteger := v.(int64)
		f, isFloat := v.(float64)
		return isInteger && passes(float64(n)) || isFloat && passes(f)
	}
	text := func(v any, passes func(string) bool) bool { s, ok := v.(string); return ok && passes(s) }
	filters := map[string]func(d any) bool{
		"v.user.id = 130":          func(d any) bool { return inDocument(d, "user", "id") == int64(130) },
		"not v.user.id <= 99.5":    func(d any) bool { return number(inDocument(d, "user", "id"), func(n float64) bool { return n > 99.5 }) },
		"v.ms != 2":                func(d any) bool { return number(inDocument(d, "ms"), func(n float64) bool { return n != 2 }) },
		"v.ms in (2.25, 'other')":  func(d any) bool { return inDocument(d, "ms") == 2.25 || inDocument(d, "ms") == "other" },
		"v.user is null":           func(d any) bool { return inDocument(d, "user") == nil },
		"v.tags is not null":       func(d any) bool { return inDocument(d, "tags") != nil },
		"v.tags[1] = 't2' or v.ok": func(d any) bool { return inDocument(d, "tags", 1) == "t2" || inDocument(d, "ok") == true },
		"v is null":                func(d any) bool { return d == nil },
		"v is not null":            func(d any) bool { return d != nil },
		`"v.tags[1]" = 't1'`:       func(d any) bool { return inDocument(d, "tags", 1) == "t1" },
		"v = 'text'":               func(d any) bool { return d == "text" },
		"regexp_matches(v['user'].name, '^(nn)+$')": func(d any) bool {
			return text(inDocument(d, "user", "name"), func(s string) bool { return s != "" && len(s)%2 == 0 })
		},
	}
	eachBackend(t, func(t rig) {
		whole := t.read(t.dataset(b, ".")).rows()
		for text, passes := range filters {
			var want []any
			for i, document := range all {
				if passes(document) {
					want = append(want, whole[i])
				}
			}
			got := t.read(t.dataset(b, "."), where(text)).rows()
			if len(want) == 0 || !reflect.DeepEqual(got, want) || !reflect.DeepEqual(t.readSplits(b, 1, where(text)), want) {
				t.Errorf("%s: %d rows, want %d", text, len(got), len(want))
			}
		}
	})
}

func TestALiteralFindsTheValuesOfAVariantThatPrintAsIt(t *testing.T) {
	var values []*variant.Value
	for _, v := range []any{float32(0.1), 0.1, 0.25, arrow.Date32(19724), "2024-01-02", arrow.Time64(3600e6), "01:00", "a"} {
		values = append(values, variantOf(map[string]any{"a": v}))
	}
	eachBackend(t, func(t rig) {
		for _, shredded := range []arrow.DataType{arrow.PrimitiveTypes.Float32, int64Type, arrow.FixedWidthTypes.Date32, stringType} {
			f := open(t, variantFile(arrow.StructOf(nullable("a", shredded)), values, parquet.WithMaxRowGroupLength(1)))
			for text, want := range map[string]string{
				"v.a = 0.1": "[0,1]", "v.a > 0.1": "[2]", "v.a = '2024-01-02'": "[3,4]", "v.a = date '2024-01-02'": "[3]",
				"v.a in ('01:00', 'a', '2024-01-02')": "[3,4,5,6,7]", "v.a != '2024-01-03'": "[3,4,6,7]",
			} {
				t.gives(f, want, where(text), pqgpu.WithColumns("id"))
			}
		}
	})
}

func TestAShreddedPathReadsAndSkipsByItsOwnColumn(t *testing.T) {
	values := make([]*variant.Value, 400)
	for i := range values {
		var id any = int64(i)
		if i == 350 {
			id = 7.5 // The statistics of typed_value do not know of it.
		}
		values[i] = variantOf(map[string]any{"user": map[string]any{"id": id}, "rest": fmt.Sprint(strings.Repeat("-", 200), i)})
	}
	data := variantFile(shreddings[2], values, parquet.WithMaxRowGroupLength(100))
	eachBackend(t, func(t rig) {
		r := t.expect(data, "[7,350] [7,null]", where("v.user.id between 7 and 7.5"), pqgpu.WithColumns("id", "v.user.id"), pqgpu.WithVariantPath("v.user.id", arrow.PrimitiveTypes.Int64))
		if s := r.stats; s.RowGroupsSkipped != 2 || s.BytesRead > int64(len(data))/10 || s.HostRebuilt > 0 {
			t.Errorf("of %d bytes: %+v", len(data), s)
		}
	})
}

func TestMistakesAboutVariants(t *testing.T) {
	_, b := documents(10)
	eachBackend(t, func(t rig) {
		for words, option := range map[string]pqgpu.ReadOption{
			"leave out typed_value":          where("v.typed_value.user.typed_value.id.typed_value = 7"),
			"do not look into a VARIANT":     where("list_contains(v.tags, 'a')"),
			"neither a key nor an index":     where("v.tags[-1] = 'a'"),
			"see pqgpu.WithVariantPath":      pqgpu.WithColumns("v.user.id"),
			"not into a VARIANT":             pqgpu.WithVariantPath(`"id"`, arrow.BinaryTypes.String),
			`no column "w.user"`:             pqgpu.WithVariantPath("w.user", arrow.BinaryTypes.String),
			`a column "v" already`:           pqgpu.WithVariantPath("v", arrow.BinaryTypes.String),
			"no value of a VARIANT reads as": pqgpu.WithVariantPath("v.tags", arrow.ListOf(arrow.BinaryTypes.String)),
		} {
			mentions(t, t.try(t.dataset(b, "."), option).err, words)
			mentions(t, t.try(open(t, b.objects["3.parquet"]), option).err, words)
		}
	})
}

func TestMalformedVariants(t *testing.T) {
	data := variantFile(nil, []*variant.Value{variantOf(map[string]any{"a": "needle"})}, parquet.WithStats(false))
	data[bytes.Index(data, []byte("needle"))-1] |= 0xf0 // The string now ends after its object.
	eachBackend(t, func(t rig) {
		for _, option := range all(pqgpu.WithVariantPath("v.a", arrow.BinaryTypes.String), where("v.a = 'x'")) {
			if err := as[*pqgpu.CorruptError](t, t.try(open(t, data), option).err); err.Code != pages.BadVariant || err.Column != "v.value" {
				t.Error(err)
			}
		}
	})
}

func TestAVariantFillsAStruct(t *testing.T) {
	type user struct {
		ID   uint8 `json:"user_id"`
		Name *string
	}
	type document struct {
		User   *user
		Scores []float32 `parquet:"points"`
		At     time.Time
		Labels map[string]int
		Rest   any
		Raw    json.RawMessage
	}
	at := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	data := variantFile(nil, []*variant.Value{
		variantOf(map[string]any{
			"user": map[string]any{"user_id": int64(200), "name": "ann"}, "points": []any{1.5, int64(2)}, "at": "2024-03-01",
			"labels": map[string]any{"a": 1.0}, "Rest": []any{nil}, "rest": "not this", "raw": map[string]any{"a": "b"},
		}),
		nil,
		variantOf(map[string]any{"user": map[string]any{"user_id": int64(256)}}),
	})
	var got []document
	var last error
	for row, err := range pqgpu.Rows[struct{ V document }](t.Context(), open(t, data)) {
		got, last = append(got, row.V), err
	}
	if want := []document{{&user{200, new("ann")}, []float32{1.5, 2}, at, map[string]int{"a": 1}, []any{nil}, []byte(`{"a":"b"}`)}, {}, {}}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	mentions(t, last, "row 2", `"user_id"`, "256", "uint8")
}
