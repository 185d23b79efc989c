//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev

import (
	"errors"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// formats writes a schema's format strings, with a * where it has metadata.
func formats(s *cdevice.Schema) string {
	text := goString(s.Format)
	if s.Metadata != nil {
		text += "*"
	}
	for _, child := range unsafe.Slice(s.Children, s.NumChildren) {
		text += "(" + formats(child) + ")"
	}
	if s.Dictionary != nil {
		text += "[" + formats(s.Dictionary) + "]"
	}
	return text
}

func forCuDF(batch *Batch) (string, error) {
	var out cdevice.DeviceArray
	var schema cdevice.Schema
	if err := batch.Export(unsafe.Pointer(&out), unsafe.Pointer(&schema), WithCuDFTypes()); err != nil {
		return "", err
	}
	defer call(out.Array.Release, &out.Array)
	defer call(schema.Release, &schema)
	return formats(*schema.Children), nil
}

func TestTypesThatCuDFTakesUnderAnotherName(t *testing.T) {
	noExportsLeft(t)
	fixed, text := arrow.FixedWidthTypes, arrow.BinaryTypes
	for want, dataType := range map[string]arrow.DataType{
		"u": text.Binary, "U": text.LargeBinary, "tsm:": fixed.Date64,
		"i": fixed.Time32ms, "tDu": fixed.Time64us, "tDn": fixed.Time64ns,
		"L": arrow.PrimitiveTypes.Uint64, "tsu:UTC": fixed.Timestamp_us,
		"+l(+s(u)(+l(tDn)))": arrow.MapOf(text.Binary, arrow.ListOf(fixed.Time64ns)),
		"s[u]":               &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint16, ValueType: text.Binary},
		"u*":                 columntest.Must(extensions.NewJSONType(text.String)),
		"+l(u)":              arrow.ListOf(extensions.NewOpaqueType(text.Binary, "blob", "test")),
	} {
		if got, err := forCuDF(oneField(t, arrow.Field{Name: "c", Type: dataType})); got != want {
			t.Errorf("%s: got %q and %v, want %q", dataType, got, err, want)
		}
	}
}

func TestTypesThatCuDFCannotTakeNameTheirField(t *testing.T) {
	noExportsLeft(t)
	for _, dataType := range []arrow.DataType{
		&arrow.FixedSizeBinaryType{ByteWidth: 4}, extensions.NewUUIDType(), arrow.FixedWidthTypes.Float16,
		&arrow.Decimal256Type{Precision: 50}, arrow.FixedWidthTypes.MonthInterval,
		arrow.LargeListOf(arrow.Null), arrow.FixedSizeListOf(2, arrow.Null),
	} {
		_, err := forCuDF(oneField(t, arrow.Field{Name: "user", Type: arrow.StructOf(arrow.Field{Name: "id", Type: dataType})}))
		if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `field "user": field "id"`) {
			t.Errorf("%s: got %v", dataType, err)
		}
	}
}

func TestDictionariesThatCuDFWouldMisread(t *testing.T) {
	noExportsLeft(t)
	dataType := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Uint8, ValueType: arrow.PrimitiveTypes.Int32}
	schema := arrow.NewSchema([]arrow.Field{{Name: "code", Type: dataType}}, nil)
	for _, c := range []struct {
		values, nulls int
		ok            bool
	}{{128, 0, true}, {129, 0, false}, {2, 1, false}} {
		values := array.NewInt32Builder(memory.DefaultAllocator)
		values.AppendEmptyValues(c.values)
		values.AppendNulls(c.nulls)
		codes := array.NewDictionaryArray(dataType, array.NewUint8Builder(memory.DefaultAllocator).NewArray(), values.NewArray())
		batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), array.NewRecordBatch(schema, []arrow.Array{codes}, 0)))
		if _, err := forCuDF(batch); (err == nil) != c.ok || err != nil && !strings.Contains(err.Error(), `"code"`) {
			t.Errorf("%+v: got %v", c, err)
		}
		batch.Release()
	}
}

func TestSlicedHostStringsForCuDF(t *testing.T) {
	noExportsLeft(t)
	words := columntest.FromJSON(arrow.BinaryTypes.String, `["a", "b", "", "c"]`).Data()
	schema := arrow.NewSchema([]arrow.Field{{Name: "word", Type: words.DataType(), Nullable: true}}, nil)
	for validity, want := range map[byte]syscall.Errno{0b1010: 0, 0b0111: syscall.ENOSYS} { // The second hides "c".
		buffers := append([]*memory.Buffer{memory.NewBufferBytes([]byte{validity})}, words.Buffers()[1:]...)
		slice := array.MakeFromData(array.NewData(words.DataType(), 3, buffers, nil, array.UnknownNullCount, 1))
		records := []arrow.RecordBatch{array.NewRecordBatch(schema, []arrow.Array{slice}, 3)}
		stream := exportStream(t, columntest.Must(array.NewRecordReader(schema, records)), WithCuDFTypes())
		out := new(cdevice.DeviceArray)
		code, text := get(stream, stream.GetNext, out)
		if code != want || code != 0 && !strings.Contains(text, `field "word"`) {
			t.Errorf("validity %04b: got %v, %q", validity, code, text)
		}
		if code == 0 {
			got := *out.Array.Children
			if got.NullCount != 1 || unsafe.Slice(got.Buffers, 3)[2] != uintptr(unsafe.Pointer(&buffers[2].Bytes()[0])) {
				t.Errorf("want one null and the record's own bytes, got %+v", *got)
			}
			call(out.Array.Release, &out.Array)
		}
		call(stream.Release, stream)
	}
}
