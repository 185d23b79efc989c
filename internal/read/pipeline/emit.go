package pipeline

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
)

// emit assembles the ready rows of the first row group, and of as many after it as fit.
func (d *decoder) emit(ctx context.Context) error {
	cuts, total, err := d.cut()
	if err != nil {
		return err
	}
	if err := d.outbox.reserve(ctx, d.unit, total); err != nil {
		return err
	}
	batches, err := assemble.Batches(d.q, cuts, d.config.Options)
	var outputs []Output
	for i, batch := range batches {
		output, failure := d.deliverable(batch)
		if failure != nil {
			for _, rest := range batches[i+1:] {
				rest.Block.Release()
			}
			err = failure
			break
		}
		if output != (Output{}) {
			outputs = append(outputs, output)
		}
		d.unit.advance(cuts[i].Rows)
	}
	d.outbox.put(d.unit, outputs, total)
	return err
}

// cut returns the rows of the next batches, and their size.
func (d *decoder) cut() (cuts []assemble.Slice, total int64, err error) {
	for _, g := range d.unit.groups {
		if g.ready() <= g.next {
			break
		}
		slice, size, err := g.cut(d.q, &d.config)
		if len(cuts) == 0 && err != nil {
			return nil, 0, err
		}
		if len(cuts) > 0 && (isDamage(err) || total+size > d.config.batchSize()) {
			break
		}
		if err != nil {
			return nil, 0, err
		}
		if cuts, total = append(cuts, slice), total+size; g.next+slice.Rows < g.to {
			break
		}
	}
	return cuts, total, nil
}

// deliverable takes over a batch, and returns it in the form that the read asks for.
// That is the zero Output if the filter keeps no row.
func (d *decoder) deliverable(batch *column.Batch) (output Output, err error) {
	rows := batch.Rows
	if d.config.Filter != nil {
		all := batch
		defer all.Block.Release()
		if batch, err = d.config.Filter(d.q, all); err != nil {
			return Output{}, err
		}
	}
	rejected := rows - batch.Rows
	switch {
	case batch.Rows == 0:
		batch.Block.Release()
	case d.config.Records:
		output.Record, err = hostcopy.Download(d.q, batch, d.config.Allocator)
		batch.Block.Release()
	default:
		output.Batch = batch
	}
	if err == nil && rejected > 0 {
		d.count(Stats{RowsRejected: rejected})
	}
	return output, err
}
