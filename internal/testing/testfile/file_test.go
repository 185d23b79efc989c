package testfile

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

var types, repetitions = parquet.Types, parquet.Repetitions

func open(t *testing.T, f File) *file.Reader {
	t.Helper()
	r, err := file.NewParquetReader(bytes.NewReader(f.Bytes()))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// expect checks the physical values that arrow-go reads from the first chunk.
func expect[T any](t *testing.T, f File, want ...T) {
	t.Helper()
	column, err := open(t, f).RowGroup(0).Column(0)
	if err != nil {
		t.Fatal(err)
	}
	reader := column.(interface {
		ReadBatch(int64, []T, []int16, []int16) (int64, int, error)
	})
	const room = 2000
	got := make([]T, room)
	_, n, err := reader.ReadBatch(room, got, make([]int16, room), make([]int16, room))
	if err != nil || !reflect.DeepEqual(got[:n], want) {
		t.Errorf("got %v, %v; want %v", got[:n], err, want)
	}
}

// expectText checks the Arrow columns that arrow-go reads.
func expectText(t *testing.T, f File, want ...string) {
	t.Helper()
	table, err := pqarrow.ReadTable(t.Context(), bytes.NewReader(f.Bytes()), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		t.Fatal(err)
	}
	defer table.Release()
	for i := range want {
		if got := fmt.Sprint(table.Column(i).Data().Chunks()); got != "["+want[i]+"]" {
			t.Errorf("column %d is %s, want %s", i, got, want[i])
		}
	}
}

func TestPlainValuesOfEachType(t *testing.T) {
	booleans := []bool{true, false, false, true, true, true, false, true, true}
	expect(t, Column(Required("c", types.Boolean), PlainPage(booleans...)), booleans...)
	expect[int32](t, Column(Required("c", types.Int32), PlainPage[int32](1, -2)), 1, -2)
	expect[int64](t, Column(Required("c", types.Int64), PlainPage[int64](1<<40, -2)), 1<<40, -2)
	expect(t, Column(Required("c", types.Int96), PlainPage(parquet.Int96{1, 11: 2})), parquet.Int96{1, 11: 2})
	expect[float32](t, Column(Required("c", types.Float), PlainPage[float32](0.5, -3)), 0.5, -3)
	expect(t, Column(Required("c", types.Double), PlainPage(0.1, -3)), 0.1, -3)
	expectText(t, Column(Required("c", types.ByteArray).Logical(1, nil), PlainPage("a", "", "bc")), `["a" "" "bc"]`)
	expectText(t, Column(Required("c", types.FixedLenByteArray).With(NodeLength, 2), PlainPage[Fixed]("ab", "cd")), `["ab" "cd"]`)
}

func TestPageKindsUnderEachCodec(t *testing.T) {
	marked := PlainPage[int32](4).WithDef(1, 0, 1).AsV2()
	marked.Uncompressed, marked.Checksum = true, true
	marked.Edit = func(header Struct) { maps.Copy(header, EveryType()) }
	f := Column(Optional("c", types.Int32),
		DictionaryPage[int32](7, 8, 9),
		IndexPage(2, 2, 0).WithDef(1, 1, 0, 1),
		IndexPage(9, 1).WithDef(1, 1).AsV2(),
		marked)
	c := compress.Codecs
	for _, codec := range []compress.Compression{c.Uncompressed, c.Snappy, c.Gzip, c.Brotli, c.Zstd, c.Lz4Raw} {
		expectText(t, f.Compressed(codec), "[9 (null) 7 8 (null) 4]")
	}
}

func TestNestedColumnsInTwoRowGroups(t *testing.T) {
	group := RowGroup{
		{Pages: []Page{PlainPage[int32](1, 2).WithRep(1, 0, 1, 1, 0, 0).WithDef(3, 3, 2, 3, 0, 1)}},
		{Pages: []Page{PlainPage("k").WithRep(1, 0, 0, 0).WithDef(1, 1, 0, 0).AsV2()}},
		{Pages: []Page{PlainPage[int32](5).WithRep(1, 0, 0, 0).WithDef(1, 1, 0, 0)}},
	}
	key := Required("key", types.ByteArray).Converted(schema.ConvertedTypes.UTF8)
	f := File{
		Schema: []Node{
			ListOf("l", repetitions.Optional, Optional("element", types.Int32)),
			MapOf("m", repetitions.Required, key, Required("value", types.Int32)),
		},
		RowGroups: []RowGroup{group, group},
		CreatedBy: "a test",
		Metadata:  map[string]string{"key": "value"},
	}
	expectText(t, f, "[[1 (null) 2] (null) [] [1 (null) 2] (null) []]", `[{["k"] [5]} {[] []} {[] []} {["k"] [5]} {[] []} {[] []}]`)
	footer := open(t, f).MetaData()
	if footer.NumRows != 6 || footer.GetCreatedBy() != "a test" || *footer.KeyValueMetadata().FindValue("key") != "value" {
		t.Errorf("got the footer %v", footer)
	}
}

func TestRunsBetweenPackedGroups(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var indices []int
	var want []int32
	for len(indices) < 1000 {
		index, n := random.IntN(5), 1+random.IntN(2)*random.IntN(30)
		indices = append(indices, slices.Repeat([]int{index}, n)...)
		want = append(want, slices.Repeat([]int32{int32(10 * index)}, n)...)
	}
	for _, width := range []int{3, 8, 17, 32} {
		expect(t, Column(Required("c", types.Int32), DictionaryPage[int32](0, 10, 20, 30, 40), IndexPage(width, indices...)), want...)
	}
}

func TestBitOrdersOfTheSpecsExamples(t *testing.T) {
	if got := Packed(3, 0, 1, 2, 3, 4, 5, 6, 7); !bytes.Equal(got, []byte{3, 0b10001000, 0b11000110, 0b11111010}) {
		t.Errorf("hybrid: %08b", got)
	}
	if got := BitPacked(3, 0, 1, 2, 3, 4, 5, 6, 7); !bytes.Equal(got, []byte{0b00000101, 0b00111001, 0b01110111}) {
		t.Errorf("BIT_PACKED: %08b", got)
	}
}

func TestDeltaBlockShapes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	narrow, wide := []int32{math.MaxInt32, math.MinInt32}, []int64{math.MaxInt64, math.MinInt64}
	for range 700 {
		narrow, wide = append(narrow, int32(random.Uint32())), append(wide, int64(random.Uint64())>>random.IntN(64))
	}
	for _, shape := range []Blocks{{}, {384, 4, 0}, {256, 1, 0}, {1024, 8, 7}} {
		for _, n := range []int{1, 2, 129, len(wide)} {
			expect(t, Column(Required("c", types.Int32), DataPage(encodings.DeltaBinaryPacked, n, Delta(shape, narrow[:n]...))), narrow[:n]...)
			expect(t, Column(Required("c", types.Int64), DataPage(encodings.DeltaBinaryPacked, n, Delta(shape, wide[:n]...))), wide[:n]...)
		}
	}
}

func TestOtherEncodings(t *testing.T) {
	words, want := []string{"axis", "axle", "", "b"}, `["axis" "axle" "" "b"]`
	text := Required("c", types.ByteArray)
	expectText(t, Column(text, DataPage(encodings.DeltaLengthByteArray, 4, DeltaLength(Blocks{}, words...))), want)
	expectText(t, Column(text, DataPage(encodings.DeltaByteArray, 4, DeltaByteArray(Blocks{}, words...))), want)
	expect(t, Column(Required("c", types.Double), DataPage(encodings.ByteStreamSplit, 3, ByteStreamSplit(8, Plain(0.1, 2, -3)))), 0.1, 2, -3)
	expect(t, Column(Required("c", types.Boolean), DataPage(encodings.RLE, 2, Prefixed(Run(1, 1, 2)))), true, true)
}

func TestEditsAroundCompression(t *testing.T) {
	page := PlainPage[int32](1)
	page.EditBody = func(body []byte) []byte { return append(body, 2, 0, 0, 0) }
	page.EditStored = func(stored []byte) []byte { return append(stored[:len(stored)-1], 1) }
	page.Edit = func(header Struct) { header.Struct(HeaderData)[DataValues] = 2 }
	f := Column(Required("c", types.Int32), page).Compressed(compress.Codecs.Snappy)
	f.RowGroups[0][0].Edit = func(metadata Struct) { metadata[ChunkValues] = int64(2) }
	f.Edit = func(footer Struct) { footer.Item(FooterRowGroups, 0)[GroupRows] = int64(2) }
	expect[int32](t, f, 1, 1<<24|2)
	if rows := open(t, f).RowGroup(0).NumRows(); rows != 2 {
		t.Errorf("got %d rows", rows)
	}
}
