package firstpass

import "testing"

func TestOnlyALocalReadOfMiddlingSizeIsTooBriefForTwoPasses(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		rows              float64
		requestCost, most int64
		want              bool
	}{
		{rows: mib, most: 512 * mib, want: true},
		{rows: mib / 8, most: 512 * mib},
		{rows: 8 * mib, most: 512 * mib},
		{rows: mib, most: 512 * mib, requestCost: mib},
		{rows: mib},
	} {
		s := sample{filter: 4, both: 16, output: 80, requestCost: c.requestCost}
		if got := s.isTooBrief(c.rows, c.most); got != c.want {
			t.Errorf("%+v gives %v", c, got)
		}
	}
}
