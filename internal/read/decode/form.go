package decode

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
)

// Form is what a read makes of its rows.
type Form struct {
	assemble.Options
	Records bool // outputs are host records, not device batches
}

// Output is a batch on the device or a record on the host. The first pass of a filter has rows instead.
type Output struct {
	Batch  *column.Batch
	Record arrow.RecordBatch
	Passed *Passed
}

// Release drops the output's reference. The zero Output has none.
func (o Output) Release() {
	if o.Record != nil {
		o.Record.Release()
	} else if o.Batch != nil {
		o.Batch.Block.Release()
	}
}

// IsCollected reports whether the outputs are in Go's heap.
func (f *Form) IsCollected() bool { return f.Records && hostmem.IsCollected(f.Allocator) }

// Copies returns how many times the bytes of some slices Emit may take.
func (f *Form) Copies() int64 {
	if f.IsCollected() { // Go's collector lets garbage grow to as much as is in use.
		return 2
	}
	return 1
}

// Emit returns an output for each slice, which is the zero Output if that has no rows. With an
// error it returns those before the damaged one.
func (f *Form) Emit(q backend.Queue, c Cuts) ([]Output, error) {
	batches, damage := c.assemble(q, f.Options)
	outputs := make([]Output, len(batches))
	var made []*column.Batch
	for i, batch := range batches {
		if outputs[i].Batch = batch; batch != nil {
			made = append(made, batch)
		}
	}
	if !f.Records || made == nil {
		return outputs, damage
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
	return outputs, damage
}

// assemble is assemble.Batches, with nil for a slice that has no rows.
func (c *Cuts) assemble(q backend.Queue, options assemble.Options) (batches []*column.Batch, err error) {
	var done []*column.Batch
	if some := slices.DeleteFunc(slices.Clone(c.Slices), func(s assemble.Slice) bool { return s.Rows == 0 }); len(some) > 0 {
		done, err = assemble.Batches(q, some, options)
	}
	for _, s := range c.Slices {
		switch {
		case s.Rows == 0:
			batches = append(batches, nil)
		case len(done) == 0:
			return batches, err
		default:
			batches, done = append(batches, done[0]), done[1:]
		}
	}
	return batches, err
}
