package pqgpu

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// Records starts a read whose batches are arrow-go records in host memory. The
// context covers the whole read. The caller must release the reader.
//
// Batches come in file order, unless they are shuffled, and have one schema. None is empty, and one may
// have rows of several row groups. The rows before a damaged page may come before its error does.
func (f *File) Records(ctx context.Context, options ...ReadOption) (*RecordReader, error) {
	r := new(RecordReader)
	if err := f.start(ctx, &r.reader, true, options); err != nil {
		return nil, planError(err)
	}
	return r, nil
}

// Batches is like [File.Records], but its batches stay in GPU memory. Where there
// is no GPU its error matches [ErrNoGPU].
func (f *File) Batches(ctx context.Context, options ...ReadOption) (*BatchReader, error) {
	r := new(BatchReader)
	if err := f.start(ctx, &r.reader, false, options); err != nil {
		return nil, planError(err)
	}
	return r, nil
}

// RecordReader reads host records. It is an [array.RecordReader].
type RecordReader struct{ reader }

var _ array.RecordReader = (*RecordReader)(nil)

// RecordBatch returns the current record. Retain it to keep it past the next call
// to Next or Release.
func (r *RecordReader) RecordBatch() arrow.RecordBatch { return r.current.Record }

// Record is RecordBatch under its old name, which array.RecordReader still asks for.
//
// Deprecated: Use [RecordReader.RecordBatch].
func (r *RecordReader) Record() arrow.RecordBatch { return r.current.Record }

// BatchReader reads batches in GPU memory.
type BatchReader struct{ reader }

// Batch returns the current batch. Retain it to keep it past the next call to Next
// or Release.
func (r *BatchReader) Batch() *arrowdev.Batch {
	if r.current.Batch == nil {
		return nil
	}
	return (*arrowdev.Batch)(handle.OfBatch(r.current.Batch))
}

// reader is what both kinds of reader share.
type reader struct {
	refs       atomic.Int64
	schema     *arrow.Schema
	demandsGPU bool
	stats      *plan.Stats
	read       *read.Reader
	file       context.Context // ends when the file is closed
	detach     func() bool     // from it

	current decode.Output
	ended   bool
	err     error
}

var errReleased = errors.New("the reader was released")

// Schema returns the schema of every batch.
func (r *reader) Schema() *arrow.Schema { return r.schema }

// Next moves to the next batch. It returns false at the end or on an error, so
// check Err. It is for one goroutine at a time.
func (r *reader) Next() bool {
	r.current.Release()
	r.current = decode.Output{}
	if r.ended {
		return false
	}
	if r.file.Err() != nil {
		r.read.Close(store.ErrClosed)
	}
	var err error
	if r.current, err = r.read.Next(); !errors.Is(err, schedule.ErrEnd) {
		r.err = err
	}
	r.ended = err != nil
	return !r.ended
}

// Err returns the error that stopped Next, or nil. It never matches io.EOF.
func (r *reader) Err() error { return r.err }

// Retain adds a reference to the reader.
func (r *reader) Retain() { r.refs.Add(1) }

// Release drops a reference. The last one stops the read and frees its memory,
// apart from batches that were retained.
func (r *reader) Release() {
	if r.refs.Add(-1) != 0 {
		return
	}
	r.detach()
	r.read.Close(errReleased)
	r.current.Release()
	r.current = decode.Output{}
}

// Stats describes a read's work, which runs ahead of the batches taken. Work that is done again,
// after a read has given way in a [MemoryBudget] or left a GPU, counts again.
type Stats struct {
	// Backend is GPU if the read demanded it or any page was decoded there, and
	// otherwise CPU.
	Backend Backend

	BytesRead         int64 // from the files, not counting their footers
	BytesSkipped      int64 // of the pages that were passed over for having no wanted row, outside RowGroupsSkipped
	BytesDecompressed int64 // of the pages decoded
	Pages             int64 // decoded, dictionaries included
	GPUPages          int64 // those of Pages that the GPU backend decoded

	// What a filter ruled out without decoding it. The rows and row groups of a file
	// that was never opened are not known, and do not count.
	FilesSkipped, RowGroupsSkipped, RowsSkipped int64
	// Those of RowGroupsSkipped in which no entry of a dictionary passes the filter.
	RowGroupsSkippedByDictionary int64
	// RowsRejected had the filter's columns decoded, and failed it.
	RowsRejected int64
	// RowsDeleted were left out by WithDeletedRows, from the row groups that no filter ruled out.
	RowsDeleted int64

	// Those of GPUPages for which the host did a step that has no kernel.
	HostDecrypted, HostDecompressed, HostDecoded int64
	// HostRebuilt counts the VARIANT values of a read on the GPU that the host rebuilt from their shredded columns.
	HostRebuilt int64

	// GPUOutOfMemory says that Auto moved pages to the CPU for want of GPU memory.
	GPUOutOfMemory bool
	// GPULost says that Auto has kept to the CPU since a sticky CUDA error, such as an illegal
	// address in any kernel of the process. Only a new process can use that GPU again.
	GPULost bool
}

// Stats returns the work done so far. Any goroutine may call it, at any time.
func (r *reader) Stats() Stats {
	s := r.stats
	stats := Stats{
		Backend:   CPU,
		BytesRead: s.BytesRead.Load(), BytesSkipped: s.BytesSkipped.Load(), BytesDecompressed: s.BytesDecompressed.Load(),
		GPUPages: s.GPUPages.Load(), Pages: s.Pages.Load(),
		HostDecrypted: s.HostDecrypted.Load(), HostDecompressed: s.HostDecompressed.Load(), HostDecoded: s.HostDecoded.Load(),
		HostRebuilt:  s.HostRebuilt.Load(),
		FilesSkipped: s.FilesSkipped.Load(), RowGroupsSkipped: s.RowGroupsSkipped.Load(), RowsSkipped: s.RowsSkipped.Load(),
		RowGroupsSkippedByDictionary: s.RowGroupsSkippedByDictionary.Load(),
		RowsRejected:                 s.RowsRejected.Load(), RowsDeleted: s.RowsDeleted.Load(),
		GPUOutOfMemory: s.GPUOutOfMemory.Load(), GPULost: s.GPULost.Load(),
	}
	if r.demandsGPU || stats.GPUPages > 0 {
		stats.Backend = GPU
	}
	return stats
}
