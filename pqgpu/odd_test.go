package pqgpu_test

// Valid files that break other readers.

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var (
	number      = testfile.Required("n", types.Int32)
	maybeNumber = testfile.Optional("n", types.Int32)
	text        = testfile.Required("s", types.ByteArray).Converted(schema.ConvertedTypes.UTF8)
	maybeText   = testfile.Optional("s", types.ByteArray).Converted(schema.ConvertedTypes.UTF8)
	numberList  = testfile.ListOf("l", repetitions.Optional, testfile.Optional("element", types.Int32))

	ints      = testfile.PlainPage[int32]
	strs      = testfile.PlainPage[string]
	allCodecs = []compress.Compression{codecs.Snappy, codecs.Gzip, codecs.Brotli, codecs.Lz4, codecs.Zstd, codecs.Lz4Raw}
)

// reads checks a file's JSON on both backends.
func reads(t *testing.T, file testfile.File, want string, options ...pqgpu.ReadOption) {
	t.Helper()
	eachBackend(t, func(t rig) { t.expect(file.Bytes(), want, options...) })
}

func edit(page testfile.Page, change func(header testfile.Struct)) testfile.Page {
	page.Edit = change
	return page
}

// sequence returns the numbers [from, to), and jsonOf them as a column.
func sequence(from, to int) (values []int32) {
	for i := from; i < to; i++ {
		values = append(values, int32(i))
	}
	return values
}

func jsonOf(values []int32) string { return strings.ReplaceAll(fmt.Sprint(values), " ", ",") }

func TestV2PageOfLevelsAndNoValuesUnderACodec(t *testing.T) {
	emptyStream := ints().WithDef(1, 0, 0).AsV2()
	noStream := emptyStream
	noStream.EditStored = func([]byte) []byte { return nil }
	file := testfile.Column(maybeNumber, noStream, ints(7).WithDef(1, 1).AsV2(), emptyStream)
	for _, codec := range allCodecs {
		t.Run(codec.String(), func(t *testing.T) { reads(t, file.Compressed(codec), "[null,null,7,null,null]") })
	}
}

func TestV2PageMarkedUncompressedInACompressedChunk(t *testing.T) {
	plain := strs("a", "b").WithDef(1, 1, 0, 1).AsV2()
	plain.Uncompressed = true
	file := testfile.Column(maybeText, plain, strs("c").WithDef(1, 1).AsV2(), plain)
	for _, codec := range allCodecs {
		t.Run(codec.String(), func(t *testing.T) { reads(t, file.Compressed(codec), `["a",null,"b","c","a",null,"b"]`) })
	}
}

func TestV2LevelsNeverReachTheCodec(t *testing.T) {
	file := testfile.Column(numberList, ints(7, 8).WithRep(1, 0, 1, 0, 0, 0).WithDef(3, 3, 2, 1, 0, 3).AsV2())
	for _, codec := range allCodecs {
		t.Run(codec.String(), func(t *testing.T) { reads(t, file.Compressed(codec), "[[7,null],[],null,[8]]") })
	}
}

func TestDictionaryPageOfZeroBytes(t *testing.T) {
	empty := testfile.DictionaryPage[string]()
	empty.EditStored = func([]byte) []byte { return nil }
	nulls := testfile.IndexPage(0).WithDef(1, 0, 0)
	noWidth := nulls
	noWidth.Values = nil
	file := testfile.Column(maybeText, empty, nulls, noWidth)
	reads(t, file, "[null,null,null,null]")
	reads(t, file.Compressed(codecs.Snappy), "[null,null,null,null]", pqgpu.WithDictionaries("s"))
	reads(t, file.Compressed(codecs.Zstd), "[null,null,null,null]")
}

func TestIndexPageOfNullsWithoutADictionary(t *testing.T) {
	file := testfile.Column(maybeText, testfile.IndexPage(0).WithDef(1, 0, 0), strs("a").WithDef(1, 1))
	reads(t, file, `[null,null,"a"]`)
	reads(t, file, `[null,null,"a"]`, pqgpu.WithDictionaries("s"))
}

func TestEmptyDictionaryOfARequiredFieldInNullStructs(t *testing.T) {
	for _, leaf := range []testfile.Node{text, number} {
		parent := testfile.Group("p", repetitions.Optional, leaf)
		file := testfile.Column(parent, testfile.DictionaryPage[string](), testfile.IndexPage(0).WithDef(1, 0, 0))
		reads(t, file, "[null,null]", pqgpu.WithDictionaries("p"))
	}
}

func TestDictionaryOffsetOfZeroInTheFooter(t *testing.T) {
	for _, pages := range [][]testfile.Page{{ints(6, 5)}, {testfile.DictionaryPage[int32](5, 6), testfile.IndexPage(1, 1, 0)}} {
		file := testfile.Column(number, pages...)
		file.RowGroups[0][0].Edit = func(chunk testfile.Struct) {
			chunk[testfile.ChunkDictionaryOffset], chunk[testfile.ChunkDataOffset] = int64(0), int64(len("PAR1"))
		}
		reads(t, file, "[6,5]")
	}
}

func TestIndexWidthOfZero(t *testing.T) {
	run := testfile.DataPage(encodings.RLEDict, 2, append([]byte{0}, testfile.Run(0, 0, 2)...))
	reads(t, testfile.Column(text, testfile.DictionaryPage("x"), testfile.IndexPage(0, 0), run), `["x","x","x"]`)
}

func TestChunkThatTurnsFromDictionaryToPlain(t *testing.T) {
	file := testfile.Column(maybeText, testfile.DictionaryPage("x", "yy"),
		testfile.IndexPage(1, 1, 0).WithDef(1, 1, 0, 1), strs("zzz", "x").WithDef(1, 0, 1, 1), testfile.IndexPage(1, 1).WithDef(1, 1))
	const want = `["yy",null,"x",null,"zzz","x","yy"]`
	reads(t, file, want)
	reads(t, file, want, pqgpu.WithDictionaries("s"))
}

func TestDictionaryTypedColumnOfSeveralDataPages(t *testing.T) {
	file := testfile.Column(text, testfile.DictionaryPage("x", "unused", "y"),
		testfile.IndexPage(2, 2, 0), testfile.IndexPage(2, 0), testfile.IndexPage(7, 2))
	eachBackend(t, func(t rig) {
		got := t.expect(file.Bytes(), `["y","x","x","y"]`, pqgpu.WithDictionaries("s")).records[0].Column(0).(*array.Dictionary)
		if got := fmt.Sprint(got.Dictionary(), got.Indices()); got != `["x" "unused" "y"] [2 0 0 2]` {
			t.Errorf("the dictionary and indices are %s", got)
		}
	})
}

func TestUnknownThriftFieldsInAPageHeader(t *testing.T) {
	unknown := func(header testfile.Struct) {
		for _, value := range header {
			if inner, ok := value.(testfile.Struct); ok {
				maps.Copy(inner, testfile.EveryType())
			}
		}
		maps.Copy(header, testfile.EveryType())
	}
	reads(t, testfile.Column(number,
		edit(testfile.DictionaryPage[int32](5), unknown), edit(testfile.IndexPage(1, 0), unknown), edit(ints(6).AsV2(), unknown),
	), "[5,6]")
}

func TestHeaderWithVeryLongStatistics(t *testing.T) {
	long := edit(strs("b"), func(header testfile.Struct) {
		value := strings.Repeat("b", 3<<20) // Together they straddle two staging buffers.
		header[testfile.HeaderData].(testfile.Struct)[testfile.DataStatistics] = testfile.Struct{5: value, 6: value}
	})
	reads(t, testfile.Column(text, strs("a"), long, strs("c")), `["a","b","c"]`)
}

func TestPagesOfNoValues(t *testing.T) {
	none := ints().WithRep(1).WithDef(3)
	reads(t, testfile.Column(numberList,
		none, ints(1).WithRep(1, 0).WithDef(3, 3), none, ints(2).WithRep(1, 1).WithDef(3, 3), none), "[[1,2]]")
	reads(t, testfile.Column(number, ints(), ints(1), ints(), ints(2), ints()), "[1,2]")
}

func TestNoRowGroups(t *testing.T) {
	reads(t, testfile.File{Schema: []testfile.Node{number, text}}, "[] []")
}

func TestRowGroupOfNoRowsWithAnEmptyPageIndex(t *testing.T) {
	file := testfile.File{
		Schema:    []testfile.Node{number},
		RowGroups: []testfile.RowGroup{{{}}, {{Pages: []testfile.Page{ints(1)}}}, {{Pages: []testfile.Page{ints()}}}},
		Edit: func(footer testfile.Struct) {
			const offsetIndex, offsetIndexSize, columnIndex, columnIndexSize = 4, 5, 6, 7
			maps.Copy(footer.Item(testfile.FooterRowGroups, 0).Item(testfile.GroupColumns, 0),
				testfile.Struct{offsetIndex: int64(4), offsetIndexSize: 0, columnIndex: int64(4), columnIndexSize: 0})
		},
	}
	reads(t, file, "[1]")
}

// manyItems is more than the 16 bits in which some readers count.
const manyItems = 1<<15 + 10

// readsTheLastOfMany checks a file of the numbers up to manyItems. The emulator is
// too slow for so many jobs, and the CPU takes the same path.
func readsTheLastOfMany(t *testing.T, file testfile.File) {
	f := open(t, file.Bytes())
	eachBackend(t, func(t rig) {
		t.pooled()
		from := 0
		if t.emulated() {
			from = manyItems - 100
		}
		if got := t.read(f, pqgpu.WithRows(int64(from), manyItems)).json(); got != jsonOf(sequence(from, manyItems)) {
			t.Errorf("the values end with %s", got[max(len(got)-100, 0):])
		}
	})
}

func TestOver32767RowGroups(t *testing.T) {
	file := testfile.File{Schema: []testfile.Node{number}}
	for _, n := range sequence(0, manyItems) {
		file.RowGroups = append(file.RowGroups, testfile.RowGroup{{Pages: []testfile.Page{ints(n)}}})
	}
	readsTheLastOfMany(t, file)
}

func TestOver32767Pages(t *testing.T) {
	var pages []testfile.Page
	for _, n := range sequence(0, manyItems) {
		pages = append(pages, ints(n))
	}
	readsTheLastOfMany(t, testfile.Column(number, pages...))
}

func TestFooterOfZeroRowsOverRowGroupsThatHoldSome(t *testing.T) {
	file := testfile.Column(number, ints(1, 2))
	file.Edit = func(footer testfile.Struct) { footer[testfile.FooterRows] = int64(0) }
	reads(t, file, "[1,2]")
	if n := open(t, file.Bytes()).NumRows(); n != 2 {
		t.Errorf("NumRows is %d", n)
	}
}

func TestChunkSizeWithoutTheDictionaryPageHeader(t *testing.T) {
	dictionary := testfile.DictionaryPage[int32](5, 6)
	file := testfile.Column(number, dictionary, testfile.IndexPage(1, 1, 0))
	file.CreatedBy = "parquet-mr version 1.2.8"
	_, offsets := file.Build()
	header := offsets[0][0][1] - offsets[0][0][0] - int64(len(dictionary.Values))
	file.RowGroups[0][0].Edit = func(chunk testfile.Struct) {
		chunk[testfile.ChunkStoredSize] = chunk[testfile.ChunkStoredSize].(int64) - header
	}
	reads(t, file, "[6,5]")
}

func TestBitPackedLevels(t *testing.T) {
	page := ints(7, 8)
	page.BitPacked = true
	reads(t, testfile.Column(numberList, page.WithRep(1, 0, 1, 0, 0, 0).WithDef(3, 3, 2, 1, 0, 3)), "[[7,null],[],null,[8]]")
}

func TestDeltaMiniblocksOf96Or256Values(t *testing.T) {
	values := sequence(0, 1200)
	for i := range values {
		values[i] *= values[i] % 7 * 1001
	}
	for _, shape := range []testfile.Blocks{{Values: 384, Miniblocks: 4}, {Values: 1024, Miniblocks: 4}, {Values: 256, Miniblocks: 1}} {
		data := testfile.Column(number, testfile.DataPage(encodings.DeltaBinaryPacked, len(values), testfile.Delta(shape, values...))).Bytes()
		eachBackend(t, func(t rig) {
			if got := t.read(open(t, data)).json(); got != jsonOf(values) {
				t.Errorf("%+v: got %.200s", shape, got)
			}
		})
	}
}

// fixedText holds values of 3 bytes. In JSON "abc", "abd" and "xbd" are these.
var fixedText = testfile.Optional("f", types.FixedLenByteArray).With(testfile.NodeLength, 3)

const abc, abd, xbd = `"YWJj"`, `"YWJk"`, `"eGJk"`

func TestDeltaByteArrayOnFixedLengthValues(t *testing.T) {
	page := testfile.DataPage(encodings.DeltaByteArray, 0, testfile.DeltaByteArray(testfile.Blocks{}, "abc", "abd", "abd", "xbd"))
	page = page.WithDef(1, 1, 0, 1, 1, 0, 1)
	rows := []string{abc, "null", abd, abd, "null", xbd}
	want := "[" + strings.Join(slices.Concat(rows, rows), ",") + "]"
	reads(t, testfile.Column(fixedText, page, page.AsV2()), want)
	reads(t, testfile.Column(fixedText, page, page.AsV2()), want, pqgpu.WithDictionaries("f"))
}

func TestByteStreamSplitOnFixedLengthValuesWithNullsOverSeveralPages(t *testing.T) {
	split := func(plain string) testfile.Page {
		return testfile.DataPage(encodings.ByteStreamSplit, 0, testfile.ByteStreamSplit(3, []byte(plain)))
	}
	file := testfile.Column(fixedText, split("abcxbd").WithDef(1, 0, 1, 0, 1), split("").WithDef(1, 0), split("abd").WithDef(1, 1, 0))
	reads(t, file, "["+strings.Join([]string{"null", abc, "null", xbd, "null", abd, "null"}, ",")+"]")
}
