package fetch

import (
	"runtime"
	"slices"
	"sort"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const (
	// maxReaders is how many reads of local files run at once. A core copies 2 to 6
	// GB/s from the page cache, and PCIe 5 takes 50.
	maxReaders = 16
	// readSize is how much of a staging buffer one reader fills at a time. With all readers at
	// work on the same few buffers, those are complete soon and in order, and stay in the cache.
	readSize = 1 << 20
)

// Readers are the goroutines that serve all Fetches of one read. They take their own work,
// and go from one read to the next without sleeping.
type Readers struct {
	// Remote says that the sources are slow to answer, unlike the page cache.
	Remote bool

	mu      sync.Mutex
	current *upload   // has a staging buffer, and bytes that no reader has taken
	waiting []*upload // by the order of their fetches
	running int
}

func (r *Readers) add(uploads []*upload) {
	for range r.enqueue(uploads) { // Waking threads takes too long to do it under the lock.
		go func() {
			for u, from, to := r.take(); u != nil; u, from, to = r.take() {
				// A complete upload may wake goroutines that decode. Readers may hold every
				// processor, and the scheduler would leave those waiting for up to 10 ms.
				if u.fill(from, to) {
					runtime.Gosched()
				}
			}
		}()
	}
}

// enqueue returns how many more readers to start.
func (r *Readers) enqueue(uploads []*upload) int {
	reads := 0
	for _, u := range uploads {
		reads += int((u.size-1)/r.readSize(u) + 1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	at := sort.Search(len(r.waiting), func(i int) bool { return r.waiting[i].fetch.order > uploads[0].fetch.order })
	r.waiting = slices.Insert(r.waiting, at, uploads...)
	most := maxReaders
	if r.Remote {
		most = store.Requests
	}
	more := min(most-r.running, reads)
	r.running += more
	return more
}

func (r *Readers) readSize(u *upload) int64 {
	if r.Remote || u.mayStall { // Such a source may also charge for each call.
		return u.size
	}
	return readSize
}

// take returns the next bytes to read, or nil to end its reader. Uploads get their staging
// buffers in order, so those that wait for an earlier one cannot keep it from getting any.
func (r *Readers) take() (u *upload, from, to int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		if len(r.waiting) == 0 {
			r.running--
			return nil, 0, 0
		}
		r.current, r.waiting[0], r.waiting = r.waiting[0], nil, r.waiting[1:]
		r.current.attempt(r.current.stage)
	}
	u, from = r.current, r.current.taken
	if u.taken = min(from+r.readSize(u), u.size); u.taken == u.size {
		r.current = nil
	}
	return u, from, u.taken
}
