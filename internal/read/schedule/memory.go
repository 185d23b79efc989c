package schedule

import (
	"context"
	"slices"
)

// DefaultMemory is the limit of a caller who sets none.
const DefaultMemory = 4 << 30

// accountant knows every byte that a read holds, on the host and on the device: its pages, and
// the batches that the caller has not yet taken. Its Budget's lock guards it.
//
// Page groups may allocate while the total is within at most five eighths of the limit. The group
// that the caller waits for may always allocate, since later ones could otherwise keep it waiting for
// ever. It adds up to an eighth for its pages, and a quarter for a batch and its copies.
type accountant struct {
	*Budget
	share
	used int64
}

func pageBudget(limit int64) int64 { return limit / 8 }

// add needs the lock.
func (a *accountant) add(bytes int64) {
	a.used += bytes
	a.charge()
}

// account is one page group's access to the accountant. It is a backend.Meter.
type account struct {
	*accountant
	order    int   // of the group; an earlier one is served first
	expected int64 // what it needs in all, by the footer
	ceiling  int64 // the read's memory up to which it may allocate unless it is urgent
	reserved int64 // counts as used, and is not yet allocated
	urgent   bool  // the caller waits for the group
}

// tryReserve reports whether the account has, or can have at once, size bytes to allocate.
func (a *account) tryReserve(size int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.grant(size)
}

// reserve waits until the account has size bytes to allocate.
func (a *account) reserve(ctx context.Context, size int64) error {
	if a.tryReserve(size) {
		return nil
	}
	a.update(func() { a.waiting = append(a.waiting, a) })
	defer a.update(func() { a.waiting = slices.DeleteFunc(a.waiting, func(other *account) bool { return other == a }) })
	return a.await(ctx, func() bool { return a.grant(size) })
}

func (a *account) grant(size int64) bool {
	more := size - a.reserved
	if more <= 0 {
		return true
	}
	earlier := func(other *account) bool { return other.accountant == a.accountant && other.order < a.order }
	if !a.urgent && (more > a.ceiling-a.used || slices.ContainsFunc(a.waiting, earlier)) || !a.admits(more) {
		return false
	}
	a.reserved = size
	a.add(more)
	return true
}

// unreserve gives back what was reserved and not allocated.
func (a *account) unreserve() {
	a.update(func() {
		a.add(-a.reserved)
		a.reserved = 0
	})
}

func (a *account) setUrgent(urgent bool) { a.update(func() { a.urgent = urgent }) }

// Allocated counts memory, out of what was reserved as far as that goes.
func (a *account) Allocated(size int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	covered := min(size, a.reserved)
	a.reserved -= covered
	a.add(size - covered)
}

// Freed undoes Allocated.
func (a *account) Freed(size int64) { a.update(func() { a.add(-size) }) }
