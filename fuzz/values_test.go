package fuzz

import (
	"bytes"
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// valuesTarget fuzzes the body of a page without levels, as one of some columns.
type valuesTarget struct {
	*testing.F
	seeds int
}

func (f *valuesTarget) seed(body []byte, count, column int) {
	f.Add(body, uint16(count), uint8(column), pick(f.seeds, ways...))
	f.seeds++
}

func (f *valuesTarget) run(encoding parquet.Encoding, columns ...testfile.Node) {
	f.Fuzz(func(t *testing.T, body []byte, count uint16, column uint8, way uint16) {
		check(t, onePage(pick(column, columns...), way, testfile.DataPage(encoding, int(count), body)).Bytes(), way)
	})
}

var (
	blob          = testfile.Required("b", types.ByteArray)
	stringColumns = []testfile.Node{text, blob, decimal(blob, 38), decimal(blob, 76), fixed(3), decimal(fixed(3), 6)}
	shapes        = []testfile.Blocks{{}, {Values: 384, Miniblocks: 4, UnusedWidth: 255}, {Values: 2048, Miniblocks: 8}}
)

func FuzzPlainStrings(f *testing.F) {
	target := valuesTarget{F: f}
	for _, values := range sampleStrings() {
		target.seed(testfile.Plain(values...), len(values), 0)
		target.seed(testfile.Plain(values...), len(values), 1)
	}
	target.seed(testfile.Plain("\x01", "\xff\xfe", "sixteen bytes ok"), 3, 2)
	target.run(encodings.Plain, stringColumns[:4]...)
}

func FuzzDeltaLengthByteArray(f *testing.F) {
	fuzzDeltaStrings(f, encodings.DeltaLengthByteArray, testfile.DeltaLength)
}

func FuzzDeltaByteArray(f *testing.F) {
	fuzzDeltaStrings(f, encodings.DeltaByteArray, testfile.DeltaByteArray)
}

func fuzzDeltaStrings(f *testing.F, encoding parquet.Encoding, encode func(testfile.Blocks, ...string) []byte) {
	target := valuesTarget{F: f}
	for i, values := range sampleStrings() {
		target.seed(encode(pick(i, shapes...), values...), len(values), i%2)
	}
	for column := range stringColumns {
		target.seed(encode(shapes[0], "abc", "abd", "abd", "xyz"), 4, column)
	}
	target.run(encoding, stringColumns...)
}

func FuzzDeltaBinaryPacked(f *testing.F) {
	target, r := valuesTarget{F: f}, seeded(1)
	for i, count := range []int{1, 2, 33, 129, 600, 5000} {
		shape := pick(i, shapes...)
		target.seed(testfile.Delta(shape, generate(count, func(j int) int32 { return int32(j*3 + r.IntN(3)) })...), count, 0)
		target.seed(testfile.Delta(shape, generate(count, func(j int) int64 { return r.Int64() >> (j / 32 % 64) })...), count, 1)
	}
	target.seed(testfile.Delta[int64](shapes[0], math.MinInt32, math.MaxInt32, math.MinInt32), 3, 0)
	target.seed(testfile.Delta[int64](shapes[0], math.MinInt64, math.MaxInt64, 0), 3, 3)
	target.seed(testfile.Delta[int32](shapes[0], -128, 127), 2, 2)
	narrow, wide := testfile.Required("n", types.Int32), testfile.Required("n", types.Int64)
	target.run(encodings.DeltaBinaryPacked, narrow, wide, narrow.Converted(schema.ConvertedTypes.Int8), decimal(wide, 18))
}

func FuzzByteStreamSplit(f *testing.F) {
	target, r := valuesTarget{F: f}, seeded(2)
	for column, width := range []int{4, 8, 1, 3, 16, 37} {
		for _, count := range []int{1, 19, 700} {
			target.seed(generate(count*width, func(int) byte { return byte(r.Uint32()) }), count, column)
		}
	}
	target.run(encodings.ByteStreamSplit, testfile.Required("x", types.Float), testfile.Required("x", types.Double),
		fixed(1), fixed(3), decimal(fixed(16), 38), fixed(37))
}

// FuzzALP has one decoder to check, since the host decodes ALP for both backends.
func FuzzALP(f *testing.F) {
	target := valuesTarget{F: f}
	for _, count := range []int{1, 20, 1100} {
		var out bytes.Buffer
		w := file.NewParquetWriter(&out, oneLeaf(schema.NewFloat64Node("x", repetitions.Required, -1)), file.WithWriterProps(
			parquet.NewWriterProperties(parquet.WithDictionaryDefault(false), parquet.WithALPEncoding(true), parquet.WithEncoding(encodings.ALP))))
		values := generate(count, func(i int) float64 { return pick(i, 1.25, -3, 0.01, 77, math.Pi) * float64(i) })
		chunk := columntest.Must(columntest.Must(w.AppendRowGroupChecked()).NextColumn())
		columntest.Must(chunk.(*file.Float64ColumnChunkWriter).WriteBatch(values, nil, nil))
		if err := w.Close(); err != nil {
			f.Fatal(err)
		}
		size := parseFooter(out.Bytes()).Whole().RowGroups[0].Columns[0].MetaData.TotalCompressedSize
		target.seed(takeApart(out.Bytes()[4:][:size], codecs.Uncompressed)[0].Values, count, 0)
	}
	target.run(encodings.ALP, testfile.Required("x", types.Double), testfile.Required("x", types.Float))
}

func FuzzDictionaryIndices(f *testing.F) {
	for i, count := range []int{1, 9, 100, 1500, 20000} {
		for j, entries := range []int{1, 5, 300} {
			body := testfile.Indices(testfile.Width(entries-1), numbers(count, entries, pick(i+j, 1, 40))...)
			f.Add(body, uint16(count), uint16(entries), uint8((i+j)%3), pick(i+2*j, ways...))
		}
	}
	f.Add(testfile.Indices(32, 0, 1, 2), uint16(3), uint16(3), uint8(0), ways[0])
	f.Add(testfile.Prefixed(testfile.Hybrid(1, numbers(200, 2, 20)...)), uint16(200), uint16(0), uint8(3), ways[0])
	words := sampleStrings()[4]
	f.Fuzz(func(t *testing.T, body []byte, count, entries uint16, column uint8, way uint16) {
		n, page := int(entries%512), testfile.DataPage(encodings.RLEDict, int(count), body)
		var file testfile.File
		switch column % 4 {
		case 0:
			file = onePage(text, way, testfile.DictionaryPage(words[:n]...), page)
		case 1:
			values := generate(n, func(i int) int64 { return int64(i) * -77 })
			file = onePage(testfile.Required("n", types.Int64), way, testfile.DictionaryPage(values...), page)
		case 2:
			values := generate(n, func(i int) testfile.Fixed { return testfile.Fixed(words[i][2:7]) })
			file = onePage(fixed(5), way, testfile.DictionaryPage(values...), page)
		default: // RLE booleans take the same kernel.
			page.Encoding = encodings.RLE
			file = onePage(testfile.Required("b", types.Boolean), way, page)
		}
		check(t, file.Bytes(), way)
	})
}
