package fetch

import (
	"runtime"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// readers are the goroutines that serve all fetches of one read, in order. They take their own work,
// and go from one call to the next without sleeping.
type readers struct {
	mu      sync.Mutex
	waiting []*upload // that have calls which no reader has taken; the first may have its staging buffer
	way     tuning.Way
	running int
}

func (r *readers) add(uploads []*upload) {
	for range r.enqueue(uploads) { // Waking threads takes too long to do it under the lock.
		go func() {
			for u, calls := r.take(); u != nil; u, calls = r.take() {
				// A complete upload may wake goroutines that decode. Readers may hold every
				// processor, and the scheduler would leave those waiting for up to 10 ms.
				if u.fill(calls) {
					runtime.Gosched()
				}
			}
		}()
	}
}

// enqueue returns how many more readers to start.
func (r *readers) enqueue(uploads []*upload) int {
	if len(uploads) == 0 {
		return 0
	}
	way, turns := tuning.WayOver(uploads[0].calls[0].source.Link), 0
	for _, u := range uploads {
		for calls := u.calls; len(calls) > 0; turns++ {
			calls = calls[turn(calls, way):]
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	more := max(min(way.Calls-r.running, turns), 0)
	r.waiting, r.way, r.running = append(r.waiting, uploads...), way, r.running+more
	return more
}

// turn returns how many of some calls a reader takes at once.
func turn(calls []call, way tuning.Way) (n int) {
	for work := int64(0); n < len(calls) && work < tuning.Turn; n++ {
		work += calls[n].size + way.CallCost
	}
	return n
}

// take returns the next calls to make, or nil to end its reader. Uploads get their staging
// buffers in order, so those that wait for an earlier one cannot keep it from getting any.
func (r *readers) take() (u *upload, calls []call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.waiting) == 0 {
		r.running--
		return nil, nil
	}
	if u = r.waiting[0]; u.taken == 0 {
		u.attempt(u.stage)
	}
	calls = u.calls[u.taken:]
	calls = calls[:turn(calls, r.way)]
	if u.taken += len(calls); u.taken == len(u.calls) {
		r.waiting[0], r.waiting = nil, r.waiting[1:]
	}
	return u, calls
}
