package pqgpu_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// scaled returns small, or with PQGPU_LARGE_TESTS large.
func scaled[T any](t rig, small, large T) T {
	if os.Getenv("PQGPU_LARGE_TESTS") == "" || t.emulated() {
		return small
	}
	return large
}

// workload returns row groups of numbers and strings, in pages of some rows.
func workload(groups, pages, rows int) testfile.File {
	words := make([]string, rows)
	for i := range words {
		words[i] = fmt.Sprint("word ", i*i)
	}
	group := testfile.RowGroup{
		{Pages: slices.Repeat(all(ints(sequence(0, rows)...)), pages)},
		{Pages: slices.Repeat(all(strs(words...)), pages), Codec: codecs.Snappy},
	}
	return testfile.File{Schema: all(number, text), RowGroups: slices.Repeat(all(group), groups)}
}

// batches is what the two kinds of reader share.
type batches interface {
	Next() bool
	Err() error
	Release()
}

// begin starts a read, and returns a function that gives its current batch's rows.
func (t rig) begin(f *pqgpu.File, onDevice bool, options ...pqgpu.ReadOption) (batches, func() int64) {
	if onDevice && t.backend == pqgpu.GPU {
		r := columntest.Must(f.Batches(t.Context(), options...))
		return r, func() int64 { return r.Batch().NumRows() }
	}
	r := columntest.Must(f.Records(t.Context(), append(options, pqgpu.WithBackend(t.backend))...))
	return r, func() int64 { return r.RecordBatch().NumRows() }
}

// footprint is the memory that the process holds, in KiB.
type footprint struct {
	Pool, Device, Heap, Resident int64
}

func (t rig) footprint() (f footprint) {
	t.recovered()
	if err := backend.Drain(t.device); err != nil {
		t.Fatal(err)
	}
	if gpu, ok := backend.CUDA(t.device); ok {
		used, _, poolErr := gpu.PoolUsage()
		free, total, err := gpu.Memory()
		if poolErr != nil || err != nil {
			t.Fatal(poolErr, err)
		}
		f.Pool, f.Device = used>>10, (total-free)>>10
	}
	runtime.GC() // A sync.Pool takes two collections to empty.
	debug.FreeOSMemory()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	f.Heap = int64(stats.HeapAlloc >> 10)
	if statm, err := os.ReadFile("/proc/self/statm"); err == nil {
		f.Resident = int64(columntest.Must(strconv.Atoi(strings.Fields(string(statm))[1]))) * int64(os.Getpagesize()) >> 10
	}
	return f
}

func TestMemoryStaysFlatOverManyReads(t *testing.T) {
	eachBackend(t, func(t rig) {
		t.pooled()
		reads, file := scaled(t, 24, 1000), workload(4, scaled(t, 1, 8), scaled(t, 100, 20_000))
		sound := file.Bytes()
		file.RowGroups[2] = all(file.RowGroups[2][0], testfile.Chunk{Pages: all(withCount(strs("a"), 2))})
		damaged := file.Bytes()
		// Of four reads, one meets damage and one is given up.
		run := func(reads int) footprint {
			for i := range reads {
				data := all(sound, sound, sound, damaged)[i%4]
				f := columntest.Must(pqgpu.OpenReader(t.Context(), bytes.NewReader(data), int64(len(data))))
				r, _ := t.begin(f, i%3 == 0)
				for r.Next() && i%4 != 2 { //nolint:revive // Only the error matters.
				}
				if r.Release(); (r.Err() != nil) != (i%4 == 3) || f.Close() != nil {
					t.Fatalf("read %d gives the error %v", i, r.Err())
				}
			}
			return t.footprint()
		}
		before, half, after := run(reads/4), run(reads/2), run(reads/2)
		t.Logf("KiB after warming up, and after %d and %d reads of %d bytes:\n%+v\n%+v\n%+v", reads/2, reads, len(sound), before, half, after)
		// Device is only logged, since it counts other processes too.
		if after.Pool != before.Pool || after.Heap > before.Heap+2<<10 || after.Resident > before.Resident+64<<10 {
			t.Error("memory grew")
		}
		runtime.KeepAlive(all(sound, damaged))
	})
}

// repeated is a file that holds another's row groups several times over.
type repeated struct {
	body   *io.SectionReader // the other file, whose footer here is unused bytes
	times  int64
	footer *bytes.Reader
}

func (r repeated) ReadAt(data []byte, offset int64) (n int, err error) {
	for size := r.body.Size(); n < len(data) && err == nil; {
		var got int
		if at := offset + int64(n); at >= r.times*size {
			got, err = r.footer.ReadAt(data[n:], at-r.times*size)
		} else {
			got, err = r.body.ReadAt(data[n:][:min(int64(len(data)-n), size-at%size)], at%size)
		}
		n += got
	}
	return n, err
}

func (t rig) repeat(source *io.SectionReader, times int64) *pqgpu.File {
	var meta *metadata.FileMetaData
	for i := range times {
		own := columntest.Must(pqgpu.OpenReader(t.Context(), source, source.Size())).Metadata()
		if i == 0 {
			meta = own
			continue
		}
		for _, group := range own.RowGroups {
			for _, chunk := range group.Columns {
				if chunk.MetaData.DataPageOffset += i * source.Size(); chunk.MetaData.GetDictionaryPageOffset() > 0 {
					*chunk.MetaData.DictionaryPageOffset += i * source.Size()
				}
			}
		}
		meta.RowGroups = append(meta.RowGroups, own.RowGroups...)
	}
	footer := columntest.Must(meta.Serialize(t.Context()))
	footer = append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), "PAR1"...)
	size := times*source.Size() + int64(len(footer))
	return columntest.Must(pqgpu.OpenReader(t.Context(), repeated{source, times, bytes.NewReader(footer)}, size))
}

// benchFile returns the file that PQGPU_BENCH_FILE names, or else a made-up one.
func (t rig) benchFile() *io.SectionReader {
	path := scaled(t, "", os.Getenv("PQGPU_BENCH_FILE"))
	if path == "" {
		path = workload(scaled(t, 16, 32), scaled(t, 2, 16), scaled(t, 1000, 50_000)).Write(t)
	}
	file := columntest.Must(os.Open(path))
	t.Cleanup(func() { file.Close() })
	return io.NewSectionReader(file, 0, columntest.Must(file.Stat()).Size())
}

func TestTenTimesTheFilePeaksAtTheSameMemory(t *testing.T) {
	eachBackend(t, func(t rig) {
		t.pooled()
		source, limit := t.benchFile(), scaled[int64](t, 512<<10, 512<<20)
		// A peak depends on chance, so both files get the same number of rows to reach theirs.
		measure := func(times int64, reads int) (peak int64, each time.Duration) {
			f := t.repeat(source, times)
			t.peak()
			start := time.Now()
			for range reads {
				r, batchRows := t.begin(f, true, pqgpu.WithMemoryLimit(limit))
				rows := int64(0)
				for r.Next() {
					rows += batchRows()
				}
				if r.Release(); r.Err() != nil || rows != f.NumRows() {
					t.Fatalf("%d rows of %d, and the error %v", rows, f.NumRows(), r.Err())
				}
			}
			return t.peak(), time.Since(start) / time.Duration(reads)
		}
		t.warm()
		measure(1, 1)
		onePeak, oneTime := measure(1, 10)
		tenPeak, tenTime := measure(10, 1)
		t.Logf("%d bytes take %v and peak at %d; ten times that take %v (%.1f times) and peak at %d; the limit is %d",
			source.Size(), oneTime, onePeak, tenTime, float64(tenTime)/float64(oneTime), tenPeak, limit)
		if max(onePeak, tenPeak) > limit || tenPeak > onePeak+limit/4 {
			t.Error("memory depends on the file's size, or is over the limit")
		}
	})
}
