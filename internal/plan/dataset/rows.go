package dataset

import (
	"fmt"
	"math"
	"slices"
)

// countsRows reports whether a query selects rows by their places, which takes every footer.
func (q *Query) countsRows() bool {
	return q.RowGroups != nil || q.From != 0 || q.To != math.MaxInt64 || q.Indices != nil
}

// selectSpans returns the selected rows of each row group that has some, given all.
func (q *Query) selectSpans(spans []span, whole string) (_ []span, err error) {
	switch {
	case q.From < 0 || q.To < q.From:
		return nil, fmt.Errorf("rows [%d, %d) are not a range", q.From, q.To)
	case q.Limit < 0:
		return nil, fmt.Errorf("the limit is %d, and must not be negative", q.Limit)
	case q.RowGroups != nil:
		if spans, err = selectGroups(spans, q.RowGroups, whole); err != nil {
			return nil, err
		}
	}
	if q.Indices != nil {
		if err := placeIndices(spans, q.Indices); err != nil {
			return nil, err
		}
	}
	from, to, left := q.From, q.To, q.Limit
	for i := range spans {
		s, rows := &spans[i], spans[i].to
		s.keep(min(from, rows), min(to, rows))
		from, to = max(from-rows, 0), max(to-rows, 0)
		if q.Filters == nil || left == 0 {
			s.keepFirst(left)
			left -= s.rows()
		}
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.rows() == 0 }), nil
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
	left := slices.Clone(indices)
	for i := range spans {
		n := 0
		for ; n < len(left) && left[n]-first < spans[i].to; n++ {
			left[n] -= first
		}
		spans[i].indices, left, first = left[:n:n], left[n:], first+min(spans[i].to, math.MaxInt64-first)
	}
	if len(left) > 0 {
		return fmt.Errorf("there is no row %d: the selected row groups have %d", left[0], first)
	}
	return nil
}

// rows returns how many the span has.
func (s *span) rows() int64 {
	if s.indices != nil {
		return int64(len(s.indices))
	}
	return s.to - s.from
}

// keep narrows a span to rows [from, to), which it covers.
func (s *span) keep(from, to int64) {
	first, _ := slices.BinarySearch(s.indices, from)
	end, _ := slices.BinarySearch(s.indices, to)
	s.from, s.to, s.indices = from, to, s.indices[first:end]
}

func (s *span) keepFirst(rows int64) {
	switch {
	case rows >= s.rows():
	case s.indices != nil:
		s.keep(s.from, s.indices[rows])
	default:
		s.to = s.from + rows
	}
}
