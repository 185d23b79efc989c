package pagegroup

import (
	"slices"
	"testing"
)

func TestPackerTakesWholeRowGroupsOrOneRangeOfRows(t *testing.T) {
	type offer struct{ rows, cost, leastRows int64 }
	for name, c := range map[string]struct {
		offers []offer
		want   []int64
	}{
		"small ones until it is full": {[]offer{{10, 40, 1}, {10, 60, 1}, {10, 1, 1}}, []int64{10, 10, 0}},
		"a later one is never cut":    {[]offer{{10, 1, 1}, {1000, 1000, 1}}, []int64{10, 0}},
		"one a little too large":      {[]offer{{10, 150, 1}, {10, 0, 1}}, []int64{10, 0}},
		"equal ranges of a large one": {[]offer{{1001, 420, 1}, {10, 0, 1}}, []int64{251, 0}},
		"no range is under its least": {[]offer{{1000, 10_000, 400}}, []int64{500}},
		"a row cannot be cut":         {[]offer{{1, 1 << 62, 0}}, []int64{1}},
	} {
		packer := Packer{Size: 100}
		var got []int64
		for _, o := range c.offers {
			got = append(got, packer.Add(o.rows, o.cost, o.leastRows))
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
