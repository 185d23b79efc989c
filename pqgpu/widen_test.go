package pqgpu_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func timestampIn(unit arrow.TimeUnit) arrow.DataType { return &arrow.TimestampType{Unit: unit} }

func decimalOf(precision, scale int32) arrow.DataType {
	return columntest.Must(arrow.NewDecimalType(map[bool]arrow.Type{false: arrow.DECIMAL128, true: arrow.DECIMAL256}[precision > 38], precision, scale))
}

// twoFiles returns a dataset whose column x has a value and a null in one type, and a value in another.
func (t rig) twoFiles(first, second arrow.DataType, a, b string) (*pqgpu.Dataset, *bucket) {
	store := &bucket{objects: map[string][]byte{
		"1": fromJSON(`[{"x":`+a+`},{}]`, nullable("x", first)), "2": fromJSON(`[{"x":`+b+`}]`, nullable("x", second)),
	}}
	return t.dataset(store, "."), store
}

func TestFilesThatDifferByAWideningReadAsTheWiderType(t *testing.T) {
	p, f := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	for _, c := range []struct {
		first, second, want arrow.DataType
		a, b, isA           string
	}{
		{p.Int8, p.Int64, p.Int64, "-128", "1099511627776", "x = -128"},
		{p.Uint32, p.Int32, p.Int64, "4000000000", "-1", "x > 3e9"},
		{p.Uint8, p.Int8, p.Int16, "255", "-1", "x = 255"},
		{p.Uint16, p.Uint64, p.Uint64, "65535", "1", "x > 1"},
		{p.Float32, p.Float64, p.Float64, "-1.5", "0.1", "x < 0"},
		{f.Float16, p.Float32, p.Float32, "0.5", "2", "x = 0.5"},
		{p.Int32, p.Float32, p.Float64, "16777217", "0.5", "x = 16777217"},
		{decimalOf(5, 2), decimalOf(40, 2), decimalOf(40, 2), `"-1.25"`, `"12345678901234567890123456789012345678.5"`, "x = -1.25"},
		{decimalOf(10, 0), decimalOf(6, 4), decimalOf(14, 4), `"-9999999999"`, `"1.0001"`, "x = -9999999999"},
		{timestampIn(arrow.Millisecond), timestampIn(arrow.Nanosecond), timestampIn(arrow.Nanosecond), `"2024-03-01 09:30:00.125"`, `"1970-01-01 00:00:00.000000001"`, "x = '2024-03-01 09:30:00.125'"},
		{f.Time32ms, f.Time64us, f.Time64us, `"23:59:59.999"`, `"00:00:00.000001"`, "x > '12:00'"},
		{stringType, arrow.BinaryTypes.Binary, arrow.BinaryTypes.Binary, "null", `"/w=="`, ""},
		{arrow.ListOf(p.Int32), arrow.ListOf(p.Int64), arrow.ListOf(p.Int64), "[-1,null]", "[2]", ""},
		{arrow.FixedSizeListOf(1, p.Float32), arrow.ListOf(p.Float64), arrow.ListOf(p.Float64), "[1]", "[2,3]", ""},
	} {
		eachBackend(t, func(t rig) {
			as := func(rows string) string { return t.read(open(t, fromJSON(rows, nullable("x", c.want)))).json() }
			d, store := t.twoFiles(c.first, c.second, c.a, c.b)
			want := as(fmt.Sprintf(`[{"x":%s},{},{"x":%s}]`, c.a, c.b))
			if r := t.gives(d, want); !arrow.TypeEqual(r.schema.Field(0).Type, c.want) {
				t.Errorf("%v and %v give %v", c.first, c.second, r.schema)
			}
			split := columntest.Must(d.Splits(t.Context(), 1<<20))[0]
			if t.gives(columntest.Must(pqgpu.OpenSplit(t.Context(), store, split)), want); c.isA == "" {
				return
			}
			t.gives(d, as(`[{"x":`+c.a+`}]`), where(c.isA))
			t.gives(d, as(`[{"x":`+c.b+`}]`), where("not "+c.isA))
			if got := t.read(d, pqgpu.WithDictionaries("x"), where(c.isA)); got.numRows() != 1 {
				t.Errorf("%v as a dictionary gives %s", c.first, got.json())
			}
		})
	}
}

func TestAWidenedColumnStillSkipsByItsStatistics(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	d, _ := r.twoFiles(timestampIn(arrow.Millisecond), timestampIn(arrow.Microsecond), `"2020-01-01"`, `"2024-01-01"`)
	if got := r.read(d, where("x > '2021-01-01'")); got.numRows() != 1 || got.stats.RowGroupsSkipped != 1 {
		t.Errorf("got %s and %+v", got.json(), got.stats)
	}
}

func TestAValueThatOverflowsTheWiderTypeIsAnError(t *testing.T) {
	eachBackend(t, func(t rig) {
		d, _ := t.twoFiles(timestampIn(arrow.Millisecond), timestampIn(arrow.Nanosecond), `"9999-12-31"`, "0")
		for _, options := range all(nil, all(where("x < '2000-01-01'"))) {
			err := t.try(d, options...).err
			if mentions(t, err, "read 1:", `"x"`, "timestamp[ms]", "timestamp[ns]"); as[*pqgpu.CorruptError](t, err).Code != pages.ValueOutOfRange {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestTypesThatNoneHoldsExactlyAreAnError(t *testing.T) {
	r, p := rig{T: t, backend: pqgpu.CPU}, arrow.PrimitiveTypes
	for _, pair := range [][2]arrow.DataType{
		{p.Uint64, p.Int8}, {p.Int64, decimalOf(30, 0)}, {p.Int32, p.Date32}, {p.Date32, timestampIn(arrow.Microsecond)},
		{decimalOf(76, 0), decimalOf(5, 2)}, {p.Int64, arrow.FixedWidthTypes.Time64us}, {stringType, p.Int32},
	} {
		d, _ := r.twoFiles(pair[0], pair[1], "null", "null")
		mentions(t, r.try(d).err, pair[0].String()+" in 1", pair[1].String()+" in 2")
	}
}

func TestNamesThatDifferOnlyInCaseAreAnError(t *testing.T) {
	r := rig{T: t, backend: pqgpu.CPU}
	file := func(names ...string) []byte {
		var fields []arrow.Field
		for _, name := range names {
			fields = append(fields, nullable(name, int64Type))
		}
		return fromJSON(`[{"id":1}]`, idField, nullable("l", arrow.ListOf(arrow.StructOf(fields...))))
	}
	b := &bucket{objects: map[string][]byte{
		"lower": file("a", "userid"), "camel": file("a", "userId"), "both": file("userid", "userId"), "Day=1/f": ids(0, 1), "day=2/f": ids(1, 2),
	}}
	for _, options := range all(nil, all(pqgpu.WithColumns("l.userId"))) {
		mentions(t, r.try(r.dataset(b, "lower", "camel"), options...).err, `"l.userId" in camel`, `"l.userid" in lower`, "case")
	}
	r.gives(r.dataset(b, "lower", "camel"), "[null,null]", pqgpu.WithColumns("l.a"))
	r.gives(r.dataset(b, "lower", "camel", "both"), "[1,1,1] [null,null,null]")
	_, err := pqgpu.OpenDataset(t.Context(), b, all("Day=1", "day=2"))
	mentions(t, err, "Day=1/f", "day=2/f", "case")
}
