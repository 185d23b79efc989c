package schedule

import (
	"context"
	"sync"
)

// monitor is a lock, with waits that a context can end.
type monitor struct {
	mu      sync.Mutex
	changed chan struct{} // or nil if nobody waits
}

// update changes the state, and wakes those who wait.
func (m *monitor) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.wake()
	change()
}

// wake needs the lock.
func (m *monitor) wake() {
	if m.changed != nil {
		close(m.changed)
		m.changed = nil
	}
}

// await calls try under the lock, at once and after each update, until it succeeds or the
// context ends. If try changes what others wait for, it must wake them.
func (m *monitor) await(ctx context.Context, try func() bool) error {
	for {
		changed := m.attempt(try)
		if changed == nil {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// attempt returns nil if try succeeds, and otherwise a channel that the next update closes.
func (m *monitor) attempt(try func() bool) <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if try() {
		return nil
	}
	if m.changed == nil {
		m.changed = make(chan struct{})
	}
	return m.changed
}
