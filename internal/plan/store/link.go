package store

import (
	"context"
	"math"
	"sync"
	"time"
)

// Link is the way to bytes that may be far away: its latency and its rate, as its requests have
// shown them. All decisions about requests go by it. Files in memory or on a disk have a nil
// Link, and only they are sure to answer promptly.
type Link struct {
	slots chan struct{} // one for each request in flight, or nil if the caller has set no cap

	mu      sync.Mutex
	latency time.Duration // of the quickest request, or 0 before the first
	// Sums over the latest large reads, of what they took beyond the latency.
	bytes, seconds float64
	bestRate       float64 // of any of those, in bytes a second
	// The mean of what reads take over what they should, and the mean distance from that.
	slowness, spread float64

	inFlight  int
	window    float64   // how many requests a read should have in flight
	opened    bool      // the window has been set by a large read
	throttled time.Time // when the store last asked for fewer requests
	repeats   float64   // how many more reads may be asked for again
}

// NewLink returns a link with at most some requests in flight. With 0 it finds their number by itself.
func NewLink(mostRequests int) *Link {
	l := &Link{window: Requests, slowness: 1, repeats: firstRepeats}
	if mostRequests > 0 {
		l.slots = make(chan struct{}, mostRequests)
	}
	return l
}

const (
	// A link starts out as if it had the rate of a connection to S3.
	assumedRate = 100e6
	// The time of a smaller read says little about the rate.
	largeRead = 256 << 10
	// A link with less latency leads to memory, or to the page cache.
	leastLatency = 200 * time.Microsecond
	// mostRequestCost is for links that have a latency and no rate to speak of.
	mostRequestCost = 8 << 20

	// A link whose first large read has this rate lies within a data centre, where hundreds of requests
	// do not crowd each other. On a slower one they would only delay the first batch.
	fastRate                                           = 10e6
	leastWindow, slowWindow, fastWindow, largestWindow = 4, 16, 384, 512
	// A read that takes this many times as long as it would alone has queued behind others.
	crowded = 3
)

// request makes one of some bytes, within the cap, and learns from it.
func (l *Link) request(ctx context.Context, size int, do func() error) error {
	if l == nil {
		return do()
	}
	if err := l.enter(ctx); err != nil {
		return err
	}
	defer l.leave()
	requested(ctx)
	start := time.Now()
	err := do()
	if err == nil {
		l.learn(size, max(time.Since(start), 1))
	}
	return err
}

func (l *Link) enter(ctx context.Context) error {
	if l.slots != nil {
		select {
		case l.slots <- struct{}{}:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight++
	return nil
}

func (l *Link) leave() {
	if l.slots != nil {
		<-l.slots
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.inFlight--
}

// fade is the weight of each new request in the link's means.
const fade = 1.0 / 32

func (l *Link) learn(size int, took time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.repeats = min(l.repeats+repeatShare, mostRepeats); l.latency > 0 {
		slowness := min(float64(took)/float64(l.expected(size)), 2*l.patience()) // One straggler must not hide the next.
		l.spread += fade * (math.Abs(slowness-l.slowness) - l.spread)
		l.slowness += fade * (slowness - l.slowness)
	}
	transfer, quickest := took-l.latency, took < l.latency
	if l.latency == 0 || quickest {
		l.latency, transfer = took, took
	} else if size >= largeRead {
		l.bytes, l.seconds = l.bytes*(1-fade)+float64(size), l.seconds*(1-fade)+transfer.Seconds()
	}
	if size >= largeRead {
		l.bestRate = max(l.bestRate, float64(size)/max(transfer, 1).Seconds())
	}
	l.adapt(size, took, quickest)
}

// adapt needs the lock. The window grows by one for each read that others did not slow, and so doubles in a round trip.
// A large read that is the quickest so far gives no rate, but shows that its bytes took little of its time.
func (l *Link) adapt(size int, took time.Duration, quickest bool) {
	switch alone := l.latency.Seconds() + float64(size)/max(l.bestRate, fastRate/10); {
	case !l.opened && size >= largeRead && l.throttled.IsZero():
		if l.opened, l.window = true, slowWindow; l.bestRate >= fastRate || quickest {
			l.window = fastWindow
		}
	case float64(l.inFlight) < l.window/2:
	case took.Seconds() > crowded*alone:
		l.window = max(l.window-1, leastWindow)
	case l.throttled.IsZero():
		l.window = min(l.window+1, largestWindow)
	default: // The store has a limit not far above, so by one in a round trip.
		l.window = min(l.window+1/l.window, largestWindow)
	}
}

type linkKey struct{}

// Throttled is for stores to call with the context of a request that was refused for being one of too many.
func Throttled(ctx context.Context) {
	l, _ := ctx.Value(linkKey{}).(*Link)
	if l == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if now := time.Now(); now.Sub(l.throttled) > l.latency { // Requests that were sent together are refused together.
		l.window, l.throttled, l.repeats = max(min(l.window, float64(l.inFlight))/2, leastWindow), now, min(l.repeats, 0)
	}
}

// rate needs the lock. It returns the bytes a second of one request.
func (l *Link) rate() float64 {
	if l.seconds == 0 {
		return assumedRate
	}
	return l.bytes / l.seconds
}

// expected needs the lock. It returns how long a read of some bytes should take.
func (l *Link) expected(size int) time.Duration {
	return l.latency + time.Duration(float64(size)/l.rate()*float64(time.Second))
}

// Measures is what a link has shown of itself. Those of one that leads to memory, and of a nil one, are zero.
type Measures struct {
	Latency     time.Duration
	RequestCost int64 // the bytes that take as long as one more request does
	Requests    int   // that a read should have in flight
	HasRate     bool  // a large read has shown it. Until then it is assumed.
}

// Measures returns those so far.
func (l *Link) Measures() Measures {
	if l == nil {
		return Measures{}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.latency < leastLatency {
		return Measures{}
	}
	m := Measures{l.latency, int64(min(l.latency.Seconds()*l.rate(), mostRequestCost)), int(l.window), l.seconds > 0}
	if l.slots != nil {
		m.Requests = min(m.Requests, cap(l.slots))
	}
	return m
}

// RequestCost is that of Measures.
func (l *Link) RequestCost() int64 { return l.Measures().RequestCost }

// AtOnce returns how many of some small reads to make at once. A few of a local file take less time than starting goroutines does.
func (l *Link) AtOnce(reads int) int {
	if l == nil && reads <= 8 {
		return 1
	}
	return Requests
}

// MayBeFar reports whether the link has a latency, or has not yet had a request.
func (l *Link) MayBeFar() bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latency == 0 || l.latency >= leastLatency
}
