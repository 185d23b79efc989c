package fetch

import (
	"runtime"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/store"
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
	waiting []*stretch
	running int64
}

func (r *Readers) add(s *stretch) {
	for range r.enqueue(s) { // Waking threads takes too long to do it under the lock.
		go func() {
			for next, ok := r.take(); ok; next, ok = r.take() {
				next.run()
				// Readers may hold every processor, and the scheduler would leave the
				// goroutines that decode waiting for up to 10 ms.
				runtime.Gosched()
			}
		}()
	}
}

// enqueue returns how many more readers to start.
func (r *Readers) enqueue(s *stretch) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting = append(r.waiting, s)
	more := min(maxReaders-r.running, 1+s.left/shareSize)
	if r.Remote {
		more = min(store.Requests-r.running, int64(len(s.spans))+s.left/requestSize)
	}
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
	s := r.waiting[0]
	next := s.take()
	if s.left == 0 {
		r.waiting[0], r.waiting = nil, r.waiting[1:]
	}
	return next, true
}
