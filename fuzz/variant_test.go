package fuzz

import (
	"bytes"
	"errors"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/variant"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var pathTypes = []arrow.DataType{
	arrow.PrimitiveTypes.Int16, arrow.PrimitiveTypes.Uint64, arrow.PrimitiveTypes.Float32, arrow.PrimitiveTypes.Float64, arrow.FixedWidthTypes.Boolean,
	&arrow.Decimal128Type{Precision: 20, Scale: 3}, arrow.BinaryTypes.String, arrow.BinaryTypes.LargeBinary, arrow.FixedWidthTypes.Date32,
	arrow.FixedWidthTypes.Timestamp_ns, arrow.FixedWidthTypes.Time64us, extensions.NewUUIDType(), extensions.NewDefaultVariantType(),
}

// variantFile has one row. If it is shredded, that is an object with one field more than its value has.
func variantFile(metadata, value []byte, shredded bool) []byte {
	const logicalVariant = 16
	required := parquet.Repetitions.Required
	columns := []testfile.Node{testfile.Required("metadata", parquet.Types.ByteArray), testfile.Required("value", parquet.Types.ByteArray)}
	chunks := testfile.RowGroup{{Pages: []testfile.Page{testfile.PlainPage(string(metadata))}}, {Pages: []testfile.Page{testfile.PlainPage(string(value))}}}
	if shredded {
		columns = append(columns, testfile.Group("typed_value", required, testfile.Group("n", required, testfile.Required("typed_value", parquet.Types.Int32))))
		chunks = append(chunks, testfile.Chunk{Pages: []testfile.Page{testfile.PlainPage(int32(7))}})
	}
	group := testfile.Group("v", required, columns...).Logical(logicalVariant, testfile.Struct{})
	return testfile.File{Schema: []testfile.Node{group}, RowGroups: []testfile.RowGroup{chunks}}.Bytes()
}

// FuzzVariant reads a value whole, by a path, through a filter and into Go's values.
func FuzzVariant(f *testing.F) {
	for i, text := range []string{
		`{"a": {"b": [1, {"c": 2.5}]}, "n": "text"}`, `{"a": "a string that is too long to have its length in its first byte, by far"}`,
		`{"a": 123456789012345678901234.5, "b": null}`, `{"a": true}`, `{"a": 1e300}`, `[[[]]]`,
	} {
		v := columntest.Must(variant.ParseJSON(text, false))
		for k := range 4 {
			f.Add(v.Metadata().Bytes(), v.Bytes(), uint8(3*i+k), uint8(k), k == 3)
		}
	}
	f.Fuzz(func(t *testing.T, metadata, value []byte, as, path uint8, shredded bool) {
		data, text := variantFile(metadata[:min(len(metadata), 1<<14)], value[:min(len(value), 1<<14)], shredded), pick(path, "v.a", `"v"`, "v.a.b[1].c", "v[0][0]")
		options := []pqgpu.ReadOption{pqgpu.WithVariantPath(text, pick(as, pathTypes...))}
		if path >= 128 {
			options = append(options, pqgpu.WithStrictVariantPaths(), pqgpu.WithFilter(columntest.Must(filter.Parse(text+" > 1.5 or v.b is null"))))
		}
		check(t, data, uint16(as%2)*deviceBatches, options...)
		file := columntest.Must(pqgpu.OpenReader(t.Context(), bytes.NewReader(data), int64(len(data))))
		for _, err := range pqgpu.Rows[any](t.Context(), file, pqgpu.WithBackend(pqgpu.CPU)) {
			if err != nil && !errors.As(err, new(*pqgpu.CorruptError)) {
				t.Error(err)
			}
		}
	})
}
