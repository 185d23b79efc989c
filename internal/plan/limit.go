package plan

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
)

// Limit is some consecutive rows among those of many ranges.
type Limit struct{ Offset, Rows int64 }

// NoLimit has every row.
var NoLimit = Limit{Rows: All}

// Cut returns the part that the limit has of a set's rows in [from, to), which may be empty. The
// limit then counts from the rows after them.
func (l *Limit) Cut(rows *rowset.Set, from, to int64) (_, _ int64) {
	first, count := rows.Rank(from), rows.Count(from, to)
	skipped := min(l.Offset, count)
	kept := min(l.Rows, count-skipped)
	if l.Offset, l.Rows = l.Offset-skipped, l.Rows-kept; kept == 0 {
		return from, from
	}
	return rows.Row(first + skipped), rows.Row(first+skipped+kept-1) + 1
}

// Of returns the step that leaves only the limit's rows. Its source must have applied any filter.
func (l Limit) Of(source Ranges) Ranges {
	if l == NoLimit {
		return source
	}
	return &limited{source, l}
}

type limited struct {
	source Ranges
	left   Limit
}

func (l *limited) Next(ctx context.Context, rows int64) (kept []Range, _ error) {
	for len(kept) == 0 && l.left.Rows > 0 {
		ranges, err := l.source.Next(ctx, l.left.Offset+min(rows, l.left.Rows, All-l.left.Offset))
		if err != nil || len(ranges) == 0 {
			return nil, err
		}
		for _, r := range ranges {
			r.From, r.To = l.left.Cut(r.Rows, r.From, r.To)
			if r, some := r.With(r.Rows); some {
				kept = append(kept, r)
			}
		}
	}
	return kept, nil
}

func (l *limited) RowsLeft() float64 {
	return min(max(l.source.RowsLeft()-float64(l.left.Offset), 0), float64(l.left.Rows))
}
