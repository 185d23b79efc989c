package pages_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet"

	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

var (
	dictionary = tf.DictionaryPage[int32](1, 2)
	threeRows  = tf.PlainPage[int32](1, 2, 3)
)

// build returns a file, its only chunk and the offsets of that chunk's pages.
func build(list ...tf.Page) ([]byte, pages.Chunk, []int64) {
	file, offsets := tf.Column(tf.Required("a.b", parquet.Types.Int32), list...).Build()
	return file, footerChunks(file)[0], offsets[0][0]
}

// scan feeds a chunk whole and then in random pieces, and demands one outcome.
func scan(t *testing.T, file []byte, chunk pages.Chunk) ([]pages.Page, error) {
	t.Helper()
	whole := pages.NewScanner(chunk, true)
	want, wantErr := whole.Feed(nil, file[chunk.Offset:])
	if whole.Done() != (wantErr == nil) {
		t.Errorf("done is %v after the error %v", whole.Done(), wantErr)
	}
	if _, again := whole.Feed(nil, []byte{0}); !errors.Is(again, wantErr) {
		t.Errorf("the error %v turned into %v", wantErr, again)
	}
	random := rand.New(rand.NewPCG(1, uint64(chunk.Offset)))
	for _, longest := range []int64{1, 40, 5000} {
		got, err := scanPieces(t, file, chunk, random, longest)
		if !slices.Equal(got, want) || !reflect.DeepEqual(err, wantErr) {
			t.Fatalf("pieces up to %d: %d pages and %v; whole: %d and %v", longest, len(got), err, len(want), wantErr)
		}
	}
	return want, wantErr
}

func scanPieces(t *testing.T, file []byte, chunk pages.Chunk, random *rand.Rand, longest int64) (found []pages.Page, err error) {
	t.Helper()
	s, end := pages.NewScanner(chunk, true), chunk.Offset+chunk.Size
	var piece []byte
	for at, need := chunk.Offset, int64(0); err == nil && !s.Done(); {
		fed := min(end, at+max(need, 1+random.Int64N(longest)))
		before := len(found)
		piece = append(piece[:0], file[at:fed]...)
		found, err = s.Feed(found, piece)
		clear(piece)
		if len(found) > before && found[before].Body+int64(found[before].StoredSize) < at+max(need, 1) {
			t.Fatalf("the page at %d came late, or its need of %d was too high", found[before].Offset, need)
		}
		if at, need = fed, 0; err == nil && !s.Done() && random.IntN(16) == 0 {
			if at, need = s.Rewind(); at > fed || at+need <= fed || at+need > end {
				t.Fatalf("fed up to %d of %d, rewound to %d with a need of %d", fed, end, at, need)
			}
		}
	}
	return found, err
}

func TestLongStatisticsAndEmptyPagesAndUnknownTypes(t *testing.T) {
	long := threeRows.AsV2()
	long.Edit = func(header tf.Struct) {
		header.Struct(tf.HeaderDataV2)[tf.V2Statistics] = tf.Struct{5: make([]byte, 70_000), 6: make([]byte, 300)}
	}
	file, chunk, offsets := build(
		tf.Page{Kind: 1, Values: []byte("index")}, tf.DictionaryPage[int32](), long,
		tf.Page{Kind: 99}, tf.PlainPage[int32](), threeRows)
	found, err := scan(t, file, chunk)
	if err != nil || len(found) != 4 {
		t.Fatalf("got %d pages, %v", len(found), err)
	}
	for i, built := range []int{1, 2, 4, 5} {
		if want := (pages.Place{Column: "a.b", Page: i, Offset: offsets[built]}); found[i].Place != want || found[i].Ordinal != i-1 {
			t.Errorf("got %+v, want the place %+v", found[i], want)
		}
	}
	if body := file[found[1].Body:][:found[1].StoredSize]; !bytes.Equal(body, threeRows.Values) {
		t.Errorf("got the body %x", body)
	}
}

func TestFooterThatDisagreesHarmlessly(t *testing.T) {
	for values, want := range map[int64]int{0: 0, 3: 1, 7: 2} {
		file, chunk, _ := build(threeRows, threeRows)
		chunk.Values = values
		if found, err := scan(t, file, chunk); len(found) != want || err != nil {
			t.Errorf("%d values: got %d pages, %v", values, len(found), err)
		}
	}
}

func TestDamagedChains(t *testing.T) {
	negative := tf.DataPage(parquet.Encodings.Plain, 3, nil)
	negative.Edit = func(header tf.Struct) { header[tf.HeaderStoredSize] = -17 }
	for name, test := range map[string]struct {
		pages                   []tf.Page
		fewerBytes, fewerValues int64
		want                    pages.Code
	}{
		"second dictionary": {[]tf.Page{dictionary, dictionary, threeRows}, 0, 0, pages.MisplacedDictionary},
		"late dictionary":   {[]tf.Page{threeRows, dictionary, threeRows}, 0, 0, pages.MisplacedDictionary},
		"cut in the body":   {[]tf.Page{threeRows, threeRows}, 1, 0, pages.PagePastChunk},
		"cut in the header": {[]tf.Page{threeRows, threeRows}, 13, 0, pages.PagePastChunk},
		"a value too many":  {[]tf.Page{threeRows, threeRows}, 0, 1, pages.RowCountMismatch},
		"size that loops":   {[]tf.Page{threeRows, negative}, 0, 0, pages.BadPageHeader},
	} {
		file, chunk, offsets := build(test.pages...)
		chunk.RowGroup, chunk.Size, chunk.Values = 5, chunk.Size-test.fewerBytes, chunk.Values-test.fewerValues
		found, err := scan(t, file, chunk)
		place := pages.Place{RowGroup: 5, Column: "a.b", Page: 1, Offset: offsets[1]}
		if got, ok := errors.AsType[*pages.CorruptError](err); !ok || got.Code != test.want || got.Place != place || len(found) != 1 {
			t.Errorf("%s: got %d pages, %v", name, len(found), err)
		}
	}
}

func TestHeaderThatClaimsAGigabyte(t *testing.T) {
	start := binary.AppendUvarint([]byte{0x98}, 1<<30) // field 9, a binary
	_, err := pages.NewScanner(pages.Chunk{Size: 1 << 40, Values: 1}, true).Feed(nil, start)
	if got, ok := errors.AsType[*pages.CorruptError](err); !ok || got.Code != pages.BadPageHeader {
		t.Errorf("got %v", err)
	}
}

func TestWrongChecksum(t *testing.T) {
	checked := threeRows
	checked.Checksum = true
	file, chunk, offsets := build(checked, checked, threeRows, checked)
	file[offsets[2]-1]++
	file[offsets[3]-1]++
	found, err := scan(t, file, chunk)
	unchecked, _ := pages.NewScanner(chunk, false).Feed(nil, file[chunk.Offset:])
	if err != nil || len(found) != 4 || len(unchecked) != 4 {
		t.Fatalf("got %d and %d pages, %v", len(found), len(unchecked), err)
	}
	for i := range found {
		if found[i].Damaged != (i == 1) || unchecked[i].Damaged {
			t.Errorf("page %d: damaged is %v, and %v unchecked", i, found[i].Damaged, unchecked[i].Damaged)
		}
	}
}

func TestRandomDamageInRandomPieces(t *testing.T) {
	clean, chunk, _ := build(dictionary, threeRows, threeRows.AsV2(), threeRows)
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		file := slices.Clone(clean)
		file[chunk.Offset+random.Int64N(chunk.Size)] = byte(random.Uint32())
		found, _ := scan(t, file, chunk)
		for _, page := range found {
			if page.Body+int64(page.StoredSize) > chunk.Offset+chunk.Size {
				t.Fatalf("%+v leaves the chunk", page)
			}
		}
	}
}

// tagged stands in for encryption: a module is a length, an ordinal and the text.
type tagged struct{ pages.Decryptor }

func (tagged) HasDictionary() bool { return true }

func (tagged) Header(module []byte, ordinal int) ([]byte, error) {
	if module[4] != byte(ordinal) || len(module) != 4+int(binary.LittleEndian.Uint32(module)) {
		return nil, fmt.Errorf("not the module of page %d", ordinal)
	}
	return module[5:], nil
}

func TestEncryptedHeadersOutOfOrder(t *testing.T) {
	file, chunk, _ := build(dictionary, threeRows, threeRows, threeRows)
	plain, _ := scan(t, file, chunk)
	var sealed []byte
	for i, ordinal := range []byte{0xff, 0, 1, 1} {
		page := plain[i]
		header := tf.Prefixed(append([]byte{ordinal}, file[page.Offset:page.Body]...))
		sealed = slices.Concat(sealed, header, file[page.Body:][:page.StoredSize])
	}
	found, err := scan(t, sealed, pages.Chunk{Size: int64(len(sealed)), Values: 9, Decryptor: tagged{}})
	if got, ok := errors.AsType[*pages.CorruptError](err); !ok || got.Code != pages.DecryptionFailed || len(found) != 3 {
		t.Fatalf("got %d pages, %v", len(found), err)
	}
	for i, page := range found {
		if page.Header != plain[i].Header || page.Ordinal != i-1 || sealed[page.Body] != 1 {
			t.Errorf("got %+v, want %+v", page, plain[i])
		}
	}
}

// manyPages returns a function that scans n pages, in pieces that cut headers.
func manyPages(tb testing.TB, n int) func() {
	page := threeRows
	page.Edit = func(header tf.Struct) {
		header.Struct(tf.HeaderData)[tf.DataStatistics] = tf.Struct{3: int64(0), 5: "zzzz", 6: "aaaa"}
	}
	file, chunk, _ := build(slices.Repeat([]tf.Page{page}, n)...)
	found := make([]pages.Page, 0, n)
	return func() {
		s := pages.NewScanner(chunk, true)
		found = found[:0]
		for piece := range slices.Chunk(file[chunk.Offset:], 4096) {
			found, _ = s.Feed(found, piece)
		}
		if len(found) != n {
			tb.Fatalf("found %d of %d pages", len(found), n)
		}
	}
}

func TestNoAllocationPerPage(t *testing.T) {
	if n := testing.AllocsPerRun(1, manyPages(t, 40_000)); n > 10 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkScan10000Pages(b *testing.B) {
	scan := manyPages(b, 10_000)
	b.ReportAllocs()
	for b.Loop() {
		scan()
	}
}
