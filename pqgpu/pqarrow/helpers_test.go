package pqarrow_test

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

// eachBackend runs a test on the CPU and on the GPU, and checks that it leaks nothing.
func eachBackend(t *testing.T, test func(t *testing.T, onGPU bool)) {
	t.Helper()
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if !device.IsGPU() {
			t.Setenv("PQGPU_BACKEND", "cpu")
		} else {
			t.Setenv("PQGPU_BACKEND", "gpu")
		}
		test(t, device.IsGPU())
	})
}

func must[T any](result T, err error) T { return columntest.Must(result, err) }

// checked returns dirty memory, all of which must be freed by the end of the test.
func checked(t *testing.T) *memory.CheckedAllocator {
	mem := memory.NewCheckedAllocator(dirty{memory.NewGoAllocator()})
	t.Cleanup(func() { mem.AssertSize(t, 0) })
	return mem
}

type dirty struct{ memory.Allocator }

func (d dirty) Allocate(size int) []byte {
	data := d.Allocator.Allocate(size)
	memory.Set(data, 0xa5)
	return data
}

func parse(data []byte) *file.Reader { return must(file.NewParquetReader(bytes.NewReader(data))) }

func open(t *testing.T, data []byte, batchSize int64) *pqarrow.FileReader {
	return must(pqarrow.NewFileReader(parse(data), pqarrow.ArrowReadProperties{BatchSize: batchSize}, checked(t)))
}

// write returns a file that stores its schema, with a row group for each record.
func write(records []arrow.RecordBatch, options ...parquet.WriterProperty) []byte {
	var out bytes.Buffer
	w := must(pqarrow.NewFileWriter(records[0].Schema(), &out, parquet.NewWriterProperties(options...),
		pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema())))
	for _, record := range records {
		must(0, w.Write(record))
	}
	must(0, w.Close())
	return out.Bytes()
}

// column returns a record of one field, from JSON.
func column(t arrow.DataType, json string) arrow.RecordBatch {
	values, _, err := array.FromJSON(memory.NewGoAllocator(), t, strings.NewReader(json))
	return recordOf(must(values, err))
}

func recordOf(columns ...arrow.Array) arrow.RecordBatch {
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: fmt.Sprint("c", i), Type: c.DataType(), Nullable: true}
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, -1)
}

// counting returns a file whose two columns hold each row's number, as an integer and
// as a string in a list.
func counting(groups, rows int) []byte {
	var records []arrow.RecordBatch
	numbers := array.NewInt64Builder(memory.NewGoAllocator())
	lists := array.NewListBuilder(memory.NewGoAllocator(), arrow.BinaryTypes.String)
	for row := range groups * rows {
		numbers.Append(int64(row))
		lists.Append(true)
		lists.ValueBuilder().(*array.StringBuilder).Append(strconv.Itoa(row))
		if numbers.Len() == rows {
			records = append(records, recordOf(numbers.NewArray(), lists.NewArray()))
		}
	}
	return write(records, parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(16<<10))
}

// counts fails the test unless an array of a counting file holds rows [from, to).
func counts(t *testing.T, values arrow.Array, from, to int) {
	t.Helper()
	if values.Len() != to-from {
		t.Fatalf("%d rows from row %d, want %d", values.Len(), from, to-from)
	}
	if lists, ok := values.(*array.List); ok {
		values = lists.ListValues()
	}
	for i := range values.Len() {
		if got := values.ValueStr(i); got != strconv.Itoa(from+i) {
			t.Fatalf("row %d holds %s", from+i, got)
		}
	}
}

// rowsOf releases a table, and returns its rows.
func rowsOf(table arrow.Table) (rows []any) {
	defer table.Release()
	records := array.NewTableReader(table, -1)
	defer records.Release()
	for records.Next() {
		rows = append(rows, randomfile.Rows(records.RecordBatch())...)
	}
	return rows
}

// mentions fails the test unless there is an error, with all of some words.
func mentions(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one that mentions %s", err, word)
		}
	}
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
