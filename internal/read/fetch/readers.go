package fetch

import (
	"runtime"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	// maxReaders is how many reads of local files run at once. A core copies 2 to 6
	// GB/s from the page cache, and PCIe 5 takes 50.
	maxReaders = 16
	// shareSize is how much of a local piece one reader fills at a time. With all of them at
	// work on the same few pieces, those are complete soon and in order, and stay in the cache.
	shareSize = 1 << 20
)

// Readers serves all Fetches of one read. Its readers take their own work, and go
// from share to share without sleeping.
type Readers struct {
	// Remote says that the sources are slow to answer, unlike the page cache.
	Remote bool

	mu      sync.Mutex
	waiting []share
	running int
}

func (r *Readers) add(shares []share) {
	for range r.enqueue(shares) { // Waking threads takes too long to do it under the lock.
		go func() {
			for next, ok := r.take(); ok; next, ok = r.take() {
				// A complete piece may wake goroutines that decode. Readers may hold every
				// processor, and the scheduler would leave those waiting for up to 10 ms.
				if next.run() {
					runtime.Gosched()
				}
			}
		}()
	}
}

// enqueue returns how many more readers to start.
func (r *Readers) enqueue(shares []share) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, shares...)
	most := maxReaders
	if r.Remote {
		most = store.Requests
	}
	more := min(most-r.running, len(shares))
	r.running += more
	return more
}

// take returns the next share, or false to end its reader. Pieces get their memory in
// order, so those that wait for an earlier one cannot keep it from getting any.
func (r *Readers) take() (share, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		r.running--
		return share{}, false
	}
	next := r.waiting[0]
	r.waiting[0], r.waiting = share{}, r.waiting[1:]
	if next.from == 0 {
		next.attempt(next.borrow)
	}
	return next, true
}
