package pqgpu

import (
	"context"
	"iter"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// WithTableVersion has [OpenDataset] read a Delta table as it was after a commit, counted from 0. It is
// an error if the log no longer has that version, or if there is no table. The default is the latest.
func WithTableVersion(version int64) OpenOption {
	return func(s *openSettings) { s.version = &version }
}

// deltaLogs returns a reader of the Delta logs in a store, whose checkpoints are Parquet files.
func (s *openSettings) deltaLogs(files store.Store) deltalog.Reader {
	logs := deltalog.Reader{Store: files, Version: deltalog.Latest}
	if s.version != nil {
		logs.Version = *s.version
	}
	logs.Records = func(ctx context.Context, object store.Object, columns []string) iter.Seq2[arrow.RecordBatch, error] {
		return each(func() (*RecordReader, error) {
			file, err := OpenReader(ctx, store.ObjectSource(files, object).At(ctx), object.Size, WithLimits(s.limits))
			if err != nil {
				return nil, err
			}
			has := schema.Locate(file.footer.Meta, columns)
			columns = slices.DeleteFunc(slices.Clone(columns), func(name string) bool { return has[name] == "" })
			// Statistics may have any year, in either calendar.
			return file.Records(ctx, WithColumns(columns...), WithBackend(CPU), WithInt96Unit(arrow.Microsecond), WithoutCalendarRebase())
		}, func(r *RecordReader) arrow.RecordBatch {
			r.RecordBatch().Retain() // It lies in Go's heap, and so needs no release.
			return r.RecordBatch()
		})
	}
	return logs
}
