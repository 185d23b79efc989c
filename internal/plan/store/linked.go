package store

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// Connect returns a store whose requests go over a new link, or the disk as it is. See NewLink for the number.
func Connect(s Store, mostRequests int) Store {
	if IsDisk(s) {
		return s
	}
	return linked{s, NewLink(mostRequests)}
}

// LinkTo returns the link of a store from Connect, or nil.
func LinkTo(s Store) *Link {
	l, _ := s.(linked)
	return l.link
}

type linked struct {
	store Store
	link  *Link
}

func (s linked) Stat(ctx context.Context, name string) (object Object, err error) {
	failed := s.link.request(ctx, 0, func() error {
		if object, err = s.store.Stat(context.WithValue(ctx, linkKey{}, s.link), name); errors.Is(err, fs.ErrNotExist) {
			return nil // That is an answer, which took as long as any.
		}
		return err
	})
	if failed != nil {
		return object, failed
	}
	return object, err
}

// Walk counts as one request until it ends.
func (s linked) Walk(ctx context.Context, folder, start string, wanted func(string, bool) bool) iter.Seq2[Object, error] {
	return func(yield func(Object, error) bool) {
		if err := s.link.enter(ctx); err != nil {
			yield(Object{}, err)
			return
		}
		defer s.link.leave()
		s.store.Walk(context.WithValue(ctx, linkKey{}, s.link), folder, start, wanted)(yield)
	}
}

// ReadRange asks again for a range that takes far longer than others do, and takes the first answer.
func (s linked) ReadRange(ctx context.Context, object Object, data []byte, offset int64) error {
	ctx, cancel := context.WithCancel(context.WithValue(ctx, linkKey{}, s.link))
	defer cancel()
	var second *repeat
	err := s.link.request(ctx, len(data), func() error {
		second = s.link.repeatLater(ctx, len(data), cancel, func(into []byte) error { return s.store.ReadRange(ctx, object, into, offset) })
		return s.store.ReadRange(ctx, object, data, offset)
	})
	if cancel(); second.end(data, err != nil) {
		return nil
	}
	return err
}

const (
	// Up to this share of reads are asked for again, so that a store which is slow as a whole gets little more load.
	repeatShare               = 0.1
	firstRepeats, mostRepeats = 16, 32
	// leastWait is longer than Go's scheduler usually keeps a goroutine waiting.
	leastWait = 20 * time.Millisecond
)

// patience needs the lock. It returns how many times its expected time a read may take before it is asked for again.
func (l *Link) patience() float64 { return max(l.slowness, 1)*1.25 + 4*l.spread + 0.25 }

// overdue returns how much longer to wait for a read of some bytes that started at some time. At 0 it is to be asked for again.
func (l *Link) overdue(size int, start time.Time, mayRepeat bool) (wait time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	allowed := max(time.Duration(l.patience()*float64(l.expected(size))), l.latency+leastWait)
	if l.latency < leastLatency { // It has no peers to go by, or they say that waiting is no sign of a fault on the way.
		allowed = time.Second
	}
	if wait = allowed - time.Since(start); wait > 0 || !mayRepeat {
		return max(wait, 1)
	}
	if l.repeats < 1 || time.Since(l.throttled) < afterThrottling || l.slots != nil && len(l.slots) == cap(l.slots) {
		return allowed / 2
	}
	l.repeats--
	return 0
}

// afterThrottling is how long the reads that are late are taken to be pausing as their store has asked.
const afterThrottling = 10 * time.Second

// repeat is the second request for a range, into a buffer of its own.
type repeat struct {
	timer    *time.Timer
	done     chan struct{}
	answered []byte // or nil
	free     func()
}

// repeatLater has a read repeated once it is overdue, unless the context has ended. An answer ends that context.
func (l *Link) repeatLater(ctx context.Context, size int, cancel func(), read func([]byte) error) *repeat {
	r, start := &repeat{done: make(chan struct{}), free: func() {}}, time.Now()
	r.timer = time.AfterFunc(l.overdue(size, start, false), func() {
		defer close(r.done)
		for wait := l.overdue(size, start, true); wait > 0; wait = l.overdue(size, start, true) {
			select {
			case <-time.After(wait):
			case <-ctx.Done():
				return
			}
		}
		buffer, free, err := hostmem.Get(int64(size))
		if err != nil {
			return
		}
		Retried(ctx)
		// If this one fails, the first says why.
		if r.free = free; parallel.Guard(func() error { return l.request(ctx, size, func() error { return read(buffer) }) }) == nil {
			r.answered = buffer
			cancel()
		}
	})
	return r
}

// end waits for the repeat, which may be nil, and whose context has ended. It reports whether it was wanted, and has filled data.
func (r *repeat) end(data []byte, wanted bool) bool {
	if r == nil || r.timer.Stop() {
		return false
	}
	<-r.done
	defer r.free()
	return wanted && copy(data, r.answered) > 0
}
