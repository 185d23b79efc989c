package pqgpu_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// listPages returns so many pages of some rows, each a list of one length.
func listPages(count, rows, length int) []testfile.Page {
	rep := make([]int, rows*length)
	for i := range rep {
		rep[i] = min(i%length, 1)
	}
	page := testfile.PlainPage(make([]int64, len(rep))...).WithDef(1, slices.Repeat(all(1), len(rep))...).WithRep(1, rep...)
	return slices.Repeat(all(page), count)
}

func TestABatchSizeKeepsTheLastRowsOfNoColumns(t *testing.T) {
	r, f := onCPU(t), open(t, ids(0, 10))
	for size, want := range map[int][]int{3: {3, 3, 3, 1}, 5: {5, 5}, 100: {10}} {
		if got := r.read(f, pqgpu.WithColumns(), pqgpu.WithBatchSize(size)).sizes(); !slices.Equal(got, want) {
			t.Errorf("batches of %v rows, want %v", got, want)
		}
	}
}

func TestAReadEndsAtAnyRowOfListsWhoseLengthsChange(t *testing.T) {
	pages := slices.Concat(listPages(20, 1000, 1), listPages(40, 10, 100), listPages(40, 1000, 1))
	r, f := onCPU(t), open(t, testfile.Column(testfile.Repeated("l", types.Int64), pages...).Bytes())
	for rows := 19_000; rows < 24_000; rows += 100 {
		if got := r.read(f, pqgpu.WithLimit(int64(rows)), pqgpu.WithMemoryLimit(256<<10<<(rows%3))).numRows(); got != rows {
			t.Errorf("%d rows of %d", got, rows)
		}
	}
}

func TestARangeThatEndsEarlyLeavesNoRequestBehind(t *testing.T) {
	long := strs(slices.Repeat(all(strings.Repeat("x", 60)), 500)...).WithDef(1, slices.Repeat(all(1), 500)...)
	late := append(all(strs().WithDef(1, make([]int, 50_000)...)), slices.Repeat(all(long), 100)...)
	file := copies(4, testfile.Optional("s", types.ByteArray), late...)
	file.Schema[0], file.RowGroups[0][0].Pages = testfile.Repeated("l", types.Int64), listPages(200, 500, 2)
	file.RowGroups = slices.Repeat(file.RowGroups, 2)
	data := file.Bytes()
	f := columntest.Must(pqgpu.OpenReader(t.Context(), &delayed{ReaderAt: bytes.NewReader(data)}, int64(len(data))))
	for to := 2000; to < 50_000; to += 2300 {
		rows := make([]int64, to+1)
		for i := range rows {
			rows[i] = int64(i)
		}
		rows[to] = 100_000
		if got := onCPU(t).read(f, pqgpu.WithRowIndices(rows), pqgpu.WithMemoryLimit(1<<20<<(to%5))).numRows(); got != len(rows) {
			t.Errorf("%d rows of %d", got, len(rows))
		}
	}
}

func TestADamagedDictionaryOutlivesItsPageGroup(t *testing.T) {
	good, indices := testfile.DictionaryPage("aa", "bb"), testfile.IndexPage(1, 0, 1, 1)
	bad := good
	bad.EditBody = func(body []byte) []byte { return append([]byte{200}, body[1:]...) }
	file := copies(2, text, good, indices)
	file.RowGroups[0][0].Pages = all(bad, indices)
	eachBackend(t, func(t rig) {
		for _, limit := range all[int64](1<<30, 16<<10, 1) {
			_ = as[*pqgpu.CorruptError](t, t.try(open(t, file.Bytes()), pqgpu.WithMemoryLimit(limit)).err)
		}
	})
}

func TestAFooterThatOverstatesItsPagesKeepsToTheLimit(t *testing.T) {
	const encodingStats, limit = 13, 1 << 20
	pages := append(all(testfile.DictionaryPage[int64](1)), slices.Repeat(all(testfile.PlainPage(make([]int64, 1000)...)), 2000)...)
	for _, lie := range all(
		func(meta testfile.Struct) { meta[testfile.ChunkDataOffset] = int64(15 << 20) },
		func(meta testfile.Struct) { meta[encodingStats] = testfile.List{testfile.Struct{1: 0, 2: 0, 3: 1}} },
	) {
		file := testfile.Column(testfile.Required("n", types.Int64), pages...)
		file.RowGroups[0][0].Edit = lie
		if peak := onCPU(t).stream(open(t, file.Bytes()), func(arrow.RecordBatch) {}, pqgpu.WithMemoryLimit(limit)); peak > 2*limit {
			t.Errorf("the read takes %d bytes", peak)
		}
	}
}
