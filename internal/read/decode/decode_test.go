package decode_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	tf "github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

const plenty = 1 << 30

// measured returns a range's progress before any page, and a run for each page of each column.
func measured(t *testing.T, q backend.Queue, r *plan.Range) (*decode.Progress, [][]*measure.Run) {
	chunks := readtest.Chunks(r)
	runs := readtest.Runs(t, q, r, chunks)
	readtest.Measure(t, q, slices.Concat(runs...)...)
	p := decode.NewProgress(r, chunks, &limit.Default)
	t.Cleanup(p.Release)
	return p, runs
}

func allRows(t *testing.T, q backend.Queue, file tf.File) (all []*decode.Rows) {
	for _, r := range readtest.Ranges(file.Bytes()) {
		p, runs := measured(t, q, &r)
		all = append(all, columntest.Must(p.Accept(slices.Concat(runs...), true)))
	}
	return all
}

// batches returns the first column of each batch of some rows.
func batches(t *testing.T, q backend.Queue, rows []*decode.Rows, size, batchRows int64) (all []arrow.Array) {
	form := &decode.Form{Records: true, BatchRows: batchRows}
	form.Allocator = memory.DefaultAllocator
	b := decode.NewBatcher(rows, decode.Batching{Form: form, Size: size, MostSize: size, Grant: account.Open(plenty, nil).Grant()})
	defer b.Release()
	for !b.IsDone() {
		for _, made := range columntest.Must(b.Next(t.Context(), q)) {
			t.Cleanup(made.Release)
			all = append(all, made.Record.Column(0))
		}
	}
	return all
}

// lengths returns those of batches whose rows must hold their own numbers.
func lengths(t *testing.T, batches []arrow.Array) (all []int) {
	var next int64
	for _, batch := range batches {
		for _, value := range batch.(*array.Int64).Int64Values() {
			if next++; value != next-1 {
				t.Fatalf("row %d holds %d", next-1, value)
			}
		}
		all = append(all, batch.Len())
	}
	return all
}

func TestRowsAreReadyOnceEveryColumnHasThem(t *testing.T) {
	file := readtest.Counting(1, 10, 100)
	file.Schema = append(file.Schema, tf.Required("m", parquet.Types.Int64))
	file.RowGroups[0] = append(file.RowGroups[0], readtest.Counting(1, 4, 250).RowGroups[0][0])
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		p, runs := measured(t, q, &readtest.Ranges(file.Bytes())[0])
		if rows, err := p.Accept(runs[0][:3], false); rows != nil || err != nil {
			t.Errorf("with one column: %v, %v", rows, err)
		}
		for _, step := range []struct {
			runs     []*measure.Run
			from, to int64
		}{{runs[1][:1], 0, 250}, {runs[1][1:], 250, 300}, {runs[0][3:], 300, 1000}} {
			rows := columntest.Must(p.Accept(step.runs, step.to == 1000))
			if rows.Release(); rows.From != step.from || rows.To != step.to {
				t.Errorf("rows [%d, %d) are ready, want [%d, %d)", rows.From, rows.To, step.from, step.to)
			}
		}
	})
}

func TestAListsLastRowWaitsForTheNextPage(t *testing.T) {
	file := tf.Column(tf.Repeated("l", parquet.Types.Int32),
		tf.PlainPage[int32](1, 2, 3).WithRep(1, 0, 0, 1).WithDef(1, 1, 1, 1),
		tf.PlainPage[int32](4, 5).WithRep(1, 1, 1).WithDef(1, 1, 1),
		tf.PlainPage[int32](6, 7).WithRep(1, 1, 0).WithDef(1, 1, 1))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		p, runs := measured(t, q, &readtest.Ranges(file.Bytes())[0])
		for i, want := range []string{"[[1]]", "", "[[2 3 4 5 6] [7]]"} {
			var got string
			if rows := columntest.Must(p.Accept(runs[0][i:i+1], i == 2)); rows != nil {
				got = batches(t, q, []*decode.Rows{rows}, plenty, 0)[0].String()
			}
			if got != want {
				t.Errorf("page %d gives %q, want %q", i, got, want)
			}
		}
	})
}

func TestABatchSpansRowGroups(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		if got := lengths(t, batches(t, q, allRows(t, q, readtest.Counting(30, 2, 5)), plenty, 0)); !slices.Equal(got, []int{300}) {
			t.Errorf("batches of %v rows", got)
		}
	})
}

func TestBatchesStayWithinTheirSizeAndEndWhereTheCallersDo(t *testing.T) {
	const size, batchRows = 3000, 70
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		got := lengths(t, batches(t, q, allRows(t, q, readtest.Counting(3, 2, 500)), size, batchRows))
		if len(got) > 2*8*3000/size || 8*slices.Max(got) > size || slices.ContainsFunc(got[:len(got)-1], func(n int) bool { return n%batchRows != 0 }) {
			t.Errorf("batches of %v rows", got)
		}
	})
}

func TestTheEarliestDamageIsReportedAfterTheRowsBeforeIt(t *testing.T) {
	good, short := tf.PlainPage[int32](1, 2), tf.DataPage(parquet.Encodings.Plain, 2, []byte{1})
	file := tf.File{
		Schema:    []tf.Node{tf.Required("late", parquet.Types.Int32), tf.Required("early", parquet.Types.Int32)},
		RowGroups: []tf.RowGroup{{{Pages: []tf.Page{good, good, short}}, {Pages: []tf.Page{good, short, good}}}},
	}
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		p, runs := measured(t, q, &readtest.Ranges(file.Bytes())[0])
		if rows, err := p.Accept(runs[0], false); rows != nil || err != nil {
			t.Errorf("while earlier damage may yet show: %v, %v", rows, err)
		}
		rows, err := p.Accept(runs[1], true)
		defer rows.Release()
		if corrupt, ok := errors.AsType[*pages.CorruptError](err); !ok || corrupt.Column != "early" || corrupt.Page != 1 || rows.To != 2 {
			t.Errorf("got %d rows and %v", rows.To, err)
		}
	})
}
