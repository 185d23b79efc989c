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

// selectSpans leaves a plan that has all row groups of a file or a dataset with the selected rows.
func (p *Plan) selectSpans(whole string) (err error) {
	p.spans, err = p.query.selectSpans(p.spans, whole)
	for _, s := range p.spans {
		p.rows += float64(s.to - s.from)
	}
	return err
}

// selectSpans returns the selected rows of each row group that has some, given all.
func (q *Query) selectSpans(spans []span, whole string) (_ []span, err error) {
	if q.RowGroups != nil {
		if spans, err = selectGroups(spans, q.RowGroups, whole); err != nil {
			return nil, err
		}
	}
	if q.Indices != nil {
		if err := placeIndices(spans, q.Indices); err != nil {
			return nil, err
		}
	}
	from, to := q.From, q.To
	for i := range spans {
		s, rows := &spans[i], spans[i].to
		s.from, s.to = min(from, rows), min(to, rows)
		from, to = max(from-rows, 0), max(to-rows, 0)
	}
	return withRows(spans), nil
}

func withRows(spans []span) []span {
	return slices.DeleteFunc(spans, func(s span) bool { return s.count() == 0 })
}

func selectGroups(all []span, groups []int, whole string) (spans []span, _ error) {
	groups = slices.Sorted(slices.Values(groups))
	for i, group := range groups {
		if group < 0 || group >= len(all) {
			return nil, fmt.Errorf("there is no row group %d: the %s has %d", group, whole, len(all))
		}
		if i > 0 && group == groups[i-1] {
			return nil, fmt.Errorf("row group %d is selected twice", group)
		}
		spans = append(spans, all[group])
	}
	return spans, nil
}

// placeIndices gives each of some whole row groups its rows among those that are numbered through them all.
func placeIndices(spans []span, indices []int64) error {
	for i, index := range indices {
		if index < 0 {
			return fmt.Errorf("there is no row %d: rows count from 0", index)
		}
		if i > 0 && index <= indices[i-1] {
			return fmt.Errorf("the row indices must ascend, and %d follows %d", index, indices[i-1])
		}
	}
	var first int64
	for i := range spans {
		s := &spans[i]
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

// count returns how many rows the span has.
func (s *span) count() int64 { return s.rows.Count(s.from, s.to) }

// window is some consecutive rows among those of many spans.
type window struct{ skip, left int64 }

// cut returns what the window has of the next spans.
func (w *window) cut(spans []span) []span {
	for i := range spans {
		s := &spans[i]
		first, count := s.rows.Rank(s.from), s.count()
		skipped := min(w.skip, count)
		kept := min(w.left, count-skipped)
		if w.skip, w.left = w.skip-skipped, w.left-kept; kept == 0 {
			s.to = s.from
		} else {
			s.from, s.to = s.rows.Row(first+skipped), s.rows.Row(first+skipped+kept-1)+1
		}
	}
	return withRows(spans)
}

// end returns how many rows lie before the window's end, or the most that can be counted.
func (w *window) end() int64 { return w.skip + min(w.left, math.MaxInt64-w.skip) }
