// Package read joins the steps of a read into one chain:
//
//	plan → first pass → limit → locate → fetch → group → measure → assemble → batch size
//
// Each of the first four takes ranges and gives ranges. The packages below this one are the steps after the plan.
package read

import (
	"context"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/firstpass"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/rebatch"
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
}

// Reader gives a read's outputs.
type Reader struct {
	read      *schedule.Reader
	rebatcher *rebatch.Rebatcher // or nil
	close     func()
}

// Start carries out a plan. What is wrong with its first files shows at once. The caller must close the reader.
func Start(ctx context.Context, p *dataset.Plan, o Options) (*Reader, error) {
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
	options := o.open(&p.Stats, p.UsesIndexes())
	if p.Filter != nil { // A limit counts the rows that pass, so those must all be known before it.
		options.Filter = selection.New(p.Filter)
		ranges = p.Limit().Of(firstpass.Of(ranges, options, p.Limit() != plan.NoLimit))
	}
	return start(ctx, ranges, options), nil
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
	return start(ctx, plan.List(ranges, nil), o.open(new(plan.Stats), true))
}

func (o *Options) open(stats *plan.Stats, useIndexes bool) schedule.Options {
	options := o.Options
	options.Account, options.Stats = account.Open(o.MemoryLimit, o.Budget), stats
	options.Locate = prune.Locator{UseIndexes: useIndexes, Stats: stats}.Of
	return options
}

func start(ctx context.Context, ranges plan.Ranges, options schedule.Options) *Reader {
	r := &Reader{read: schedule.Start(ctx, ranges, options), close: sync.OnceFunc(func() {
		options.Filter.Close()
		options.Account.Close()
	})}
	if options.BatchRows > 0 {
		r.rebatcher = rebatch.New(ctx, r.read, options.BatchRows, options.Account, options.Allocator)
	}
	return r
}

// Next returns the next output, which the caller must release, or schedule.ErrEnd. After any error the read holds nothing.
func (r *Reader) Next() (output decode.Output, err error) {
	if r.rebatcher != nil {
		output, err = r.rebatcher.Next()
	} else {
		output, err = r.read.Next()
	}
	if err != nil {
		r.Close(err)
	}
	return output, err
}

// Stop makes Next fail with a cause, once it has returned any rows that it was cutting. Any goroutine may call it.
func (r *Reader) Stop(cause error) { r.read.Close(cause) }

// Close stops the read, and frees what it holds.
func (r *Reader) Close(cause error) {
	r.Stop(cause)
	r.rebatcher.Close(cause)
	r.close()
}
