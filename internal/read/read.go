// Package read joins the steps of a read into one chain:
//
//	plan → first pass → limit → locate → fetch → group → measure → assemble → mix → batch size
//
// Each of the first four takes ranges and gives ranges. The packages below this one are the steps after the plan.
package read

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/firstpass"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// DefaultMemory is the limit of a caller who sets none.
const DefaultMemory = 4 << 30

// Options are all of a read but what it selects.
type Options struct {
	schedule.Options // without those that a plan or this package sets
	MemoryLimit      int64
	Budget           *account.Budget // or nil
	ExactBatches     bool            // it is an error if one cannot have its number of rows
}

// Start carries out a plan. What is wrong with its first files shows at once. The caller must close the reader.
func Start(ctx context.Context, p *dataset.Plan, o Options) (*Reader, error) {
	if err := o.arrange(ctx, p); err != nil {
		return nil, err
	}
	var ranges plan.Ranges = p
	if p.Filter == nil {
		ranges = p.Limit().Of(ranges)
	}
	first, err := ranges.Next(ctx, plan.All)
	if err != nil {
		return nil, err
	}
	if ranges.RowsLeft() == 0 && isSmall(first) {
		ctx = parallel.Alone(ctx)
	}
	ranges = plan.List(first, ranges)
	o = o.open(p.Stats, p.UsesIndexes())
	if p.Filter != nil { // A limit counts the rows that pass, so those must all be known before it.
		o.Filter = selection.New(p.Filter)
		ranges = p.Limit().Of(firstpass.Of(ranges, o.Options, p.Limit() != plan.NoLimit))
	}
	return newReader(ctx, ranges, p, o), nil
}

// arrange completes a plan that must first know all the rows that pass its filter.
func (o *Options) arrange(ctx context.Context, p *dataset.Plan) error {
	if !p.AwaitsFilter() {
		return nil
	}
	passing, end := o.passing(p)
	defer end()
	return p.Arrange(ctx, passing)
}

// passing returns a plan's ranges with only the rows that pass its filter, and what frees their memory.
func (o *Options) passing(p *dataset.Plan) (_ plan.Ranges, end func()) {
	if p.Filter == nil {
		return p, func() {}
	}
	options := o.open(p.Stats, p.UsesIndexes())
	options.Filter = selection.New(p.Filter)
	return firstpass.Of(p, options.Options, true), options.close
}

// Count returns how many rows a plan has. It decodes only what a filter needs.
func Count(ctx context.Context, p *dataset.Plan, o Options) (rows int64, _ error) {
	if err := o.arrange(ctx, p); err != nil {
		return 0, err
	}
	if windows := p.Windows(); windows != nil {
		return windows.Limit.Rows, nil
	}
	passing, end := o.passing(p)
	defer end()
	for limited := p.Limit().Of(passing); ; {
		ranges, err := limited.Next(ctx, plan.All)
		if err != nil || len(ranges) == 0 {
			return rows, err
		}
		for i := range ranges {
			if rows += ranges[i].Count(); rows < 0 {
				return 0, dataset.ErrTooManyRows
			}
		}
	}
}

// isSmall reports whether the pages of some ranges are at hand, and too few to share among cores.
func isSmall(ranges []plan.Range) bool {
	var work float64
	for i := range ranges {
		r := &ranges[i]
		share := float64(r.To-r.From) / float64(r.File.Footer.Rows(r.RowGroup))
		for leaf := range r.File.Leaves() {
			c, err := r.Chunk(leaf)
			if err != nil || r.File.Source.Link != nil {
				return false
			}
			part := min(share+1/float64(c.DataPages), 1)
			if work += float64(c.DictionarySize) + part*float64(max(c.Size, c.DecodedSize, c.Values)) + measure.PageOverhead; work > tuning.SmallRead {
				return false
			}
		}
	}
	return true
}

// StartRanges is Start for some ranges that have no filter.
func StartRanges(ctx context.Context, ranges []plan.Range, o Options) *Reader {
	return newReader(ctx, plan.List(ranges, nil), nil, o.open(new(plan.Stats), true))
}

// open returns the options with an account, which the caller must close.
func (o *Options) open(stats *plan.Stats, useIndexes bool) Options {
	options := *o
	options.Account, options.Stats = account.Open(o.MemoryLimit, o.Budget), stats
	options.Account.Report(&stats.MemoryHeld)
	options.Locate = prune.Locator{UseIndexes: useIndexes, Stats: stats}.Of
	return options
}

func (o *Options) close() {
	o.Filter.Close()
	o.Account.Close()
}
