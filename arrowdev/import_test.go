//go:build cgo && linux && (amd64 || arm64) && !nogpu

package arrowdev

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// arrow-go's importer drops extensions and a dictionary's order, so the schema is
// compared with what its exporter gives instead.
func TestTheSchemaOfEveryTypeIsArrowGos(t *testing.T) {
	noExportsLeft(t)
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), columntest.Record(1)))
	defer batch.Release()
	out, got := export(t, batch)
	defer call(out.Array.Release, &out.Array)
	defer call(got.Release, got)
	var want cdata.CArrowSchema
	cdata.ExportArrowSchema(batch.Schema(), &want)
	defer cdata.ReleaseCArrowSchema(&want)
	compareSchemas(t, got, (*cdevice.Schema)(unsafe.Pointer(&want)))
}

func compareSchemas(t *testing.T, got, want *cdevice.Schema) {
	t.Helper()
	if describeSchema(got) != describeSchema(want) {
		t.Fatalf("got %s\nwant %s", describeSchema(got), describeSchema(want))
	}
	for i, child := range unsafe.Slice(want.Children, want.NumChildren) {
		compareSchemas(t, unsafe.Slice(got.Children, got.NumChildren)[i], child)
	}
	if want.Dictionary != nil {
		want.Dictionary.Flags |= 2 // A dictionary may hold nulls, and Arrow C++ says so too.
		compareSchemas(t, got.Dictionary, want.Dictionary)
	}
}

func describeSchema(s *cdevice.Schema) string {
	var metadata []string
	if s.Metadata != nil {
		at := 0
		take := func(n int) []byte {
			at += n
			return unsafe.Slice(s.Metadata, at)[at-n:]
		}
		for range 2 * binary.NativeEndian.Uint32(take(4)) {
			metadata = append(metadata, string(take(int(binary.NativeEndian.Uint32(take(4))))))
		}
	}
	return fmt.Sprintf("%q of %q, flags %d, metadata %q, %d children, dictionary %t",
		goString(s.Name), goString(s.Format), s.Flags, metadata, s.NumChildren, s.Dictionary != nil)
}

func TestArrowGoImportsASliceOfEveryType(t *testing.T) {
	noExportsLeft(t)
	record := columntest.Record(70)
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), record))
	defer batch.Release()
	for _, r := range [][2]int64{{0, 70}, {9, 41}, {70, 70}} {
		slice := columntest.Must(batch.Slice(kerneltest.Context(t), r[0], r[1]))
		out, schema := export(t, slice)
		slice.Release()
		runtime.GC()
		checkImport(t, out, schema, record.NewSlice(r[0], r[1]))
	}
}

func TestArrowGoImportsAStreamOfRecordsOfEveryType(t *testing.T) {
	noExportsLeft(t)
	record := columntest.Record(70)
	records := []arrow.RecordBatch{record, record.NewSlice(9, 41), record.NewSlice(70, 70)}
	stream := exportStream(t, columntest.Must(array.NewRecordReader(record.Schema(), records)))
	defer call(stream.Release, stream)
	for _, want := range records {
		out, schema := new(cdevice.DeviceArray), new(cdevice.Schema)
		if code, text := get(stream, stream.GetSchema, schema); code != 0 {
			t.Fatal(text)
		}
		if code, text := get(stream, stream.GetNext, out); code != 0 {
			t.Fatal(text)
		}
		checkImport(t, out, schema, want)
	}
}

// checkImport releases both structs.
func checkImport(t *testing.T, out *cdevice.DeviceArray, schema *cdevice.Schema, record arrow.RecordBatch) {
	t.Helper()
	got := columntest.Must(cdata.ImportCRecordBatch(
		(*cdata.CArrowArray)(unsafe.Pointer(&out.Array)), (*cdata.CArrowSchema)(unsafe.Pointer(schema))))
	defer got.Release()
	for i, want := range record.Columns() {
		// Give the imported buffers back the type that the importer simplified.
		imported := got.Column(i).Data().(*array.Data)
		data := array.NewData(want.DataType(), imported.Len(), imported.Buffers(), imported.Children(), imported.NullN(), imported.Offset())
		data.SetDictionary(imported.Dictionary())
		typed := array.MakeFromData(data)
		if !array.Equal(typed, want) {
			t.Errorf("%d rows of %s differ", record.NumRows(), want.DataType())
		}
		data.Release()
		typed.Release()
	}
}

func TestArrowGoImportsOneArray(t *testing.T) {
	noExportsLeft(t)
	want := tagged().Column(0)
	a := columntest.Must(UploadArray(kerneltest.Context(t), CPU(), want))
	defer a.Release()
	out, schema := new(cdevice.DeviceArray), new(cdevice.Schema)
	if err := a.Export(unsafe.Pointer(out), unsafe.Pointer(schema)); err != nil {
		t.Fatal(err)
	}
	field, got, err := cdata.ImportCArray((*cdata.CArrowArray)(unsafe.Pointer(&out.Array)), (*cdata.CArrowSchema)(unsafe.Pointer(schema)))
	if err != nil {
		t.Fatal(err)
	}
	defer got.Release()
	if !field.Nullable || !arrow.TypeEqual(field.Type, want.DataType()) || !array.Equal(got, want) {
		t.Errorf("got %v: %v", field, got)
	}
}
