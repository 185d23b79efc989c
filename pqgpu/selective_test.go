package pqgpu_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// randomSelection returns options that choose among all of a file's rows, and the numbers of those that they leave.
func randomSelection(r *rand.Rand, whole randomfile.Result) (options []pqgpu.ReadOption, rows []int64) {
	oneIn := 1 << r.IntN(9)
	byIndices := r.IntN(2) == 0
	for row := range int64(len(whole.Rows)) {
		if !byIndices || r.IntN(oneIn) == 0 {
			rows = append(rows, row)
		}
	}
	if byIndices {
		options = append(options, pqgpu.WithRowIndices(rows))
	}
	if from := r.Int64N(int64(len(whole.Rows)) + 1); r.IntN(4) == 0 {
		to := from + r.Int64N(int64(len(whole.Rows))+1)
		options, rows = append(options, pqgpu.WithRows(from, to)), slices.DeleteFunc(rows, func(row int64) bool { return row < from || row >= to })
	}
	if !byIndices || r.IntN(2) == 0 {
		f := randomfilter.New(r, whole.Schema, whole.Rows)
		options, rows = append(options, pqgpu.WithFilter(f.Predicate)), slices.DeleteFunc(rows, func(row int64) bool { return !f.Keeps(whole.Rows[row]) })
	}
	if oneIn := 1 + r.IntN(100); r.IntN(2) == 0 {
		var deleted []int64
		for _, row := range r.Perm(len(whole.Rows)) {
			if r.IntN(oneIn) == 0 || oneIn%4 == 0 && row/200%2 == 0 {
				deleted = append(deleted, int64(row))
			}
		}
		options = append(options, deleting(deleted...))
		rows = slices.DeleteFunc(rows, func(row int64) bool { return slices.Contains(deleted, row) })
	}
	if offset := r.IntN(len(rows) + 2); r.IntN(4) == 0 {
		options, rows = append(options, pqgpu.WithOffset(int64(offset))), rows[min(offset, len(rows)):]
	}
	if limit := r.IntN(len(rows) + 2); r.IntN(3) == 0 {
		options, rows = append(options, pqgpu.WithLimit(int64(limit))), rows[:min(limit, len(rows))]
	}
	if r.IntN(3) == 0 {
		options = append(options, pqgpu.WithStringViews())
	}
	if r.IntN(3) == 0 {
		options = append(options, pqgpu.WithBatchSize(1+r.IntN(2*len(rows)+1)))
	}
	if r.IntN(5) == 0 {
		options = append(options, pqgpu.WithoutStatistics())
	}
	return options, rows
}

var shortPath = strings.NewReplacer(".list.element", "", ".key_value", "")

// randomRead returns options that choose among a file's rows and columns, and the rows that they give.
func randomRead(r *rand.Rand, file *randomfile.File, own *arrow.Schema, whole randomfile.Result) ([]pqgpu.ReadOption, []any) {
	columns := file.Select(r)
	columns.RowGroups, columns.Rows = nil, nil
	options, rows := randomSelection(r, whole)
	want, every := make([]any, len(rows)), file.Expect(columns).Rows
	numbered := r.IntN(2) == 0
	for i, row := range rows {
		if want[i] = every[row]; numbered {
			want[i] = append(slices.Clone(every[row].([]any)), string(binary.LittleEndian.AppendUint64(nil, uint64(row))))
		}
	}
	if numbered {
		options = append(options, pqgpu.WithRowPositions("position"))
	}
	if r.IntN(3) == 0 { // Its own schema must change nothing.
		options = append(options, pqgpu.WithSchema(own))
		for i, name := range columns.Columns {
			columns.Columns[i] = shortPath.Replace(name)
		}
		for i, name := range columns.Dictionaries {
			columns.Dictionaries[i] = shortPath.Replace(name)
		}
	}
	return append(options, optionsOf(columns)...), want
}

func TestEverySelectionIsAFullReadFilteredAfterwards(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range t.seeds() {
			levels := all(300, 1500, 1500, 8000)[seed%4]
			file, r := columntest.Must(randomfile.New(seed, levels, parquet.WithPageIndexEnabled(seed%3 > 0))), rand.New(rand.NewPCG(seed, 15))
			f, whole := open(t, file.Bytes), file.Expect(randomfile.Selection{})
			for round := range 4 {
				options, want := randomRead(r, file, f.Schema(), whole)
				if round%2 == 1 { // With any limit a filter has a first pass.
					options = slices.Insert(options, 0, pqgpu.WithLimit(math.MaxInt64-1))
				}
				var got result
				switch limited := append(slices.Clone(options), pqgpu.WithMemoryLimit(10*int64(levels)<<r.IntN(12))); {
				case (int(seed)+round)%4 == 0:
					if err := randomfile.Compare(t.readSplits(&bucket{objects: map[string][]byte{"f": file.Bytes}}, 1, options...), want); err != nil {
						t.Fatalf("seed %d, round %d, in splits: %v\n%v", seed, round, err, file)
					}
					continue
				case t.backend == pqgpu.GPU && round < 2:
					got = t.tryBatches(f, limited...)
				default:
					got = t.try(f, limited...)
				}
				if err := errors.Join(got.err, randomfile.Compare(got.rows(), want)); err != nil {
					t.Fatalf("seed %d, round %d: %v\n%v", seed, round, err, file)
				}
			}
		}
	})
}

// unsorted returns events whose ids are in no order, so that statistics rule nothing out.
func unsorted(rows int) []event {
	r := rand.New(rand.NewPCG(1, 6))
	events := newEvents(r, 0, rows)
	for i := range events {
		events[i].id = i * 7919 % rows
	}
	return events
}

func TestARareMatchReadsOnlyItsPagesOfTheOtherColumns(t *testing.T) {
	const rows = 60_000
	events := unsorted(rows)
	data, rare := eventFile(events, rows/2, parquet.WithDataPageSize(8<<10)), condition{holds: func(e event) bool { return e.id == 31_234 }}
	eachBackend(t, func(t rig) {
		got := t.read(open(t, data), where("id = 31234"), pqgpu.WithColumns("id", "tags"))
		if err := randomfile.Compare(got.rows(), rare.expect(events)); err != nil {
			t.Fatal(err)
		}
		if s := got.stats; s.BytesRead > 10*rows || s.BytesSkipped < int64(len(data))/2 || s.RowsSkipped+s.RowsRejected != rows-1 {
			t.Errorf("of %d bytes: %+v", len(data), s)
		}
	})
}

func TestAFilterThatMostRowsPassReadsEachByteAboutOnce(t *testing.T) {
	const rows = 60_000
	data := eventFile(unsorted(rows), rows/20)
	got := rig{T: t, backend: pqgpu.CPU}.read(open(t, data), where("id != 5"), pqgpu.WithoutStatistics())
	if got.numRows() != rows-1 || got.stats.BytesRead > int64(len(data))*9/8 {
		t.Errorf("%d rows of %d bytes: %+v", got.numRows(), len(data), got.stats)
	}
}

func TestRowsByNumberCostTheirPages(t *testing.T) {
	const pageSize = 8 * 2000
	data := readtest.Counting(2, 50, 2000).Bytes() // It has no offset index.
	eachBackend(t, func(t rig) {
		f := open(t, data)
		for want, option := range map[string]pqgpu.ReadOption{
			"[7,150000,199999]": pqgpu.WithRowIndices([]int64{7, 150_000, 199_999}), "[99999,100000]": pqgpu.WithRows(99_999, 100_001), "[0,1]": pqgpu.WithLimit(2),
		} {
			if s := t.gives(f, want, option).stats; s.BytesRead > 4*pageSize || s.Pages > 3 {
				t.Errorf("%s: %+v", want, s)
			}
		}
		t.gives(f, "[]", pqgpu.WithRowIndices(nil))
		t.gives(f, "[100003]", pqgpu.WithRowIndices([]int64{3}), pqgpu.WithRowGroups(1))
		mentions(t, t.try(f, pqgpu.WithRowIndices([]int64{5, 5})).err, "must ascend")
		mentions(t, t.try(f, pqgpu.WithRowIndices([]int64{-1})).err, "no row -1")
		mentions(t, t.try(f, pqgpu.WithRowIndices([]int64{200_000})).err, "no row 200000")
		mentions(t, t.try(f, pqgpu.WithLimit(-1)).err, "limit")
	})
}

func TestALimitStopsTheWorkOfAFilter(t *testing.T) {
	data := readtest.Counting(40, 10, 20_000).Bytes()
	if s := (rig{T: t, backend: pqgpu.CPU}).gives(open(t, data), "[0,2,3]", where("n != 1"), pqgpu.WithLimit(3)).stats; s.BytesRead > int64(len(data))/4 {
		t.Errorf("of %d bytes: %+v", len(data), s)
	}
}

// distant is a file that is slow to answer.
type distant struct {
	io.ReaderAt
	requests atomic.Int64
}

func (d *distant) ReadAt(data []byte, offset int64) (int, error) {
	d.requests.Add(1)
	time.Sleep(5 * time.Millisecond)
	return d.ReaderAt.ReadAt(data, offset)
}

func TestASlowSourceIsNotAskedForEachPageHeader(t *testing.T) {
	data := readtest.Counting(1, 100, 2000).Bytes()
	source := &distant{ReaderAt: bytes.NewReader(data)}
	f := columntest.Must(pqgpu.OpenReader(context.Background(), source, int64(len(data))))
	got := rig{T: t, backend: pqgpu.CPU}.read(f, pqgpu.WithRowIndices([]int64{7, 199_999}))
	if got.json() != "[7,199999]" || source.requests.Load() > 10 || got.stats.Pages != 2 {
		t.Errorf("%s in %d requests: %+v", got.json(), source.requests.Load(), got.stats)
	}
}

func TestADictionaryWithoutAMatchRulesOutItsRowGroup(t *testing.T) {
	data := eventFile(newEvents(rand.New(rand.NewPCG(1, 7)), 0, 30_000), 10_000)
	eachBackend(t, func(t rig) {
		for text, skipped := range map[string]int64{
			"kind = 'head'": 3, "kind like '%a%' or id < 0": 3, "kind ilike 'P_T' and id < 3": 0, "id < 3 and (kind = 'head' or kind is null)": 0,
		} {
			s := t.read(open(t, data), where(text)).stats
			if s.RowGroupsSkippedByDictionary != skipped || skipped > 0 && s.BytesRead > int64(len(data))/20 {
				t.Errorf("%s: %+v", text, s)
			}
		}
	})
}

func TestAChunkThatLeavesItsDictionaryIsSearchedToItsEnd(t *testing.T) {
	const encodingStats = 13
	file := testfile.Column(testfile.Required("s", types.ByteArray), testfile.DictionaryPage("a", "z"),
		testfile.DataPage(encodings.RLEDict, 2, testfile.Indices(1, 0, 1)), testfile.PlainPage("m"))
	eachBackend(t, func(t rig) {
		t.expect(file.Bytes(), `["bQ=="]`, where("s = x'6d'"))
		lying := file
		lying.RowGroups = []testfile.RowGroup{{{Pages: file.RowGroups[0][0].Pages, Edit: func(meta testfile.Struct) {
			meta[encodingStats] = testfile.List{testfile.Struct{1: int(testfile.V1), 2: int(encodings.RLEDict), 3: 2}}
		}}}}
		t.expect(lying.Bytes(), `["bQ=="]`, where("contains(s, 'm')"))
	})
}

func TestTwoPassesReportDamageAfterTheRowsBeforeIt(t *testing.T) {
	file := readtest.Counting(3, 2, 3)
	file.RowGroups[1][0].Pages[1] = testfile.DataPage(encodings.Plain, 3, []byte{1})
	eachBackend(t, func(t rig) {
		got := t.try(open(t, file.Bytes()), where("n != 1"), pqgpu.WithLimit(100))
		if corrupt := as[*pqgpu.CorruptError](t, got.err); corrupt.Code != pages.TooFewValues || got.json() != "[0,2,3,4,5,6,7,8]" {
			t.Errorf("%s, and then %v", got.json(), got.err)
		}
	})
}

func TestFilteredReadsTakeTurnsInABudget(t *testing.T) {
	f, shared := open(t, readtest.Counting(4, 10, 2000).Bytes()), pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(1<<20))
	counters := make([]*counter, 12)
	for i := range counters {
		counters[i] = &counter{next: int64(i), RecordReader: columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(pqgpu.CPU), shared, where(fmt.Sprint("n >= ", i))))}
	}
	for _, c := range slices.Concat(counters, counters) {
		c.step(t)
	}
	for _, c := range counters {
		for c.step(t) {
			continue
		}
		if c.Release(); c.Err() != nil || c.next != 80_000 {
			t.Errorf("%d rows, and then %v", c.next, c.Err())
		}
	}
}

func TestAnOffsetIndexThatMisplacesAPageOfListsIsAnError(t *testing.T) {
	const rows, pageRows, offsetIndexRow = 6400, 320, 0x16
	events := newEvents(rand.New(rand.NewPCG(1, 7)), 0, rows)
	for i := range events {
		events[i].tags = all("0123456789abcdef", "0123456789abcdef")
	}
	data := eventFile(events, rows, parquet.WithBatchSize(2*pageRows), parquet.WithDataPageSize(1))
	firstRow := func(row int64) []byte { return append(binary.AppendVarint([]byte{offsetIndexRow}, row), 0) }
	copy(data[bytes.LastIndex(data, firstRow(10*pageRows)):], firstRow(10*pageRows-16))
	eachBackend(t, func(t rig) {
		f, row := open(t, data), pqgpu.WithRows(10*pageRows+50, 10*pageRows+51)
		mentions(t, t.try(f, row).err, "tags", "offset index")
		if got := t.read(f, row, pqgpu.WithoutStatistics()).numRows(); got != 1 {
			t.Errorf("%d rows without the index", got)
		}
	})
}
