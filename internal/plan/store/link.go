package store

import (
	"sync"
	"time"
)

// Link is the way to bytes that may be far away: its latency and its rate, as its reads have
// shown them. All decisions about requests go by it. Files in memory or on a disk have a nil
// Link, and only they are sure to answer promptly.
type Link struct {
	mu      sync.Mutex
	latency time.Duration // of the quickest read, or 0 before the first
	// Sums over the large reads, of what they took beyond the latency.
	bytes, seconds float64
}

// LinkTo returns a new link to a store, or nil for the disk.
func LinkTo(s Store) *Link {
	if IsDisk(s) {
		return nil
	}
	return new(Link)
}

const (
	// A link starts out as if it had moved a megabyte at the rate of a connection to S3.
	assumedBytes, assumedSeconds = 1e6, 0.01
	// The time of a smaller read says little about the rate.
	largeRead = 256 << 10
	// A link with less latency leads to memory, or to the page cache.
	leastLatency = 200 * time.Microsecond
	// mostRequestCost is for links that have a latency and no rate to speak of.
	mostRequestCost = 8 << 20
)

// timed does a read of some bytes, and learns from it.
func (l *Link) timed(size int, read func() error) error {
	if l == nil {
		return read()
	}
	start := time.Now()
	if err := read(); err != nil {
		return err
	}
	took := max(time.Since(start), 1)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latency == 0 || took < l.latency {
		l.latency = took
	} else if size >= largeRead {
		l.bytes, l.seconds = l.bytes+float64(size), l.seconds+(took-l.latency).Seconds()
	}
	return nil
}

// RequestCost returns how many bytes take as long as one more request does. It is 0 for a nil link.
func (l *Link) RequestCost() int64 {
	if l == nil {
		return 0
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latency < leastLatency {
		return 0
	}
	rate := (l.bytes + assumedBytes) / (l.seconds + assumedSeconds)
	return int64(min(l.latency.Seconds()*rate, mostRequestCost))
}
