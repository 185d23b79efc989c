package decode

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// Test runs a filter over what CutTested has returned for some Rows, and returns how many rows
// fail it. The output of each Rows is then the others. After damage it stops, and the damage is
// the error only if it is in the first.
func Test(q backend.Queue, filter *selection.Filter, all []*Rows, c Cuts) (rejected int64, _ error) {
	batches, damage := c.assemble(q, assemble.Options{})
	var tested []selection.Batch
	for i, batch := range batches {
		if batch != nil {
			defer batch.Block.Release()
			tested = append(tested, selection.Batch{Batch: batch, Bound: all[i].group.File.Filter.Bound})
		}
	}
	if damage != nil && (len(batches) == 0 || !IsDamage(damage)) {
		return 0, damage
	}
	masks, err := filter.Match(q, tested)
	if err != nil {
		return 0, err
	}
	for i, batch := range batches {
		r, passed := all[i], new(rowset.Set)
		if r.output.rows, r.output.end = passed, c.Ends[i]; batch != nil {
			passed.AddMasked(r.tested.rows, r.From, c.Ends[i], masks[0])
			masks, rejected = masks[1:], rejected+batch.Rows-passed.Count(r.From, c.Ends[i])
		}
	}
	return rejected, nil
}

// Passed is the rows of a row group that have passed a filter, among those in [From, To).
type Passed struct {
	Rows     *rowset.Set
	From, To int64
}

// Passed returns the rows that have been tested, in place of their batches.
func (r *Rows) Passed() *Passed { return &Passed{r.output.rows, r.From, r.output.end} }
