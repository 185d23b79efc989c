package decode

import (
	"slices"
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// Rows is those in [From, To) of a range, with their measured pages. Its owner must release it.
type Rows struct {
	Range    *plan.Range
	From, To int64

	limits  *limit.Limits
	columns [][]*measure.Page
	memory  []*backend.Block

	passed   *rowset.Set // a filter, among the rows before testedTo
	testedTo int64
	cutters  [2]measure.Cutter // of the output's fields, and of the filter's
}

// Count returns how many rows there are, before any filter.
func (r *Rows) Count() int64 { return r.Range.Rows.Count(r.From, r.To) }

// SplitOff returns the last few rows, which the others then lack.
func (r *Rows) SplitOff(count int64) *Rows {
	set := r.Range.Rows
	tail := &Rows{Range: r.Range, To: r.To, limits: r.limits, columns: slices.Clone(r.columns)}
	for _, block := range r.memory {
		tail.memory = append(tail.memory, block.Retain())
	}
	r.To = set.Row(set.Rank(r.To) - count)
	tail.advance(r.To)
	return tail
}

// Release drops the references to the pages.
func (r *Rows) Release() {
	for _, block := range r.memory {
		block.Release()
	}
	r.columns, r.memory = nil, nil
}

// isUntested reports whether a filter has yet to see the first row.
func (r *Rows) isUntested() bool { return r.Range.File.Filter != nil && r.testedTo <= r.From }

// advance passes the rows before one.
func (r *Rows) advance(row int64) {
	r.From = row
	for i, column := range r.columns {
		r.columns[i] = after(column, row)
	}
}

// after returns some pages without those that end before a row.
func after(column []*measure.Page, row int64) []*measure.Page {
	if len(column) == 0 || column[0].FirstRow+column[0].Rows() > row {
		return column
	}
	return column[sort.Search(len(column), func(i int) bool { return column[i].FirstRow+column[i].Rows() > row }):]
}
