package plan

import (
	"context"
	"math"
)

// All is the number of rows that a caller of Ranges.Next wants if it has no limit.
const All = math.MaxInt64

// Ranges gives a plan's ranges in order, some at a time. So the footers and page indexes of
// many files need not all be in memory, or be read before the first batch. Each step of
// planning is one, and takes its ranges from the step before.
type Ranges interface {
	// Next returns at least one range, or none at the end. The caller may change them. It will
	// use no more than some rows, so Next need not look beyond those.
	Next(ctx context.Context, rows int64) ([]Range, error)
	// RowsLeft guesses how many rows the ranges have that Next has not returned.
	RowsLeft() float64
}

// List returns some ranges, which it takes over, and then those of rest, which may be nil.
func List(ranges []Range, rest Ranges) Ranges { return &list{ranges, rest} }

type list struct {
	ranges []Range
	rest   Ranges
}

func (l *list) Next(ctx context.Context, rows int64) (ranges []Range, _ error) {
	if ranges, l.ranges = l.ranges, nil; len(ranges) == 0 && l.rest != nil {
		return l.rest.Next(ctx, rows)
	}
	return ranges, nil
}

func (l *list) RowsLeft() (rows float64) {
	if l.rest != nil {
		rows = l.rest.RowsLeft()
	}
	return rows + Rows(l.ranges)
}

// Rows returns the rows that some ranges reach over, which may be more than an integer holds.
func Rows(ranges []Range) (rows float64) {
	for i := range ranges {
		rows += float64(ranges[i].To - ranges[i].From)
	}
	return rows
}
