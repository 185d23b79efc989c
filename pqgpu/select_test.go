package pqgpu_test

import (
	"bytes"
	"io"
	"math"
	"slices"
	"sync"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// grid returns three row groups of two pages of five rows. Column a counts from 0,
// b from 100 and c from 200.
func grid() (file testfile.File) {
	for _, name := range all("a", "b", "c") {
		file.Schema = append(file.Schema, testfile.Required(name, types.Int32))
	}
	for row := 0; row < 30; row += 10 {
		var group testfile.RowGroup
		for first := row; first < 300; first += 100 {
			group = append(group, testfile.Chunk{Pages: all(ints(sequence(first, first+5)...), ints(sequence(first+5, first+10)...))})
		}
		file.RowGroups = append(file.RowGroups, group)
	}
	return file
}

// spy counts how often each byte is read.
type spy struct {
	io.ReaderAt
	mu    sync.Mutex
	reads []int
}

func (s *spy) ReadAt(data []byte, offset int64) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range data {
		s.reads[int(offset)+i]++
	}
	return s.ReaderAt.ReadAt(data, offset)
}

// At makes it pass for a memory map, however long its reads take.
func (*spy) At(int) byte { return 0 }

func TestUnselectedColumnsAndRowGroupsCostNoReads(t *testing.T) {
	data, offsets := grid().Build()
	want, total := make([]int, len(data)), int64(0)
	for _, chunks := range all(offsets[0], offsets[2]) {
		for at := chunks[1][0]; at < chunks[2][0]; at++ {
			want[at], total = 1, total+1
		}
	}
	eachBackend(t, func(t rig) {
		source := &spy{ReaderAt: bytes.NewReader(data), reads: make([]int, len(data))}
		f := columntest.Must(pqgpu.OpenReader(t.Context(), source, int64(len(data))))
		clear(source.reads)
		if f.Schema().NumFields() != 3 || f.NumRows() != 30 || f.NumRowGroups() != 3 {
			t.Errorf("%d rows in %d row groups of %v", f.NumRows(), f.NumRowGroups(), f.Schema())
		}
		t.read(f, pqgpu.WithColumns())
		r := t.read(f, pqgpu.WithColumns("b"), pqgpu.WithRowGroups(2, 0))
		if !slices.Equal(source.reads, want) || r.stats.BytesRead != total {
			t.Errorf("%d bytes were read, want %d:\n got %v\nwant %v", r.stats.BytesRead, total, source.reads, want)
		}
	})
}

func TestColumnsComeInTheOrderNamed(t *testing.T) {
	reads(t, grid(), "[200,201] [0,1]", pqgpu.WithColumns("c", "a"), pqgpu.WithRows(0, 2))
}

func TestNoColumnsGiveOnlyNumbersOfRows(t *testing.T) {
	eachBackend(t, func(t rig) {
		f, options := open(t, grid().Bytes()), all(pqgpu.WithColumns(), pqgpu.WithRows(3, 21))
		results := all(t.read(f, options...))
		if t.backend == pqgpu.GPU {
			results = append(results, t.tryBatches(f, options...))
		}
		for _, r := range results {
			if r.err != nil || !slices.Equal(r.sizes(), all(18)) || r.schema.NumFields() != 0 {
				t.Errorf("batches of %v rows of %v, and %v", r.sizes(), r.schema, r.err)
			}
		}
	})
}

func TestABatchSpansSmallRowGroupsUnlessTheyHaveDictionaries(t *testing.T) {
	eachBackend(t, func(t rig) {
		f := open(t, grid().Bytes())
		if sizes := slices.Concat(t.read(f).sizes(), t.read(f, pqgpu.WithDictionaries("a")).sizes()); !slices.Equal(sizes, all(30, 10, 10, 10)) {
			t.Errorf("batches of %v rows", sizes)
		}
	})
}

func TestRowRangesThatStartAndEndInsidePages(t *testing.T) {
	edges := all(0, 1, 4, 5, 6, 10, 13, 29, 30, 31, math.MaxInt)
	eachBackend(t, func(t rig) {
		f := open(t, grid().Compressed(codecs.Snappy).Bytes())
		for i, from := range edges {
			for _, to := range edges[i:] {
				got := t.read(f, pqgpu.WithColumns("a"), pqgpu.WithRows(int64(from), int64(to))).json()
				if want := jsonOf(sequence(from, min(to, 30))); got != want {
					t.Errorf("rows [%d, %d): got %s", from, to, got)
				}
			}
		}
	})
}

func TestRowsAreCountedThroughTheSelectedRowGroups(t *testing.T) {
	reads(t, grid(), "[8,9,20,21]", pqgpu.WithColumns("a"), pqgpu.WithRowGroups(2, 0), pqgpu.WithRows(8, 12))
	reads(t, grid(), "[] [] []", pqgpu.WithRowGroups())
}

func TestBadOptionsAreNamed(t *testing.T) {
	eachBackend(t, func(t rig) {
		f := open(t, grid().Bytes())
		for words, option := range map[string]pqgpu.ReadOption{
			`no column "z"`:         pqgpu.WithColumns("a", "z"),
			`no column "a.b"`:       pqgpu.WithColumns("a.b"),
			`"b" is selected twice`: pqgpu.WithColumns("b", "a", "b"),
			`no column "y"`:         pqgpu.WithDictionaries("y"),
			"no row group 3":        pqgpu.WithRowGroups(3),
			"no row group -1":       pqgpu.WithRowGroups(-1),
			"1 is selected twice":   pqgpu.WithRowGroups(1, 0, 1),
			"[5, 4)":                pqgpu.WithRows(5, 4),
			"[-1, 4)":               pqgpu.WithRows(-1, 4),
			"the memory limit is 0": pqgpu.WithMemoryLimit(0),
			"9 is not a time unit":  pqgpu.WithInt96Unit(9),
			"unknown backend 7":     pqgpu.WithBackend(7),
		} {
			mentions(t, t.try(f, option).err, words)
		}
	})
}
