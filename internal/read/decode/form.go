package decode

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// Form is what a read makes of its rows.
type Form struct {
	assemble.Options
	Records   bool              // outputs are host records, not device batches
	BatchRows int64             // that the caller will cut the outputs into, or 0
	Filter    *selection.Filter // has the tests of all files, if any has one
	OnlyTests bool              // outputs are the rows that pass it
}

// Output is a batch on the device or a record on the host. The first pass of a filter has rows instead.
type Output struct {
	Batch  *column.Batch
	Record arrow.RecordBatch
	Passed *Passed
}

// Passed is the rows of a row group that have passed a filter, among those in [From, To).
type Passed struct {
	Rows     *rowset.Set
	From, To int64
}

// Rows returns those of a batch or a record.
func (o Output) Rows() int64 {
	if o.Record != nil {
		return o.Record.NumRows()
	}
	return o.Batch.Rows
}

// Release drops the output's reference. The zero Output has none.
func (o Output) Release() {
	if o.Record != nil {
		o.Record.Release()
	} else if o.Batch != nil {
		o.Batch.Block.Release()
	}
}

// Copies returns how many times its bytes a batch counts for.
func (f *Form) Copies() int64 {
	if f.Records && hostmem.IsCollected(f.Allocator) { // Go's collector lets garbage grow to as much as is in use.
		return 2
	}
	return 1
}

// outputs takes over some batches. It returns the zero Output for one that is nil.
func (f *Form) outputs(q backend.Queue, batches []*column.Batch) ([]Output, error) {
	outputs := make([]Output, len(batches))
	var made []*column.Batch
	for i, batch := range batches {
		if outputs[i].Batch = batch; batch != nil {
			made = append(made, batch)
		}
	}
	if !f.Records || made == nil {
		return outputs, nil
	}
	records, err := hostcopy.DownloadAll(q, made, f.Allocator)
	for _, batch := range made {
		batch.Block.Release()
	}
	if err != nil {
		return nil, err
	}
	for i := range outputs {
		if outputs[i].Batch != nil {
			outputs[i], records = Output{Record: records[0]}, records[1:]
		}
	}
	return outputs, nil
}
