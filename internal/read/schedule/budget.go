package schedule

import (
	"math"
	"slices"
	"time"
)

// Budget is a limit on the memory of any number of reads together.
//
// A read is admitted once there is room for a page group of its own, and reads work ahead only
// within half of the limit. Between its caller's calls a read keeps its pages, and that caller
// may be the very one who waits in another read. So a read that stays idle while others wait is
// suspended: it frees all that it holds, and later starts again from its next row.
type Budget struct {
	monitor
	total, charged int64
	waiting        []*account
	reads          []*accountant // those that are admitted, oldest first
	looking        bool          // another look at the idle reads is due
}

// NewBudget returns a budget of some bytes.
func NewBudget(bytes int64) *Budget { return &Budget{total: bytes} }

// Total returns the budget's bytes.
func (b *Budget) Total() int64 { return b.total }

const (
	unlimited = math.MaxInt64
	// patience is how long a read may be idle before it is suspended for another.
	patience = 50 * time.Millisecond
	// stalled is how long a suspension may wait for its source before others stop counting on it.
	stalled = time.Second
)

// share is one read's part in a Budget.
type share struct {
	admitted  bool
	promised  int64     // is charged even while it is not used
	paid      int64     // the read's part of what is charged
	idleSince time.Time // or zero while its caller is inside Next
	suspend   func()    // or nil once that has been called
	suspended time.Time // when it was
}

// charge needs the lock.
func (a *accountant) charge() {
	due := max(a.used, a.promised)
	a.charged, a.paid = a.charged+due-a.paid, due
}

// setIdle notes that the caller has left Next, or is back.
func (a *accountant) setIdle(idle bool) {
	if a.total != unlimited {
		a.update(func() {
			if a.idleSince = (time.Time{}); idle {
				a.idleSince = time.Now()
			}
		})
	}
}

// leave ends the read's share, once it holds nothing.
func (a *accountant) leave() {
	a.update(func() {
		a.reads = slices.DeleteFunc(a.reads, func(other *accountant) bool { return other == a })
		a.used, a.promised, a.admitted = 0, 0, false
		a.charge()
	})
}

// admits needs the lock. It reports whether the budget lets an account have more bytes.
func (a *account) admits(more int64) bool {
	if a.total == unlimited {
		return true
	}
	promised := a.promised
	if !a.admitted {
		promised = a.expected
	}
	extra, first := max(a.used+more, promised)-a.paid, a.firstInLine()
	switch {
	case !a.urgent:
		return a.admitted && (extra <= 0 || first == nil && extra <= a.total/2-a.charged)
	case a.admitted && extra <= 0:
	case first != nil && first != a && a.rank() >= first.rank():
		return false
	case a.admitted && extra <= a.total-a.charged, extra <= a.total-a.total/4-a.charged:
	case a.makeRoom():
		return false
	}
	if !a.admitted {
		a.admitted, a.promised, a.reads = true, promised, append(a.reads, a.accountant)
	}
	return true
}

// rank puts the admitted reads in the order of their age, and all others after them.
func (a *account) rank() int {
	if i := slices.Index(a.reads, a.accountant); i >= 0 {
		return i
	}
	return len(a.reads)
}

// firstInLine returns the urgent account that has the best claim among those that wait, or nil.
func (b *Budget) firstInLine() (first *account) {
	for _, a := range b.waiting {
		if a.urgent && (first == nil || a.admitted && a.rank() < first.rank()) {
			first = a
		}
	}
	return first
}

// makeRoom suspends the read that has been idle longest, if that is long enough. It reports
// whether any other read may yet free memory. If none can, the account must go over the limit.
func (a *account) makeRoom() (hope bool) {
	var idlest *accountant
	for _, other := range a.reads {
		waits := slices.ContainsFunc(a.waiting, func(w *account) bool { return w.accountant == other && w.urgent })
		switch {
		case other.suspend != nil:
			if !other.idleSince.IsZero() && (idlest == nil || other.idleSince.Before(idlest.idleSince)) {
				idlest = other
			}
			hope = hope || other != a.accountant && !waits
		case time.Since(other.suspended) < patience: // Its memory is on the way.
			a.lookAgain(patience)
			return true
		case time.Since(other.suspended) < stalled:
			a.lookAgain(patience)
			hope = true
		}
	}
	switch {
	case idlest == nil:
	case time.Since(idlest.idleSince) >= patience:
		go idlest.suspend()
		idlest.suspend, idlest.suspended = nil, time.Now()
		a.lookAgain(patience)
	default:
		a.lookAgain(patience - time.Since(idlest.idleSince))
	}
	return hope
}

// lookAgain needs the lock. It wakes the accounts that wait, after some time.
func (b *Budget) lookAgain(after time.Duration) {
	if !b.looking {
		b.looking = true
		time.AfterFunc(after, func() { b.update(func() { b.looking = false }) })
	}
}
