package pqgpu

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// deltaLogs returns a reader of the Delta logs in a store, whose checkpoints are Parquet files.
func deltaLogs(s store.Store, limits Limits) deltalog.Reader {
	return deltalog.Reader{Store: s, Rows: func(ctx context.Context, object store.Object, columns ...string) ([]byte, error) {
		file, err := OpenReader(ctx, store.ObjectSource(s, object, false).At(ctx), object.Size, WithLimits(limits))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		columns = slices.Collect(maps.Keys(schema.Locate(file.footer.Meta, columns)))
		reader, err := file.Records(ctx, WithColumns(columns...), WithBackend(CPU))
		if err != nil {
			return nil, err
		}
		defer reader.Release()
		var rows bytes.Buffer
		for err == nil && reader.Next() {
			err = array.RecordToJSON(reader.RecordBatch(), &rows)
		}
		return rows.Bytes(), cmp.Or(err, reader.Err())
	}}
}
