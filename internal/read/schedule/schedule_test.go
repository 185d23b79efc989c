package schedule

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

const plenty = 4 << 30

func optionsFor(t *testing.T, device backend.Device, limitBytes int64) Options {
	allocator := memory.NewCheckedAllocator(memory.NewGoAllocator())
	t.Cleanup(func() { allocator.AssertSize(t, 0) })
	options := Options{Devices: Only(device), Limits: limit.Default, Account: account.Open(limitBytes, nil)}
	options.Stats = new(plan.Stats)
	options.Records, options.Allocator, options.Locate = true, allocator, prune.Locator{Stats: options.Stats}.Of
	return options
}

// start starts a read that must hold nothing once it is closed.
func start(t *testing.T, ranges []plan.Range, options Options) *Reader {
	r := Start(kerneltest.Context(t), plan.List(slices.Clone(ranges), nil), options)
	t.Cleanup(func() {
		if r.Close(); options.Account.Used() != 0 {
			t.Errorf("%d bytes are still counted", options.Account.Used())
		}
	})
	return r
}

// eachKind runs a test on each device, with a function that starts each kind of read.
func eachKind(t *testing.T, test func(t *testing.T, start func(ranges []plan.Range, limit int64) *Reader)) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		for _, onDemand := range []bool{false, true} {
			test(t, func(ranges []plan.Range, limit int64) *Reader {
				options := optionsFor(t, device, limit)
				options.OnDemand = onDemand
				return start(t, ranges, options)
			})
		}
	})
}

// count reads rows that must hold their own numbers. It returns the row after each batch.
func count(t *testing.T, d *Reader, next int64) (ends []int64, err error) {
	t.Helper()
	for {
		output, err := d.Next()
		if err != nil {
			return ends, err
		}
		for _, value := range output.Record.Column(0).(*array.Int64).Int64Values() {
			if value != next {
				t.Fatalf("row %d holds %d", next, value)
			}
			next++
		}
		ends = append(ends, next)
		output.Release()
	}
}

func TestRowsComeInOrderAndInTheSameBatchesUnderAnyLimit(t *testing.T) {
	ranges := readtest.Ranges(readtest.Counting(3, 40, 500).Bytes())
	ranges[0].From, ranges[2].To = 1234, 19_001
	eachKind(t, func(t *testing.T, start func([]plan.Range, int64) *Reader) {
		for _, limit := range []int64{plenty, 2 << 20, 300 << 10} {
			ends, err := count(t, start(ranges, limit), 1234)
			again, _ := count(t, start(ranges, limit), 1234)
			if !errors.Is(err, ErrEnd) || ends[len(ends)-1] != 59_001 || !slices.Equal(ends, again) || (len(ends) == 1) != (limit == plenty) {
				t.Errorf("under %d: batches end at %v and then %v, with %v", limit, ends, again, err)
			}
		}
	})
}

func TestAPageIsFetchedAndMeasuredOnceByTheGroupsThatShareIt(t *testing.T) {
	ranges := readtest.Ranges(readtest.Counting(1, 37, 1000).Bytes())
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		options := optionsFor(t, device, 1<<20)
		ends, err := count(t, start(t, ranges, options), 0)
		size, stats := columntest.Must(ranges[0].Chunks())[0].Size, options.Stats
		if !errors.Is(err, ErrEnd) || len(ends) < 4 || stats.Pages.Load() != 37 || stats.BytesRead.Load() != size {
			t.Errorf("%d batches took %d pages and %d bytes of %d, and ended with %v", len(ends), stats.Pages.Load(), stats.BytesRead.Load(), size, err)
		}
	})
}

func TestDamageInALaterGroupFollowsAllRowsBeforeIt(t *testing.T) {
	file := readtest.Counting(2, 40, 500)
	for _, page := range []int{25, 35} {
		file.RowGroups[1][0].Pages[page].Values = nil
	}
	eachKind(t, func(t *testing.T, start func([]plan.Range, int64) *Reader) {
		for _, limit := range []int64{plenty, 1 << 20} {
			ends, err := count(t, start(readtest.Ranges(file.Bytes()), limit), 0)
			if corrupt, ok := errors.AsType[*pages.CorruptError](err); !ok || corrupt.Page != 25 || ends[len(ends)-1] != 65*500 {
				t.Errorf("under %d: batches end at %v, with %v", limit, ends, err)
			}
		}
	})
}

// Each row group needs far more than its footer says, and only the first in line may take that.
func TestGroupsThatOverrunTheirBudgetsDoNotDeadlock(t *testing.T) {
	const groups, limit = 9, 512 << 10
	file := testfile.File{Schema: []testfile.Node{testfile.Required("n", parquet.Types.Int64)}}
	for group := range int64(groups) {
		entries := make([]int64, limit/16)
		entries[0] = group
		file.RowGroups = append(file.RowGroups, testfile.RowGroup{{
			Codec: compress.Codecs.Snappy, Pages: []testfile.Page{testfile.DictionaryPage(entries...), testfile.IndexPage(1, 0)},
			Edit: func(meta testfile.Struct) { meta[testfile.ChunkDecodedSize] = int64(1) },
		}})
	}
	eachKind(t, func(t *testing.T, start func([]plan.Range, int64) *Reader) {
		if ends, err := count(t, start(readtest.Ranges(file.Bytes()), limit), 0); !errors.Is(err, ErrEnd) || len(ends) != groups {
			t.Errorf("batches end at %v, with %v", ends, err)
		}
	})
}

func TestARowGroupOfFewLargePagesTakesSeveralFetches(t *testing.T) {
	const rows = 1 << 20
	file := readtest.Counting(1, 1, rows)
	file.Schema = append(file.Schema, testfile.Required("m", parquet.Types.Int64))
	file.RowGroups[0] = append(file.RowGroups[0], file.RowGroups[0][0])
	options := optionsFor(t, backend.CPU(), plenty)
	if ends, err := count(t, start(t, readtest.Ranges(file.Bytes()), options), 0); !errors.Is(err, ErrEnd) || ends[len(ends)-1] != rows || options.Stats.Pages.Load() != 2 {
		t.Errorf("batches end at %v, with %v, after %d pages", ends, err, options.Stats.Pages.Load())
	}
}

func TestAReadThatIsSuspendedAfterEachBatchGoesOnFromItsNextRow(t *testing.T) {
	ranges := readtest.Ranges(readtest.Counting(3, 20, 500).Bytes())
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		options := optionsFor(t, device, 1<<20)
		r := start(t, ranges, options)
		for next := int64(0); next < 30_000; {
			output := columntest.Must(r.Next())
			if first := output.Record.Column(0).(*array.Int64).Value(0); first != next {
				t.Fatalf("row %d holds %d", next, first)
			}
			next += output.Record.NumRows()
			output.Release()
			if r.Suspend(); options.Account.Used() != 0 {
				t.Fatalf("a suspended read holds %d bytes", options.Account.Used())
			}
		}
		if _, err := r.Next(); !errors.Is(err, ErrEnd) {
			t.Errorf("after the last row: %v", err)
		}
	})
}

func TestAReadWorksAheadOfAnIdleCallerWithinItsLimit(t *testing.T) {
	const limit = 2 << 20
	ranges := readtest.Ranges(readtest.Counting(4, 100, 2000).Bytes())
	synctest.Test(t, func(t *testing.T) {
		options := optionsFor(t, backend.CPU(), limit)
		r := start(t, ranges, options)
		for range 20 {
			if synctest.Wait(); options.Account.Used() > limit || !r.HasOutput() {
				t.Fatalf("the read holds %d bytes, and has an output: %v", options.Account.Used(), r.HasOutput())
			}
			columntest.Must(r.Next()).Release()
		}
	})
}

func TestAReadOnDemandWorksOnlyInsideNext(t *testing.T) {
	ranges := readtest.Ranges(readtest.Counting(2, 40, 500).Bytes())
	var inside atomic.Bool
	read := ranges[0].File.Source.Read
	ranges[0].File.Source = new(store.Source)
	ranges[0].File.Source.Read = func(ctx context.Context, data []byte, offset int64) error {
		if !inside.Load() {
			t.Error("the file is read between calls")
		}
		return read(ctx, data, offset)
	}
	options := optionsFor(t, backend.CPU(), 1<<20)
	options.OnDemand = true
	s := start(t, ranges, options)
	for err := error(nil); !errors.Is(err, ErrEnd); runtime.Gosched() {
		var output decode.Output
		inside.Store(true)
		if output, err = s.Next(); err != nil && !errors.Is(err, ErrEnd) {
			t.Fatal(err)
		}
		inside.Store(false)
		output.Release()
	}
}
