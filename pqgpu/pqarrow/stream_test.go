package pqarrow_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"go.uber.org/goleak"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pqgpu/pqarrow"
)

const largeRows = 1 << 20

// The large files take several steps to read.
var (
	oneLargeGroup   = sync.OnceValue(func() []byte { return counting(1, largeRows) })
	manySmallGroups = sync.OnceValue(func() []byte { return counting(128, largeRows/128) })
)

func eachLargeFile(t *testing.T, test func(t *testing.T, data []byte)) {
	t.Run("one row group", func(t *testing.T) { test(t, oneLargeGroup()) })
	t.Run("many row groups", func(t *testing.T) { test(t, manySmallGroups()) })
}

// overlap counts calls that run at the same time as another.
type overlap struct{ inside, clashes atomic.Int64 }

func (o *overlap) enter() (leave func()) {
	if o.inside.Add(1) > 1 {
		o.clashes.Add(1)
	}
	time.Sleep(50 * time.Microsecond)
	return func() { o.inside.Add(-1) }
}

type watchedFile struct {
	*bytes.Reader
	overlap
	read atomic.Int64
}

func (w *watchedFile) ReadAt(p []byte, offset int64) (int, error) {
	defer w.enter()()
	w.read.Add(int64(len(p)))
	return w.Reader.ReadAt(p, offset)
}

type watchedAllocator struct {
	memory.Allocator
	overlap
}

func (w *watchedAllocator) Allocate(size int) []byte {
	defer w.enter()()
	return w.Allocator.Allocate(size)
}

func watch(data []byte, batchSize int64, mem memory.Allocator) (*watchedFile, *pqarrow.FileReader) {
	w := &watchedFile{Reader: bytes.NewReader(data)}
	return w, must(pqarrow.NewFileReader(must(file.NewParquetReader(w)), pqarrow.ArrowReadProperties{BatchSize: batchSize}, mem))
}

// nextCounts fails the test unless the next record of a counting file is rows [from, to).
func nextCounts(t *testing.T, reader pqarrow.RecordReader, from, to int) {
	t.Helper()
	for _, values := range must(reader.Read()).Columns() {
		counts(t, values, from, to)
		must(0, checkCompact(values.Data()))
	}
}

func TestBatchesSpanStepsAndRowGroups(t *testing.T) {
	eachLargeFile(t, func(t *testing.T, data []byte) {
		const size = 50_001
		reader := must(open(t, data, size).GetRecordReader(t.Context(), nil, nil))
		defer reader.Release()
		for from := 0; from < largeRows; from += size {
			nextCounts(t, reader, from, min(from+size, largeRows))
		}
		if _, err := reader.Read(); !errors.Is(err, io.EOF) || reader.Next() || reader.Err() != nil {
			t.Errorf("at the end Read gave %v and Err %v", err, reader.Err())
		}
		must(0, reader.SeekToRow(7))
		nextCounts(t, reader, 7, 7+size)
	})
}

func TestStepsResumeOnEitherBackend(t *testing.T) {
	eachBackend(t, func(t *testing.T, _ bool) {
		const size = 30_000
		reader := must(open(t, oneLargeGroup(), size).GetRecordReader(t.Context(), nil, nil))
		defer reader.Release()
		for from := 0; from < 3*size; from += size {
			nextCounts(t, reader, from, from+size)
		}
	})
}

func TestTableOfManyRowGroupsHasOneChunk(t *testing.T) {
	table := must(open(t, manySmallGroups(), 0).ReadTable(t.Context()))
	defer table.Release()
	counts(t, table.Column(0).Data().Chunk(0), 0, largeRows)
	counts(t, table.Column(1).Data().Chunk(0), 0, largeRows)
}

func TestFirstBatchReadsLittle(t *testing.T) {
	eachLargeFile(t, func(t *testing.T, data []byte) {
		w, fr := watch(data, 1024, checked(t))
		reader := must(fr.GetRecordReader(t.Context(), nil, nil))
		defer reader.Release()
		if nextCounts(t, reader, 0, 1024); w.read.Load() > int64(len(data)/5) {
			t.Errorf("read %d bytes of %d", w.read.Load(), len(data))
		}
	})
}

func TestSeekReadsLittleAndNothingTwice(t *testing.T) {
	const row = largeRows/2 + 5
	w, fr := watch(manySmallGroups(), 100, checked(t))
	reader := must(fr.GetRecordReader(t.Context(), nil, nil))
	defer reader.Release()
	must(0, reader.SeekToRow(row))
	nextCounts(t, reader, row, row+100)
	read := w.read.Load()
	must(0, reader.SeekToRow(row+1000))
	if nextCounts(t, reader, row+1000, row+1100); read > w.Size()/5 || w.read.Load() != read {
		t.Errorf("read %d and then %d bytes of %d", read, w.read.Load()-read, w.Size())
	}
}

func TestSmallBatchesShareDecodedValues(t *testing.T) {
	reader := must(open(t, counting(1, 100), 10).GetRecordReader(t.Context(), nil, nil))
	defer reader.Release()
	values := func() []int64 { return must(reader.Read()).Column(0).(*array.Int64).Int64Values() }
	first, second := values(), values()
	if reflect.ValueOf(second).Pointer()-reflect.ValueOf(first).Pointer() != 10*8 {
		t.Error("the second batch does not follow the first in memory")
	}
}

func TestSerialReadMakesOneCallAtATime(t *testing.T) {
	mem := &watchedAllocator{Allocator: checked(t)}
	w, fr := watch(manySmallGroups(), 0, mem)
	must(fr.ReadTable(t.Context())).Release()
	if w.clashes.Load() > 0 || mem.clashes.Load() > 0 {
		t.Errorf("%d reads and %d allocations overlapped others", w.clashes.Load(), mem.clashes.Load())
	}
}

func TestDroppedReadersLeaveNothing(t *testing.T) {
	eachBackend(t, func(t *testing.T, onGPU bool) {
		goroutines, mapped := goleak.IgnoreCurrent(), kernel.Mapped()
		mem, collected := checked(t), make(chan struct{})
		func() {
			w, fr := watch(oneLargeGroup(), 10, mem)
			runtime.AddCleanup(w, func(c chan struct{}) { close(c) }, collected)
			batch := must(must(fr.GetColumn(t.Context(), 1)).NextBatch(10))
			counts(t, batch.Chunk(0), 0, 10)
			batch.Release()
			must(fr.GetRecordReader(t.Context(), nil, nil))
		}()
		mem.AssertSize(t, 0)
		if !onGPU { // A GPU has goroutines of its own.
			goleak.VerifyNone(t, goroutines)
		}
		for deadline := time.Now().Add(10 * time.Second); ; {
			runtime.GC()
			select {
			case <-collected:
				return
			case <-time.After(time.Millisecond):
				if time.Now().After(deadline) {
					t.Fatalf("the file is still held, and %d buffers", kernel.Mapped()-mapped)
				}
			}
		}
	})
}

func TestClosingAMappedFileMidwayIsAnError(t *testing.T) {
	for _, memoryMap := range []bool{false, true} {
		path := filepath.Join(t.TempDir(), "large.parquet")
		must(0, os.WriteFile(path, manySmallGroups(), 0o600))
		source := must(file.OpenParquetFile(path, memoryMap))
		fr := must(pqarrow.NewFileReader(source, pqarrow.ArrowReadProperties{BatchSize: 1024}, checked(t)))
		reader := must(fr.GetRecordReader(t.Context(), nil, nil))
		nextCounts(t, reader, 0, 1024)
		must(0, source.Close())
		for from := 1024; reader.Next(); from += 1024 {
			counts(t, reader.RecordBatch().Column(0), from, from+1024)
		}
		mentions(t, reader.Err(), "closed")
		reader.Release()
	}
}

func TestContextGovernsTablesAndNotReaders(t *testing.T) {
	fr := open(t, counting(2, 10), 15)
	ctx, cancel := context.WithCancel(t.Context())
	reader := must(fr.GetRecordReader(ctx, nil, nil))
	defer reader.Release()
	cancel()
	nextCounts(t, reader, 0, 15)
	if _, err := fr.ReadTable(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v", err)
	}
}

func TestReadersOfOneFileRunAtOnce(t *testing.T) {
	fr := open(t, counting(8, 1000), 0)
	var readers sync.WaitGroup
	chunks := make([]*arrow.Chunked, 16)
	for i := range chunks {
		readers.Go(func() { chunks[i] = must(fr.RowGroup(i / 2).Column(i % 2).Read(t.Context())) })
	}
	readers.Wait()
	for i, chunked := range chunks {
		counts(t, chunked.Chunk(0), i/2*1000, i/2*1000+1000)
		chunked.Release()
	}
}

func TestAContextCancelledWithEOFGivesNoTable(t *testing.T) {
	data := counting(20, 10)
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	input := &cancelling{Reader: bytes.NewReader(data)}
	fr := must(pqarrow.NewFileReader(must(file.NewParquetReader(input)), pqarrow.ArrowReadProperties{}, checked(t)))
	input.cancel = func() { cancel(io.EOF) }
	if table, err := fr.ReadTable(ctx); table != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("got %v and %v", table, err)
	}
}

// cancelling calls cancel, once that is set, before each read.
type cancelling struct {
	*bytes.Reader
	cancel func()
}

func (c *cancelling) ReadAt(data []byte, offset int64) (int, error) {
	if c.cancel != nil {
		c.cancel()
	}
	return c.Reader.ReadAt(data, offset)
}
