package backend

import "time"

const (
	// maxSpinners is how many lanes may be waited for by spinning.
	maxSpinners = 2
	// longestPark bounds the delay that a piece from a slow disk can cause to other work.
	longestPark = 10 * time.Millisecond
)

// sync waits for the lane: by spinning if a core is free for that, and otherwise asleep.
func (l *lane) sync(g *gpu) error {
	if err := l.stream.Record(l.done); err != nil {
		return err
	}
	l.park(g)
	spinners := g.spinners.Add(1)
	defer g.spinners.Add(-1)
	if spinners <= maxSpinners && g.up.lent() == 0 {
		return l.stream.Sync()
	}
	return l.done.Sync()
}

// park waits for the lane in Go, for as long as pieces are being filled. A goroutine that
// sleeps in the driver can keep its processor from Go's scheduler for 10 ms, and the
// readers need them all. It may return early.
func (l *lane) park(g *gpu) {
	wake := make(chan struct{})
	l.parked.Store(&wake)
	defer l.parked.Store(nil)
	if g.up.lent() > 0 {
		select {
		case <-wake:
		case <-time.After(longestPark):
		}
	}
}

// unpark is called as each piece is returned. It wakes those whose lanes are done, and
// after the last piece all.
func (g *gpu) unpark() {
	last := g.up.lent() == 0
	for i := range g.lanes {
		l := &g.lanes[i]
		if wake := l.parked.Load(); wake != nil && (last || l.done.Done()) && l.parked.CompareAndSwap(wake, nil) {
			close(*wake)
		}
	}
}
