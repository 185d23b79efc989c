package plan

import (
	"context"
	"slices"
)

// Ranges gives a plan's ranges in order, some at a time. So the footers and page indexes of
// many files need not all be in memory, or be read before the first batch.
type Ranges interface {
	// Next returns at least one range, or none at the end. The caller may change them.
	Next(ctx context.Context) ([]Range, error)
	// RowsLeft guesses how many rows the ranges have that Next has not returned.
	RowsLeft() float64
}

// List returns some ranges, and then those of rest, which may be nil.
func List(ranges []Range, rest Ranges) Ranges {
	ranges = slices.Clone(ranges)
	if l, ok := rest.(*list); ok {
		ranges, rest = append(ranges, l.ranges...), l.rest
	}
	return &list{ranges, rest}
}

type list struct {
	ranges []Range
	rest   Ranges
}

func (l *list) Next(ctx context.Context) (ranges []Range, _ error) {
	if ranges, l.ranges = l.ranges, nil; len(ranges) == 0 && l.rest != nil {
		return l.rest.Next(ctx)
	}
	return ranges, nil
}

func (l *list) RowsLeft() (rows float64) {
	if l.rest != nil {
		rows = l.rest.RowsLeft()
	}
	return rows + Rows(l.ranges)
}

// Rows returns the rows of some ranges, which may be more than an integer holds.
func Rows(ranges []Range) (rows float64) {
	for i := range ranges {
		rows += float64(ranges[i].To - ranges[i].From)
	}
	return rows
}
