package pqgpu_test

import (
	"bytes"
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// damagedPage is a file whose damage is in one page of its last column.
type damagedPage struct {
	name string
	code pages.Code
	page int
	file testfile.File
}

func setField(id int16, value any) func(testfile.Struct) {
	return func(s testfile.Struct) { s[id] = value }
}

func withCount(page testfile.Page, count int) testfile.Page {
	page.Count = count
	return page
}

func withDef(page testfile.Page, count int, levels []byte) testfile.Page {
	page.Count, page.Def = count, levels
	return page
}

func withStored(page testfile.Page, change func([]byte) []byte) testfile.Page {
	page.EditStored = change
	return page
}

func withWrongChecksum(page testfile.Page) testfile.Page {
	page.Checksum = true
	return edit(page, func(h testfile.Struct) { h[testfile.HeaderChecksum] = h[testfile.HeaderChecksum].(int32) ^ 1 })
}

// storing returns the file with the ARROW:schema of one field.
func storing(t arrow.DataType, f testfile.File) testfile.File {
	var message bytes.Buffer
	stored := arrow.NewSchema(all(arrow.Field{Name: "stored", Type: t, Nullable: true}), nil)
	if err := ipc.NewWriter(&message, ipc.WithSchema(stored)).Close(); err != nil {
		panic(err)
	}
	f.Metadata = map[string]string{"ARROW:schema": base64.StdEncoding.EncodeToString(message.Bytes())}
	return f
}

func damagedHeaders() []damagedPage {
	column, dictionary := testfile.Column, testfile.DictionaryPage[int32](5, 6)
	cut := func(stored []byte) []byte { return stored[:len(stored)-6] }
	fewerRows := column(number, ints(1), ints(2, 3))
	fewerRows.Edit = func(footer testfile.Struct) { footer.Item(testfile.FooterRowGroups, 0)[testfile.GroupRows] = int64(2) }
	cases := []damagedPage{
		{"negative page size", pages.BadPageHeader, 1, column(number, ints(1), edit(ints(2), setField(testfile.HeaderStoredSize, -1)))},
		{"booleans' RLE on integers", pages.BadPageHeader, 0, column(number, testfile.DataPage(encodings.RLE, 1, make([]byte, 8)))},
		{"page longer than its chunk", pages.PagePastChunk, 1, column(number, ints(1), edit(ints(2), func(h testfile.Struct) {
			h[testfile.HeaderStoredSize], h[testfile.HeaderDecodedSize] = 5, 5
		}))},
		{"wrong checksum", pages.ChecksumMismatch, 1, column(number, ints(1), withWrongChecksum(ints(2)))},
		{"wrong checksum of a dictionary", pages.ChecksumMismatch, 0, column(number, withWrongChecksum(dictionary), testfile.IndexPage(1, 0))},
		{"indices without a dictionary", pages.MisplacedDictionary, 0, column(number, testfile.IndexPage(1, 0))},
		{"second dictionary", pages.MisplacedDictionary, 1, column(number, dictionary, dictionary, testfile.IndexPage(1, 0))},
		{"more rows than the footer's", pages.RowCountMismatch, 1, fewerRows},
	}
	for _, codec := range allCodecs {
		long := ints(sequence(0, 50)...)
		cases = append(cases,
			damagedPage{codec.String() + " cut short", pages.BadCompression, 1, column(number, ints(1), withStored(long, cut)).Compressed(codec)},
			damagedPage{codec.String() + " longer than declared", pages.BadCompression, 0,
				column(number, edit(long, setField(testfile.HeaderDecodedSize, 196))).Compressed(codec)})
	}
	return cases
}

func damagedLevels() []damagedPage {
	column := testfile.Column
	element := func(rep, def []int) testfile.Page { return ints(1, 2, 3, 4).WithRep(1, rep...).WithDef(3, def...) }
	twoFields := func(a, b []int) testfile.File {
		page := func(rep []int) testfile.Page {
			return ints(1, 2, 3).WithRep(1, rep...).WithDef(1, slices.Repeat(all(1), len(rep))...)
		}
		node := testfile.Group("g", repetitions.Repeated, testfile.Required("a", types.Int32), testfile.Required("b", types.Int32))
		return fileOf(all(node), all(page(a)), all(page(b)))
	}
	pairs := arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Int32)
	return []damagedPage{
		{"fewer levels than declared", pages.LevelsTruncated, 0, column(maybeNumber, withDef(ints(1, 2), 2, testfile.Run(1, 1, 1)))},
		{"level above the maximum", pages.LevelTooHigh, 0, column(maybeNumber, withDef(ints(1, 2), 2, testfile.Run(1, 2, 2)))},
		{"chunk that starts inside a row", pages.BadNesting, 0, column(numberList, element(all(1, 0), all(3, 3)))},
		{"element after an empty list", pages.BadNesting, 0, column(numberList, element(all(0, 1), all(1, 3)))},
		{"element after a page that ends with a null list", pages.BadNesting, 1,
			column(numberList, element(all(0), all(0)), element(all(1, 0), all(3, 3)))},
		{"fields of a list with other lengths", pages.BadListOffsets, 0, twoFields(all(0, 1, 0), all(0, 0, 1))},
		{"fields of a list with other totals", pages.BadListOffsets, 0, twoFields(all(0, 1, 0), all(0, 0))},
		{"fixed-size lists of other sizes", pages.BadListOffsets, 0, storing(pairs, column(numberList, element(all(0, 0, 1, 1), all(3, 3, 3, 3))))},
		{"empty fixed-size list", pages.BadListOffsets, 0, storing(pairs, column(numberList, element(all(0), all(1))))},
	}
}

func damagedValues() []damagedPage {
	column, page, dictionary := testfile.Column, testfile.DataPage, testfile.DictionaryPage[int32](5, 6)
	flags, blocks := testfile.Required("b", types.Boolean), testfile.Blocks{}
	decimals := decimalNode(testfile.Required("d", types.ByteArray), 38)
	return []damagedPage{
		{"index past the dictionary's end", pages.IndexOutOfRange, 2,
			column(number, dictionary, testfile.IndexPage(2, 1), testfile.IndexPage(2, 0, 2, 1))},
		{"index past the end of a dictionary of strings", pages.IndexOutOfRange, 1,
			column(text, testfile.DictionaryPage("a"), testfile.IndexPage(32, 0, 1<<31-1))},
		{"bad string length in a dictionary page", pages.LengthPastEnd, 0,
			column(text, withStored(testfile.DictionaryPage("a", "bc"), func(b []byte) []byte { return b[:len(b)-1] }), testfile.IndexPage(1, 0))},
		{"negative string length", pages.NegativeLength, 0, column(text, page(encodings.Plain, 1, testfile.Plain[int32](-1)))},
		{"cut-off string length", pages.TruncatedPrefix, 0, column(text, page(encodings.Plain, 1, make([]byte, 3)))},
		{"required page with fewer values than its header says", pages.TooFewValues, 1, column(number, ints(1), withCount(ints(2, 3), 3))},
		{"optional page with fewer values than levels", pages.TooFewValues, 0, column(maybeNumber, ints(1).WithDef(1, 1, 0, 1))},
		{"fewer booleans than declared", pages.TooFewValues, 0, column(flags, withCount(testfile.PlainPage(true), 9))},
		{"fewer entries than declared", pages.TooFewValues, 0, column(number, withCount(dictionary, 3), testfile.IndexPage(1, 0))},
		{"fewer indices than declared", pages.TooFewValues, 1, column(number, dictionary, withCount(testfile.IndexPage(1, 0), 9))},
		{"indices of 33 bits", pages.BadBitWidth, 1, column(number, dictionary, testfile.IndexPage(33, 0))},
		{"DELTA blocks of no values", pages.BadDelta, 0, column(number, page(encodings.DeltaBinaryPacked, 2, []byte{0, 4, 2, 0, 0, 0, 0, 0, 0}))},
		{"fixed-length value of another length", pages.BadValueSize, 0,
			column(fixedText, page(encodings.DeltaByteArray, 0, testfile.DeltaByteArray(blocks, "abc", "ab")).WithDef(1, 1, 1))},
		{"decimal of no bytes", pages.BadValueSize, 0, column(decimals, strs(""))},
		{"decimal of over 128 bits", pages.ValueOutOfRange, 1, column(decimals, strs("\x01"), strs("\x01"+strings.Repeat("\x00", 16)))},
		{"RLE boolean of 2", pages.ValueOutOfRange, 0, column(flags, page(encodings.RLE, 1, testfile.Prefixed(testfile.Run(1, 2, 1))))},
		{"string that is not UTF-8", pages.InvalidUTF8, 1, column(text, strs("é"), strs("a\xff"))},
	}
}

func damagedPages() []damagedPage {
	return slices.Concat(damagedHeaders(), damagedLevels(), damagedValues())
}

func TestDamagedPages(t *testing.T) {
	eachBackend(t, func(t rig) {
		for _, c := range damagedPages() {
			t.run(c.name, func(t rig) {
				data, offsets := c.file.Build()
				f, last := open(t, data), len(offsets[0])-1
				want := pages.Place{Column: f.Metadata().Schema.Column(last).Path(), Page: c.page, Offset: offsets[0][last][c.page]}
				t.fails(f, c.code, want, pqgpu.WithUTF8Validation())
			})
		}
	})
}

// fails checks a read's error: whole, a row at a time, and as device batches.
func (t rig) fails(f *pqgpu.File, code pages.Code, place pages.Place, options ...pqgpu.ReadOption) {
	t.Helper()
	results := all(t.try(f, options...), t.try(f, append(slices.Clone(options), pqgpu.WithMemoryLimit(1))...))
	if t.backend == pqgpu.GPU {
		results = append(results, t.tryBatches(f, options...))
	}
	for i, r := range results {
		if got := as[*pqgpu.CorruptError](t, r.err); got.Code != code || got.Place != place {
			t.Errorf("read %d: got %v, want %v at %+v", i, got, code, place)
		}
	}
}

// encryptedFile has one page, of the numbers 0 to 49.
func encryptedFile(key string) []byte {
	root := schema.MustGroup(schema.NewGroupNode("schema", repetitions.Required, schema.FieldList{schema.NewInt32Node("n", repetitions.Required, -1)}, -1))
	var out bytes.Buffer
	w := file.NewParquetWriter(&out, root, file.WithWriterProps(parquet.NewWriterProperties(
		parquet.WithDictionaryDefault(false), parquet.WithEncryptionProperties(parquet.NewFileEncryptionProperties(key)))))
	chunk := columntest.Must(columntest.Must(w.AppendRowGroupChecked()).NextColumn())
	columntest.Must(chunk.(*file.Int32ColumnChunkWriter).WriteBatch(sequence(0, 50), nil, nil))
	if err := w.Close(); err != nil {
		panic(err)
	}
	return out.Bytes()
}

const testKey = "sixteen byte key"

var withTestKey = pqgpu.WithDecryption(parquet.NewFileDecryptionProperties(parquet.WithFooterKey(testKey)))

type damagedFile struct {
	name string
	code pages.Code
	data []byte
}

func damagedFiles() []damagedFile {
	good := testfile.Column(number, ints(1, 2, 3)).Bytes()
	noChildren, outside := testfile.Column(number, ints(1)), testfile.Column(number, ints(1))
	noChildren.Edit = func(footer testfile.Struct) { footer.Item(testfile.FooterSchema, 0)[testfile.NodeChildren] = 2 }
	outside.RowGroups[0][0].Edit = setField(testfile.ChunkStoredSize, int64(1<<20))
	moreRows := testfile.Column(numberList, ints(1, 2).WithRep(1, 0, 1).WithDef(3, 3, 3))
	moreRows.Edit = func(footer testfile.Struct) { footer.Item(testfile.FooterRowGroups, 0)[testfile.GroupRows] = int64(2) }
	tampered := encryptedFile(testKey)
	tampered[200] ^= 1
	return []damagedFile{
		{"CSV", pages.NotParquet, []byte("id,name\n1,one\n2,two\n")},
		{"first half of a file", pages.FileTruncated, good[:len(good)/2]},
		{"footer of garbage", pages.BadFooter, []byte("PAR1\xff\xff\xff\xff\x04\x00\x00\x00PAR1")},
		{"root with a child that is missing", pages.BadSchema, noChildren.Bytes()},
		{"chunk past the file's end", pages.BadChunkRange, outside.Bytes()},
		{"fewer rows than the footer's", pages.RowCountMismatch, moreRows.Bytes()},
		{"null key", pages.NullMapKey, optionalKeys(2).Bytes()},
		{"changed byte in an encrypted page", pages.DecryptionFailed, tampered},
	}
}

func TestDamagedFiles(t *testing.T) {
	eachBackend(t, func(t rig) {
		for _, c := range damagedFiles() {
			t.run(c.name, func(t rig) {
				var options []pqgpu.OpenOption
				if c.code == pages.DecryptionFailed {
					options = all(withTestKey)
				}
				f, err := pqgpu.OpenReader(t.Context(), bytes.NewReader(c.data), int64(len(c.data)), options...)
				if err == nil {
					err = t.try(f).err
				}
				if got := as[*pqgpu.CorruptError](t, err); got.Code != c.code {
					t.Errorf("got %v, want %v", got, c.code)
				}
			})
		}
	})
}

func TestEveryCodeHasACase(t *testing.T) {
	tested := map[pages.Code]bool{pages.OK: true, pages.BadVariant: true} // TestMalformedVariants has the second.
	for _, c := range damagedPages() {
		tested[c.code] = true
	}
	for _, c := range damagedFiles() {
		tested[c.code] = true
	}
	for code := range pages.Code(256) {
		if named := !strings.HasPrefix(code.String(), "code-"); named && !tested[code] {
			t.Errorf("no test gives %v", code)
		}
	}
}
