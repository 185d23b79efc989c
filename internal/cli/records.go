package cli

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// records is a read of rows [offset, offset+limit) whose values are only for text or a count, and
// so need not keep one type. After an INT96 timestamp that its unit cannot hold, it goes on from the same row in a coarser one.
type records struct {
	*pqgpu.RecordReader
	start         func(more ...pqgpu.ReadOption) (*pqgpu.RecordReader, error)
	warnf         func(format string, args ...any)
	unit          arrow.TimeUnit
	settled       bool // the unit must stay
	offset, limit int64
	err           error
}

// read starts a read, which the caller must release. Typed says that the types of its records matter.
func (d *decoding) read(ctx context.Context, c *console, s pqgpu.Source, offset, limit int64, typed bool, options ...pqgpu.ReadOption) (r *records, err error) {
	r = &records{warnf: c.warnf, unit: d.int96, settled: typed || d.int96Given, offset: offset, limit: limit}
	r.start = func(more ...pqgpu.ReadOption) (*pqgpu.RecordReader, error) {
		return s.Records(ctx, d.options(slices.Concat(options, more)...)...)
	}
	r.RecordReader, err = r.resume()
	return r, err
}

func (r *records) resume() (*pqgpu.RecordReader, error) {
	return r.start(pqgpu.WithInt96Unit(r.unit), pqgpu.WithOffset(r.offset), pqgpu.WithLimit(r.limit))
}

func (r *records) Next() bool {
	for r.err == nil {
		if r.RecordReader.Next() {
			rows := r.RecordBatch().NumRows()
			if r.offset += rows; r.limit < math.MaxInt64 {
				r.limit -= rows
			}
			return true
		}
		r.err = r.RecordReader.Err()
		if exceeded, ok := errors.AsType[*pqgpu.LimitError](r.err); !ok || exceeded.Option != limit.WithInt96Unit || r.settled || r.unit == arrow.Second {
			return false
		}
		r.unit--
		var coarser *pqgpu.RecordReader
		if coarser, r.err = r.resume(); r.err == nil {
			r.warnf("an INT96 timestamp is too far off for 64 bits of %v, so from row %d on they are read in %v", r.unit+1, r.offset, r.unit)
			r.RecordReader.Release()
			r.RecordReader = coarser
		}
	}
	return false
}

// Release takes the reader that there is by then, even if the call was deferred before.
func (r *records) Release()   { r.RecordReader.Release() }
func (r *records) Err() error { return r.err }
