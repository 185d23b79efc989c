package parallel

import (
	"errors"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
)

func TestNestedLoopsMakeEachCallOnce(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	const n = 40
	var calls [n][n]atomic.Int32
	err := For(n, func(i int) error {
		return For(i, func(j int) error {
			calls[i][j].Add(1)
			return nil
		})
	})
	if err != nil || busy.Load() != 0 {
		t.Errorf("the error is %v, and %d cores count as busy", err, busy.Load())
	}
	for i := range n {
		for j := range n {
			if got := calls[i][j].Load(); got > 1 || (got == 1) != (j < i) {
				t.Fatalf("%d calls of %d in a loop of %d", got, j, i)
			}
		}
	}
}

func TestNoCallStartsAfterAnError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	failure, calls := errors.New("failure"), 0
	err := For(100, func(i int) error {
		if calls++; i == 3 {
			return failure
		}
		return nil
	})
	if !errors.Is(err, failure) || calls != 4 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestPanicInAnyGoroutineIsAnError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	err := For(100, func(int) error { panic("out of cheese") })
	if err == nil || !strings.Contains(err.Error(), "out of cheese") || busy.Load() != 0 {
		t.Errorf("the error is %v, and %d cores count as busy", err, busy.Load())
	}
}
