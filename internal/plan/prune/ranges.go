package prune

import (
	"cmp"
	"slices"
)

// Range is rows [From, To) of a row group.
type Range struct{ From, To int64 }

// union sorts and merges ranges, in place.
func union(ranges []Range) []Range {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.From, b.From) })
	merged := ranges[:0]
	for _, r := range ranges {
		if last := len(merged) - 1; last >= 0 && r.From <= merged[last].To {
			merged[last].To = max(merged[last].To, r.To)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func intersection(a, b []Range) (both []Range) {
	for len(a) > 0 && len(b) > 0 {
		if r := (Range{max(a[0].From, b[0].From), min(a[0].To, b[0].To)}); r.From < r.To {
			both = append(both, r)
		}
		if a[0].To < b[0].To {
			a = a[1:]
		} else {
			b = b[1:]
		}
	}
	return both
}
