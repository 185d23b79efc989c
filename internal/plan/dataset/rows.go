package dataset

import (
	"fmt"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
)

// countsRows reports whether a query selects rows by their places, which takes every footer.
func (q *Query) countsRows() bool {
	return q.RowGroups != nil || q.From != 0 || q.To != math.MaxInt64 || q.Indices != nil
}

// selectExcerpts leaves a plan that has all row groups of a file or a dataset with the selected rows.
func (p *Plan) selectExcerpts(whole string) (err error) {
	p.excerpts, err = p.query.selectExcerpts(p.excerpts, whole)
	p.rows += reachOf(p.excerpts)
	return err
}

// selectExcerpts returns the selected rows of each row group that has some, given all.
func (q *Query) selectExcerpts(excerpts []excerpt, whole string) (_ []excerpt, err error) {
	if q.RowGroups != nil {
		if excerpts, err = selectGroups(excerpts, q.RowGroups, whole); err != nil {
			return nil, err
		}
	}
	if q.Indices != nil {
		if err := placeIndices(excerpts, q.Indices); err != nil {
			return nil, err
		}
	}
	from, to := q.From, q.To
	for i := range excerpts {
		s, rows := &excerpts[i], excerpts[i].to
		s.from, s.to = min(from, rows), min(to, rows)
		from, to = max(from-rows, 0), max(to-rows, 0)
	}
	return withRows(excerpts), nil
}

func withRows(excerpts []excerpt) []excerpt {
	return slices.DeleteFunc(excerpts, func(s excerpt) bool { return s.count() == 0 })
}

func selectGroups(all []excerpt, groups []int, whole string) (excerpts []excerpt, _ error) {
	groups = slices.Sorted(slices.Values(groups))
	for i, group := range groups {
		if group < 0 || group >= len(all) {
			return nil, fmt.Errorf("there is no row group %d: the %s has %d", group, whole, len(all))
		}
		if i > 0 && group == groups[i-1] {
			return nil, fmt.Errorf("row group %d is selected twice", group)
		}
		excerpts = append(excerpts, all[group])
	}
	return excerpts, nil
}

// placeIndices gives each of some whole row groups its rows among those that are numbered through them all.
func placeIndices(excerpts []excerpt, indices []int64) error {
	for i, index := range indices {
		if index < 0 {
			return fmt.Errorf("there is no row %d: rows count from 0", index)
		}
		if i > 0 && index <= indices[i-1] {
			return fmt.Errorf("the row indices must ascend, and %d follows %d", index, indices[i-1])
		}
	}
	var first int64
	for i := range excerpts {
		s := &excerpts[i]
		for s.rows = new(rowset.Set); len(indices) > 0 && indices[0]-first < s.to; indices = indices[1:] {
			s.rows.AddRange(indices[0]-first, indices[0]-first+1)
		}
		first += min(s.to, math.MaxInt64-first)
	}
	if len(indices) > 0 {
		return fmt.Errorf("there is no row %d: the selected row groups have %d", indices[0], first)
	}
	return nil
}

// count returns how many rows the excerpt has.
func (s *excerpt) count() int64 { return s.rows.Count(s.from, s.to) }
