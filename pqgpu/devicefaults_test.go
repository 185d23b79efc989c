package pqgpu_test

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/readtest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func TestDeviceBatchesOutliveTheirReaderAndFile(t *testing.T) {
	eachWithFaults(t, func(t rig) {
		if t.backend == pqgpu.CPU {
			t.Skip("skipped: the CPU has no device batches")
		}
		t.pooled()
		f := open(t, varied(3).Bytes())
		want, r := t.read(f, inParts).records[0], columntest.Must(f.Batches(t.Context(), inParts))
		if !r.Next() {
			t.Fatal(r.Err())
		}
		batch := r.Batch()
		batch.Retain()
		defer batch.Release()
		r.Release()
		_ = f.Close()                   // It has nothing to close that could fail.
		t.read(open(t, grid().Bytes())) // would reuse memory that was freed
		got := columntest.Must(batch.ToHost(t.Context(), t.allocator()))
		defer got.Release()
		columntest.Equal(t.T, got, want)
	})
}

func TestEachDriverCallOfAReadFailsInTurn(t *testing.T) {
	f := open(t, varied(1).Bytes())
	want := rig{t, pqgpu.CPU, backend.CPU()}.read(f).rows()
	for name, read := range map[string]func(t rig) result{
		"records":        func(t rig) result { return t.try(f) },
		"part of a page": func(t rig) result { return t.try(f, pqgpu.WithMemoryLimit(1)) },
		"device batches": func(t rig) result { return t.copyBatches(f) },
	} {
		t.Run(name, func(t *testing.T) {
			var r rig
			columntest.FailEachCall(t, func(device backend.Device) error {
				if r.T == nil {
					r = rig{t, pqgpu.GPU, device}
					r.pooled()
				}
				got := read(r)
				if r.startsWith(got, want); got.err != nil {
					mentions(t, got.err, "CUDA_ERROR_UNKNOWN")
				}
				return got.err
			})
			r.recovered()
		})
	}
}

// copyBatches is tryBatches for a driver that may fail.
func (t rig) copyBatches(f *pqgpu.File) result {
	reader, err := f.Batches(t.Context())
	if err != nil {
		return result{err: err}
	}
	defer reader.Release()
	r := result{schema: reader.Schema()}
	for reader.Next() {
		record, err := reader.Batch().ToHost(t.Context(), t.allocator())
		if err != nil {
			r.err = err
			return r
		}
		t.keep(&r, record)
	}
	r.err = reader.Err()
	return r
}

// eachMemorySize runs a test with each number of bytes free on an emulated GPU.
func eachMemorySize(t *testing.T, sizes []int64, test func(t rig)) {
	t.Helper()
	eachWithFaults(t, func(t rig) {
		if !t.emulated() {
			t.Skip("skipped: only the emulator's memory can be limited")
		}
		t.pooled()
		t.warm()
		kept := emulator.Live().Bytes
		defer emulator.LimitMemory(0)
		for _, size := range sizes {
			emulator.LimitMemory(kept + size)
			test(t)
		}
	})
}

func TestDeviceMemoryRunsOutAtEachStep(t *testing.T) {
	f := open(t, varied(2).Bytes())
	want := rig{t, pqgpu.CPU, backend.CPU()}.read(f).rows()
	var sizes []int64
	for size := int64(1); size < 12<<10; size += 128 {
		sizes = append(sizes, size)
	}
	outcomes := map[bool]int{}
	eachMemorySize(t, append(sizes, 1<<30), func(t rig) {
		got := t.try(f)
		if t.startsWith(got, want); got.err != nil && !errors.Is(got.err, cuda.ErrOutOfMemory) {
			t.Error(got.err)
		}
		outcomes[got.err == nil]++
	})
	if emulator.Active() && min(outcomes[true], outcomes[false]) < 3 {
		t.Errorf("the reads that succeeded and failed: %v", outcomes)
	}
}

func TestAutoCarriesOnWithTheCPUWhenTheGPUIsShortOfMemory(t *testing.T) {
	// Auto leaves a small read to the CPU anyway, so padding makes this one large.
	const rows, perPage = 24_000, 3000
	var chunk []testfile.Page
	for first := 0; first < rows; first += perPage {
		page := ints(sequence(first, first+perPage)...)
		page.Values = append(page.Values, make([]byte, 300_000+first*80)...) // so that later pages need more
		chunk = append(chunk, page)
	}
	f := open(t, testfile.Column(number, chunk...).Bytes())
	t.Setenv("PQGPU_BACKEND", "")
	var seen []string
	eachMemorySize(t, all[int64](1, 1<<20, 1<<30), func(t rig) {
		got := t.read(f, pqgpu.WithBackend(pqgpu.Auto), pqgpu.WithMemoryLimit(1<<20))
		var values []int32
		for _, record := range got.records {
			values = append(values, record.Column(0).(*array.Int32).Int32Values()...)
		}
		if !slices.Equal(values, sequence(0, rows)) {
			t.Errorf("%d values, with %+v", len(values), got.stats)
		}
		seen = append(seen, fmt.Sprint(got.stats.Backend, " ", got.stats.GPUOutOfMemory, " ", got.stats.GPUPages < got.stats.Pages))
	})
	if want := all("cpu true true", "gpu true true", "gpu false false"); seen != nil && !slices.Equal(seen, want) {
		t.Errorf("the backend, GPUOutOfMemory, and whether the CPU decoded pages:\n got %q\nwant %q", seen, want)
	}
}

func TestAutoCarriesOnWithTheCPUAfterAStickyError(t *testing.T) {
	const rows = 1 << 21 // enough for Auto to choose the GPU
	f := open(t, readtest.Counting(4, 8, rows/32).Bytes())
	t.Setenv("PQGPU_BACKEND", "")
	eachMemorySize(t, all[int64](1<<30), func(t rig) {
		device, _ := backend.CUDA(t.device)
		for _, calls := range all(0, 7, 150) {
			emulator.LoseContext(device, calls)
			for range 2 { // The second read starts after the loss.
				got, next := t.read(f, pqgpu.WithBackend(pqgpu.Auto), pqgpu.WithMemoryLimit(32<<20)), int64(0)
				for _, record := range got.records {
					if values := record.Column(0).(*array.Int64); values.Value(0) == next && values.Value(values.Len()-1) == next+record.NumRows()-1 {
						next += record.NumRows()
					}
				}
				if next != rows || !got.stats.GPULost || got.stats.GPUOutOfMemory {
					t.Errorf("after %d calls: %d rows in order, with %+v", calls, next, got.stats)
				}
			}
			if err := t.try(f).err; !errors.Is(err, cuda.ErrContextLost) {
				t.Errorf("a read that demands the GPU gives %v", err)
			}
			emulator.RestoreContext(device)
		}
	})
}

// Run it under -race too, as `make race` does.
func TestSixtyFourGoroutinesReadAtOnce(t *testing.T) {
	damaged := varied(3)
	damaged.RowGroups[2] = slices.Clone(damaged.RowGroups[2])
	damaged.RowGroups[2][1].Pages = all(withCount(ints(1), 4))
	eachWithFaults(t, func(t rig) {
		t.pooled()
		files := all(open(t, varied(3).Bytes()), open(t, damaged.Bytes()), open(t, grid().Compressed(codecs.Zstd).Bytes()))
		var want, got [64]result
		var readers sync.WaitGroup
		for i := range got {
			f, options := files[i%3], all(pqgpu.WithMemoryLimit(all[int64](1<<30, 8<<10)[i%2]))
			if want[i] = want[i%6]; i < 6 {
				want[i] = rig{t.T, pqgpu.CPU, nil}.try(f, options...)
			}
			readers.Go(func() {
				if i%5 == 0 { // Some readers give up meanwhile.
					r := columntest.Must(f.Records(t.Context(), pqgpu.WithBackend(t.backend), inParts))
					r.Next()
					r.Release()
				}
				got[i] = t.try(f, options...)
			})
		}
		readers.Wait()
		for i := range got {
			if t.startsWith(got[i], want[i].rows()); fmt.Sprint(got[i].err) != fmt.Sprint(want[i].err) || (i%3 == 1) != (got[i].err != nil) {
				t.Errorf("reader %d gives %v, want %v", i, got[i].err, want[i].err)
			}
		}
	})
}
