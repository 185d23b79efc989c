package timing

import (
	"errors"
	"io"
	"testing"
	"time"
)

func TestMedianOfOddAndEvenCounts(t *testing.T) {
	for want, times := range map[time.Duration][]time.Duration{7: {7}, 4: {90, 2, 4}, 5: {6, 90, 2, 4}} {
		if got := median(times); got != want {
			t.Errorf("the median of %v is %v, want %v", times, got, want)
		}
	}
}

func TestFailureOfTheLastRun(t *testing.T) {
	calls := 0
	_, err := Median(2, func() error {
		if calls++; calls == 3 {
			return io.EOF
		}
		return nil
	})
	if !errors.Is(err, io.EOF) {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
