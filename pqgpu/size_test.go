package pqgpu_test

import (
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func largeTests() bool { return os.Getenv("PQGPU_LARGE_TESTS") != "" }

// eachAtTrueSize is eachBackend for a test that needs gigabytes.
func eachAtTrueSize(t *testing.T, test func(t rig)) {
	t.Helper()
	if !largeTests() {
		t.Skip("skipped: set PQGPU_LARGE_TESTS=1 to run the tests that need gigabytes")
	}
	eachBackend(t, func(t rig) {
		if t.emulated() {
			t.Skip("skipped: the emulator is too slow for gigabytes")
		}
		t.pooled()
		test(t)
	})
}

// gauge is an allocator that notes the most that was ever in use.
type gauge struct {
	memory.Allocator
	mu         sync.Mutex
	used, peak int64
}

func (g *gauge) add(size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.used += int64(size)
	g.peak = max(g.peak, g.used)
}

func (g *gauge) Allocate(size int) []byte { g.add(size); return g.Allocator.Allocate(size) }
func (g *gauge) Free(data []byte)         { g.add(-len(data)); g.Allocator.Free(data) }

// stream shows each record to see, and returns the most memory that records took.
func (t rig) stream(f source, see func(arrow.RecordBatch), options ...pqgpu.ReadOption) (peak int64) {
	t.Helper()
	allocator := &gauge{Allocator: memory.NewGoAllocator()}
	reader := columntest.Must(f.Records(t.Context(), append(options, pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(allocator))...))
	for reader.Next() {
		see(reader.RecordBatch())
	}
	if reader.Release(); reader.Err() != nil {
		t.Fatal(reader.Err())
	}
	return allocator.peak
}

// expanding is one row group of strings of one size, which take turns among seven.
type expanding struct {
	size, pages, rowsPerPage int
}

func (e expanding) words() (words []string) {
	for letter := range "abcdefg" {
		words = append(words, strings.Repeat(string(rune('a'+letter)), e.size))
	}
	return words
}

func (e expanding) file() []byte {
	indices := make([]int, e.rowsPerPage)
	for i := range indices {
		indices[i] = i % 7
	}
	chunk := slices.Concat(all(testfile.DictionaryPage(e.words()...)), slices.Repeat(all(testfile.IndexPage(3, indices...)), e.pages))
	return testfile.Column(text, chunk...).Bytes()
}

// read checks every string, and returns the bytes of them in each batch.
func (e expanding) read(t rig, options ...pqgpu.ReadOption) (batches []int64, peak int64) {
	t.Helper()
	words, row := e.words(), 0
	peak = t.stream(open(t, e.file()), func(record arrow.RecordBatch) {
		column := record.Column(0).(array.StringLike)
		for i := range column.Len() {
			if column.Value(i) != words[row%e.rowsPerPage%7] {
				t.Fatalf("row %d is %.20q, in %d bytes", row, column.Value(i), len(column.Value(i)))
			}
			row++
		}
		batches = append(batches, int64(column.Len())*int64(e.size))
	}, options...)
	if row != e.pages*e.rowsPerPage {
		t.Fatalf("%d rows, want %d", row, e.pages*e.rowsPerPage)
	}
	return batches, peak
}

func (e expanding) staysWithin(t rig, limit int64) {
	t.Helper()
	if batches, peak := e.read(t, pqgpu.WithMemoryLimit(limit)); peak > limit || slices.Max(batches) > limit/4 {
		t.Errorf("records took %d bytes, and one %d, with a limit of %d", peak, slices.Max(batches), limit)
	}
}

func TestRowGroupThatDecodesToManyTimesTheMemoryLimit(t *testing.T) {
	eachBackend(t, func(t rig) { expanding{size: 300, pages: 10, rowsPerPage: 2000}.staysWithin(t, 256<<10) })
}

func TestPageLargerThanAStagingBuffer(t *testing.T) {
	long := strings.Repeat("0123456789a", backend.StagingSize/11+100)
	page := strs("a", long, "b")
	page.Checksum = true
	eachBackend(t, func(t rig) {
		for _, codec := range all(codecs.Uncompressed, codecs.Zstd) {
			got := t.read(open(t, testfile.Column(text, strs("first"), page, strs("last")).Compressed(codec).Bytes())).json()
			if got != `["first","a","`+long+`","b","last"]` {
				t.Errorf("%v: the strings differ", codec)
			}
		}
	})
}

func TestRowGroupThatDecodesTo19GB(t *testing.T) {
	eachAtTrueSize(t, func(t rig) { expanding{size: 1900, pages: 100, rowsPerPage: 100_000}.staysWithin(t, 1<<30) })
}

func TestOver2GiBOfStringsInOneChunk(t *testing.T) {
	roomy, atOnce := pqgpu.WithMemoryLimit(32<<30), pqgpu.WithBatchSize(1<<30)
	eachAtTrueSize(t, func(t rig) {
		for name, e := range map[string]expanding{
			"in many pages":         {size: 1 << 16, pages: 33, rowsPerPage: 1000},
			"of exactly 2^31 bytes": {size: 1 << 16, pages: 1, rowsPerPage: 1 << 15},
		} {
			if batches, _ := e.read(t, roomy, atOnce); len(batches) < 2 || slices.Max(batches) > math.MaxInt32 {
				t.Errorf("%s: batches of %v bytes", name, batches)
			}
			if batches, _ := e.read(t, roomy, atOnce, pqgpu.WithLargeOffsets()); len(batches) != 1 {
				t.Errorf("%s, with large offsets: batches of %v bytes", name, batches)
			}
		}
	})
}

func TestOver4GiBOfStringsInOnePage(t *testing.T) {
	eachAtTrueSize(t, func(t rig) { expanding{size: 1 << 16, pages: 1, rowsPerPage: 70_000}.staysWithin(t, 1<<30) })
}

func TestRowOfOver2GiBNeedsLargeOffsets(t *testing.T) {
	const count, size = 2049, 1 << 20
	reps := append(all(0), slices.Repeat(all(1), count-1)...)
	page := testfile.IndexPage(1, make([]int, count)...).WithRep(1, reps...).WithDef(1, slices.Repeat(all(1), count)...)
	data := testfile.Column(testfile.Repeated("r", types.ByteArray), testfile.DictionaryPage(strings.Repeat("x", size)), page).Bytes()
	eachAtTrueSize(t, func(t rig) {
		mentions(t, as[*pqgpu.LimitError](t, t.try(open(t, data)).err), "WithLargeOffsets")
		var total int
		t.stream(open(t, data), func(record arrow.RecordBatch) {
			total += len(record.Column(0).(*array.LargeList).ListValues().(*array.LargeBinary).ValueBytes())
		}, pqgpu.WithLargeOffsets())
		if total != count*size {
			t.Errorf("%d bytes", total)
		}
	})
}

func TestAllocationsGrowNoFasterThanTheFooter(t *testing.T) {
	chunk := testfile.Chunk{Pages: all(testfile.PlainPage[int32](7))}
	for name, shape := range map[string]func(n int) (columns, groups int){
		"row groups": func(n int) (int, int) { return 2, n },
		"columns":    func(n int) (int, int) { return n, 2 },
	} {
		allocated := func(n int) uint64 {
			columns, groups := shape(n)
			file := testfile.File{RowGroups: slices.Repeat(all(slices.Repeat(testfile.RowGroup{chunk}, columns)), groups)}
			for i := range columns {
				file.Schema = append(file.Schema, testfile.Required(fmt.Sprint("c", i), types.Int32))
			}
			data := file.Bytes()
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			rig{T: t, backend: pqgpu.CPU}.stream(open(t, data), func(arrow.RecordBatch) {})
			runtime.ReadMemStats(&after)
			return after.TotalAlloc - before.TotalAlloc
		}
		if few, many := allocated(1000), allocated(10_000); many > 20*few {
			t.Errorf("1,000 %s allocate %d bytes, and 10,000 allocate %d", name, few, many)
		}
	}
}
