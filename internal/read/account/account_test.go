package account

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

const mib = 1 << 20

func TestWorkAheadStopsShortOfTheLimitAndAwaitedWorkDoesNot(t *testing.T) {
	a := Open(80, nil)
	ahead, awaited := a.Grant(), a.Grant()
	if ahead.Need(50) != nil || !errors.Is(awaited.Need(100), ErrShort) || a.Used() != 50 {
		t.Fatalf("%d bytes are granted", a.Used())
	}
	if err := awaited.Await(t.Context()); err != nil || a.Used() != 150 {
		t.Fatalf("%d bytes are granted, with %v", a.Used(), err)
	}
	ahead.Allocated(20)
	ahead.Return()
	awaited.Allocated(110)
	if awaited.Return(); a.Used() != 130 {
		t.Errorf("%d bytes are counted, of 130 that are allocated", a.Used())
	}
}

func TestReadsSizeTheirWorkForEqualShares(t *testing.T) {
	b := NewBudget(256 * mib)
	first := Open(1<<40, b)
	for reads := int64(1); reads <= 32; reads++ {
		if got, want := first.Limit(), max(256*mib/max(reads, 2), leastShare); got != want {
			t.Errorf("each of %d reads has %d bytes, want %d", reads, got, want)
		}
		Open(1<<40, b)
	}
}

// waitFor returns how long a new read waits for half of a budget, of which another holds most.
func waitFor(t *testing.T, holder func(*Account)) (waited time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		b, start := NewBudget(100), time.Now()
		other := Open(100, b)
		other.Allocated(70)
		holder(other)
		grant := Open(100, b).Grant()
		grant.Expect(50)
		if err := grant.Await(t.Context()); err != nil {
			t.Fatal(err)
		}
		waited = time.Since(start)
	})
	return waited
}

func TestAReadWaitsForOneThatWorksButNotForOneThatIsIdleOrStalled(t *testing.T) {
	for name, c := range map[string]struct {
		holder func(*Account)
		want   time.Duration
	}{
		"stalled": {func(*Account) {}, stalled},
		"idle":    {func(a *Account) { a.SetIdle(func() { a.Freed(70) }) }, patience},
		"working": {func(a *Account) {
			go func() {
				for range 4 {
					time.Sleep(stalled / 2)
					a.Freed(5)
				}
			}()
		}, 4 * stalled / 2},
	} {
		if got := waitFor(t, c.holder); got < c.want || got > c.want+patience {
			t.Errorf("%s: the wait takes %v, want %v", name, got, c.want)
		}
	}
}

func TestAWaiterThatBecomesTheFirstInLineIsWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(1000)
		idle, waiters := Open(1000, b), []*Account{Open(1000, b), Open(1000, b)}
		idle.Allocated(900)
		idle.SetIdle(func() { idle.Freed(900) })
		errs := make(chan error)
		for _, a := range waiters {
			grant := a.Grant()
			grant.Expect(200)
			go func() { errs <- grant.Await(t.Context()) }()
			synctest.Wait()
		}
		waiters[1].Allocated(1)
		if err := errors.Join(<-errs, <-errs); err != nil {
			t.Error(err)
		}
	})
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(100)
		Open(100, b).Allocated(70)
		ctx, cancel := context.WithTimeout(t.Context(), stalled/2)
		defer cancel()
		a := Open(100, b)
		grant := a.Grant()
		grant.Expect(50)
		if err := grant.Await(ctx); !errors.Is(err, context.DeadlineExceeded) || a.Used() != 0 || len(b.line) != 0 {
			t.Errorf("got %v, with %d bytes and a line of %d", err, a.Used(), len(b.line))
		}
	})
}

func TestAnIdleReadIsSuspendedAStepAtATimeAndNoFurtherThanNeeded(t *testing.T) {
	for first, want := range map[int64]int64{60: 30, 5: 0} {
		synctest.Test(t, func(t *testing.T) {
			b := NewBudget(100)
			idle, grant := Open(100, b), Open(100, b).Grant()
			slowlyFree := func(bytes int64) func() {
				return func() {
					time.Sleep(3 * patience)
					idle.Freed(bytes)
				}
			}
			idle.Allocated(90)
			idle.SetIdle(slowlyFree(first), slowlyFree(90-first))
			grant.Expect(50)
			err, atOnce := grant.Await(t.Context()), idle.Used()
			if time.Sleep(stalled); err != nil || atOnce != want || idle.Used() != want {
				t.Errorf("if the first step frees %d bytes, the idle read keeps %d and later %d, with %v", first, atOnce, idle.Used(), err)
			}
		})
	}
}
