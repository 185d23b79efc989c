package decode

import (
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/column/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// Form is what a read makes of its rows.
type Form struct {
	assemble.Options
	Filter  *selection.Filter // or nil
	Records bool              // outputs are host records, not device batches
}

// Output is a batch on the device or a record on the host.
type Output struct {
	Batch  *column.Batch
	Record arrow.RecordBatch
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

// heldCopies is how many times its bytes an output takes. Go's collector lets garbage grow
// to as much as is in use.
func (f *Form) heldCopies() int64 {
	if f.IsCollected() {
		return 2
	}
	return 1
}

// Copies returns how many times the bytes of some slices Emit may take.
func (f *Form) Copies() int64 {
	if f.Filter != nil {
		return f.heldCopies() + 1
	}
	return f.heldCopies()
}

// Held returns the memory of what was emitted from slices of some size.
func (f *Form) Held(size int64, slices []assemble.Slice, e Emitted) int64 {
	var rows int64
	for _, s := range slices {
		rows += s.Rows
	}
	return f.heldCopies() * int64(math.Ceil(float64(size)*float64(rows-e.Rejected)/float64(rows)))
}

// Emitted is what became of the first few of some slices.
type Emitted struct {
	Outputs  []Output // for each; the zero Output if the filter keeps no row
	Rejected int64    // rows
}

// Emit assembles and filters slices. With an error it returns what came before the damaged one.
func (f *Form) Emit(q backend.Queue, slices []assemble.Slice) (Emitted, error) {
	batches, damage := assemble.Batches(q, slices, f.Options)
	e := Emitted{Outputs: make([]Output, len(batches))}
	var kept []*column.Batch
	var places []int
	defer func() {
		for _, batch := range append(batches, kept...) {
			batch.Block.Release()
		}
	}()
	for i := range e.Outputs {
		batch := batches[0]
		if f.Filter != nil {
			var err error
			if batch, err = f.Filter.Apply(q, batch, f.Allocator); err != nil {
				return Emitted{}, err
			}
			e.Rejected += batches[0].Rows - batch.Rows
			batches[0].Block.Release()
		}
		if batches = batches[1:]; batch.Rows > 0 {
			kept, places = append(kept, batch), append(places, i)
		} else {
			batch.Block.Release()
		}
	}
	if !f.Records || len(kept) == 0 {
		for i, batch := range kept {
			e.Outputs[places[i]].Batch = batch
		}
		kept = nil
		return e, damage
	}
	records, err := hostcopy.DownloadAll(q, kept, f.Allocator)
	if err != nil {
		return Emitted{}, err
	}
	for i, record := range records {
		e.Outputs[places[i]].Record = record
	}
	return e, damage
}
