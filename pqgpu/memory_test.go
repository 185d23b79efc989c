package pqgpu_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestEveryBatchButTheLastHasTheBatchSize(t *testing.T) {
	eachBackend(t, func(t rig) {
		for seed := range t.seeds() / 3 {
			file, r := columntest.Must(randomfile.New(seed, 200)), rand.New(rand.NewPCG(seed, 14))
			selection := file.Select(r)
			selection.RowGroups, selection.Rows = nil, nil
			want, options := file.Expect(selection), optionsOf(selection)
			if seed%2 == 1 && selection.Columns == nil {
				keeps := randomfilter.New(r, file.Schema(), want.Rows)
				want.Rows = slices.DeleteFunc(want.Rows, func(row any) bool { return !keeps.Keeps(row) })
				options = append(options, pqgpu.WithFilter(keeps.Predicate))
			}
			size := 1 + r.IntN(2*len(want.Rows)+1)>>r.IntN(4)
			d := t.dataset(&bucket{objects: map[string][]byte{"1": file.Bytes, "2": file.Bytes}}, ".")
			results := all(t.try(d, append(options, pqgpu.WithBatchSize(size))...))
			if t.backend == pqgpu.GPU {
				results = append(results, t.tryBatches(d, append(options, pqgpu.WithBatchSize(size))...))
			}
			for _, got := range results {
				if err := errors.Join(got.err, randomfile.Compare(got.rows(), slices.Concat(want.Rows, want.Rows))); err != nil {
					t.Fatalf("seed %d, in batches of %d: %v\n%v", seed, size, err, file)
				}
				if sizes := got.sizes(); len(sizes) != (2*len(want.Rows)+size-1)/size || sizes != nil && slices.Max(sizes) > size {
					t.Fatalf("seed %d: batches of %v rows, want %d", seed, sizes, size)
				}
			}
		}
	})
}

func TestTheMemoryLimitWinsOverTheBatchSize(t *testing.T) {
	const limit = 256 << 10
	eachBackend(t, func(t rig) {
		got := t.read(open(t, readtest.Counting(5, 4, 1000).Bytes()), pqgpu.WithBatchSize(15_000), pqgpu.WithMemoryLimit(limit))
		if largest := 8 * slices.Max(got.sizes()); got.numRows() != 20_000 || largest > limit/4 || largest < limit/8 {
			t.Errorf("batches of %v rows", got.sizes())
		}
	})
}

func TestSmallBatchesStopWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r := columntest.Must(open(t, ids(0, 9)).Records(ctx, pqgpu.WithBatchSize(2)))
	defer r.Release()
	r.Next()
	if cancel(); r.Next() || !errors.Is(r.Err(), context.Canceled) {
		t.Errorf("got %v", r.Err())
	}
}

func TestACallerWhoTakesOneBatchCostsLittle(t *testing.T) {
	const limit = 32 << 20
	dense, sparse := readtest.Counting(1, 400, 20_000).Bytes(), expanding{size: 2000, pages: 50, rowsPerPage: 20_000}.file()
	for _, data := range all(dense, sparse) {
		allocator := &gauge{Allocator: memory.NewGoAllocator()}
		r := columntest.Must(open(t, data).Records(t.Context(), pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithAllocator(allocator)))
		r.Next()
		time.Sleep(100 * time.Millisecond)
		read := r.Stats().BytesRead
		if r.Release(); read > limit/2 || allocator.peak > 2*limit || allocator.used != 0 {
			t.Errorf("of %d bytes %d were read, into %d of memory", len(data), read, allocator.peak)
		}
	}
}

func TestPagesComeFromTheCallersAllocator(t *testing.T) {
	data := readtest.Counting(1, 1, 100_000).Bytes()
	r := rig{T: t, backend: pqgpu.CPU}
	if peak := r.stream(open(t, data), func(arrow.RecordBatch) {}, pqgpu.WithRows(5, 6)); peak < 800_000 {
		t.Errorf("a row of a page of %d bytes takes %d", len(data), peak)
	}
}

// counter checks that a read's rows hold their own numbers.
type counter struct {
	*pqgpu.RecordReader
	next int64
}

func (c *counter) step(t testing.TB) bool {
	if !c.Next() {
		return false
	}
	values := c.RecordBatch().Column(0).(*array.Int64).Int64Values()
	if values[0] != c.next || values[len(values)-1] != c.next+int64(len(values))-1 {
		t.Errorf("the batch from row %d starts with %d", c.next, values[0])
	}
	c.next += int64(len(values))
	return true
}

func TestManyReadsKeepWithinOneBudget(t *testing.T) {
	const reads, budget, rows = 64, 2 << 20, 100_000
	f := open(t, readtest.Counting(2, 25, 2000).Bytes())
	for name, drive := range map[string]func(t rig, all []*counter){
		"each on its own goroutine": func(t rig, all []*counter) {
			var running sync.WaitGroup
			for _, c := range all {
				running.Go(func() {
					for c.step(t) {
						continue
					}
				})
			}
			running.Wait()
		},
		"a few steps by turns, and then one after another": func(t rig, all []*counter) {
			for _, c := range slices.Concat(all, all) {
				c.step(t)
			}
			for _, c := range all {
				for c.step(t) {
					continue
				}
			}
		},
	} {
		rig{T: t, backend: pqgpu.CPU}.run(name, func(t rig) {
			allocator, shared := &gauge{Allocator: memory.NewGoAllocator()}, pqgpu.NewMemoryBudget(budget)
			counters := make([]*counter, reads)
			for i := range counters {
				counters[i] = &counter{RecordReader: columntest.Must(f.Records(t.Context(),
					pqgpu.WithBackend(t.backend), pqgpu.WithMemoryBudget(shared), pqgpu.WithAllocator(allocator)))}
			}
			drive(t, counters)
			for _, c := range counters {
				if c.Release(); c.Err() != nil || c.next != rows {
					t.Fatalf("%d rows, and then %v", c.next, c.Err())
				}
			}
			const callersBatches = reads * 8 * 4000
			if allocator.peak > budget+callersBatches || allocator.used != 0 {
				t.Errorf("the reads took %d bytes, and left %d", allocator.peak, allocator.used)
			}
		})
	}
}

func TestABudgetTooSmallForAnyReadStillServesEach(t *testing.T) {
	eachBackend(t, func(t rig) {
		f, shared := open(t, readtest.Counting(2, 2, 3).Bytes()), pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(1))
		a := counter{RecordReader: columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), shared))}
		defer a.Release()
		for a.step(t) {
			if a.next%5 == 0 && t.read(f, shared).numRows() != 12 {
				t.Error("a read inside another lacks rows")
			}
		}
		if a.Err() != nil || a.next != 12 {
			t.Errorf("%d rows, and then %v", a.next, a.Err())
		}
		mentions(t, t.try(f, pqgpu.WithMemoryBudget(new(pqgpu.MemoryBudget))).err, "NewMemoryBudget")
	})
}

func TestTheColumnsThatAFileLacksShareTheirZeros(t *testing.T) {
	const rows = 50_000
	var fields []arrow.Field
	for i := range 100 {
		fields = append(fields, nullable(fmt.Sprint(i), all[arrow.DataType](int64Type, stringType)[i%2]))
	}
	eachBackend(t, func(t rig) {
		d := t.dataset(&bucket{objects: map[string][]byte{"1": readtest.Counting(1, 1, rows).Bytes(), "2": fromJSON("[]", fields...)}}, ".")
		if peak := t.stream(d, func(arrow.RecordBatch) {}); peak > 4*8*rows {
			t.Errorf("they take %d bytes", peak)
		}
	})
}

func TestSmallBatchesOfIdleReadsTakeLittleOfABudget(t *testing.T) {
	const budget = 16 << 20
	f, shared := open(t, readtest.Counting(1, 50, 20_000).Bytes()), pqgpu.NewMemoryBudget(budget)
	allocator := &gauge{Allocator: memory.NewGoAllocator()}
	for range 60 {
		r := columntest.Must(f.Records(t.Context(),
			pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithMemoryBudget(shared), pqgpu.WithAllocator(allocator), pqgpu.WithBatchSize(1024)))
		defer r.Release()
		r.Next()
	}
	allocator.mu.Lock()
	defer allocator.mu.Unlock()
	if allocator.peak > budget {
		t.Errorf("they take %d bytes", allocator.peak)
	}
}

// crowdOut has another read of a budget wait until a read has given up all that it can.
func crowdOut(t rig, shared pqgpu.ReadOption) {
	t.read(open(t, readtest.Counting(1, 1, 1<<19).Bytes()), shared, pqgpu.WithLimit(1))
}

func TestAnIdleShuffledReadGivesUpItsWindowAndGoesOnFromItsNextRow(t *testing.T) {
	f := open(t, readtest.Counting(3, 4, 500).Bytes())
	eachBackend(t, func(t rig) {
		options := all(pqgpu.WithShuffledRows(7, 700), pqgpu.WithBatchSize(250), pqgpu.WithShard(1, 3), pqgpu.WithOffset(900), where("n != 5"))
		shared, want := pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(1<<20)), t.read(f, options...).firstColumn()
		reader := columntest.Must(f.Records(t.Context(), append(options, shared, pqgpu.WithBackend(t.backend))...))
		defer reader.Release()
		var got []int64
		for reader.Next() {
			got = append(got, reader.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
			crowdOut(t, shared)
			if s := reader.Stats(); s.MemoryHeld != 0 || s.RowsExpected != int64(len(want)) {
				t.Errorf("after %d of %d rows: %+v", len(got), len(want), s)
			}
		}
		if reader.Err() != nil || len(want) != 1100 || !slices.Equal(got, want) {
			t.Errorf("got %v and then %v, want %v", got, reader.Err(), want)
		}
	})
}

func TestASuspendedReadCountsARejectedRowOnce(t *testing.T) {
	r, shared := onCPU(t), pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(1<<20))
	f := open(t, testfile.Column(number, slices.Repeat(all(ints(sequence(0, 2000)...)), 20)...).Bytes())
	reader := columntest.Must(f.Records(t.Context(), shared, pqgpu.WithBackend(pqgpu.CPU), pqgpu.WithBatchSize(100),
		pqgpu.WithFilter(filter.NotEqual(f.Schema().Field(0).Name, 1999))))
	defer reader.Release()
	for batch := 0; reader.Next(); batch++ {
		if batch == 0 {
			crowdOut(r, shared)
		}
	}
	if s := reader.Stats(); reader.Err() != nil || s.RowsRejected != 20 || s.Rows != 20*1999 || s.Pages <= 20 {
		t.Errorf("%v, with %+v", reader.Err(), s)
	}
}

// stalling is a file whose reads beyond an offset wait for a gate, once it has one.
type stalling struct {
	io.ReaderAt
	offset  int64
	gate    chan struct{}
	stalled atomic.Bool
}

func (s *stalling) ReadAt(data []byte, offset int64) (int, error) {
	if s.gate != nil && offset > s.offset {
		s.stalled.Store(true)
		<-s.gate
	}
	return s.ReaderAt.ReadAt(data, offset)
}

func TestAStalledSourceDoesNotHoldUpTheOtherReadsOfItsBudget(t *testing.T) {
	data, shared := readtest.Counting(8, 25, 20_000).Bytes(), pqgpu.WithMemoryBudget(pqgpu.NewMemoryBudget(128<<20))
	source := &stalling{ReaderAt: bytes.NewReader(data), offset: 6 << 20}
	f, healthy := columntest.Must(pqgpu.OpenReader(t.Context(), source, int64(len(data)))), open(t, data)
	source.gate = make(chan struct{})
	stuck := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(pqgpu.CPU), shared))
	defer stuck.Release()
	defer close(source.gate)
	for rows := int64(0); rows < 600_000 && !source.stalled.Load() && stuck.Next(); time.Sleep(30 * time.Millisecond) {
		rows += stuck.RecordBatch().NumRows()
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for i := range 40 {
		r := columntest.Must(healthy.Records(ctx, pqgpu.WithBackend(pqgpu.CPU), shared))
		defer r.Release()
		if !r.Next() {
			t.Fatalf("read %d: %v", i, r.Err())
		}
	}
}
