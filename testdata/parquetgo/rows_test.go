// Package parquetgo_test holds pqgpu.Rows to parquet-go, on files that parquet-go writes.
package parquetgo_test

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// agrees has parquet-go write some rows, and both libraries read them as another type.
func agrees[Read, Written any](t *testing.T, rows ...Written) {
	t.Helper()
	var data bytes.Buffer
	if err := parquet.Write(&data, rows); err != nil {
		t.Fatal(err)
	}
	source := bytes.NewReader(data.Bytes())
	want, err := parquet.Read[Read](source, source.Size())
	if err != nil {
		t.Errorf("parquet-go: %v", err)
		return
	}
	file, err := pqgpu.OpenReader(t.Context(), source, source.Size())
	if err != nil {
		t.Fatal(err)
	}
	var got []Read
	for row, err := range pqgpu.Rows[Read](t.Context(), file) {
		if err != nil {
			t.Error(err)
			return
		}
		got = append(got, row)
	}
	if !reflect.DeepEqual(got, want) {
		gotText, _ := json.Marshal(got)
		wantText, _ := json.Marshal(want)
		t.Errorf("%T:\n got %s\nwant %s", got, gotText, wantText)
	}
}

func roundTrips[T any](t *testing.T, rows ...T) {
	t.Helper()
	agrees[T](t, rows...)
}

var noon = time.Date(2024, 3, 1, 12, 30, 15, 123456789, time.UTC)

func TestTagsOfNumbers(t *testing.T) {
	type plain struct {
		A int
		B int8
		C int16
		D uint
		E uint8
		F uint16
		G uint32  `parquet:",delta"`
		H uint64  `parquet:",dict,id(7)"`
		I float32 `parquet:",split,zstd"`
		J bool    `parquet:"-,"`
		K int64   `parquet:",optional"`
	}
	roundTrips(t, plain{-1, -2, -3, math.MaxUint, 255, 65535, math.MaxUint32, math.MaxUint64, 0.1, true, 5}, plain{})
	type signed32 struct {
		A uint32 `parquet:",int(32)"`
		B int    `parquet:",int(32)"`
		C uint64 `parquet:",int(64)"`
		D uint8  `parquet:",int(8)"`
		E uint16 `parquet:",int(16)"`
	}
	roundTrips(t, signed32{math.MaxUint32, -5, math.MaxUint64, 200, 60000})
	type unsigned32 struct {
		A int32 `parquet:",uint(32)"`
		B int64 `parquet:",uint(64)"`
		C int8  `parquet:",uint(8)"`
		D int16 `parquet:",uint(16)"`
	}
	roundTrips(t, unsigned32{-1, -2, -3, -4})
	type narrowed struct {
		A int64  `parquet:",uint(32)"`
		B uint64 `parquet:",int(32)"`
		C uint64 `parquet:",uint(32)"`
	}
	roundTrips(t, narrowed{7, 8, math.MaxUint32})
	roundTrips(t, narrowed{A: math.MaxUint32})
	type widened struct {
		A int32  `parquet:",int(64)"`
		B uint32 `parquet:",uint(64)"`
		C int32  `parquet:",uint(64)"`
	}
	roundTrips(t, widened{-1, math.MaxUint32, -1})
	type decimals struct {
		A int32    `parquet:",decimal(2:9)"`
		B int64    `parquet:",decimal(0:18)"`
		C [16]byte `parquet:",decimal(4:38)"`
		D []byte   `parquet:",decimal(1:7)"`
		E *int64   `parquet:",decimal(3:12)"`
	}
	roundTrips(t, decimals{-125, 7, [16]byte{15: 9}, []byte{0, 0, 1, 2}, new(int64(4))})
}

func TestTagsOfTimes(t *testing.T) {
	type times struct {
		A time.Time
		B time.Time  `parquet:",timestamp"`
		C time.Time  `parquet:",timestamp(microsecond:local)"`
		D *time.Time `parquet:",timestamp(nanosecond)"`
		E time.Time  `parquet:",date"`
		F *time.Time `parquet:",date"`
		G time.Time  `parquet:",optional,delta"`
		H int64      `parquet:",timestamp(microsecond)"`
		I int32      `parquet:",date"`
	}
	roundTrips(t, times{noon, noon, noon, &noon, noon, &noon, noon, 5, 6}, times{A: noon, B: noon, C: noon, E: noon})
	type durations struct {
		A time.Duration
		B time.Duration  `parquet:",time(nanosecond)"`
		C time.Duration  `parquet:",time(microsecond)"`
		D *time.Duration `parquet:",time(millisecond)"`
		E int32          `parquet:",time"`
		F int64          `parquet:",time(microsecond:local)"`
	}
	roundTrips(t, durations{time.Hour, time.Hour, time.Hour, new(time.Hour), 5, 6})
	type legacy struct{ At deprecated.Int96 }
	roundTrips(t, legacy{deprecated.Int96{999, 1, 2460371}}, legacy{deprecated.Int96{0x914effff, 0x4e94, 5373484}}, legacy{})
	type count struct{ At int64 }
	type tagged struct {
		At time.Time `parquet:",timestamp(microsecond)"`
	}
	agrees[tagged](t, count{noon.UnixMicro()})
	type interval struct {
		A [12]byte `parquet:",interval"`
	}
	roundTrips(t, interval{[12]byte{1}})
}

func TestTagsOfText(t *testing.T) {
	type level string
	type texts struct {
		A level    `parquet:",enum"`
		B string   `parquet:",bytes"`
		C []byte   `parquet:",string"`
		D string   `parquet:",uuid"`
		E [16]byte `parquet:",uuid"`
		F uuid.UUID
		G *uuid.UUID
		H []byte `parquet:",geometry(OGC:CRS84)"`
		I []byte `parquet:",optional"`
		J string `parquet:",optional,delta"`
		K [3]byte
	}
	id := uuid.MustParse("0a1b2c3d-0000-4000-8000-00000000000a")
	roundTrips(t, texts{"warn", "\xff", []byte("c"), id.String(), id, id, &id, []byte{1}, []byte{2}, "j", [3]byte{1}}, texts{D: id.String()})
	type point struct{ X, Y int }
	type text struct {
		A string `parquet:",json"`
	}
	roundTrips(t, text{`{"a": 1}`})
	roundTrips(t, text{`"quoted"`})
	roundTrips(t, text{`bare`}, text{})
	type pointer struct {
		A *string `parquet:",json"`
	}
	roundTrips(t, pointer{new(`{"a": 1}`)}, pointer{})
	roundTrips(t, pointer{new(`"q"`)})
	type data struct {
		A []byte `parquet:",json"`
	}
	roundTrips(t, data{[]byte(`{"a": 1}`)})
	roundTrips(t, data{[]byte(`"AQI="`)})
	type documents struct {
		A map[string]any `parquet:",json"`
		B point          `parquet:",json"`
		C *point         `parquet:",json"`
		D []point        `parquet:",json"`
		E json.RawMessage
		F any `parquet:",json"`
		G int `parquet:",json"`
	}
	roundTrips(t, documents{map[string]any{"a": 1.5}, point{1, 2}, &point{3, 4}, []point{{5, 6}}, json.RawMessage(`[1]`), "f", 3}, documents{E: json.RawMessage(`1`)})
}

func TestNestedIdioms(t *testing.T) {
	type Base struct{ ID int }
	type item struct {
		Name string
		Note *string
	}
	type nested struct {
		Base
		A []int
		B []int     `parquet:",list"`
		C []*string `parquet:",list"`
		D []item    `parquet:",list,optional"`
		E [][]int   `parquet:",list"`
		F map[string]item
		G map[int64][]string `parquet:"," parquet-key:",timestamp" parquet-value:",list"`
		H *item
		I item     `parquet:",optional"`
		J []string `parquet:",list" parquet-element:",optional"`
		K []*item
	}
	roundTrips(t, nested{
		Base{1}, []int{1}, []int{2}, []*string{nil, new("c")}, []item{{"d", nil}}, [][]int{{}, {3}}, map[string]item{"f": {}},
		map[int64][]string{4: {"g"}}, &item{}, item{"i", nil}, []string{"", "j"}, []*item{{"k", nil}},
	})
	roundTrips(t, nested{})
	type nullable struct {
		A sql.NullString
		B sql.Null[int64]
	}
	roundTrips(t, nullable{sql.NullString{String: "a", Valid: true}, sql.Null[int64]{}})
}

func TestLevelsThatAreSpeltOut(t *testing.T) {
	type item struct{ Name string }
	type short struct {
		Tags   []string         `parquet:"tags,list"`
		Items  []item           `parquet:"items,list"`
		Labels map[string]int64 `parquet:"labels"`
	}
	type element[T any] struct {
		Element T `parquet:"element"`
	}
	type list[T any] struct {
		List []element[T] `parquet:"list"`
	}
	type entry struct {
		Key   string `parquet:"key"`
		Value int64  `parquet:"value"`
	}
	type entries struct {
		KeyValue []entry `parquet:"key_value"`
	}
	type long struct {
		Tags   list[string] `parquet:"tags"`
		Items  list[item]   `parquet:"items"`
		Labels entries      `parquet:"labels"`
	}
	brief := short{[]string{"a", "b"}, []item{{"i"}}, map[string]int64{"k": 1}}
	spelt := long{list[string]{[]element[string]{{"a"}, {"b"}}}, list[item]{[]element[item]{{item{"i"}}}}, entries{[]entry{{"k", 1}}}}
	agrees[long](t, brief, short{})
	agrees[short](t, spelt, long{})
	roundTrips(t, spelt, long{})
	type optional struct {
		Tags *list[*string] `parquet:"tags"`
	}
	type stored struct {
		Tags []*string `parquet:"tags,list,optional"`
	}
	agrees[optional](t, stored{[]*string{nil, new("a")}}, stored{})
}
