package pqgpu_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func rowsOf[T any](t rig, s pqgpu.Source, options ...pqgpu.ReadOption) (rows []T, _ error) {
	for row, err := range pqgpu.Rows[T](t.Context(), s, append(options, pqgpu.WithBackend(t.backend))...) {
		if err != nil {
			return rows, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func givesRows[T any](t rig, s pqgpu.Source, want []T, options ...pqgpu.ReadOption) {
	t.Helper()
	for _, more := range all(pqgpu.WithBatchSize(0), pqgpu.WithBatchSize(1), pqgpu.WithStringViews(), pqgpu.WithLargeOffsets()) {
		if got, err := rowsOf[T](t, s, append(slices.Clone(options), more)...); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("with the error %v:\n got %.900s\nwant %.900s", err, fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want))
		}
	}
}

type one[T any] struct{ X T }

// takes checks a value and a null of a type, and refuses that the value gives an error with some words.
func takes[T any](t rig, column arrow.DataType, json string, want T) {
	t.Helper()
	givesRows(t, open(t, fromJSON(`[{"x":`+json+`},{}]`, nullable("x", column))), []one[T]{{want}, {}})
}

func refuses[T any](t rig, column arrow.DataType, json string, words ...string) {
	t.Helper()
	rows, err := rowsOf[one[T]](t, open(t, fromJSON(`[{},{"x":`+json+`}]`, nullable("x", column))))
	if mentions(t, err, append(words, ".X is "+reflect.TypeFor[T]().String(), `"x"`)...); len(rows) != map[bool]int{true: 1}[words[0] == "row 1"] {
		t.Errorf("%d rows came before %v", len(rows), err)
	}
}

func TestFieldsOfEveryKind(t *testing.T) {
	p, w, b := arrow.PrimitiveTypes, arrow.FixedWidthTypes, arrow.BinaryTypes
	const uuid = "00112233-4455-6677-8899-aabbccddeeff"
	eachBackend(t, func(t rig) {
		takes(t, w.Boolean, "true", true)
		takes(t, p.Int64, "-128", int8(-128))
		takes(t, p.Uint64, `"18446744073709551615"`, uint(math.MaxUint64))
		takes(t, p.Int64, "-9007199254740992", -0x1p53)
		takes(t, p.Float64, "0.5", float32(0.5))
		takes(t, w.Float16, "1.5", 1.5)
		takes(t, b.String, `"héllo"`, "héllo")
		takes(t, b.Binary, `""`, []byte{})
		takes(t, b.String, `"::1"`, netip.IPv6Loopback())
		takes(t, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `"AQI="`, [2]byte{1, 2})
		takes(t, extensions.NewUUIDType(), `"`+uuid+`"`, uuid)
		takes(t, extensions.NewUUIDType(), `"`+uuid+`"`, [16]byte{0, 0x11, 0x22, 0x33, 0x44, 0x55, 0x66, 0x77, 0x88, 0x99, 0xaa, 0xbb, 0xcc, 0xdd, 0xee, 0xff})
		takes(t, w.Timestamp_ms, "-1500", time.Unix(-2, 5e8).UTC())
		takes(t, p.Date32, `"9999-12-31"`, time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC))
		takes(t, p.Date32, "3", int32(3))
		takes(t, w.Time32ms, "1500", 1500*time.Millisecond)
		takes(t, decimalOf(30, 2), `"-0.05"`, "-0.05")
		takes(t, decimalOf(30, 2), `"-0.05"`, -0.05)
		takes(t, decimalOf(30, 2), `"1e20"`, 1e20)
		takes(t, decimalOf(30, 2), `"-0.25"`, big.NewRat(-1, 4))
		takes(t, decimalOf(30, 2), `"-0.25"`, decimal128.FromI64(-25))
		takes(t, decimalOf(30, 0), `"-7"`, -7)
		takes(t, p.Int32, "0", new(0))
		takes(t, p.Int32, "0", sql.NullInt64{Valid: true})
		takes(t, b.String, `"a"`, sql.Null[string]{V: "a", Valid: true})
		takes(t, arrow.Null, "null", "")
		takes(t, arrow.ListOf(arrow.ListOf(p.Int8)), "[[1,null],[],null]", [][]*int{{new(1), nil}, {}, nil})
		takes(t, arrow.ListOf(p.Uint8), "[1,2]", []byte{1, 2})
		takes(t, arrow.ListOf(p.Float32), "[1,2]", [2]float32{1, 2})
		takes(t, arrow.MapOf(b.String, arrow.ListOf(p.Int8)), `[{"key":"a","value":[1]},{"key":"b"}]`, map[string][]int{"a": {1}, "b": nil})
		takes(t, arrow.MapOf(b.String, p.Int8), `[{"key":"a","value":1}]`, []struct{ Value int }{{1}})
		takes(t, arrow.StructOf(idField), `{"id":4}`, &struct{ Other *int }{})

		refuses[int8](t, p.Int64, "128", "row 1", `"128"`)
		refuses[uint64](t, p.Int8, "-1", "row 1")
		refuses[int64](t, p.Uint64, `"9223372036854775808"`, "row 1")
		refuses[float64](t, p.Int64, `"9007199254740993"`, "row 1")
		refuses[float64](t, p.Int64, `"9223372036854775807"`, "row 1")
		refuses[float32](t, p.Float64, "0.1", "row 1")
		refuses[float64](t, decimalOf(30, 2), `"12345678901234567.89"`, "row 1")
		refuses[int64](t, decimalOf(30, 0), `"9223372036854775808"`, "row 1")
		refuses[int8](t, w.Time64us, "1000", "row 1")
		refuses[[2]byte](t, b.Binary, `"AQ=="`, "row 1", "1 bytes")
		refuses[[2]int](t, arrow.ListOf(p.Int8), "[1]", "row 1", "1 elements")
		refuses[netip.Addr](t, b.String, `"nowhere"`, "row 1", "nowhere")
		takes(t, p.Float64, "-3", int8(-3))
		refuses[int64](t, p.Float64, "1.5", "row 1")
		refuses[int64](t, p.Float64, "9223372036854775808", "row 1")
		refuses[uint8](t, p.Float32, `"NaN"`, "row 1")
		refuses[int](t, b.String, `"1"`, "utf8")
		refuses[int64](t, decimalOf(9, 2), `"1"`, "decimal(9, 2)")
		refuses[string](t, p.Int64, "1", "int64")
		refuses[time.Time](t, p.Int64, "1", "int64")
		refuses[[3]byte](t, &arrow.FixedSizeBinaryType{ByteWidth: 2}, `"AQI="`, "fixed_size_binary[2]")
		refuses[map[string]int](t, arrow.ListOf(p.Int8), "[1]", "list")
		refuses[error](t, p.Int8, "1", "int8")
	})
}

type audited struct {
	By string `parquet:"by"`
}

type tree struct {
	Name string
	Kids []tree
}

func TestTagsAndNamesChooseTheColumns(t *testing.T) {
	type Later struct{ N int }
	type row struct {
		audited
		*Later
		At      int64          `parquet:"at,timestamp(millisecond)"`
		Cents   int32          `parquet:"price,decimal(2:9)"`
		Stored  [4]byte        `parquet:"price,decimal(2:9)"`
		Extra   map[string]int `parquet:"extra,json"`
		User    struct{ ID int }
		Family  tree
		Absent  string `parquet:",optional"`
		Ignored string `parquet:"-"`
		hidden  string
	}
	family := arrow.StructOf(nullable("name", stringType), nullable("kids", arrow.ListOf(arrow.StructOf(nullable("name", stringType)))))
	data := fromJSON(`[{"by":"me","n":3,"at":2000,"price":"-1.50","extra":"{\"a\":1}","user":{"id":7,"bio":"b"},"family":{"name":"p","kids":[{"name":"k"}]},"Ignored":"x","hidden":"x"}]`,
		nullable("by", stringType), nullable("n", int32Type), nullable("at", timestampIn(arrow.Microsecond)), nullable("price", decimalOf(9, 2)), nullable("extra", stringType),
		nullable("user", arrow.StructOf(idField, nullable("bio", stringType))), nullable("family", family), nullable("Ignored", stringType), nullable("hidden", stringType))
	r, f := rig{T: t, backend: pqgpu.CPU}, open(t, data)
	want := row{audited: audited{"me"}, Later: &Later{3}, At: 2, Cents: -150, Stored: [4]byte{0xff, 0xff, 0xff, 0x6a}, Extra: map[string]int{"a": 1}, Family: tree{"p", []tree{{Name: "k"}}}, hidden: ""}
	want.User.ID = 7
	givesRows(r, f, all(want))
	givesRows(r, f, all(&want), pqgpu.WithDictionaries("by", "n"))
	givesRows(r, f, all(row{audited: want.audited, Later: new(Later)}), pqgpu.WithColumns("by"))
	givesRows(r, f, all(struct{}{}))

	_, err := rowsOf[struct{ User struct{ Idd int } }](r, f)
	if mentions(t, err, "User.Idd"); as[*pqgpu.UnknownColumnError](t, err).Column != "user.Idd" {
		t.Error(err)
	}
	_, err = rowsOf[struct{ Other *int }](r, f)
	mentions(t, err, "no field")
	_, err = rowsOf[int](r, f)
	mentions(t, err, "int is none of those")
	_, err = rowsOf[struct {
		At int64 `parquet:"at,timestamp"`
	}](r, open(t, fromJSON(`[{"at":1}]`, nullable("at", timestampIn(arrow.Microsecond)))))
	mentions(t, err, "does not fit")
}

func TestTheOtherTagsOfParquetGo(t *testing.T) {
	type row struct {
		audited `parquet:"audit"`
		UserID  *int           `protobuf:"varint,1,opt,name=user_id,proto3"`
		Day     int32          `parquet:"at,date"`
		Times   []int64        `parquet:"times" parquet-element:",timestamp(millisecond)"`
		Prices  map[string]int `parquet:"prices" parquet-value:",decimal(2:9)"`
		Extra   *audited       `parquet:"extra,json"`
		Lower   *int           `parquet:"USER_ID_2"`
		Exact   *int           `parquet:"user_id_2"`
	}
	data := fromJSON(`[{"by":"me","user_id":1,"at":259200000,"times":[2000],"prices":[{"key":"a","value":"0.05"}],"extra":"null","user_id_2":2}]`,
		nullable("by", stringType), nullable("user_id", int32Type), nullable("at", timestampIn(arrow.Millisecond)), nullable("times", arrow.ListOf(timestampIn(arrow.Microsecond))),
		nullable("prices", arrow.MapOf(stringType, decimalOf(9, 2))), nullable("extra", stringType), nullable("user_id_2", int32Type))
	r := rig{T: t, backend: pqgpu.CPU}
	givesRows(r, open(t, data), all(row{audited{"me"}, new(1), 3, all[int64](2), map[string]int{"a": 5}, nil, nil, new(2)}))
	_, err := rowsOf[struct {
		At int64 `parquet:"at,timestamp(micros)"`
	}](r, open(t, data))
	mentions(t, err, `unit "micros"`)
}

func TestNothingBelowANullIsLookedAt(t *testing.T) {
	type inner struct {
		V [2]int
		A netip.Addr
	}
	required := arrow.StructOf(arrow.Field{Name: "v", Type: arrow.ListOf(int32Type)}, arrow.Field{Name: "a", Type: stringType})
	takes(rig{T: t, backend: pqgpu.CPU}, required, `{"v":[1,2],"a":"::1"}`, &inner{[2]int{1, 2}, netip.IPv6Loopback()})
}

func TestRowsReadOnlyTheirColumnsFromAnySource(t *testing.T) {
	type row struct {
		User struct {
			ID int `parquet:"id"`
		} `parquet:"user"`
		K    int    `parquet:"k"`
		At   int64  `parquet:"at"`
		File string `parquet:"file"`
	}
	file := func(id int, other arrow.DataType) []byte {
		return fromJSON(fmt.Sprintf(`[{"user":{"id":0}},{"user":{"id":%d}}]`, id), nullable("user", arrow.StructOf(idField, nullable("other", other))), nullable("other", other))
	}
	r, b := rig{T: t, backend: pqgpu.CPU}, &bucket{objects: map[string][]byte{"k=1/a": file(5, stringType), "k=2/b": file(6, int64Type)}}
	d, options := r.dataset(b, "."), all(pqgpu.WithRowPositions("at"), pqgpu.WithFileNames("file"), where("user.id > 0"))
	want := all(row{K: 1, At: 1, File: "k=1/a"}, row{K: 2, At: 1, File: "k=2/b"})
	want[0].User.ID, want[1].User.ID = 5, 6
	givesRows(r, d, want, options...)
	split := columntest.Must(d.Splits(t.Context(), 1<<20, append(options, pqgpu.WithColumns("user.id", "k"))...))[0]
	if got, err := rowsOf[row](r, columntest.Must(pqgpu.OpenSplit(t.Context(), b, split))); err != nil || !slices.Equal(got, want) {
		t.Errorf("a split gives %v, %v", got, err)
	}
	_, err := rowsOf[struct{ Typo int }](r, columntest.Must(pqgpu.OpenSplit(t.Context(), b, split)))
	mentions(t, err, "Typo", "optional")

	events := &countedFile{ReaderAt: bytes.NewReader(eventFile(unsorted(20_000), 5000))}
	f := columntest.Must(pqgpu.OpenReader(t.Context(), events, events.ReaderAt.(*bytes.Reader).Size()))
	only := r.read(f, pqgpu.WithColumns("id")).stats.BytesRead
	events.bytes.Store(0)
	if rows, err := rowsOf[struct{ ID int }](r, f); err != nil || len(rows) != 20_000 || events.bytes.Load() != only {
		t.Errorf("%d rows from %d bytes, want %d: %v", len(rows), events.bytes.Load(), only, err)
	}
}

func TestRowsStayValidAndAreTheirOwn(t *testing.T) {
	type row struct {
		ID   int
		Tags []string
	}
	events := newEvents(rand.New(rand.NewPCG(1, 1)), 0, 5000)
	data := eventFile(events, 700)
	eachBackend(t, func(t rig) {
		rows, err := rowsOf[row](t, open(t, data), pqgpu.WithAllocator(t.allocator()), pqgpu.WithMemoryLimit(64<<10))
		runtime.GC()
		for i := range rows {
			_ = append(rows[i].Tags, "must not reach the next row")
		}
		if err != nil || !slices.EqualFunc(rows, events, func(r row, e event) bool { return r.ID == e.id && slices.Equal(r.Tags, e.tags) }) {
			t.Errorf("%d rows, %v", len(rows), err)
		}
	})
}

// eachWithFaults sees that no goroutine and no memory is left.
func TestLeavingALoopEndsItsRead(t *testing.T) {
	data := readtest.Counting(20, 2, 1000).Bytes()
	eachWithFaults(t, func(t rig) {
		f, options := open(t, data), all(pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator()))
		for row, err := range pqgpu.Rows[struct{ N int }](t.Context(), f, options...) {
			if err != nil || row.N == 3000 {
				break
			}
		}
		rows, records := int64(0), pqgpu.Records(t.Context(), f, options...)
		for range records {
			break
		}
		for record, err := range records {
			rows += columntest.Must(record, err).NumRows()
		}
		for batch, err := range pqgpu.Batches(t.Context(), f, options...) {
			if err != nil || (batch.Device() == arrowdev.CPU()) != (t.backend == pqgpu.CPU) {
				t.Errorf("got %v, %v", batch, err)
			}
			break
		}
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, last = range pqgpu.Rows[struct{ N int }](ctx, f, options...) {
			cancel()
		}
		if cancel(); rows != f.NumRows() || !errors.Is(last, context.Canceled) {
			t.Errorf("%d rows, and after a cancellation %v", rows, last)
		}
	})
}
