package account

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"
)

// Budget is a limit on the memory of any number of reads together.
//
// Each read sizes its work for an equal share, and all work ahead only within half of the budget.
// A read that needs more waits in line. Between its caller's calls a read keeps its pages, and that
// caller may be the very one who waits in another read. So a read that stays idle while others wait is
// suspended: it frees what it holds, and later starts again from its next row.
type Budget struct {
	total int64

	mu       sync.Mutex
	used     int64
	accounts int        // that are open
	holders  []*Account // of any memory, oldest first
	line     []*waiter  // in the order of their coming
}

type waiter struct {
	*Account
	wake chan struct{}
}

const (
	unlimited = math.MaxInt64
	// leastShare keeps page groups large enough to be quick. More reads than have room for that take turns.
	leastShare = 16 << 20
	// patience is how long a read may be idle before it is suspended for another.
	patience = 50 * time.Millisecond
	// stalled is how long a read may neither take nor free memory before others stop waiting for it.
	stalled = time.Second
)

// NewBudget returns a budget of some bytes.
func NewBudget(bytes int64) *Budget { return &Budget{total: bytes} }

// Total returns the budget's bytes.
func (b *Budget) Total() int64 { return b.total }

func (b *Budget) isShared() bool { return b.total != unlimited }

// The methods from here on need the lock, but for await and those of Account.

func (b *Budget) share() int64 {
	return max(min(max(b.total/int64(max(b.accounts, 1)), leastShare), b.total/2), 1)
}

func (b *Budget) hasPlenty(bytes int64) bool { return len(b.line) == 0 && bytes <= b.total/2-b.used }

func (b *Budget) charge(a *Account, bytes int64) {
	before := a.used
	if a.gauge != nil {
		a.gauge.Add(bytes)
	}
	if a.used, b.used = a.used+bytes, b.used+bytes; !b.isShared() {
		return
	}
	if !a.idle {
		a.active = time.Now()
	}
	switch {
	case before == 0 && a.used > 0:
		b.holders = append(b.holders, a)
	case a.used == 0:
		b.holders = slices.DeleteFunc(b.holders, func(other *Account) bool { return other == a })
	}
	if bytes < 0 || before == 0 { // A new holder may be the first in line.
		b.wakeFirst()
	}
}

// first returns the waiter with the best claim: the oldest holder, since that will free its memory soonest.
func (b *Budget) first() *waiter {
	for _, a := range b.holders {
		if a.waiting > 0 {
			return b.line[slices.IndexFunc(b.line, func(w *waiter) bool { return w.Account == a })]
		}
	}
	return b.line[0]
}

func (b *Budget) wakeFirst() {
	if len(b.line) > 0 {
		select {
		case b.first().wake <- struct{}{}:
		default:
		}
	}
}

// await charges an account once it is first in line, and there is room or no hope of any.
func (b *Budget) await(ctx context.Context, a *Account, bytes int64) error {
	w := &waiter{a, make(chan struct{}, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.line, a.waiting = append(b.line, w), a.waiting+1
	defer func() {
		b.line, a.waiting = slices.DeleteFunc(b.line, func(other *waiter) bool { return other == w }), a.waiting-1
		b.wakeFirst()
	}()
	for b.wakeFirst(); ctx.Err() == nil; b.mu.Lock() {
		var again <-chan time.Time
		if b.first() == w {
			if !b.mustWait(a, bytes) {
				b.charge(a, bytes)
				return nil
			}
			again = time.After(patience / 4)
		}
		b.mu.Unlock()
		select {
		case <-w.wake:
		case <-again:
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// mustWait reports whether there is no room for some bytes, and other reads may yet free memory. It
// suspends the one that has been idle longest, if that is long enough.
//
// What a stalled read holds does not count: mostly buffers that its store has yet to touch.
func (b *Budget) mustWait(a *Account, bytes int64) bool {
	if bytes <= b.total-b.used {
		return false
	}
	var hope bool
	var idlest *Account
	counted, now := int64(0), time.Now()
	for _, other := range b.holders {
		switch {
		case other == a || other.waiting > 0:
		case len(other.suspensions) > 0 && !other.suspending:
			if hope = true; idlest == nil || other.active.Before(idlest.active) {
				idlest = other
			}
		case other.idle && other.active.IsZero(): // It is suspended, and keeps a batch.
		case now.Sub(other.active) >= stalled:
			continue
		default:
			hope = true
		}
		counted += other.used
	}
	if idlest != nil && now.Sub(idlest.active) >= patience {
		idlest.startSuspension(now)
	}
	return hope && bytes > b.total-counted
}

func (a *Account) startSuspension(now time.Time) {
	suspend := a.suspensions[0]
	a.suspensions, a.suspending, a.active = a.suspensions[1:], true, now
	go func() {
		suspend()
		a.budget.mu.Lock()
		defer a.budget.mu.Unlock()
		if a.suspending = false; a.idle && len(a.suspensions) == 0 {
			a.active = time.Time{}
		}
		a.budget.wakeFirst()
	}()
}

// SetIdle notes that the read's caller has stopped waiting for it, and the steps by which to suspend the read until
// that caller is back. The budget takes one at a time, as it needs them. With none it notes that the caller is back.
func (a *Account) SetIdle(suspensions ...func()) {
	if b := a.budget; b.isShared() {
		b.mu.Lock()
		defer b.mu.Unlock()
		a.idle, a.suspensions, a.active = len(suspensions) > 0, suspensions, time.Now()
	}
}
