package filter_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
	"github.com/pqgpu/parquet-gpu/internal/testing/testenv"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var seeds = flag.Int("seeds", 80, "how many random files to filter; the emulator reads a tenth of them")

func eachBackend(t *testing.T, test func(t *testing.T, on pqgpu.Backend)) {
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		if !device.IsGPU() {
			test(t, pqgpu.CPU)
		} else {
			test(t, pqgpu.GPU)
		}
	})
}

func open(t *testing.T, source io.ReaderAt, size int) *pqgpu.File {
	f := columntest.Must(pqgpu.OpenReader(t.Context(), source, int64(size)))
	t.Cleanup(func() { f.Close() })
	return f
}

func scan(t *testing.T, f *pqgpu.File, options ...pqgpu.ReadOption) (rows []any, err error) {
	records, err := f.Records(t.Context(), options...)
	if err != nil {
		return nil, err
	}
	defer records.Release()
	for records.Next() {
		rows = append(rows, randomfile.Rows(records.RecordBatch())...)
	}
	return rows, records.Err()
}

func verify(t *testing.T, f *pqgpu.File, p filter.Predicate, want []any, options ...pqgpu.ReadOption) {
	t.Helper()
	got, err := scan(t, f, append(options, pqgpu.WithFilter(p))...)
	if err == nil {
		err = randomfile.Compare(got, want)
	}
	if err != nil {
		t.Fatalf("where %v: %v", p, err)
	}
}

func TestAFilteredScanEqualsAScanFilteredAfterwards(t *testing.T) {
	eachBackend(t, func(t *testing.T, on pqgpu.Backend) {
		n := uint64(*seeds)
		if on == pqgpu.GPU && emulator.Active() {
			n /= 10
		}
		for seed := range n {
			t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { filterRandomFile(t, on, seed) })
		}
	})
}

func filterRandomFile(t *testing.T, on pqgpu.Backend, seed uint64) {
	file := columntest.Must(randomfile.New(seed, 800, parquet.WithStats(seed%8 != 7),
		parquet.WithPageIndexEnabled(seed%4 != 1), parquet.WithBloomFilterEnabled(seed%3 != 2), parquet.WithMaxBloomFilterBytes(4096)))
	t.Log(file)
	f, r := open(t, bytes.NewReader(file.Bytes), len(file.Bytes)), rand.New(rand.NewPCG(seed, 8))
	for round := range 6 {
		var s randomfile.Selection
		if round%2 == 1 {
			s = file.Select(r)
		}
		whole := file.Expect(randomfile.Selection{RowGroups: s.RowGroups, Rows: s.Rows}).Rows
		where := randomfilter.New(r, file.Schema(), whole)
		options := append(optionsOf(s), pqgpu.WithBackend(on))
		if round >= 4 {
			options = append(options, pqgpu.WithMemoryLimit(8000+r.Int64N(80000)))
		}
		t.Logf("read %+v, rows %v", s, s.Rows)
		verify(t, f, columntest.Must(filter.Parse(where.String())), where.Apply(whole, file.Expect(s).Rows), options...)
	}
}

func optionsOf(s randomfile.Selection) []pqgpu.ReadOption {
	options := []pqgpu.ReadOption{pqgpu.WithDictionaries(s.Dictionaries...)}
	if s.Columns != nil {
		options = append(options, pqgpu.WithColumns(s.Columns...))
	}
	if s.RowGroups != nil {
		options = append(options, pqgpu.WithRowGroups(s.RowGroups...))
	}
	if s.Rows != nil {
		options = append(options, pqgpu.WithRows(s.Rows[0], s.Rows[1]))
	}
	if s.LargeOffsets {
		options = append(options, pqgpu.WithLargeOffsets())
	}
	return options
}

// Other writers' statistics, indexes and bloom filters are in the corpus.
func TestFilteredScansOfTheCorpus(t *testing.T) {
	files := 0
	err := filepath.WalkDir(testenv.Shared(t, "corpus"), func(path string, entry os.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".parquet" || columntest.Must(entry.Info()).Size() > 500<<10 {
			return err
		}
		t.Run(entry.Name(), func(t *testing.T) { files += filterCorpusFile(t, path) })
		return nil
	})
	if err != nil || files == 0 {
		t.Errorf("filtered %d files: %v", files, err)
	}
}

func filterCorpusFile(t *testing.T, path string) (filtered int) {
	f, err := pqgpu.Open(t.Context(), path)
	if err != nil {
		return 0 // The corpus has damaged and encrypted files too.
	}
	defer f.Close()
	// The generator would take a VARIANT for the struct that stores it.
	if f.NumRows() < 3 || f.NumRows() > 10000 || strings.Contains(f.Schema().String(), "variant") {
		return 0
	}
	rows, err := scan(t, f, pqgpu.WithBackend(pqgpu.CPU))
	if err != nil {
		return 0
	}
	r := rand.New(rand.NewPCG(8, uint64(len(rows))))
	for range max(*seeds/16, 1) {
		where := randomfilter.New(r, f.Schema(), rows)
		verify(t, f, where.Predicate, where.Apply(rows, rows), pqgpu.WithBackend(pqgpu.CPU))
	}
	return 1
}

type countingReader struct {
	io.ReaderAt
	bytes atomic.Int64
}

func (c *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.ReaderAt.ReadAt(p, offset)
}

// There is one row group, so only the page index can help. The footer and the index count as read.
func TestAThousandthOfASortedColumnReadsUnderAFiftiethOfTheFile(t *testing.T) {
	const rows, from, kept = 500_000, 314_159, 500
	schema := arrow.NewSchema([]arrow.Field{{Name: "id", Type: arrow.PrimitiveTypes.Int64}, {Name: "note", Type: arrow.BinaryTypes.String}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for i := range int64(rows) {
		b.Field(0).(*array.Int64Builder).Append(i)
		b.Field(1).(*array.StringBuilder).Append(fmt.Sprint("the note of row ", i*7919%rows))
	}
	record := b.NewRecordBatch()
	var file bytes.Buffer
	properties := parquet.NewWriterProperties(parquet.WithPageIndexEnabled(true), parquet.WithDictionaryDefault(false), parquet.WithDataPageSize(32<<10))
	if err := pqarrow.WriteTable(array.NewTableFromRecords(schema, []arrow.RecordBatch{record}), &file, rows, properties, pqarrow.DefaultWriterProps()); err != nil {
		t.Fatal(err)
	}
	where := filter.And(filter.GreaterOrEqual("id", from), filter.Less("id", from+kept))
	eachBackend(t, func(t *testing.T, on pqgpu.Backend) {
		source := &countingReader{ReaderAt: bytes.NewReader(file.Bytes())}
		verify(t, open(t, source, file.Len()), where, randomfile.Rows(record.NewSlice(from, from+kept)), pqgpu.WithBackend(on))
		t.Logf("read %d of %d bytes", source.bytes.Load(), file.Len())
		if 50*source.bytes.Load() >= int64(file.Len()) {
			t.Error("that is 2% or more")
		}
	})
}
