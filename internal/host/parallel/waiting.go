package parallel

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
)

// Waiting is For for work that waits for I/O: it makes up to limit calls at once,
// however few cores there are. Its error is that of the lowest index, so it does not
// depend on timing. Once that is known, the calls in progress are cancelled.
func Waiting(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) error {
	if n <= 1 || limit == 1 {
		return inTurn(ctx, n, work)
	}
	inner, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		next    atomic.Int64
		workers sync.WaitGroup

		mu     sync.Mutex
		done   = make([]bool, n)
		passed int // all calls below it succeeded
		failed = n
		first  error
	)
	finish := func(i int, err error) {
		mu.Lock()
		defer mu.Unlock()
		if done[i] = true; err != nil && i < failed {
			failed, first = i, err
			next.Store(int64(n))
		}
		for passed < failed && done[passed] {
			passed++
		}
		if passed == failed {
			cancel()
		}
	}
	for range min(n, limit) {
		workers.Go(func() {
			for i := int(next.Add(1) - 1); i < n && ctx.Err() == nil; i = int(next.Add(1) - 1) {
				finish(i, Guard(func() error { return work(inner, i) }))
			}
		})
	}
	workers.Wait()
	return cmp.Or(context.Cause(ctx), first)
}

func inTurn(ctx context.Context, n int, work func(ctx context.Context, i int) error) (err error) {
	for i := 0; i < n && err == nil && ctx.Err() == nil; i++ {
		err = Guard(func() error { return work(ctx, i) })
	}
	return cmp.Or(context.Cause(ctx), err)
}
