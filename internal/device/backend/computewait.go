package backend

import "time"

const (
	// maxSpinners is how many streams may be waited for by spinning.
	maxSpinners = 2
	// longestPark bounds the delay that a read from a slow disk can cause to other work.
	longestPark = 10 * time.Millisecond
)

// sync waits for the stream: by spinning if a core is free for that, and otherwise asleep.
func (c *computeStream) sync(g *gpu) error {
	if err := c.stream.Record(c.done); err != nil {
		return err
	}
	c.park(g)
	spinners := g.spinners.Add(1)
	defer g.spinners.Add(-1)
	if spinners <= maxSpinners && g.up.lent() == 0 {
		return c.stream.Sync()
	}
	return c.done.Sync()
}

// park waits for the stream in Go, for as long as staging buffers are being filled. A goroutine that
// sleeps in the driver can keep its processor from Go's scheduler for 10 ms, and the
// goroutines that read the file need them all. It may return early.
func (c *computeStream) park(g *gpu) {
	wake := make(chan struct{})
	c.parked.Store(&wake)
	defer c.parked.Store(nil)
	if g.up.lent() > 0 {
		select {
		case <-wake:
		case <-time.After(longestPark):
		}
	}
}

// unpark is called as each staging buffer is returned. It wakes those whose streams are
// done, and after the last buffer all.
func (g *gpu) unpark() {
	last := g.up.lent() == 0
	for i := range g.compute {
		c := &g.compute[i]
		if wake := c.parked.Load(); wake != nil && (last || c.done.Done()) && c.parked.CompareAndSwap(wake, nil) {
			close(*wake)
		}
	}
}
