package dataset

import (
	"context"
	"io"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
)

// narrow returns the rows of some excerpts that bloom filters, page indexes and dictionaries do not rule out.
func (p *Plan) narrow(ctx context.Context, excerpts []excerpt) ([]plan.Range, error) {
	ranges := make([]plan.Range, len(excerpts))
	for i, s := range excerpts {
		ranges[i] = s.whole()
	}
	if p.Filter == nil || p.query.NoStatistics || p.forSplits || len(ranges) == 0 {
		return ranges, nil
	}
	meter := prune.NewMeter(&p.Stats.BytesRead)
	err := parallel.Waiting(ctx, len(ranges), ranges[0].File.Source.Link.AtOnce(len(ranges)), func(ctx context.Context, i int) error {
		r := &ranges[i]
		if r.File.Filter == nil {
			return nil
		}
		return r.File.Source.Blame(narrow(r, meter.Of(r.File.Source.At(ctx)), p.Stats))
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(ranges, func(r plan.Range) bool { return r.From == r.To }), nil
}

func (s excerpt) whole() plan.Range {
	r, _ := plan.Range{File: &s.File, RowGroup: s.rowGroup, From: s.from, To: s.to}.With(s.rows)
	return r
}

// narrow leaves a range with the rows that may match, which may be none.
func narrow(r *plan.Range, file io.ReaderAt, stats *plan.Stats) error {
	f, all := r.File.Filter, r.Count()
	parts, err := prune.Rows(f.Loose, r.File.Footer, f.Tree, r.RowGroup, file, r.File.Source.Link.RequestCost())
	if err != nil {
		return err
	}
	rows := new(rowset.Set)
	for _, part := range parts {
		rows.Add(r.Rows, max(part.From, r.From), min(part.To, r.To))
	}
	if narrowed, some := r.With(rows); some {
		may, err := prune.Dictionaries(f.Loose, r.File.Footer, f.Tree, r.RowGroup, file, r.File.Source.Link.RequestCost())
		if may {
			*r = narrowed
			stats.RowsSkipped.Add(all - r.Count())
			return err
		}
		stats.RowGroupsSkippedByDictionary.Add(1)
	}
	r.To = r.From
	stats.RowGroupsSkipped.Add(1)
	stats.RowsSkipped.Add(all)
	return nil
}
