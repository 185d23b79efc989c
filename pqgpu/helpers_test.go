package pqgpu_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/randomfile"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

var (
	types       = parquet.Types
	encodings   = parquet.Encodings
	repetitions = parquet.Repetitions
	codecs      = compress.Codecs
)

// rig reads files on one backend, and checks all that every read promises.
type rig struct {
	*testing.T
	backend pqgpu.Backend
	device  backend.Device
}

// eachBackend runs a test on the CPU and on the GPU, with each buffer in an
// allocation of its own, and checks that it leaks nothing.
func eachBackend(t *testing.T, test func(t rig)) {
	t.Helper()
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		r := rig{t, pqgpu.CPU, device}
		if device.IsGPU() {
			r.backend = pqgpu.GPU
		}
		test(r)
	})
}

func (t rig) run(name string, test func(t rig)) {
	t.Helper()
	t.Run(name, func(sub *testing.T) { test(rig{sub, t.backend, t.device}) })
}

func (t rig) emulated() bool { return t.backend == pqgpu.GPU && emulator.Active() }

// pooled makes buffers share allocations, as they do outside tests.
func (t rig) pooled() {
	kerneltest.Check(t, backend.Checks{})
}

// Context is that of a test, with the checks that its reads are to have.
func (t rig) Context() context.Context { return kerneltest.Context(t.T) }

func open(t testing.TB, data []byte, options ...pqgpu.OpenOption) *pqgpu.File {
	t.Helper()
	f, err := pqgpu.OpenReader(t.Context(), bytes.NewReader(data), int64(len(data)), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := f.Close(); err != nil {
			t.Error(err)
		}
	})
	return f
}

// result is all that a read gave. Its records last until the end of the test.
type result struct {
	schema  *arrow.Schema
	records []arrow.RecordBatch
	stats   pqgpu.Stats
	err     error
}

// allocator returns dirty memory, all of which must be freed by the end of the test.
func (t rig) allocator() memory.Allocator {
	checked := memory.NewCheckedAllocator(dirty{memory.NewGoAllocator()})
	t.Cleanup(func() { checked.AssertSize(t, 0) })
	return checked
}

type dirty struct{ memory.Allocator }

func (d dirty) Allocate(size int) []byte {
	data := d.Allocator.Allocate(size)
	memory.Set(data, 0xa5)
	return data
}

// source is a file or a dataset.
type source interface {
	Records(context.Context, ...pqgpu.ReadOption) (*pqgpu.RecordReader, error)
	Batches(context.Context, ...pqgpu.ReadOption) (*pqgpu.BatchReader, error)
}

// try reads records until the end or an error.
func (t rig) try(f source, options ...pqgpu.ReadOption) result {
	t.Helper()
	options = append([]pqgpu.ReadOption{pqgpu.WithBackend(t.backend), pqgpu.WithAllocator(t.allocator())}, options...)
	reader, err := f.Records(t.Context(), options...)
	if err != nil {
		return result{err: err}
	}
	defer reader.Release()
	r := result{schema: reader.Schema()}
	for reader.Next() {
		reader.RecordBatch().Retain()
		t.keep(&r, reader.RecordBatch())
	}
	r.stats, r.err = reader.Stats(), reader.Err()
	return r
}

// tryBatches reads device batches, and copies them to the host.
func (t rig) tryBatches(f source, options ...pqgpu.ReadOption) result {
	t.Helper()
	reader, err := f.Batches(t.Context(), append([]pqgpu.ReadOption{pqgpu.WithBackend(t.backend)}, options...)...)
	if err != nil {
		return result{err: err}
	}
	defer reader.Release()
	q := columntest.Must(t.device.Queue(kerneltest.Context(t)))
	defer q.Close()
	r, allocator := result{schema: reader.Schema()}, t.allocator()
	for reader.Next() {
		columntest.Promises(t.T, q, (*handle.Batch)(reader.Batch()).Batch().Columns...)
		t.keep(&r, columntest.Must(reader.Batch().ToHost(t.Context(), allocator)))
	}
	r.stats, r.err = reader.Stats(), reader.Err()
	return r
}

func (t rig) keep(r *result, record arrow.RecordBatch) {
	t.Helper()
	t.Cleanup(record.Release)
	r.records = append(r.records, record)
	if err := array.ValidateRecordFull(record); err != nil && !strings.Contains(strings.ToLower(err.Error()), "utf") {
		t.Fatalf("batch %d is not valid Arrow: %v", len(r.records)-1, err)
	}
	if record.NumRows() == 0 || !record.Schema().Equal(r.schema) {
		t.Fatalf("a batch has %d rows of %v, in a read of %v", record.NumRows(), record.Schema(), r.schema)
	}
}

// read is try for a read that must succeed.
func (t rig) read(f source, options ...pqgpu.ReadOption) result {
	t.Helper()
	r := t.try(f, options...)
	if r.err != nil {
		t.Fatal(r.err)
	}
	return r
}

func (r result) rows() (rows []any) {
	for _, record := range r.records {
		rows = append(rows, randomfile.Rows(record)...)
	}
	return rows
}

// sizes returns the rows of each batch.
func (r result) sizes() (sizes []int) {
	for _, record := range r.records {
		sizes = append(sizes, int(record.NumRows()))
	}
	return sizes
}

func (r result) numRows() (n int) {
	for _, size := range r.sizes() {
		n += size
	}
	return n
}

// json returns each column as a JSON array, with a space between columns.
func (r result) json() string {
	columns := make([]string, r.schema.NumFields())
	for c := range columns {
		var parts []string
		for _, record := range r.records {
			text := strings.Join(strings.Fields(string(columntest.Must(record.Column(c).MarshalJSON()))), "")
			parts = append(parts, text[1:len(text)-1])
		}
		columns[c] = "[" + strings.Join(parts, ",") + "]"
	}
	return strings.Join(columns, " ")
}

// expect reads a file, at once and a row at a time, and compares its JSON.
func (t rig) expect(data []byte, want string, options ...pqgpu.ReadOption) result {
	t.Helper()
	f := open(t, data)
	whole, rowByRow := t.read(f, options...), t.read(f, append(slices.Clone(options), pqgpu.WithMemoryLimit(1))...)
	for _, r := range []result{whole, rowByRow} {
		if got := r.json(); got != want {
			t.Fatalf("in %d batches:\n got %.600s\nwant %.600s", len(r.records), got, want)
		}
	}
	return whole
}

// as fails the test unless err has a type.
func as[E error](t testing.TB, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T", err, typed)
	}
	return typed
}

// mentions fails the test unless there is an error, with all of some words.
func mentions(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one that mentions %s", err, word)
		}
	}
}
