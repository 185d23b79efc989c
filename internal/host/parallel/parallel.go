// Package parallel spreads a loop over the cores that the process is not using.
package parallel

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// busy counts the goroutines that are inside a loop, so that concurrent reads
// share the cores rather than each starting a goroutine for every one.
var busy atomic.Int32

// For calls work(0) to work(n-1) and returns the first error in time. After an
// error it starts no more calls.
func For(n int, work func(i int) error) error {
	l := loop{n: int64(n), work: work, cores: int32(runtime.GOMAXPROCS(0))}
	busy.Add(1)
	l.run()
	l.helpers.Wait()
	return l.err
}

type aloneKey struct{}

// Alone returns the context of work that is so small that waking another core would cost more than it saves.
func Alone(ctx context.Context) context.Context { return context.WithValue(ctx, aloneKey{}, true) }

// IsAlone reports whether a context comes from Alone.
func IsAlone(ctx context.Context) bool { return ctx.Value(aloneKey{}) != nil }

// In is For, but in the caller's goroutine alone if a context says so.
func In(ctx context.Context, n int, work func(i int) error) error {
	if n > 1 && !IsAlone(ctx) {
		return For(n, work)
	}
	return Guard(func() (err error) {
		for i := 0; i < n && err == nil; i++ {
			err = work(i)
		}
		return err
	})
}

type loop struct {
	n       int64
	work    func(int) error
	cores   int32
	next    atomic.Int64
	helpers sync.WaitGroup
	once    sync.Once
	err     error
}

func (l *loop) run() {
	defer busy.Add(-1)
	for i := l.next.Add(1) - 1; i < l.n; i = l.next.Add(1) - 1 {
		if i+1 < l.n && busy.Load() < l.cores {
			busy.Add(1)
			l.helpers.Go(l.run)
		}
		if err := Guard(func() error { return l.work(int(i)) }); err != nil {
			l.once.Do(func() { l.err = err })
			l.next.Store(l.n)
		}
	}
}

// Guard turns a panic into an error. The library's own goroutines run under it,
// because a caller has no way to recover from a panic in one of them.
func Guard(work func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	return work()
}
