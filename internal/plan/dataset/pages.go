package dataset

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// narrow returns the rows of some spans that bloom filters, page indexes and dictionaries do not rule out.
func (p *Plan) narrow(ctx context.Context, spans []span) ([]plan.Range, error) {
	ranges := make([]plan.Range, len(spans))
	for i, s := range spans {
		ranges[i] = s.whole()
	}
	if p.Filter == nil || p.query.NoStatistics {
		return ranges, nil
	}
	var read atomic.Int64
	meter := prune.NewMeter(&read)
	err := parallel.Waiting(ctx, len(ranges), store.Requests, func(ctx context.Context, i int) error {
		r := &ranges[i]
		if r.File.Filter == nil {
			return nil
		}
		skipped, err := narrow(r, meter.Of(r.File.Source.At(ctx)))
		p.skip(skipped)
		return r.File.Source.Blame(err)
	})
	if err != nil {
		return nil, err
	}
	p.skip(Skipped{IndexBytes: read.Load()})
	return slices.DeleteFunc(ranges, func(r plan.Range) bool { return r.From == r.To }), nil
}

func (s span) whole() plan.Range {
	r, _ := plan.Range{File: &s.File, RowGroup: s.rowGroup, From: s.from, To: s.to}.With(s.rows)
	return r
}

// narrow leaves a range with the rows that may match, which may be none.
func narrow(r *plan.Range, file io.ReaderAt) (Skipped, error) {
	f, all := r.File.Filter, r.Count()
	parts, err := prune.Rows(f.Bound, r.File.Footer, f.Tree, r.RowGroup, file)
	if err != nil {
		return Skipped{}, err
	}
	rows := new(rowset.Set)
	for _, part := range parts {
		rows.Add(r.Rows, max(part.From, r.From), min(part.To, r.To))
	}
	skipped := Skipped{RowGroups: 1, Rows: all}
	if narrowed, some := r.With(rows); some {
		may, err := prune.Dictionaries(f.Bound, r.File.Footer, f.Tree, r.RowGroup, file, r.File.Source.RequestCost())
		if may {
			*r = narrowed
			return Skipped{Rows: all - r.Count()}, err
		}
		skipped.ByDictionary = 1
	}
	r.To = r.From
	return skipped, nil
}
