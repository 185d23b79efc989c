package render

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

var (
	utf8Type = arrow.BinaryTypes.String
	int8Type = arrow.PrimitiveTypes.Int8
)

// parse makes an array from arrow-go's JSON for its values.
func parse(t *testing.T, typ arrow.DataType, values string) arrow.Array {
	t.Helper()
	a, _, err := array.FromJSON(memory.DefaultAllocator, typ, strings.NewReader("["+values+"]"))
	if err != nil {
		t.Fatalf("%v %s: %v", typ, values, err)
	}
	return a
}

func texts(values ...string) arrow.Array {
	b := array.NewStringBuilder(memory.DefaultAllocator)
	b.AppendValues(values, nil)
	return b.NewArray()
}

// written returns columns that all have one name in a format.
func written(t *testing.T, format, name string, columns ...arrow.Array) string {
	t.Helper()
	var fields []arrow.Field
	for _, values := range columns {
		fields = append(fields, arrow.Field{Name: name, Type: values.DataType(), Nullable: true})
	}
	schema, rows := arrow.NewSchema(fields, nil), int64(columns[0].Len())
	reader, err := array.NewRecordReader(schema, []arrow.RecordBatch{array.NewRecordBatch(schema, columns, rows)})
	if err != nil {
		t.Fatal(err)
	}
	var out bytes.Buffer
	writers := map[string]Writer{
		"jsonl": NewJSONL(&out), "csv": NewCSV(&out, schema, CSV{Terminal: false}), "terminal csv": NewCSV(&out, schema, CSV{Terminal: true}),
		"table": NewTable(&out, schema, rows, 0), "narrow table": NewTable(&out, schema, rows, 12),
	}
	if err := Copy(t.Context(), writers[format], reader); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestEveryType(t *testing.T) {
	const uuid = `"00112233-4455-6677-8899-aabbccddeeff"`
	zoned := func(zone string) arrow.DataType { return &arrow.TimestampType{Unit: arrow.Millisecond, TimeZone: zone} }
	for _, c := range []struct {
		typ           arrow.DataType
		in, json, csv string
	}{
		{arrow.Null, `null`, `null`, ``},
		{arrow.FixedWidthTypes.Boolean, `true`, `true`, `true`},
		{arrow.PrimitiveTypes.Int64, `"-9223372036854775807"`, `-9223372036854775807`, `-9223372036854775807`},
		{arrow.PrimitiveTypes.Uint64, `"18446744073709551615"`, `18446744073709551615`, `18446744073709551615`},
		{arrow.FixedWidthTypes.Float16, `1.5`, `1.5`, `1.5`},
		{arrow.PrimitiveTypes.Float32, `0.1`, `0.1`, `0.1`},
		{arrow.PrimitiveTypes.Float64, `1e300`, `1e+300`, `1e+300`},
		{arrow.PrimitiveTypes.Float64, `"NaN"`, `"NaN"`, `NaN`},
		{arrow.PrimitiveTypes.Float64, `"-Inf"`, `"-Infinity"`, `-Infinity`},
		{&arrow.Decimal32Type{Precision: 5, Scale: 3}, `"-0.007"`, `-0.007`, `-0.007`},
		{&arrow.Decimal64Type{Precision: 5}, `"12"`, `12`, `12`},
		{&arrow.Decimal128Type{Precision: 38, Scale: 2}, `"123456789012345678901.25"`, `123456789012345678901.25`, `123456789012345678901.25`},
		{&arrow.Decimal256Type{Precision: 50, Scale: 1}, `"0.5"`, `0.5`, `0.5`},
		{utf8Type, `""`, `""`, `""`},
		{arrow.BinaryTypes.LargeString, `"a,\"b\"\n"`, `"a,\"b\"\n"`, "\"a,\"\"b\"\"\n\""},
		{arrow.BinaryTypes.Binary, `"+/8="`, `"+/8="`, `\xfbff`},
		{&arrow.FixedSizeBinaryType{ByteWidth: 1}, `"AA=="`, `"AA=="`, `\x00`},
		{extensions.NewUUIDType(), uuid, uuid, strings.Trim(uuid, `"`)},
		{arrow.FixedWidthTypes.Date32, `-1`, `"1969-12-31"`, `1969-12-31`},
		{arrow.FixedWidthTypes.Time32ms, `86400000`, `"24:00:00"`, `24:00:00`},
		{arrow.FixedWidthTypes.Time64us, `-10500000`, `"-00:00:10.5"`, `-00:00:10.5`},
		{arrow.FixedWidthTypes.Duration_ms, `1500`, `"1500ms"`, `1500ms`},
		{zoned(""), `-1`, `"1969-12-31T23:59:59.999"`, `1969-12-31T23:59:59.999`},
		{zoned("+05:30"), `0`, `"1970-01-01T05:30:00+05:30"`, `1970-01-01T05:30:00+05:30`},
		{zoned("Asia/Tokyo"), `0`, `"1970-01-01T09:00:00+09:00"`, `1970-01-01T09:00:00+09:00`},
		{zoned("Africa/Monrovia"), `0`, `"1970-01-01T00:00:00Z"`, `1970-01-01T00:00:00Z`}, // then at -00:44:30
		{&arrow.DictionaryType{IndexType: int8Type, ValueType: utf8Type}, `"=1"`, `"=1"`, `'=1`},
		{arrow.LargeListOf(arrow.ListOf(int8Type)), `[[1,null],[],null]`, `[[1,null],[],null]`, `"[[1,null],[],null]"`},
		{arrow.FixedSizeListOf(2, int8Type), `[1,2]`, `[1,2]`, `"[1,2]"`},
		{arrow.StructOf(arrow.Field{Name: `"`, Type: int8Type, Nullable: true}), `{"\"":1}`, `{"\"":1}`, `"{""\"""":1}"`},
		{arrow.MapOf(int8Type, int8Type), `[{"key":1,"value":2}]`, `[{"key":1,"value":2}]`, `"[{""key"":1,""value"":2}]"`},
	} {
		t.Run(TypeName(c.typ), func(t *testing.T) {
			values := array.NewSlice(parse(t, c.typ, "null,"+c.in+",null"), 1, 3)
			equal(t, written(t, "jsonl", "v", values), `{"v":`+c.json+"}\n"+`{"v":null}`+"\n")
			equal(t, written(t, "csv", "v", values), "v\n"+c.csv+"\n\n")
			if table := written(t, "table", "v", values); strings.Count(table, "\n") != 7 {
				t.Errorf("want a heading, two rows and a summary:\n%s", table)
			}
		})
	}
}

func TestUnknownTimeZone(t *testing.T) {
	typ := &arrow.TimestampType{Unit: arrow.Second, TimeZone: "Mars/Olympus"}
	values := array.MakeFromData(array.NewData(typ, 1, parse(t, arrow.PrimitiveTypes.Int64, "60").Data().Buffers(), nil, 0, 0))
	equal(t, written(t, "csv", "v", values), "v\n1970-01-01T00:01:00Z\n")
}

func TestSubnormalHalfFloats(t *testing.T) {
	bits := parse(t, arrow.PrimitiveTypes.Uint16, "1,33280,32768,1024").Data()
	values := array.MakeFromData(array.NewData(arrow.FixedWidthTypes.Float16, 4, bits.Buffers(), nil, 0, 0))
	equal(t, written(t, "csv", "v", values), "v\n5.9604645e-08\n-0.000030517578\n-0\n0.000061035156\n")
}

func TestFormulasInCSV(t *testing.T) {
	got := written(t, "csv", "=name", texts("=1", "+1", "-1", "-1.5e3", "-1+1", "-", "@a", "  =1", "\t=1", "＝1", "a;=1", "a=1"))
	equal(t, got, "'=name\n'=1\n'+1\n-1\n-1.5e3\n'-1+1\n'-\n'@a\n'  =1\n\"'\t=1\"\n'＝1\n\"a;=1\"\na=1\n")
}

func TestControlCharactersAndInvalidUTF8(t *testing.T) {
	const text = "\x00\x1b\x7f\u0085\u061c\u2028\u202e\u2066\xffé"
	const escaped = `\x00\x1b\x7f\u0085\u061c\u2028\u202e\u2066\xffé`
	equal(t, Escape(text), escaped)
	equal(t, written(t, "terminal csv", "v", texts(text)), "v\n"+escaped+"\n")
	equal(t, written(t, "csv", "v", texts(text)), "v\n"+text+"\n")

	line := written(t, "jsonl", "v", texts(text))
	var row struct{ V string }
	if err := json.Unmarshal([]byte(line), &row); err != nil {
		t.Fatal(err)
	}
	equal(t, row.V, strings.ToValidUTF8(text, "\ufffd"))
	equal(t, Escape(line), strings.TrimSpace(line)+`\n`)
}

func TestWideCharactersAlign(t *testing.T) {
	equal(t, written(t, "table", "名", texts("東京都", "e\u0301"), parse(t, arrow.BinaryTypes.Binary, `"aGk=","AP8="`)),
		"名      名\nutf8    binary\n------  ------\n東京都  hi\ne\u0301       \\x00ff\n\n2 rows\n")
}

func TestTableWiderThanTheScreen(t *testing.T) {
	long := texts(strings.Repeat("x", 1<<20))
	equal(t, written(t, "narrow table", "v", long, long), "v\nutf8\n"+strings.Repeat("-", 40)+"\n"+
		strings.Repeat("x", 39)+"…\n\n1 row\n1 more column did not fit (see --columns)\n")
}

func TestSizesAndCounts(t *testing.T) {
	equal(t, Size(1023)+" "+Size(1<<20-1)+" "+Size(1<<62), "1023 B 1.0 MiB 4.0 EiB")
	equal(t, Count(1, "row")+" "+Count(1234567, "row")+" "+Number(-100), "1 row 1,234,567 rows -100")
}
