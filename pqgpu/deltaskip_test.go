package pqgpu_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestALogsStatisticsSkipFilesButNoRow(t *testing.T) {
	long, micros := strings.Repeat("x", 32), arrow.FixedWidthTypes.Timestamp_us
	for _, test := range []struct {
		kind            string
		stored          arrow.DataType
		value, min, max string
		finds, skips    string
	}{
		{"long", int64Type, "5", "5", "5", "x = 5", "x > 5 or x is null"},
		{"string", stringType, `"` + long + `z"`, `"` + long + `"`, `"` + long + `"`, "x > '" + long + "y'", "x > 'y' or x < 'x'"},
		{"string", stringType, `"ab😀"`, `"ab"`, `"ab\ufffd"`, "x = 'ab😀'", "x >= 'b'"},
		{"timestamp", micros, `"2024-03-01T10:00:00.123999Z"`, `"2024-03-01T10:00:00.123Z"`, `"2024-03-01T11:00:00.123+01:00"`,
			"x > '2024-03-01 10:00:00.1239'", "x > '2024-03-01 10:02'"},
		{"timestamp", micros, `"2024-03-01T10:00:00.123999Z"`, `"2024-03-01T10:00:00.123Z"`, `"2024-03-01T10:00:00.123Z"`,
			"x = '2024-03-01 10:00:00.123999'", "x > '2024-03-01 10:00:00.125'"},
		{"date", arrow.PrimitiveTypes.Date32, `"1969-12-31"`, `"1969-12-31"`, `"1969-12-31"`, "x = '1969-12-31'", "x != '1969-12-31'"},
		{"double", arrow.PrimitiveTypes.Float64, `"NaN"`, "1", "1", "x != 1", "x > 1"},
		{"float", arrow.PrimitiveTypes.Float32, "0.1", "0.1", "0.10000000149011612", "x = 0.1", "x > 0.1"},
		{"decimal(30,2)", decimalOf(30, 2), `"12345678901234567890.12"`, "1.2345678901234567e19", "1.2345678901234567e19", "x = 12345678901234567890.12", "x < 1e19"},
		{"decimal(38,0)", decimalOf(38, 0), `"12345678901234567891"`, "9223372036854775807", "9223372036854775807", "x > 10000000000000000000", "x is null"},
		{"decimal(5,2)", decimalOf(5, 2), `"-0.29"`, "-0.29", "-0.29", "x = -0.29", "x != -0.29"},
		{"long", int64Type, "null", "null", "null", "x is null", "x is not null"},
	} {
		files, nulls := table{}, 0
		if test.value == "null" {
			nulls = 1
		}
		statistics := fmt.Sprintf(`{"numRecords":1,"minValues":{"col-1":{"col-2":%s}},"maxValues":{"col-1":{"col-2":%s}},"nullCount":{"col-1":{"col-2":%d}}}`, test.min, test.max, nulls)
		data := fromJSON(`[{"col-1":{"col-2":`+test.value+`}}]`, nullable("col-1", arrow.StructOf(nullable("col-2", test.stored))))
		files.commit(0, plainProtocol, testfile.TableMetadata("name", nil, column("s", testfile.TableStruct(column("x", test.kind, 2)), 1)),
			files.add("a", data, object{"stats": statistics}))
		r, b := onCPU(t), &bucket{objects: files}
		inS := func(filter string) pqgpu.ReadOption { return where(strings.ReplaceAll(filter, "x ", "s.x ")) }
		if got := r.read(r.dataset(b, "t"), inS(test.skips)); b.opened["t/a"] || got.stats.FilesSkipped != 1 {
			t.Errorf("%s opens a file of %s", test.skips, test.value)
		}
		if r.read(r.dataset(b, "t"), inS(test.skips), pqgpu.WithoutStatistics()); !b.opened["t/a"] {
			t.Errorf("%s skips without statistics", test.skips)
		}
		if r.read(r.dataset(b, "t"), inS(test.finds)).numRows() != 1 {
			t.Errorf("%s does not find %s", test.finds, test.value)
		}
	}
}

func TestACheckpointsParsedStatisticsSkipToo(t *testing.T) {
	r, files := onCPU(t), table{}
	within := func(low, high int) object {
		return object{"stats_parsed": object{"minValues": object{"id": low}, "maxValues": object{"id": high}}}
	}
	files["t/"+testfile.LogName(0, "checkpoint.parquet")] = checkpoint(plainProtocol, onlyIDs, files.add("a", ids(0, 2), within(0, 1)), files.add("b", ids(2, 4), within(2, 3)))
	delete(files, "t/a")
	r.gives(r.dataset(&bucket{objects: files}, "t"), "[3]", where("id = 3"))
}
