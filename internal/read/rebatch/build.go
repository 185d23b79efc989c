package rebatch

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// build makes device batches, or one record.
func build(ctx context.Context, batches [][]part, mem memory.Allocator) ([]decode.Output, error) {
	if first := batches[0][0]; first.Batch == nil {
		record, err := buildRecord(ctx, batches[0], mem)
		if err != nil {
			return nil, err
		}
		return []decode.Output{{Record: record}}, nil
	}
	var rows [][]slice.Rows
	for _, parts := range batches {
		if isWhole(parts) {
			continue
		}
		list := make([]slice.Rows, len(parts))
		for i, p := range parts {
			list[i] = slice.Rows{Batch: p.Batch, From: p.from, To: p.to}
		}
		rows = append(rows, list)
	}
	var built []*column.Batch
	if rows != nil {
		var err error
		built, err = backend.WithQueue(ctx, rows[0][0].Batch.Device, func(q backend.Queue) ([]*column.Batch, error) {
			return slice.Join(q, slice.Options{}, rows...)
		})
		if err != nil {
			return nil, err
		}
	}
	outputs := make([]decode.Output, len(batches))
	for i, parts := range batches {
		if outputs[i] = parts[0].Output; isWhole(parts) {
			outputs[i].Batch.Block.Retain()
		} else {
			outputs[i].Batch, built = built[0], built[1:]
		}
	}
	return outputs, nil
}

// isWhole reports whether a batch is an input as it stands.
func isWhole(parts []part) bool { return len(parts) == 1 && parts[0].to-parts[0].from == parts[0].rows }

// buildRecord shares the buffers of one part, and copies those of several.
func buildRecord(ctx context.Context, parts []part, mem memory.Allocator) (arrow.RecordBatch, error) {
	if len(parts) == 1 {
		return parts[0].Record.NewSlice(parts[0].from, parts[0].to), nil
	}
	rows, q := make([]slice.Rows, len(parts)), backend.HostQueue(ctx)
	for i, p := range parts {
		rows[i] = slice.Rows{Batch: hostcopy.View(p.Record), From: p.from, To: p.to}
		defer rows[i].Batch.Block.Release()
	}
	joined, err := slice.Join(q, slice.Options{Allocator: mem}, rows)
	if err != nil {
		return nil, err
	}
	defer joined[0].Block.Release()
	return hostcopy.Download(q, joined[0], mem)
}
