package footer

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pages"
)

// lastChunk returns column b of row group 1 in the edited sample.
func lastChunk(t *testing.T, edit func(*metadata.FileMetaData)) (Chunk, error) {
	f := must(open(edited(t, edit), nil))
	return f.Chunk(1, leaves(f)[1])
}

func TestChunkRanges(t *testing.T) {
	for name, c := range map[string]struct {
		writer                         string
		dictionary, data, size, values int64
		wantOffset, wantSize           int64
	}{
		"dictionary first":         {"", 10, 20, 30, 3, 10, 30},
		"dictionary offset of 0":   {"", 0, 20, 30, 3, 20, 30},
		"dictionary after data":    {"", 25, 20, 30, 3, 20, 30},
		"only a dictionary":        {"", 10, 0, 15, 0, 10, 15},
		"no pages":                 {"", 0, 0, 0, 0, 0, 0},
		"before PARQUET-816's fix": {"parquet-mr version 1.2.8", 10, 20, 30, 3, 10, 130},
		"after PARQUET-816's fix":  {"parquet-mr version 1.2.9", 10, 20, 30, 3, 10, 30},
	} {
		got, err := lastChunk(t, func(m *metadata.FileMetaData) {
			column := m.RowGroups[1].Columns[1].MetaData
			m.CreatedBy, m.RowGroups[1].NumRows, column.NumValues = &c.writer, c.values, c.values
			column.DictionaryPageOffset, column.DataPageOffset, column.TotalCompressedSize = &c.dictionary, c.data, c.size
		})
		if err != nil || got.Offset != c.wantOffset || got.Size != c.wantSize || got.Values != c.values || got.Decryptor != nil {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestPaddingStopsAtTheEndOfTheFile(t *testing.T) {
	f := File{size: 50, padded: true}
	if got := must(f.bound(pages.Chunk{Offset: 10, Size: 30, Values: 1}, nowhere)); got.Size != 40 {
		t.Errorf("the size is %d, want 40", got.Size)
	}
}

func TestBadChunks(t *testing.T) {
	for _, c := range []struct {
		code pages.Code
		edit func(m *metadata.FileMetaData)
	}{
		{pages.BadChunkRange, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.TotalCompressedSize = math.MaxInt64 }},
		{pages.BadChunkRange, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.TotalCompressedSize = -1 }},
		{pages.BadChunkRange, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.DataPageOffset = math.MinInt64 }},
		{pages.BadFooter, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.NumValues = -1 }},
		{pages.BadFooter, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData.Type++ }},
		{pages.BadFooter, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns[1].MetaData = nil }},
		{pages.BadFooter, func(m *metadata.FileMetaData) { m.RowGroups[1].Columns = m.RowGroups[1].Columns[:1] }},
		{pages.RowCountMismatch, func(m *metadata.FileMetaData) { m.RowGroups[1].NumRows++ }},
	} {
		_, err := lastChunk(t, c.edit)
		wantCorrupt(t, err, c.code, `row group 1, column "b"`)
	}
}

func TestChunkInAnotherFile(t *testing.T) {
	_, err := lastChunk(t, func(m *metadata.FileMetaData) { m.SetFilePath("part-0.parquet") })
	if e, ok := errors.AsType[*pages.UnsupportedError](err); !ok || e.Column != "b" {
		t.Errorf("got %v", err)
	}
}

// walk finds every page of a file, and decrypts those that are encrypted.
func walk(t *testing.T, f *File, data []byte) (decrypted int) {
	t.Helper()
	for _, leaf := range leaves(f) {
		for group := range f.NumRowGroups() {
			chunk, err := f.Chunk(group, leaf)
			check(t, err)
			found, err := pages.NewScanner(chunk.Chunk, false).Feed(nil, data[chunk.Offset:][:chunk.Size])
			check(t, err)
			if len(found) == 0 && chunk.Values > 0 {
				t.Errorf("%+v has no pages", chunk)
			}
			for _, page := range found {
				if chunk.Decryptor != nil {
					_, err := chunk.Decryptor.Body(module(data[page.Body:]), page.Ordinal)
					check(t, err)
					decrypted++
				}
			}
		}
	}
	return decrypted
}

func TestEveryChunkOfTheCorpus(t *testing.T) {
	corpus := testenv.Shared(t, "corpus")
	paths := append(must(filepath.Glob(corpus+"/*/*.parquet")), must(filepath.Glob(corpus+"/*/*/*.parquet"))...)
	if len(paths) == 0 {
		t.Fatal("the corpus has no files")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			data := must(os.ReadFile(path))
			f, err := open(data, nil)
			check(t, err)
			walk(t, f, data)
		})
	}
}
