package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// deletions is the deleted rows of one file.
type deletions struct {
	given  []int64           // by the caller, ascending
	vector *deltalog.Deleted // or nil
}

func (p *Plan) deletesRows() bool {
	return p.query.Deleted != nil || p.dataset != nil && p.dataset.hasVectors
}

// withoutDeleted takes the deleted rows out of the plan's next excerpts, and drops those that are left with none.
func (p *Plan) withoutDeleted(ctx context.Context, excerpts []excerpt) ([]excerpt, error) {
	var unasked []*input
	for _, s := range excerpts {
		if s.deleted == nil {
			unasked, s.deleted = append(unasked, s.input), new(deletions)
		}
	}
	err := parallel.Waiting(ctx, len(unasked), store.Requests, func(ctx context.Context, i int) error {
		return unasked[i].Source.Blame(unasked[i].askForDeleted(ctx, p.query))
	})
	if err != nil {
		return nil, err
	}
	err = parallel.For(len(excerpts), func(i int) error {
		before := excerpts[i].count()
		err := excerpts[i].leaveOutDeleted(ctx)
		p.Stats.RowsDeleted.Add(before - excerpts[i].count())
		return err
	})
	for _, s := range excerpts {
		if len(p.excerpts) == 0 || s.file != p.excerpts[0].file {
			s.deleted = nil
		}
	}
	return withRows(excerpts), err
}

func (s *excerpt) leaveOutDeleted(ctx context.Context) error {
	first, given := s.Footer.FirstRow(s.rowGroup), s.deleted.given
	from, _ := slices.BinarySearch(given, first+s.from)
	if to, _ := slices.BinarySearch(given, first+s.to); from < to {
		s.rows = s.rows.Without(s.from, s.to, given[from:to], first)
	}
	if s.deleted.vector == nil {
		return nil
	}
	kept, done := new(rowset.Set), s.from
	for positions := range s.deleted.vector.Between(first+s.from, first+s.to) {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		end := positions[len(positions)-1] - first + 1
		kept.Add(s.rows.Without(done, end, positions, first), done, end)
		done = end
	}
	if done > s.from {
		kept.Add(s.rows, done, s.to)
		s.rows = kept
	}
	return nil
}

func (in *input) askForDeleted(ctx context.Context, q *Query) (err error) {
	if f := in.file; f != nil && f.logged != nil && f.logged.HasDeleted() {
		in.deleted.vector, err = f.logged.ReadDeleted(ctx, in.Footer.NumRows())
	}
	if err != nil || q.Deleted == nil {
		return err
	}
	positions, err := q.Deleted(ctx, in.name)
	if err != nil {
		return fmt.Errorf("finding the deleted rows: %w", err)
	}
	if !slices.IsSorted(positions) {
		positions = slices.Clone(positions)
		slices.Sort(positions)
	}
	if in.deleted.given = positions; len(positions) == 0 {
		return nil
	}
	for _, position := range []int64{positions[0], positions[len(positions)-1]} {
		if rows := in.Footer.NumRows(); position < 0 || position >= rows {
			return fmt.Errorf("row %d is deleted, but the file has %d rows, which count from 0", position, rows)
		}
	}
	return nil
}

var errPositionDeletes = fmt.Errorf("it lists rows that a DuckLake or Iceberg table has deleted from the files beside it, and only that table's "+
	"catalogue says which still count. Give the files to pqgpu.OpenFiles, or use a glob that leaves this one out, "+
	"and may then give deleted rows: %w", errors.ErrUnsupported)

// mayBeDeletes reports whether a file is named as tables name those of deleted positions.
func (f *file) mayBeDeletes() bool { return strings.Contains(path.Base(f.Name), "delete") }

// refuseDeleteFiles looks at once at the files that may list deleted positions. A read would too, but
// only if its filter leaves them and it gets that far.
func (d *Dataset) refuseDeleteFiles(ctx context.Context) error {
	suspects := slices.DeleteFunc(slices.Clone(d.files), func(f *file) bool { return !f.amongData || !f.mayBeDeletes() })
	footers := d.within(math.MaxInt64)
	return parallel.Waiting(ctx, len(suspects), store.Requests, func(ctx context.Context, i int) error {
		if _, err := footers.get(ctx, suspects[i]); errors.Is(err, errPositionDeletes) {
			return err
		}
		return nil // Any other fault is for a read to report.
	})
}
