package footer

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
)

// sameAsDecoded fails the test unless a footer's index agrees with arrow-go's decoding of it.
func sameAsDecoded(t *testing.T, f *File) {
	t.Helper()
	decoded := must(Adopt(f.Whole(), f.size))
	if f.NumRowGroups() != decoded.NumRowGroups() {
		t.Fatalf("%d row groups, want %d", f.NumRowGroups(), decoded.NumRowGroups())
	}
	for _, leaf := range leaves(f) {
		for group := range f.NumRowGroups() {
			describe := func(f *File) string {
				chunk, err := f.Chunk(group, leaf)
				c, _ := f.Column(group, leaf.Column)
				return fmt.Sprint(f.Rows(group), chunk, err != nil, c.OffsetIndex, c.ColumnIndex, c.BloomFilter, c.Statistics())
			}
			if got, want := describe(f), describe(decoded); got != want {
				t.Fatalf("row group %d, %s:\n got %s\nwant %s", group, leaf.Path, got, want)
			}
		}
	}
}

func TestEveryWritersFooterIsIndexed(t *testing.T) {
	for _, path := range must(filepath.Glob(testenv.Shared(t, "corpus") + "/*/*.parquet")) {
		f := must(open(must(os.ReadFile(path)), nil))
		if f.data == nil {
			t.Errorf("%s was decoded whole", path)
		}
		sameAsDecoded(t, f)
	}
}

func TestColumnHasWhatArrowGoDecodes(t *testing.T) {
	f := must(open(edited(t, func(m *metadata.FileMetaData) {
		c := m.RowGroups[1].Columns[1]
		c.OffsetIndexOffset, c.OffsetIndexLength, c.ColumnIndexOffset, c.ColumnIndexLength = new(int64(1)), new(int32(2)), new(int64(3)), new(int32(4))
		c.MetaData.BloomFilterOffset, c.MetaData.BloomFilterLength = new(int64(5)), new(int32(6))
		s := c.MetaData.Statistics
		s.MinValue, s.MaxValue, s.Min, s.Max = []byte{}, []byte("b"), []byte("c"), nil
		s.NullCount, s.NanCount, s.IsMinValueExact = nil, new(int64(7)), new(false)
	}), nil))
	c := must(f.Column(1, 1))
	want := Statistics{Min: []byte{}, Max: []byte("b"), DeprecatedMin: []byte("c"), Inexact: true, Nulls: Unknown, NaNs: 7}
	if got := c.Statistics(); !reflect.DeepEqual(got, want) || fmt.Sprint(c.OffsetIndex, c.ColumnIndex, c.BloomFilter) != "{1 2} {3 4} {5 6}" {
		t.Errorf("got %+v in %+v", got, c)
	}
}

// manyRowGroups returns a file whose footer has n row groups, each with its number as its rows.
func manyRowGroups(t testing.TB, n int, maximum []byte) []byte {
	return edited(t, func(m *metadata.FileMetaData) {
		first := *m.RowGroups[0]
		first.Columns[0].MetaData.Statistics.MaxValue, m.RowGroups = maximum, nil
		for first.NumRows = range int64(n) {
			m.RowGroups = append(m.RowGroups, new(first))
		}
	})
}

func TestSegmentsOfALargeFooterAreJoinedWhateverTheirGuesses(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(7))
	small := must(open(sample(t), nil))
	decoy := small.data[small.groups[0].start:small.groups[1].end]
	for name, maximum := range map[string][]byte{
		"no false starts":          make([]byte, 2000),
		"row groups in statistics": bytes.Repeat(decoy, 8),
		"nothing but false starts": bytes.Repeat(decoy[:3], 700),
	} {
		f := must(open(manyRowGroups(t, 500, maximum), nil))
		if f.data == nil || f.NumRowGroups() != 500 || f.Rows(499) != 499 {
			t.Fatalf("%s: %d row groups; indexed: %t", name, f.NumRowGroups(), f.data != nil)
		}
		sameAsDecoded(t, f)
	}
}

func TestIndexAcceptsOnlyWhatArrowGoDoes(t *testing.T) {
	good := must(open(sample(t), nil)).data
	indexed := 0
	for i := range good {
		for b := i % 3; b < 256; b += 3 {
			footer := slices.Concat(good[:i], []byte{byte(b)}, good[i+1:])
			if f, err := open(withFooter([]byte(plainMagic), footer), nil); err == nil && f.data != nil {
				indexed++
				sameAsDecoded(t, f)
			}
		}
	}
	if indexed < len(good) {
		t.Errorf("only %d changed footers were indexed", indexed)
	}
}

func BenchmarkRead(b *testing.B) {
	data := manyRowGroups(b, 12_000, []byte("max"))
	for b.Loop() {
		must(open(data, nil))
	}
}
