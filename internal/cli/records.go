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
// so need not keep one type. After an INT96 timestamp that its unit cannot hold, it goes on from
// the same row with a coarser one for that column.
type records struct {
	*pqgpu.RecordReader
	start         func(more []pqgpu.ReadOption) (*pqgpu.RecordReader, error)
	warnf         func(format string, args ...any)
	settled       bool           // the units must stay
	coarser       map[string]int // by how many steps, for each column that has needed it
	offset, limit int64
	err           error
}

// read starts a read, which the caller must release. Typed says that the types of its records matter.
func (d *decoding) read(ctx context.Context, c *console, s pqgpu.Source, offset, limit int64, typed bool, options ...pqgpu.ReadOption) (r *records, err error) {
	r = &records{warnf: c.warnf, settled: typed || d.int96Given, coarser: map[string]int{}, offset: offset, limit: limit}
	r.start = func(more []pqgpu.ReadOption) (*pqgpu.RecordReader, error) {
		return s.Records(ctx, d.options(slices.Concat(options, more)...)...)
	}
	r.RecordReader, err = r.resume()
	return r, err
}

func (r *records) unit(column string) arrow.TimeUnit {
	return arrow.Nanosecond - arrow.TimeUnit(r.coarser[column])
}

func (r *records) resume() (*pqgpu.RecordReader, error) {
	options := []pqgpu.ReadOption{pqgpu.WithOffset(r.offset), pqgpu.WithLimit(r.limit)}
	for column := range r.coarser {
		options = append(options, pqgpu.WithColumnInt96Unit(column, r.unit(column)))
	}
	return r.start(options)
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
		far, ok := errors.AsType[*pqgpu.LimitError](r.err)
		if !ok || far.Option != limit.WithInt96Unit || r.settled || r.unit(far.Column) == arrow.Second {
			return false
		}
		r.coarser[far.Column]++
		var next *pqgpu.RecordReader
		if next, r.err = r.resume(); r.err == nil {
			r.warnf("column %q has an INT96 timestamp that its unit cannot hold, so from row %d on it is read in %v",
				far.Column, r.offset, r.unit(far.Column))
			r.RecordReader.Release()
			r.RecordReader = next
		}
	}
	return false
}

// Release takes the reader that there is by then, even if the call was deferred before.
func (r *records) Release()   { r.RecordReader.Release() }
func (r *records) Err() error { return r.err }
