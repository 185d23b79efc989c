package store

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// far is a store whose bytes are all 7. A request takes 30 ms and its bytes at some rate, and then any delay.
type far struct {
	Store
	rate          float64
	delay         func(ctx context.Context, request int64) time.Duration // or nil
	requests      atomic.Int64
	running, most atomic.Int64
}

func (f *far) ReadRange(ctx context.Context, _ Object, data []byte, _ int64) error {
	took, request := 30*time.Millisecond+time.Duration(float64(len(data))/f.rate*1e9), f.requests.Add(1)
	f.most.Store(max(f.most.Load(), f.running.Add(1)))
	defer f.running.Add(-1)
	if f.delay != nil {
		took += f.delay(ctx, request)
	}
	select {
	case <-time.After(took):
		copy(data, bytes.Repeat([]byte{7}, len(data)))
		return nil
	case <-ctx.Done():
		clear(data)
		return ctx.Err()
	}
}

// readMany reads some bytes so many times at once, after a first small read, and returns how long that takes.
func readMany(t *testing.T, s Store, reads, size int) time.Duration {
	if LinkTo(s).Measures().Latency == 0 {
		_ = s.ReadRange(t.Context(), Object{}, make([]byte, 1), 0)
	}
	var running sync.WaitGroup
	start := time.Now()
	for range reads {
		running.Go(func() {
			data := make([]byte, size)
			if err := s.ReadRange(t.Context(), Object{}, data, 0); err != nil || bytes.Count(data, []byte{7}) != size {
				t.Errorf("a read has wrong bytes, or %v", err)
			}
		})
	}
	running.Wait()
	return time.Since(start)
}

func TestALinkFindsTheSizeAndNumberOfRequests(t *testing.T) {
	for rate, requests := range map[float64]int{90e6: fastWindow, 2e6: slowWindow} {
		synctest.Test(t, func(t *testing.T) {
			s := Connect(&far{rate: rate}, 0)
			readMany(t, s, 1, 512<<10)
			if m := LinkTo(s).Measures(); m.Requests != requests || float64(m.RequestCost)/0.03 < 0.99*rate || float64(m.RequestCost)/0.03 > 1.01*rate {
				t.Errorf("at %v bytes a second: %+v", rate, m)
			}
		})
	}
}

func TestTheWindowFollowsTheNetworkAndTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &far{rate: 2e6}
		s := Connect(f, 0)
		window := func() int {
			readMany(t, s, LinkTo(s).Measures().Requests, largeRead)
			return LinkTo(s).Measures().Requests
		}
		readMany(t, s, 1, largeRead)
		first, second := window(), window()
		f.delay = func(context.Context, int64) time.Duration { return 5 * time.Second }
		crowded := window()
		f.delay = func(ctx context.Context, _ int64) time.Duration {
			time.Sleep(time.Millisecond)
			Throttled(ctx)
			return 0
		}
		if throttled := window(); first <= slowWindow || second <= first || crowded >= second || throttled > crowded/2+2 {
			t.Errorf("the window is %d, %d, then crowded %d and throttled %d", first, second, crowded, throttled)
		}
	})
}

func TestALateRangeIsAskedForAgainAndTheFirstAnswerTaken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &far{rate: 90e6, delay: func(_ context.Context, request int64) time.Duration {
			return time.Hour * time.Duration(max(1-request%50, 0))
		}}
		if took := readMany(t, Connect(f, 0), 100, 100_000); took > 100*time.Millisecond || f.requests.Load() != 103 {
			t.Errorf("%d requests take %v", f.requests.Load(), took)
		}
	})
}

func TestAStoreThatIsSlowAsAWholeGetsFewRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &far{rate: 90e6, delay: func(_ context.Context, request int64) time.Duration {
			return time.Duration(min(request-1, 1)) * time.Second
		}}
		if readMany(t, Connect(f, 0), 300, 1000); f.requests.Load() > 301+mostRepeats {
			t.Errorf("%d requests", f.requests.Load())
		}
	})
}

func TestTheCallersCapHoldsForRepeatsTooAndAWaitForItCanBeCancelled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &far{rate: 90e6, delay: func(_ context.Context, request int64) time.Duration { return time.Duration(request%2) * time.Second }}
		s := Connect(f, 3)
		go func() {
			time.Sleep(1500 * time.Millisecond)
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			if err := s.ReadRange(ctx, Object{}, make([]byte, 1), 0); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		}()
		if readMany(t, s, 40, 1000); f.most.Load() != 3 {
			t.Errorf("%d requests at once", f.most.Load())
		}
	})
}
