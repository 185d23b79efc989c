package pqgpu_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// manyChunks returns a file of so many columns and row groups, with some rows in each.
func manyChunks(columns, groups, rows int) []byte {
	file := copies(columns, number, ints(sequence(0, rows)...))
	file.RowGroups = slices.Repeat(file.RowGroups, groups)
	return file.Bytes()
}

func TestAChunkCostsFewAllocations(t *testing.T) {
	const columns, groups = 16, 2000
	f := open(t, manyChunks(columns, groups, 10))
	allocations := testing.AllocsPerRun(3, func() {
		for _, err := range pqgpu.Records(t.Context(), f, pqgpu.WithBackend(pqgpu.CPU)) {
			columntest.Must(0, err)
		}
	})
	if each := allocations / (columns * groups); each > 2 {
		t.Errorf("%.1f allocations for each", each)
	}
}

type delayed struct {
	io.ReaderAt
	calls atomic.Int64
}

func (d *delayed) ReadAt(data []byte, offset int64) (int, error) {
	d.calls.Add(1)
	time.Sleep(5 * time.Millisecond)
	return d.ReaderAt.ReadAt(data, offset)
}

// A busy machine can make the reader seem to have a low rate, which gives smaller calls. So the fewest of several reads count.
func TestASlowReadersRequestsAreMerged(t *testing.T) {
	data := manyChunks(16, 1000, 100)
	eachBackend(t, func(t rig) {
		t.pooled()
		var calls []int64
		for len(calls) == 0 || slices.Min(calls) > 12 {
			source := &delayed{ReaderAt: bytes.NewReader(data)}
			f := columntest.Must(pqgpu.OpenReader(t.Context(), source, int64(len(data))))
			got := t.read(f, pqgpu.WithColumns("c1", "c7", "c12"))
			if calls = append(calls, source.calls.Load()); got.numRows() != 100_000 || slices.Max(calls) > 100 || len(calls) > 200 {
				t.Fatalf("%d rows take %v calls", got.numRows(), calls)
			}
		}
	})
}

// footerCounter counts the bytes that are read of its files' footers. Those of pages depend on the latency that a read has measured.
type footerCounter struct {
	*bucket
	start int64
	bytes atomic.Int64
}

func (c *footerCounter) ReadRange(ctx context.Context, object pqgpu.Object, data []byte, offset int64) error {
	c.bytes.Add(max(offset+int64(len(data))-max(offset, c.start), 0))
	return c.bucket.ReadRange(ctx, object, data, offset)
}

func TestAShuffledReadTakesEachFooterAboutTwiceThoughFewAreKept(t *testing.T) {
	const files, groups = 20, 30
	data := manyChunks(200, groups, 1)
	footer := int64(binary.LittleEndian.Uint32(data[len(data)-8:])) + 8
	b := &footerCounter{bucket: &bucket{objects: map[string][]byte{}}, start: int64(len(data)) - footer}
	for i := range files {
		b.objects[fmt.Sprint(i)] = data
	}
	r := onCPU(t)
	got := r.read(r.dataset(b, "."), pqgpu.WithShuffledRowGroups(1), pqgpu.WithMemoryLimit(16<<20), pqgpu.WithColumns("c5"))
	if times := float64(b.bytes.Load()) / float64(files*footer); got.numRows() != files*groups || times <= 1 || times > 3 {
		t.Errorf("%d rows take each footer %.2f times", got.numRows(), times)
	}
}

func TestAJoinedBatchHasEachDictionaryValueOnce(t *testing.T) {
	const groups, entries = 40, 3000
	words := make([]string, entries)
	for i := range words {
		words[i] = fmt.Sprintf("%0100d", i)
	}
	file := fileOf(all(number, text), all(ints(0, 1, 1, 0)), all(testfile.DictionaryPage(words...), testfile.IndexPage(12, 5, 7, 2999, 7)))
	file.RowGroups = slices.Repeat(file.RowGroups, groups)
	f, name := open(t, file.Bytes()), func(i int) string { return open(t, file.Bytes()).Schema().Field(i).Name }
	options := all(pqgpu.WithDictionaries(name(1)), pqgpu.WithFilter(filter.Equal(name(0), 1)), pqgpu.WithBatchSize(1000))
	eachBackend(t, func(t rig) {
		results := all(t.read(f, options...))
		if t.backend == pqgpu.GPU {
			results = append(results, t.tryBatches(f, options...))
		}
		for _, got := range results {
			column := got.records[0].Column(1).(*array.Dictionary)
			if len(got.records) != 1 || column.Len() != 2*groups || column.Dictionary().Len() != 2 {
				t.Fatalf("batches of %v rows, with a dictionary of %d", got.sizes(), column.Dictionary().Len())
			}
			for i := range column.Len() {
				if value := column.Dictionary().ValueStr(column.GetValueIndex(i)); value != words[all(7, 2999)[i%2]] {
					t.Fatalf("row %d is %s", i, value)
				}
			}
		}
	})
}

func TestAThousandTextTestsKeepToTheLimitAndTheDeadline(t *testing.T) {
	const limit = 16 << 20
	f := open(t, testfile.Column(text, slices.Repeat(all(strs(slices.Repeat(all(strings.Repeat("ab", 500)), 500)...)), 16)...).Bytes())
	var terms []filter.Predicate
	for i := range 1000 {
		terms = append(terms, filter.Contains(f.Schema().Field(0).Name, fmt.Sprint("q", i)))
	}
	r, options := onCPU(t), all(pqgpu.WithFilter(filter.Or(terms...)), pqgpu.WithMemoryLimit(limit), pqgpu.WithBackend(pqgpu.CPU))
	r.peak()
	if got, peak := r.read(f, options...), r.peak(); got.numRows() != 0 || peak > limit {
		t.Errorf("%d rows take %d bytes", got.numRows(), peak)
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	for _, err := range pqgpu.Records(ctx, f, options...) {
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	}
}

func TestBatchesThatTheCallerKeepsDoNotCount(t *testing.T) {
	f := open(t, readtest.Counting(2, 2, 20_000).Bytes())
	eachBackend(t, func(t rig) {
		reader := columntest.Must(f.Batches(t.Context(), pqgpu.WithBackend(t.backend), pqgpu.WithBatchSize(1001)))
		defer reader.Release()
		for reader.Next() {
			reader.Batch().Retain()
			t.Cleanup(reader.Batch().Release)
		}
		if held := reader.Stats().MemoryHeld; held != 0 || reader.Err() != nil {
			t.Errorf("the read ends with %v, and holds %d bytes", reader.Err(), held)
		}
	})
}

func TestPageMemoryHoldsUnderAnyMemoryLimit(t *testing.T) {
	f := open(t, manyChunks(10, 1, 50_000), pqgpu.WithLimits(pqgpu.Limits{PageMemory: 1 << 20}))
	eachBackend(t, func(t rig) { mentions(t, t.try(f).err, "a page of each column") })
}

func TestReadsUsedByTurnsInTheAdvisedBudgetFetchTheirBytesOnce(t *testing.T) {
	const reads = 8
	data, shared := readtest.Counting(4, 40, 10_000).Bytes(), pqgpu.NewMemoryBudget(reads*16<<20)
	f, counters := open(t, data), make([]*counter, reads)
	for i := range counters {
		counters[i] = &counter{RecordReader: columntest.Must(f.Records(t.Context(),
			pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithMemoryBudget(shared), pqgpu.WithBatchSize(20_000)))}
		defer counters[i].Release()
	}
	for more := true; more; {
		for _, c := range counters {
			more = c.step(t)
		}
	}
	for _, c := range counters {
		if read := c.Stats().BytesRead; c.Err() != nil || c.next != f.NumRows() || read > int64(len(data))*5/4 {
			t.Errorf("%d rows take %d bytes of %d, and end with %v", c.next, read, len(data), c.Err())
		}
	}
}

func TestAVeryWideFileKeepsToTheLimit(t *testing.T) {
	const limit = 96 << 20 // One row group at a time takes about half of that.
	r, f := onCPU(t), open(t, manyChunks(20_000, 8, 100))
	r.pooled()
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var most int64
	var held arrow.RecordBatch
	before := live()
	peak := r.stream(f, func(record arrow.RecordBatch) {
		if record.Retain(); held != nil {
			held.Release()
		}
		held = record
		most = max(most, live())
	}, pqgpu.WithMemoryLimit(limit))
	withRecord := live()
	held.Release()
	held = nil
	callers := withRecord - live() // The limit does not count a record that the caller has.
	if heap := most - before - callers; heap > limit || peak > limit {
		t.Errorf("the read takes %d bytes in Go's heap, and %d of buffers", heap, peak)
	}
}
