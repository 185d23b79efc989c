package fetch

import (
	"context"
	"runtime"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// readers are the goroutines that serve all fetches of one read, in order. They take their own work,
// and go from one call to the next without sleeping.
type readers struct {
	mu      sync.Mutex
	waiting []*upload // that have calls which no reader has taken; the first may have its staging buffer
	turns   int       // that those calls make
	running int
	idle    int // of those, that have yet to take their first turn
}

func (r *readers) add(ctx context.Context, uploads []*upload) {
	if len(uploads) == 0 || parallel.IsAlone(ctx) {
		for _, u := range uploads {
			u.attempt(u.stage)
			u.fill(u.calls)
		}
		return
	}
	way, turns := uploads[0].way(), 0
	for _, u := range uploads {
		for calls := u.calls; len(calls) > 0; turns++ {
			calls = calls[turn(calls, way):]
		}
	}
	r.mu.Lock()
	r.waiting, r.turns = append(r.waiting, uploads...), r.turns+turns
	more := r.hire(way)
	r.mu.Unlock()
	r.start(more)
}

// hire needs the lock. It returns how many more readers to start.
func (r *readers) hire(way tuning.Way) int {
	more := max(min(way.Calls-r.running, r.turns-r.idle), 0)
	r.running, r.idle = r.running+more, r.idle+more
	return more
}

// start is apart from hire, since waking threads takes too long to do it under the lock.
func (r *readers) start(count int) {
	for range count {
		go func() {
			for u, calls, more := r.take(true); u != nil; u, calls, more = r.take(false) {
				// A complete upload may wake goroutines that decode. Readers may hold every
				// processor, and the scheduler would leave those waiting for up to 10 ms.
				if r.start(more); u.fill(calls) {
					runtime.Gosched()
				}
			}
		}()
	}
}

func (u *upload) way() tuning.Way { return tuning.WayOver(u.calls[0].source.Link) }

// turn returns how many of some calls a reader takes at once.
func turn(calls []call, way tuning.Way) (n int) {
	for work := int64(0); n < len(calls) && work < tuning.Turn; n++ {
		work += calls[n].size + way.CallCost
	}
	return n
}

// take returns the next calls to make, or nil to end its reader, and how many more readers the link now has room
// for. Uploads get their staging buffers in order, so those that wait for an earlier one cannot keep it from getting any.
func (r *readers) take(first bool) (u *upload, calls []call, more int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if first {
		r.idle--
	}
	var way tuning.Way
	if len(r.waiting) > 0 {
		way = r.waiting[0].way()
	}
	if r.running > way.Calls {
		r.running--
		return nil, nil, 0
	}
	if u = r.waiting[0]; u.taken == 0 {
		u.attempt(u.stage)
	}
	calls = u.calls[u.taken:]
	calls, r.turns = calls[:turn(calls, way)], r.turns-1
	if u.taken += len(calls); u.taken == len(u.calls) {
		r.waiting[0], r.waiting = nil, r.waiting[1:]
	}
	return u, calls, r.hire(way)
}
