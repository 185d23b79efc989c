// Package render writes Arrow records as a table, JSON lines, CSV or an IPC stream, and makes any
// text safe to show on a terminal.
package render

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

// A Writer writes records of one schema in one format.
type Writer interface {
	write(ctx context.Context, record arrow.RecordBatch) error

	// finish ends the output. Unless it is whole, nothing in it may say that it is.
	finish(whole bool) error
}

// Copy writes all of a reader's records, and ends the output.
func Copy(ctx context.Context, w Writer, reader array.RecordReader) (err error) {
	for err == nil && reader.Next() {
		if _, asStored := w.(*ipcWriter); !asStored {
			err = variant.Check(reader.RecordBatch())
		}
		if err == nil {
			err = w.write(ctx, reader.RecordBatch())
		}
	}
	if err == nil {
		err = reader.Err()
	}
	if finishErr := w.finish(err == nil); err == nil {
		err = finishErr
	}
	return err
}
