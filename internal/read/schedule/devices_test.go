package schedule

import (
	"testing"
	"time"
)

func TestCUDAStartsOnlyWhereItPays(t *testing.T) {
	defer waitedInAll.Store(0)
	const ms = time.Millisecond
	for _, test := range []struct {
		name           string
		before, waited time.Duration
		done, left     float64
		want           bool
	}{
		{"too early to tell", 0, 5 * ms, 1, 1e6, false},
		{"a short read", 0, 50 * ms, 10, 90, false},
		{"a long read", 0, 150 * ms, 1, 99, true},
		{"the end of a long read", 0, 2000 * ms, 90, 10, false},
		{"after many short reads", 7990 * ms, 20 * ms, 10, 90, true},
	} {
		var p pace
		waitedInAll.Store(int64(test.before))
		p.waited.Store(int64(test.waited))
		for range 200 { // Asking adds nothing to the wait.
			if got := p.wantsGPU(test.done, test.left); got != test.want {
				t.Fatalf("%s: got %v", test.name, got)
			}
		}
	}
}
