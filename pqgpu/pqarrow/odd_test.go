package pqarrow_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

var int32s = testfile.Required("n", parquet.Types.Int32)

// asJSON releases a table, and returns the chunks of its first column.
func asJSON(table arrow.Table) string {
	defer table.Release()
	var chunks []string
	for _, chunk := range table.Column(0).Data().Chunks() {
		chunks = append(chunks, strings.Join(strings.Fields(string(must(chunk.MarshalJSON()))), ""))
	}
	return strings.Join(chunks, " ")
}

func readTable(t *testing.T, data []byte, props *parquet.ReaderProperties) (arrow.Table, error) {
	return pqarrow.ReadTable(t.Context(), bytes.NewReader(data), props, pqarrow.ArrowReadProperties{}, checked(t))
}

func expect(t *testing.T, table arrow.Table, want string) {
	t.Helper()
	if got := asJSON(table); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// arrow-go exports this way to a file's bytes, but does not promise it.
func TestPageIndexReaderLeadsToTheInput(t *testing.T) {
	input, props := bytes.NewReader(counting(1, 3)), parquet.NewReaderProperties(nil)
	index := must(file.NewParquetReader(input, file.WithReadProps(props))).GetPageIndexReader()
	if index == nil || index.Input != input || index.Props != props {
		t.Errorf("the page index reader is %+v", index)
	}
}

func TestFooterFromACacheHasNoFileSize(t *testing.T) {
	data := counting(1, 3)
	meta := must(metadata.NewFileMetaData(must(parse(data).MetaData().Serialize(t.Context())), nil))
	source := must(file.NewParquetReader(bytes.NewReader(data), file.WithMetadata(meta)))
	expect(t, must(must(pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{}, nil)).ReadTable(t.Context())), "[0,1,2]")
}

func TestReadTableChecksAFooterThatClaimsBillionsOfFields(t *testing.T) {
	f := testfile.Column(int32s, testfile.PlainPage[int32](1))
	f.Edit = func(footer testfile.Struct) {
		footer.Item(testfile.FooterSchema, 0)[testfile.NodeChildren] = 2_000_000_000
	}
	if _, err := readTable(t, f.Bytes(), nil); !errors.As(err, new(*pages.CorruptError)) {
		t.Errorf("got the error %v", err)
	}
}

func TestStoredSchemaThatDoesNotFit(t *testing.T) {
	stored := func(t arrow.DataType) string {
		schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: t}}, nil)
		return base64.StdEncoding.EncodeToString(flight.SerializeSchema(schema, memory.NewGoAllocator()))
	}
	for text, want := range map[string]string{stored(arrow.BinaryTypes.LargeString): "INT32 as large_utf8", "AAAA": "ARROW:schema"} {
		f := testfile.Column(int32s, testfile.PlainPage[int32](1))
		f.Metadata = map[string]string{"ARROW:schema": text}
		_, err := readTable(t, f.Bytes(), nil)
		mentions(t, err, want)
	}
}

func TestEmptyGroupThatArrowGoTakesForAColumn(t *testing.T) {
	f := testfile.Column(int32s, testfile.PlainPage[int32](7))
	f.Schema = []testfile.Node{testfile.Group("empty", parquet.Repetitions.Optional), int32s}
	expect(t, must(readTable(t, f.Bytes(), nil)), "[7]")
	_, err := open(t, f.Bytes(), 0).ReadTable(t.Context())
	mentions(t, err, "empty group")
}

func TestWrongChecksumIsNotLookedAt(t *testing.T) {
	page := testfile.PlainPage[int32](1, 2)
	page.Edit = func(header testfile.Struct) { header[testfile.HeaderChecksum] = 1 }
	expect(t, must(readTable(t, testfile.Column(int32s, page).Bytes(), nil)), "[1,2]")
}

func TestPageOverTheReadersLimit(t *testing.T) {
	props := parquet.NewReaderProperties(nil)
	props.MaxCompressedPageSize, props.MaxUncompressedPageSize = 1000, 1000
	data := testfile.Column(int32s, testfile.PlainPage(make([]int32, 251)...)).Compressed(compress.Codecs.Snappy).Bytes()
	_, err := readTable(t, data, props)
	mentions(t, err, "1004 bytes", "MaxUncompressedPageSize")
}

func TestDamageEndsAReaderUntilItSeeks(t *testing.T) {
	good := testfile.RowGroup{{Pages: []testfile.Page{testfile.PlainPage[int32](1, 2, 3)}}}
	bad := testfile.RowGroup{{Pages: []testfile.Page{testfile.DictionaryPage[int32](5), testfile.IndexPage(1, 0, 1)}}}
	data := testfile.File{Schema: []testfile.Node{int32s}, RowGroups: []testfile.RowGroup{good, bad, good}}.Bytes()
	eachBackend(t, func(t *testing.T, _ bool) {
		reader := must(open(t, data, 2).GetRecordReader(t.Context(), nil, nil))
		defer reader.Release()
		if !reader.Next() || reader.Next() || reader.Next() {
			t.Error("want one batch before the damage")
		}
		if corrupt, ok := errors.AsType[*pages.CorruptError](reader.Err()); !ok || corrupt.RowGroup != 1 {
			t.Errorf("got the error %v", reader.Err())
		}
		must(0, reader.SeekToRow(6))
		if got := must(reader.Read()).Column(0).String(); got != "[2 3]" || reader.Err() != nil {
			t.Errorf("got %s and the error %v", got, reader.Err())
		}
	})
}

func TestIndicesOutOfRange(t *testing.T) {
	fr, ctx := open(t, counting(1, 3), 0), t.Context()
	second := func(_ any, err error) error { return err }
	for i, err := range []error{
		second(fr.GetColumn(ctx, 2)),
		second(fr.GetFieldReader(ctx, -1, nil, nil)),
		second(fr.GetFieldReader(ctx, 0, nil, []int{1})),
		second(fr.GetRecordReader(ctx, []int{2}, nil)),
		second(fr.ReadRowGroups(ctx, []int{0}, []int{-1})),
		second(fr.RowGroup(1).ReadTable(ctx, []int{0})),
		second(fr.RowGroup(1).Column(0).Read(ctx)),
	} {
		if !errors.Is(err, arrow.ErrIndex) {
			t.Errorf("call %d gave the error %v", i, err)
		}
	}
	if reader, err := fr.GetFieldReader(ctx, 0, map[int]bool{1: true}, []int{0}); reader != nil || err != nil {
		t.Errorf("a field with no included column gave %v, %v", reader, err)
	}
}

func TestPartOfAStructInAListHasItsOwnType(t *testing.T) {
	a, b := arrow.Field{Name: "a", Type: arrow.PrimitiveTypes.Int32}, arrow.Field{Name: "b", Type: arrow.BinaryTypes.String}
	data := write([]arrow.RecordBatch{column(arrow.ListOf(arrow.StructOf(a, b)), `[[{"a":1,"b":"x"},null],null]`)})
	table := must(open(t, data, 0).ReadRowGroups(t.Context(), []int{1}, []int{0}))
	if got := table.Schema().Field(0).Type; !arrow.TypeEqual(got, arrow.ListOf(arrow.StructOf(b))) {
		t.Errorf("got the type %v", got)
	}
	expect(t, table, `[[{"b":"x"},null],null]`)
}

func TestDictionaryOfPlainPagesHasNoRepeats(t *testing.T) {
	int8s := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	words := column(int8s, `[`+strings.Repeat(`"b","a",null,`, 100)+`"c"]`)
	table := must(readTable(t, write([]arrow.RecordBatch{words}, parquet.WithDictionaryDefault(false)), nil))
	defer table.Release()
	if got := table.Column(0).Data().Chunk(0); !array.Equal(got, words.Column(0)) {
		t.Errorf("got %v", got)
	}
}

func TestBatchesOfARowGroupShareTheirDictionary(t *testing.T) {
	words := column(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: arrow.BinaryTypes.String}, `["a","b","a"]`)
	reader := must(open(t, write([]arrow.RecordBatch{words}), 0).GetColumn(t.Context(), 0))
	defer reader.Release()
	batches := []*arrow.Chunked{must(reader.NextBatch(1)), must(reader.NextBatch(2))}
	if batches[0].Chunk(0).Data().Dictionary() != batches[1].Chunk(0).Data().Dictionary() {
		t.Error("each batch has its own dictionary")
	}
	batches[0].Release()
	batches[1].Release()
}

func TestBatchWithMoreEntriesThanItsIndicesCount(t *testing.T) {
	int8s := &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int8, ValueType: arrow.BinaryTypes.String}
	words := func(prefix string, n int) arrow.RecordBatch {
		var quoted []string
		for i := range n {
			quoted = append(quoted, fmt.Sprintf(`"%s%d"`, prefix, i))
		}
		return column(int8s, "["+strings.Join(quoted, ",")+"]")
	}
	fr := open(t, write([]arrow.RecordBatch{words("a", 100), words("b", 28), words("c", 29)}), 0)
	for other, fits := range map[int]bool{1: true, 2: false} {
		reader := must(fr.GetRecordReader(t.Context(), nil, []int{0, other}))
		if record, err := reader.Read(); !fits {
			mentions(t, err, "129 entries", "int8", `"c0"`)
		} else if got := must(record, err).Column(0).ValueStr(127); got != "b27" {
			t.Errorf("the last value is %s", got)
		}
		reader.Release()
	}
}

// oldLists is the file of the corpus that arrow-go misreads.
const oldLists = "old_list_structure.parquet"

func TestTwoLevelListOfLists(t *testing.T) {
	fr := open(t, must(os.ReadFile(testenv.Shared(t, "corpus", "parquet-testing", oldLists))), 0)
	table := must(fr.ReadTable(t.Context()))
	if got := must(fr.Schema()); !got.Equal(table.Schema()) {
		t.Errorf("the reader has %v and the table %v", got, table.Schema())
	}
	expect(t, table, "[[[1,2],[3,4]]]")
}

func TestInt96BeyondNanoseconds(t *testing.T) {
	f := testfile.Column(testfile.Required("t", parquet.Types.Int96), testfile.PlainPage(parquet.NewInt96([3]uint32{0, 0, 1})))
	if _, err := readTable(t, f.Bytes(), nil); !errors.Is(err, arrow.ErrInvalid) {
		t.Errorf("got the error %v", err)
	}
}

type brokenExtension struct{ *extensions.Bool8Type }

func (brokenExtension) ArrayType() reflect.Type { panic("broken") }

func TestExtensionTypeThatPanics(t *testing.T) {
	for _, parallel := range []bool{false, true} {
		fr := open(t, counting(2, 3), 0)
		fr.Props.Parallel = parallel
		fr.Manifest.Fields[0].Field.Type = brokenExtension{&extensions.Bool8Type{ExtensionBase: arrow.ExtensionBase{Storage: arrow.PrimitiveTypes.Int64}}}
		_, err := fr.ReadTable(t.Context())
		mentions(t, err, `"c0"`, "broken")
	}
}

func TestEncryptedColumns(t *testing.T) {
	data := must(os.ReadFile(testenv.Shared(t, "corpus", "encrypted", "encrypt_columns_plaintext_footer.parquet.encrypted")))
	const doubles = 5
	_, _, early := open(t, data, 0).GetFieldReaders(t.Context(), []int{doubles}, []int{0})
	mentions(t, early, "hidden column")
	_, err := open(t, data, 0).RowGroup(0).ReadTable(t.Context(), []int{doubles})
	mentions(t, err, "double_field", "FileDecryptProps")

	props := parquet.NewReaderProperties(nil)
	props.FileDecryptProps = parquet.NewFileDecryptionProperties(parquet.WithFooterKey("0123456789012345"),
		parquet.WithColumnKeys(parquet.ColumnPathToDecryptionPropsMap{
			"double_field": parquet.NewColumnDecryptionProperties("double_field", parquet.WithDecryptKey("1234567890123450")),
		}))
	source := must(file.NewParquetReader(bytes.NewReader(data), file.WithReadProps(props)))
	fr := must(pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{}, checked(t)))
	if got := asJSON(must(fr.RowGroup(0).ReadTable(t.Context(), []int{doubles}))); !strings.HasPrefix(got, "[0,1.1111111,2.2222222,") {
		t.Errorf("got %.100s", got)
	}
}

func TestBackendFromTheEnvironmentIsUnknown(t *testing.T) {
	t.Setenv("PQGPU_BACKEND", "tpu")
	_, err := readTable(t, counting(1, 1), nil)
	mentions(t, err, "PQGPU_BACKEND", `"tpu"`)
}
