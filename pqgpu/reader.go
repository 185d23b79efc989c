package pqgpu

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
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
	if err := r.start(ctx, f, true, options); err != nil {
		return nil, err
	}
	return r, nil
}

// Batches is like [File.Records], but its batches stay in GPU memory. Where there
// is no GPU its error matches [ErrNoGPU]. With the backend [CPU] they are on [arrowdev.CPU].
func (f *File) Batches(ctx context.Context, options ...ReadOption) (*BatchReader, error) {
	r := new(BatchReader)
	if err := r.start(ctx, f, false, options); err != nil {
		return nil, err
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

// BatchReader reads batches in a device's memory.
type BatchReader struct{ reader }

// Batch returns the current batch. Retain it to keep it past the next call to Next
// or Release.
func (r *BatchReader) Batch() *arrowdev.Batch {
	if r.current.Batch == nil {
		return nil
	}
	return (*arrowdev.Batch)(handle.OfBatch(r.current.Batch))
}

// Device returns the one that holds the batches.
func (r *BatchReader) Device() arrowdev.Device { return arrowdev.Device(handle.OfDevice(r.gpu)) }

// reader is what both kinds of reader share.
type reader struct {
	refs    atomic.Int64
	schema  *arrow.Schema
	gpu     backend.Device // or nil, unless the read demands one
	watched *watched
	read    *read.Reader
	file    context.Context // ends when the file is closed
	detach  func() bool     // from it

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
	r.watched.Clock.Await()
	var err error
	if r.current, err = r.read.Next(); err == nil {
		r.watched.rows.Add(r.current.Rows())
		r.watched.Clock.Set(plan.ForCaller)
		return true
	}
	if r.ended = true; !errors.Is(err, schedule.ErrEnd) {
		r.err = err
	}
	r.watched.complete.Store(r.err == nil)
	r.watched.Clock.Set(plan.Ended)
	return false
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
	r.watched.Clock.Set(plan.Ended)
	r.read.Close(errReleased)
	r.current.Release()
	r.current = decode.Output{}
}
