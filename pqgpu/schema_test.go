package pqgpu_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var int32Type = arrow.PrimitiveTypes.Int32

func withID(id int, name string, t arrow.DataType) arrow.Field {
	f := nullable(name, t)
	f.Metadata = arrow.NewMetadata(all("PARQUET:field_id"), all(strconv.Itoa(id)))
	return f
}

func schemaOf(fields ...arrow.Field) pqgpu.ReadOption {
	return pqgpu.WithSchema(arrow.NewSchema(fields, nil))
}

// givesEverywhere is gives for the objects of a bucket as a dataset, as a split of that, and as a file if there is one.
func (t rig) givesEverywhere(objects map[string][]byte, want string, options ...pqgpu.ReadOption) result {
	t.Helper()
	b := &bucket{objects: objects}
	d := t.dataset(b, ".")
	whole := t.gives(d, want, options...)
	for _, split := range columntest.Must(d.Splits(t.Context(), math.MaxInt64, options...)) {
		if got := t.gives(t.elsewhere(b, columntest.Must(split.MarshalBinary())), want); !got.schema.Equal(whole.schema) {
			t.Errorf("a split has %v, and its read %v", got.schema, whole.schema)
		}
	}
	if data, ok := objects["only"]; ok {
		t.gives(open(t, data), want, options...)
	}
	return whole
}

func TestFieldsMatchByIDAtAnyDepth(t *testing.T) {
	point := func(fields ...arrow.Field) arrow.Field { return withID(7, "element", arrow.StructOf(fields...)) }
	pairs := func(fields ...arrow.Field) arrow.DataType { return arrow.MapOf(stringType, arrow.StructOf(fields...)) }
	old := fromJSON(`[{"a":1,"b":"x","gone":5,"s":{"gone":6},"l":[{"x":1,"y":2},null],"m":[{"key":"k","value":{"v":3}}]},{"a":2}]`,
		withID(1, "a", int32Type), withID(2, "b", stringType), withID(3, "gone", int64Type), withID(4, "s", arrow.StructOf(withID(5, "gone", int64Type))),
		withID(6, "l", arrow.ListOfField(point(withID(8, "x", int32Type), withID(9, "y", int32Type)))), withID(10, "m", pairs(withID(11, "v", int32Type))))
	// The names a and b have changed places, as have x and y, and both fields called gone are new.
	now := all(
		withID(2, "a", stringType), withID(20, "gone", int64Type), withID(1, "b", int64Type), withID(4, "t", arrow.StructOf(withID(21, "gone", int64Type))),
		withID(6, "l", arrow.LargeListOfField(point(withID(9, "x", int64Type), withID(8, "y", int32Type)))), withID(10, "m", pairs(withID(11, "w", int64Type))))
	only := map[string][]byte{"only": old}
	eachBackend(t, func(t rig) {
		got := t.givesEverywhere(only, `["x",null] [null,null] [1,2] [{"gone":null},null] [[{"x":2,"y":1},null],null] [[{"key":"k","value":{"w":3}}],null]`, schemaOf(now...))
		if !got.schema.Equal(arrow.NewSchema(now, nil)) {
			t.Errorf("the schema is %v", got.schema)
		}
		t.givesEverywhere(only, `[[{"y":1},null]] [1]`, schemaOf(now...), pqgpu.WithColumns("l.y", "b"), where("a = 'x' and gone is null and t.gone is null and t is not null"))
		t.givesEverywhere(only, `[]`, schemaOf(now...), pqgpu.WithColumns("b"), where("gone = 5 or t.gone = 6"))
		t.givesEverywhere(only, `[{"gone":9}] [[{"x":2,"y":1},null]]`,
			schemaOf(now...), pqgpu.WithColumns("t", "l"), pqgpu.WithDefault("t.gone", 9), where("t.gone = 9"))
	})
}

func TestFieldsWithoutIDsMatchByName(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	only := map[string][]byte{"only": fromJSON(`[{"Id":1,"old":2,"s":{"Aa":3,"aA":4}}]`, nullable("Id", int64Type), nullable("old", int64Type),
		nullable("s", arrow.StructOf(nullable("Aa", int64Type), nullable("aA", int64Type))))}
	table, anyCase := schemaOf(withID(1, "id", int64Type), withID(2, "new", int64Type), withID(3, "old", int64Type)), pqgpu.WithCaseInsensitiveNames()
	r.givesEverywhere(only, "[null] [null] [2]", table)
	r.givesEverywhere(only, "[1] [null] [2]", table, anyCase)
	r.givesEverywhere(only, "[1] [2] [null]", table, pqgpu.WithNameMapping(map[int][]string{1: {"Id"}, 2: {"new", "old"}}))
	r.givesEverywhere(only, "[null] [null] [null]", table, pqgpu.WithNameMapping(map[int][]string{}))
	inS := func(name string) pqgpu.ReadOption {
		return schemaOf(nullable("S", arrow.StructOf(nullable(name, int64Type))))
	}
	r.givesEverywhere(only, `[{"aA":4}]`, inS("aA"), anyCase)
	mentions(t, r.try(open(t, only["only"]), inS("aa"), anyCase).err, `"S.aa" could be "Aa" or "aA"`)
	mentions(t, r.try(open(t, only["only"]), table, pqgpu.WithNameMapping(map[int][]string{2: {"old"}, 3: {"old"}})).err, `"new" and "old" are both`)

	// A field without an id does not take the column of one that has it, selected or not.
	only["only"] = fromJSON(`[{"a":1,"b":2}]`, withID(1, "a", int64Type), withID(2, "b", int64Type))
	r.givesEverywhere(only, "[null] [2]", schemaOf(withID(1, "z", int64Type), nullable("a", int64Type), nullable("b", int64Type)), pqgpu.WithColumns("a", "b"))
}

func TestOnlyLosslessPromotionsApply(t *testing.T) {
	zoned := func(unit arrow.TimeUnit, zone string) arrow.DataType {
		return &arrow.TimestampType{Unit: unit, TimeZone: zone}
	}
	p, b := arrow.PrimitiveTypes, arrow.BinaryTypes
	eachBackend(t, func(t rig) {
		for _, test := range []struct {
			from, to    arrow.DataType
			value, want string
		}{
			{p.Int32, p.Int64, "-5", "-5"}, {p.Uint16, p.Float32, "7", "7"}, {p.Float32, p.Float64, "0.5", "0.5"},
			{decimalOf(5, 2), decimalOf(20, 3), `"-1.25"`, `"-1.25"`}, {p.Date32, timestampIn(arrow.Microsecond), `"2024-03-01"`, `"2024-03-01T00:00:00"`},
			{zoned(arrow.Millisecond, "Asia/Tokyo"), zoned(arrow.Microsecond, "UTC"), "1000", `"1970-01-01T00:00:01Z"`},
			{b.LargeString, b.String, `"a"`, `"a"`}, {b.String, b.StringView, `"a"`, `"a"`}, {b.String, b.LargeBinary, `"a"`, `"YQ=="`},
			{b.String, &arrow.DictionaryType{IndexType: p.Int32, ValueType: b.String}, `"a"`, `"a"`},
			{arrow.FixedSizeListOf(1, p.Int8), arrow.ListOf(p.Int16), "[1]", "[1]"}, {arrow.Null, p.Int8, "null", "null"},
			{p.Int64, p.Float64, "1", "1"}, {b.Binary, b.String, `"YQ=="`, `"a"`},

			{p.Int64, p.Int32, "1", ""}, {p.Int64, p.Float32, "1", ""}, {p.Int32, p.Uint64, "1", ""}, {p.Float64, p.Float32, "1", ""}, {p.Int32, b.String, "1", ""},
			{decimalOf(5, 2), decimalOf(9, 1), `"1"`, ""}, {timestampIn(arrow.Microsecond), zoned(arrow.Microsecond, "UTC"), "1", ""},
			{timestampIn(arrow.Nanosecond), timestampIn(arrow.Microsecond), "1", ""}, {arrow.ListOf(p.Int8), p.Int8, "[1]", ""}, {p.Int8, arrow.StructOf(idField), "1", ""},
			{arrow.StructOf(idField), arrow.ListOf(p.Int64), `{"id":1}`, ""}, {arrow.ListOf(p.Int8), arrow.MapOf(p.Int8, p.Int8), "[1]", ""}, {p.Int8, arrow.Null, "1", ""},
		} {
			inS := func(t arrow.DataType) arrow.Field { return nullable("s", arrow.StructOf(nullable("x", t))) }
			objects := map[string][]byte{"only": fromJSON(`[{"s":{"x":`+test.value+`}}]`, inS(test.from))}
			if test.want == "" {
				mentions(t, t.try(t.dataset(&bucket{objects: objects}, "."), schemaOf(inS(test.to))).err, "only", `"s.x"`, "cannot be read as")
			} else if got := t.givesEverywhere(objects, `[{"x":`+test.want+`}]`, schemaOf(inS(test.to))); !got.schema.Field(0).Equal(inS(test.to)) {
				t.Errorf("%v is read as %v", test.from, got.schema)
			}
		}
	})
}

func TestAFieldThatIsNotNullableMayBeSoOnlyInItsValues(t *testing.T) {
	table := func(nullable bool) []arrow.Field {
		x := arrow.Field{Name: "x", Type: int64Type, Nullable: nullable}
		return all(x, arrow.Field{Name: "s", Type: arrow.StructOf(x), Nullable: true}, arrow.Field{Name: "l", Type: arrow.ListOfField(x), Nullable: true})
	}
	eachBackend(t, func(t rig) {
		const sound = `[{"x":1,"s":{"x":2},"l":[3]},{"x":4}`
		t.givesEverywhere(map[string][]byte{"only": fromJSON(sound+"]", table(true)...)}, `[1,4] [{"x":2},null] [[3],null]`, schemaOf(table(false)...))
		for row, column := range map[string]string{`{}`: `"x"`, `{"x":1,"s":{}}`: `"s.x"`, `{"x":1,"l":[null]}`: `"l.list.`} {
			d := t.dataset(&bucket{objects: map[string][]byte{"bad": fromJSON(sound+","+row+"]", table(true)...)}}, ".")
			err := t.try(d, schemaOf(table(false)...)).err
			if mentions(t, err, "bad", column, "not nullable"); as[*pqgpu.SchemaError](t, err).RowGroup != 0 {
				t.Error(err)
			}
		}
		d := t.dataset(&bucket{objects: map[string][]byte{"lacking": ids(0, 1)}}, ".")
		mentions(t, t.try(d, schemaOf(table(false)...)).err, "lacking", `no values for column "x"`)
		t.gives(d, "[7] [null] [null]", schemaOf(table(false)...), pqgpu.WithDefault("x", 7))
	})
}

func TestDefaultsOfEveryType(t *testing.T) {
	p, w, at := arrow.PrimitiveTypes, arrow.FixedWidthTypes, time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	const uuid = "00112233-4455-6677-8899-aabbccddeeff"
	eachBackend(t, func(t rig) {
		for _, test := range []struct {
			arrow.DataType
			value        any
			want, passes string
		}{
			{w.Boolean, true, "true", "x"}, {w.Boolean, "FALSE", "false", "not x"}, {p.Int8, -128, "-128", "x < 0"}, {p.Uint64, uint64(math.MaxUint64), "18446744073709551615", "x > 1"},
			{p.Float64, float32(0.1), "0.10000000149011612", "x > 0.1"}, {p.Float32, math.Copysign(0, -1), "-0", "x = 0"}, {w.Float16, -1.5, "-1.5", "x = -1.5"},
			{decimalOf(5, 2), filter.Number("-1.5"), `"-1.5"`, "x = -1.5"}, {p.Date32, at, `"2024-03-01"`, "x = '2024-03-01'"}, {p.Date32, arrow.Date32(-1), `"1969-12-31"`, "x < '1970-01-01'"},
			{w.Timestamp_us, "2024-03-01 01:00:00", `"2024-03-01T01:00:00Z"`, "x > '2024-03-01'"}, {w.Time32ms, time.Hour, `"01:00:00"`, "x = '01:00'"},
			{stringType, "", `""`, "x = ''"}, {arrow.BinaryTypes.StringView, "more-than-twelve-bytes", `"more-than-twelve-bytes"`, "x like '%twelve%'"},
			{&arrow.FixedSizeBinaryType{ByteWidth: 1}, []byte{255}, `"/w=="`, "x = x'ff'"}, {extensions.NewUUIDType(), uuid, `"` + uuid + `"`, "x = '" + uuid + "'"},
			{&arrow.DictionaryType{IndexType: p.Int32, ValueType: stringType}, "a", `"a"`, "x = 'a'"}, {p.Int8, nil, "null", "x is null"},
		} {
			const rows = 11
			want := "[" + strings.Repeat(test.want+",", rows-1) + test.want + "]"
			t.givesEverywhere(map[string][]byte{"only": ids(0, rows)}, want, schemaOf(nullable("x", test.DataType)), pqgpu.WithDefault("x", test.value), where(test.passes))
		}
		inLists := func(fields ...arrow.Field) arrow.Field { return nullable("l", arrow.ListOf(arrow.StructOf(fields...))) }
		t.givesEverywhere(map[string][]byte{"only": fromJSON(`[{"l":[]},{"l":[{"id":1},null]},{}]`, inLists(idField))}, `[[],[{"b":true,"s":"ab"},null],null]`,
			schemaOf(inLists(nullable("b", w.Boolean), nullable("s", stringType))), pqgpu.WithDefault("l.b", true), pqgpu.WithDefault("l.s", "ab"))
	})
}

func TestBadSchemasAndDefaultsAreNamed(t *testing.T) {
	r, f := rig{T: t, backend: pqgpu.CPU}, open(t, ids(0, 1))
	table := schemaOf(nullable("x", arrow.PrimitiveTypes.Int8), nullable("d", decimalOf(3, 1)), nullable("s", arrow.StructOf(idField)))
	for words, options := range map[string][]pqgpu.ReadOption{
		`name "ID" twice`:           {schemaOf(idField, nullable("ID", int64Type)), pqgpu.WithCaseInsensitiveNames()},
		"field id 1 twice":          {schemaOf(withID(1, "a", int64Type), withID(1, "b", int64Type))},
		"not a 32-bit integer":      {schemaOf(withID(1<<40, "a", int64Type))},
		"which no column is read":   {schemaOf(nullable("a", arrow.ListViewOf(int64Type)))},
		`"128" is not a value`:      {table, pqgpu.WithDefault("x", 128)},
		`"1.5" is not a value`:      {table, pqgpu.WithDefault("x", 1.5)},
		`"100" is not a value`:      {table, pqgpu.WithDefault("d", 100)},
		"[]int is not a value":      {table, pqgpu.WithDefault("x", []int{1})},
		`"s" is nested`:             {table, pqgpu.WithDefault("s", 1)},
		`schema has no column "y"`:  {table, pqgpu.WithDefault("y", 1)},
		`schema has no column "id"`: {table, pqgpu.WithColumns("id")},
		"need pqgpu.WithSchema":     {pqgpu.WithDefault("id", 1)},
		`is a column "id"`:          {pqgpu.WithFileNames("id"), pqgpu.WithColumns("id")},
		"arrow.Timestamp":           {table, pqgpu.WithDefault("x", arrow.Timestamp(5))},
		`column "id" already`:       {pqgpu.WithRowPositions("id")},
		`both called "n"`:           {pqgpu.WithRowPositions("n"), pqgpu.WithFileNames("n")},
	} {
		mentions(t, r.try(f, options...).err, words)
	}
}

func TestARenamedColumnSkipsByEachFilesStatistics(t *testing.T) {
	file := func(name string, t arrow.DataType, value int) []byte {
		return fromJSON(fmt.Sprintf(`[{%q:%d,"now":50}]`, name, value), withID(1, name, t), withID(2, "now", t))
	}
	objects := map[string][]byte{"1": file("a", int32Type, 10), "2": file("a", int32Type, 50), "3": file("b", int64Type, 90)}
	got := rig{T: t, backend: pqgpu.CPU}.givesEverywhere(objects, "[50]", schemaOf(withID(1, "now", int64Type)), where("now = 50"))
	if s := got.stats; s.RowGroupsSkipped != 2 || s.RowsRejected != 0 {
		t.Errorf("%+v", s)
	}
}

func TestASchemaGivesFoldersTheirTypesButNotTheLastWord(t *testing.T) {
	r, table := rig{T: t, backend: pqgpu.CPU}, schemaOf(idField, nullable("day", arrow.PrimitiveTypes.Date32), nullable("city", stringType))
	objects := map[string][]byte{"DAY=2024-03-01/0": ids(0, 1), "DAY=2024-03-02/0": ids(1, 2), "DAY=NULL/0": ids(2, 3)}
	got := r.givesEverywhere(objects, `[1] ["2024-03-02"] [null]`, table, pqgpu.WithCaseInsensitiveNames(), where("day > '2024-03-01'"))
	if got.stats.FilesSkipped != 2 {
		t.Errorf("%+v", got.stats)
	}
	stored := map[string][]byte{"city=New+York/0": fromJSON(`[{"id":1,"city":"New York"}]`, idField, nullable("city", stringType))}
	r.givesEverywhere(stored, `[1] [null] ["NewYork"]`, table, where("city = 'New York'"))
}

func TestWithASchemaTheFirstBatchWaitsForFewFooters(t *testing.T) {
	const files = 2000
	eachBackend(t, func(t rig) {
		b := &bucket{objects: manyFiles(files), delay: time.Millisecond}
		d := t.dataset(b, ".")
		b.before = func(ctx context.Context, name string, _ int64) error {
			if name > d.Files()[files/20].Name {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		reader := columntest.Must(d.Records(t.Context(), schemaOf(idField), pqgpu.WithBackend(t.backend)))
		defer reader.Release()
		if !reader.Next() {
			t.Fatal(reader.Err())
		}
		if got := t.read(d, schemaOf(idField), pqgpu.WithLimit(3)); got.numRows() != 3 {
			t.Errorf("got %s", got.json())
		}
	})
}

func TestUnknownColumnsAndBadFiltersHaveErrorTypes(t *testing.T) {
	r, data := rig{T: t, backend: pqgpu.CPU}, ids(0, 1)
	for _, s := range all[source](open(t, data), r.dataset(&bucket{objects: map[string][]byte{"k=1/0": data}}, ".")) {
		for _, more := range all(pqgpu.WithoutChecksums(), pqgpu.WithColumns("id"), schemaOf(idField)) {
			for option, inFilter := range map[*pqgpu.ReadOption]bool{new(pqgpu.WithColumns("x")): false, new(pqgpu.WithDictionaries("x")): false, new(where("x = 1")): true} {
				err := r.try(s, more, *option).err
				if as[*pqgpu.UnknownColumnError](t, err).Column != "x" || errors.As(err, new(*filter.Error)) != inFilter {
					t.Errorf("got %#v", err)
				}
			}
			if err := r.try(s, more, where("id = 'a'")).err; as[*filter.Error](t, err).Column != "id" || errors.As(err, new(*pqgpu.UnknownColumnError)) {
				t.Errorf("got %#v", err)
			}
		}
	}
	_, err := filter.Parse("id =")
	mentions(t, as[*filter.Error](t, err), "filter: at character 5")
}
