package fuzz

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"maps"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func sampleFiles() [][]byte {
	files := [][]byte{encryptedFile(), encryptedFile(parquet.WithPlaintextFooter(), parquet.WithAlg(parquet.AesCtr)), typedFile().Bytes()}
	for _, codec := range append(kernelCodecs, codecs.Gzip, codecs.Brotli, codecs.Lz4) {
		files = append(files, testfile.Column(text, sampleChunks()[0]...).Compressed(codec).Bytes())
	}
	for seed := range uint64(24) {
		if data := columntest.Must(randomfile.New(seed, 40)).Bytes; len(data) < 6000 {
			files = append(files, data)
		}
	}
	return files
}

// sampleChunks returns chunks of six strings, with every kind of header.
func sampleChunks() [][]testfile.Page {
	plain := testfile.PlainPage("a", "bc", "bc")
	summed, padded := plain, plain.AsV2()
	summed.Checksum = true
	padded.Edit = func(header testfile.Struct) { maps.Copy(header, testfile.EveryType()) }
	return [][]testfile.Page{
		{testfile.DictionaryPage("x", "yz"), testfile.IndexPage(1, 0, 1, 1), plain.AsV2()},
		{summed, testfile.PlainPage[string](), padded},
		{plain, {Kind: 1}, testfile.DataPage(encodings.DeltaByteArray, 3, testfile.DeltaByteArray(shapes[0], "a", "ab", "ac"))},
	}
}

func oneLeaf(leaf schema.Node) *schema.GroupNode {
	return schema.MustGroup(schema.NewGroupNode("schema", repetitions.Required, schema.FieldList{leaf}, -1))
}

func encryptedFile(options ...parquet.EncryptOption) []byte {
	root := oneLeaf(schema.NewInt32Node("n", repetitions.Required, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(footerKey, options...)))))
	chunk := columntest.Must(columntest.Must(w.AppendRowGroupChecked()).NextColumn())
	columntest.Must(chunk.(*file.Int32ColumnChunkWriter).WriteBatch([]int32{1, 2, 3}, nil, nil))
	if err := w.Close(); err != nil {
		panic(err)
	}
	return out.Bytes()
}

// typedFile has columns that a stored Arrow schema can give other types.
func typedFile() testfile.File {
	list := testfile.PlainPage[int64](1, 2).WithRep(1, 0, 1, 0).WithDef(3, 3, 3, 0)
	return testfile.File{
		Schema: []testfile.Node{
			testfile.ListOf("l", repetitions.Optional, testfile.Optional("element", types.Int64)),
			fixed(16), decimal(testfile.Required("d", types.Int32), 9), text,
		},
		RowGroups: []testfile.RowGroup{{
			{Pages: []testfile.Page{list}},
			{Pages: []testfile.Page{testfile.PlainPage[testfile.Fixed](footerKey, footerKey)}},
			{Pages: []testfile.Page{testfile.PlainPage[int32](-1, 1)}},
			{Pages: []testfile.Page{testfile.PlainPage("{}", "1")}},
		}},
	}
}

// split returns what comes before a file's footer, and the footer.
func split(data []byte) (body, footer []byte) {
	end := len(data) - 8
	start := end - int(binary.LittleEndian.Uint32(data[end:]))
	return data[:start:start], data[start:end:end]
}

// join is the reverse of split. The body starts with the file's magic.
func join(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), body[:min(len(body), 4)])
}

// checkFile is check, and demands too that opening takes memory in proportion to the file.
func checkFile(t *testing.T, data []byte, way uint16) {
	t.Helper()
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	if f, err := pqgpu.OpenReader(kerneltest.Context(t), bytes.NewReader(data), int64(len(data)), openOptions...); err == nil {
		defer f.Close()
	}
	if got, most := allocated()-before, uint64(16<<20+1000*len(data)); got > most {
		t.Fatalf("opening a file of %d bytes allocates %d", len(data), got)
	}
	check(t, data, way)
}

func FuzzFile(f *testing.F) {
	for i, data := range sampleFiles() {
		f.Add(data, pick(i, ways...))
	}
	f.Fuzz(checkFile)
}

// FuzzFooter keeps the footer's stated length right, so that it can grow and shrink.
func FuzzFooter(f *testing.F) {
	files := sampleFiles()
	for i, data := range files {
		_, footer := split(data)
		f.Add(footer, uint8(i), pick(i, ways...))
	}
	f.Fuzz(func(t *testing.T, footer []byte, which uint8, way uint16) {
		body, _ := split(pick(which, files...))
		checkFile(t, join(body, footer), way)
	})
}

// FuzzArrowSchema fuzzes the stored Arrow schema before its base64 encoding.
func FuzzArrowSchema(f *testing.F) {
	duration, large := arrow.FixedWidthTypes.Duration_ms, arrow.BinaryTypes.LargeString
	for i, stored := range [][]arrow.DataType{
		{arrow.FixedSizeListOf(2, duration), extensions.NewUUIDType(), &arrow.Decimal32Type{Precision: 9}, large},
		{
			extensions.NewOpaqueType(arrow.LargeListOf(arrow.PrimitiveTypes.Int64), "a", "b"), arrow.StructOf(),
			&arrow.Decimal256Type{Precision: 9}, columntest.Must(extensions.NewJSONType(arrow.BinaryTypes.String)),
		},
		{
			arrow.ListOf(arrow.FixedWidthTypes.Timestamp_us), arrow.MapOf(large, duration), &arrow.Decimal64Type{Precision: 9},
			&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: large},
		},
	} {
		fields := generate(len(stored), func(i int) arrow.Field { return arrow.Field{Name: fmt.Sprint(i), Type: stored[i]} })
		var message bytes.Buffer
		if err := ipc.NewWriter(&message, ipc.WithSchema(arrow.NewSchema(fields, nil))).Close(); err != nil {
			f.Fatal(err)
		}
		f.Add(message.Bytes(), ways[0])
		f.Add(message.Bytes(), ways[2+i])
	}
	f.Fuzz(func(t *testing.T, message []byte, way uint16) {
		file := typedFile()
		file.Metadata = map[string]string{"ARROW:schema": base64.StdEncoding.EncodeToString(message)}
		checkFile(t, file.Bytes(), way)
	})
}

// chunkBytes returns pages as they are stored.
func chunkBytes(file testfile.File) []byte {
	body, _ := split(file.Bytes())
	return body[4:]
}

// FuzzPageHeader fuzzes a chunk's chain of headers, and the pieces that it arrives in.
func FuzzPageHeader(f *testing.F) {
	const rows = 6
	for i, chunk := range sampleChunks() {
		for codec := range 2 {
			f.Add(chunkBytes(testfile.Column(text, chunk...).Compressed(kernelCodecs[codec])), uint8(codec), uint8(5*i), pick(i+codec, ways...))
		}
	}
	f.Fuzz(func(t *testing.T, chunk []byte, codec, pieceSize uint8, way uint16) {
		scan := func(pieceSize int) string {
			scanner := pages.NewScanner(pages.Chunk{Size: int64(len(chunk)), Values: rows}, true)
			var found []pages.Page
			var err error
			for piece := range slices.Chunk(chunk, pieceSize) {
				found, err = scanner.Feed(found, piece)
			}
			return fmt.Sprintf("%+v, %v", found, err)
		}
		if got, want := scan(1+int(pieceSize)), scan(1+len(chunk)); got != want {
			t.Fatalf("in pieces: %s\nat once: %s", got, want)
		}

		file := testfile.Column(text).Compressed(pick(codec, kernelCodecs...))
		file.RowGroups[0][0].Edit = func(metadata testfile.Struct) {
			metadata[testfile.ChunkStoredSize], metadata[testfile.ChunkValues] = int64(len(chunk)), int64(rows)
		}
		file.Edit = func(footer testfile.Struct) {
			footer.Item(testfile.FooterRowGroups, 0)[testfile.GroupRows] = int64(rows)
		}
		body, footer := split(file.Bytes())
		check(t, join(append(body, chunk...), footer), way)
	})
}
