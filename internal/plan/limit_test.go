package plan

import (
	"context"
	"fmt"
	"testing"
)

// oneByOne gives row groups of ten rows, and notes how many rows each call has wanted.
type oneByOne struct {
	given, groups int
	wanted        []int64
}

func (s *oneByOne) RowsLeft() float64 { return float64(10 * (s.groups - s.given)) }

func (s *oneByOne) Next(_ context.Context, rows int64) ([]Range, error) {
	if s.wanted = append(s.wanted, rows); s.given == s.groups {
		return nil, nil
	}
	s.given++
	return []Range{{RowGroup: s.given - 1, To: 10}}, nil
}

func TestALimitCutsRangesAndAsksForNoMoreThanItNeeds(t *testing.T) {
	for limit, want := range map[Limit]string{
		{0, 0}:    "[]",
		{0, 10}:   "0[0:10] [10]",
		{13, 9}:   "1[3:10] 2[0:2] [22 12 2]",
		{25, 100}: "2[5:10] [125 115 105 95]",
		{30, 1}:   "[31 21 11 1]",
		{29, All}: fmt.Sprint("2[9:10] ", []int64{All, All, All, All - 1}),
	} {
		source, got := &oneByOne{groups: 3}, ""
		for step := limit.Of(source); ; {
			ranges, err := step.Next(t.Context(), All)
			if err != nil || ranges == nil {
				break
			}
			got += fmt.Sprintf("%d[%d:%d] ", ranges[0].RowGroup, ranges[0].From, ranges[0].To)
		}
		if got += fmt.Sprint(source.wanted); got != want {
			t.Errorf("%+v: got %s, want %s", limit, got, want)
		}
	}
}
