// Package account knows every byte that a read holds, on the host and on the device, and decides
// when it may have more.
//
// Work that runs ahead of the caller gets memory only while there is plenty, and never waits for it.
// Work that the caller waits for may go up to the limit and beyond: a read sizes that work to fit,
// and later work could otherwise keep it waiting for ever. It waits only for a shared Budget. A shuffle's
// next window counts as such work, since a window is sized to fit beside the one before it.
package account

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// Account is the memory of one read. It is a backend.Meter. Its budget's lock guards it.
type Account struct {
	budget *Budget
	limit  int64
	used   int64
	gauge  *atomic.Int64 // follows used, or is nil

	// These are kept only under a shared budget.
	active      time.Time // when the read last took or gave back memory, or its caller came or went
	idle        bool      // its caller is not waiting for it
	suspensions []func()  // those from SetIdle that have not been started
	suspending  bool      // one has been started, and has not ended
	waiting     int       // goroutines, for memory
}

// Open returns an account with a limit of its own, within a budget unless that is nil. The caller must close it.
func Open(limit int64, budget *Budget) *Account {
	if budget == nil {
		budget = NewBudget(unlimited)
	}
	budget.mu.Lock()
	defer budget.mu.Unlock()
	budget.accounts++
	return &Account{budget: budget, limit: limit}
}

// Report has an account that is not yet in use keep a gauge at the bytes that it holds.
func (a *Account) Report(gauge *atomic.Int64) { a.gauge = gauge }

// Close leaves the account's share of its budget to the others.
func (a *Account) Close() {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.accounts--
}

// Limit returns the bytes that the read should size its work for. Under a budget that changes as reads come and go.
func (a *Account) Limit() int64 {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return min(a.limit, a.budget.share())
}

// MostLimit returns what Limit would be if no other read shared the budget.
func (a *Account) MostLimit() int64 { return min(a.limit, max(a.budget.total/2, 1)) }

// Budget returns the bytes of the budget that the read shares, if it does.
func (a *Account) Budget() (bytes int64, shared bool) { return a.budget.total, a.budget.isShared() }

// Used returns the bytes that the read holds or has been granted.
func (a *Account) Used() int64 {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	return a.used
}

// Allocated counts memory that was not asked for.
func (a *Account) Allocated(bytes int64) {
	a.budget.mu.Lock()
	defer a.budget.mu.Unlock()
	a.budget.charge(a, bytes)
}

// Freed undoes Allocated.
func (a *Account) Freed(bytes int64) { a.Allocated(-bytes) }

// try counts some bytes for work ahead of the caller, if there is room. That work stays within five
// eighths of the limit. The rest is for what the caller waits for: an eighth for the pages of a
// page group, and a quarter for a batch and its copies.
func (a *Account) try(bytes int64) bool {
	b := a.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	ok := bytes <= min(a.limit, b.share())/8*5-a.used && b.hasPlenty(bytes)
	if ok {
		b.charge(a, bytes)
	}
	return ok
}

// ErrShort says that a task must stop until its Grant has the memory that it lacks.
var ErrShort = errors.New("the read is short of memory")

// Grant is memory that one task may allocate. It is a backend.Meter. Any goroutine may call Freed,
// and the other methods are for one at a time.
type Grant struct {
	account      *Account
	left, needed int64
}

// Grant returns an empty one.
func (a *Account) Grant() *Grant { return &Grant{account: a} }

// Need returns ErrShort unless the grant has some bytes, or can have them at once.
func (g *Grant) Need(bytes int64) error {
	if g.needed = bytes; !g.Try() {
		return ErrShort
	}
	return nil
}

// Expect is Need for a task that has not started. It asks for nothing yet.
func (g *Grant) Expect(bytes int64) { g.needed = bytes }

// Try reports whether the grant now has what Need or Expect was last told of.
func (g *Grant) Try() bool {
	if g.left < g.needed && g.account.try(g.needed-g.left) {
		g.left = g.needed
	}
	return g.left >= g.needed
}

// Await is Try for a task that the read's caller waits for.
func (g *Grant) Await(ctx context.Context) (err error) {
	if g.left < g.needed {
		if err = g.account.budget.await(ctx, g.account, g.needed-g.left); err == nil {
			g.left = g.needed
		}
	}
	return err
}

// Allocated counts memory, out of what was granted as far as that goes.
func (g *Grant) Allocated(bytes int64) {
	covered := min(bytes, g.left)
	if g.left, g.needed = g.left-covered, 0; covered < bytes {
		g.account.Allocated(bytes - covered)
	}
}

// Freed undoes Allocated.
func (g *Grant) Freed(bytes int64) { g.account.Freed(bytes) }

// Return gives back what was granted and not allocated.
func (g *Grant) Return() {
	if g.left > 0 {
		g.account.Freed(g.left)
	}
	g.left, g.needed = 0, 0
}
