package pqgpu_test

import (
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func keyFills[T any](t rig, folder string, want T) {
	t.Helper()
	givesRows(t, t.dataset(&bucket{objects: table{"x=" + folder + "/a": ids(0, 1)}}, "."), all(one[T]{want}))
}

func TestAKeyFillsAnyFieldThatItsFolderSpells(t *testing.T) {
	r := onCPU(t)
	keyFills(r, "2024-03-01", time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))
	keyFills(r, "20240301", time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC))
	keyFills(r, "2024-03-01 10%3A30%3A00.5", new(time.Date(2024, 3, 1, 10, 30, 0, 5e8, time.UTC)))
	keyFills(r, "True", true)
	keyFills(r, "1", true)
	keyFills(r, "03", int8(3))
	keyFills(r, "2021.0", 2021)
	keyFills(r, "18446744073709551615", uint64(1<<64-1))
	keyFills(r, "0.1", float32(0.1))
	keyFills(r, "7", "7")
	keyFills(r, "007", "007")
	keyFills(r, "5m", 5*time.Minute)
	type tagged struct {
		Day   int32 `parquet:"day,date"`
		Cents int   `parquet:"price,decimal(2:9)"`
	}
	givesRows(r, r.dataset(&bucket{objects: table{"day=1970-01-03/price=1.5/a": ids(0, 1)}}, "."), all(tagged{2, 150}))
	for _, folder := range all("300", "1.5", "0x10", "many") {
		_, err := rowsOf[one[int8]](r, r.dataset(&bucket{objects: table{"x=" + folder + "/a": ids(0, 1)}}, "."))
		mentions(t, err, folder, `"x"`)
	}
}

func TestATimeTakesEveryInt96(t *testing.T) {
	want := all(time.Date(9999, 12, 31, 23, 59, 59, 999_999_900, time.UTC), time.Date(1, 1, 1, 0, 0, 0, 1, time.UTC), time.Unix(0, -1).UTC())
	data := testfile.Column(testfile.Required("x", types.Int96),
		testfile.PlainPage(int96(dayOf("9999-12-31"), 86400e9-100), int96(dayOf("0001-01-01"), 1), int96(-1, 86400e9-1))).Bytes()
	instants := fromJSON(`[{"x":"9999-01-01T00:00:00Z"}]`, nullable("x", arrow.FixedWidthTypes.Timestamp_ms))
	eachBackend(t, func(t rig) {
		givesRows(t, open(t, data), []one[time.Time]{{want[0]}, {want[1]}, {want[2]}})
		givesRows(t, open(t, data), []one[int64]{{-1}}, where("x between '1900-01-01' and '2000-01-01'"), pqgpu.WithDictionaries("x"))
		givesRows(t, open(t, data), []one[int64]{{-1}}, pqgpu.WithOffset(2), pqgpu.WithInt96Unit(arrow.Second))
		givesRows(t, t.dataset(&bucket{objects: table{"a": data, "b": instants}}, "."),
			[]one[time.Time]{{want[0]}, {time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)}}, where("x > '3000-01-01'"))
		_, err := rowsOf[one[int64]](t, open(t, data))
		mentions(t, err, "does not fit")
		legacy := open(t, fromSpark("version=2.4.8 timeZone=UTC", "1200-06-08"))
		givesRows(t, legacy, all(struct{ Int96 time.Time }{time.Date(1200, 6, 1, 0, 0, 0, 0, time.UTC)}))
	})
}

func TestTheTagsOfXitongsys(t *testing.T) {
	type row struct {
		Town   *string          `parquet:"name=city, type=BYTE_ARRAY, convertedtype=UTF8, repetitiontype=OPTIONAL"`
		Times  []int64          `parquet:"type=LIST, Name=seen, valuetype=INT64, valueconvertedtype=TIMESTAMP_MILLIS"`
		Cents  int32            `parquet:"name=price, type=INT32, convertedtype=DECIMAL, scale=2, precision=9"`
		Digits string           `parquet:"name=price, type=FIXED_LEN_BYTE_ARRAY, convertedtype=DECIMAL, scale=2, precision=9, length=3"`
		Bits   int32            `parquet:"name=n, type=INT32, convertedtype=UINT_32"`
		Legacy string           `parquet:"name=at, type=INT96"`
		Micros int64            `parquet:"name=at, type=INT64, logicaltype=TIMESTAMP, logicaltype.unit=MICROS"`
		Days   map[string]int32 `parquet:"name=days, type=MAP, keytype=BYTE_ARRAY, valuetype=INT32, valueconvertedtype=DATE"`
	}
	millis := timestampIn(arrow.Millisecond)
	data := fromJSON(`[{"city":"Lisbon","seen":[4000],"price":"-0.01","n":4294967295,"at":0,"days":[{"key":"a","value":86400000}]}]`,
		nullable("city", stringType), nullable("seen", arrow.ListOf(timestampIn(arrow.Microsecond))), nullable("price", decimalOf(9, 2)),
		nullable("n", arrow.PrimitiveTypes.Uint32), nullable("at", millis), nullable("days", arrow.MapOf(stringType, millis)))
	epoch := int96(0, 0)
	givesRows(onCPU(t), open(t, data), all(row{new("Lisbon"), all[int64](4), -1, "\xff\xff\xff", -1, string(epoch[:]), 0, map[string]int32{"a": 1}}))
}

func TestAFieldThatAsksForAColumnIsNeverNilInSilence(t *testing.T) {
	r := onCPU(t)
	f := open(t, fromJSON(`[{"id":1,"city":"a","user":{"name":"b"}}]`, idField, nullable("city", stringType), nullable("user", arrow.StructOf(nullable("name", stringType)))))
	//nolint:unused // The fields are unexported on purpose.
	type (
		hidden struct{ city string }
		tagged struct {
			ID   int
			city *string `parquet:"city"`
		}
	)
	_, err := rowsOf[hidden](r, f, pqgpu.WithColumns("city"))
	mentions(t, err, "no exported field")
	_, err = rowsOf[struct{ User *hidden }](r, f)
	mentions(t, err, "no exported field")
	_, err = rowsOf[tagged](r, f)
	mentions(t, err, "tagged.city", "not exported")
	_, err = rowsOf[struct {
		ID   int
		Name *string `parquet:"user.name"`
	}](r, f)
	mentions(t, err, "is a path")
}

func TestWhetherAStructReadsDoesNotDependOnTheFilter(t *testing.T) {
	type row struct {
		ID     int
		Added  string
		Absent *int
		Labels map[string]struct{ A, B int }
	}
	file := func(rows string, more []arrow.Field, values ...string) []byte {
		var fields []arrow.Field
		for _, name := range values {
			fields = append(fields, nullable(name, int64Type))
		}
		return fromJSON(rows, append(more, idField, nullable("labels", arrow.MapOf(stringType, arrow.StructOf(fields...))))...)
	}
	r, b := onCPU(t), &bucket{objects: table{
		"k=1/a": file(`[{"id":1}]`, all(nullable("other", int64Type)), "a"),
		"k=2/a": file(`[{"id":2,"added":"x"}]`, all(nullable("other", stringType), nullable("added", stringType)), "a", "b"),
	}}
	if givesRows(r, r.dataset(b, "."), all(row{ID: 2, Added: "x"}), where("k = 2")); b.opened["k=1/a"] {
		t.Error("a file that the filter rules out was opened, though the others have every column")
	}
	givesRows(r, r.dataset(b, "."), all(row{ID: 1}), where("k = 1"))
	givesRows(r, r.dataset(b, "."), []row(nil), where("k = 3"))
	givesRows(r, r.dataset(b, "."), all(row{ID: 1}, row{ID: 2, Added: "x"}))
}
