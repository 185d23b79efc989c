package plan

import (
	"sync"
	"time"
)

// Wait is what a read is waiting for.
type Wait int

// A new Clock waits for the store.
const (
	ForStore Wait = iota
	ForDevice
	ForCaller
	Ended
)

// Clock divides a read's time among what it waits for. Any goroutine may use it.
type Clock struct {
	mu    sync.Mutex
	state Wait
	cause Wait      // of the latest Blame
	since time.Time // or zero before Start
	spent [Ended + 1]time.Duration
}

// Start starts the clock at some time.
func (c *Clock) Start(at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.since = at
}

// Set says what the read waits for from now on, unless it has ended.
func (c *Clock) Set(w Wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setUnless(Ended, w)
}

// Blame says what the read's next rows wait for. That counts while the caller waits for them too.
func (c *Clock) Blame(w Wait) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cause = w
	c.setUnless(ForCaller, w)
}

// Await says that the caller waits from now on.
func (c *Clock) Await() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setUnless(Ended, c.cause)
}

// setUnless needs the lock.
func (c *Clock) setUnless(from, w Wait) {
	if c.state < from && c.state != w && !c.since.IsZero() {
		now := time.Now()
		c.spent[c.state] += now.Sub(c.since)
		c.state, c.since = w, now
	}
}

// CallerWaits reports whether the read's caller is waiting for it.
func (c *Clock) CallerWaits() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.state < ForCaller
}

// Spent returns the time of each kind of wait, with the one that is going on.
func (c *Clock) Spent() [Ended + 1]time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	spent := c.spent
	spent[c.state] += time.Since(c.since)
	return spent
}
