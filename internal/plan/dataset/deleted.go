package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// withoutDeleted takes the deleted rows out of the plan's next spans, and drops those that are left with none.
func (p *Plan) withoutDeleted(ctx context.Context, spans []span) ([]span, error) {
	var unasked []*input
	for _, s := range spans {
		if !s.asked {
			unasked, s.asked = append(unasked, s.input), true
		}
	}
	err := parallel.Waiting(ctx, len(unasked), store.Requests, func(ctx context.Context, i int) error {
		return unasked[i].Source.Blame(unasked[i].askForDeleted(ctx, p.query))
	})
	if err != nil {
		return nil, err
	}
	err = parallel.For(len(spans), func(i int) error {
		s := &spans[i]
		before, first := s.count(), s.Footer.FirstRow(s.rowGroup)
		from, _ := slices.BinarySearch(s.deleted, first+s.from)
		if to, _ := slices.BinarySearch(s.deleted, first+s.to); from < to {
			s.rows = s.rows.Without(s.from, s.to, s.deleted[from:to], first)
			p.skip(Skipped{Deleted: before - s.count()})
		}
		return nil
	})
	for _, s := range spans {
		if len(p.spans) == 0 || s.input != p.spans[0].input {
			s.deleted = nil
		}
	}
	return withRows(spans), err
}

func (in *input) askForDeleted(ctx context.Context, q *Query) error {
	positions, err := q.Deleted(ctx, in.name)
	if err != nil {
		return fmt.Errorf("finding the deleted rows: %w", err)
	}
	if !slices.IsSorted(positions) {
		positions = slices.Clone(positions)
		slices.Sort(positions)
	}
	if in.deleted = positions; len(positions) == 0 {
		return nil
	}
	for _, position := range []int64{positions[0], positions[len(positions)-1]} {
		if rows := in.Footer.NumRows(); position < 0 || position >= rows {
			return fmt.Errorf("row %d is deleted, but the file has %d rows, which count from 0", position, rows)
		}
	}
	return nil
}
