package fetch

import (
	"context"
	"runtime"
	"sync"
	"time"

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
	// cached rises with each turn that only copies from the page cache, and falls with the time of any other. A local file
	// gets so many readers fewer than its way has calls, but no fewer than may copy at once.
	cached int
}

func (r *readers) add(ctx context.Context, uploads []*upload) {
	if len(uploads) == 0 || parallel.IsAlone(ctx) {
		for _, u := range uploads {
			u.attempt(u.stage)
			u.fill(u.calls)
			u.filled(u.calls)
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
	more := r.hire(r.most(uploads[0]))
	r.mu.Unlock()
	r.start(more)
}

// most needs the lock. It returns how many readers an upload's source should have.
func (r *readers) most(u *upload) int {
	most := u.way().Calls
	if u.calls[0].source.Link == nil {
		r.cached = min(max(r.cached, -3*most), most) // Old turns are soon forgotten.
		copiers := tuning.Copiers(u.fetch.queue.options.Stats.Clock.CallerWaits())
		return min(max(most-r.cached, copiers), most)
	}
	return most
}

// hire needs the lock. It returns how many more readers to start.
func (r *readers) hire(most int) int {
	more := max(min(most-r.running, r.turns-r.idle), 0)
	r.running, r.idle = r.running+more, r.idle+more
	return more
}

// start is apart from hire, since waking threads takes too long to do it under the lock.
func (r *readers) start(count int) {
	for range count {
		go r.serve()
	}
}

// noTurn stands for the time of a new reader's last turn.
const noTurn = -1

func (r *readers) serve() {
	for took := time.Duration(noTurn); ; {
		u, calls, more := r.take(took)
		if u == nil {
			return
		}
		r.start(more)
		start := time.Now()
		u.fill(calls)
		took = time.Since(start)
		// A complete upload may wake goroutines that decode. Readers may hold every
		// processor, and the scheduler would leave those waiting for up to 10 ms.
		if u.filled(calls) {
			runtime.Gosched()
		}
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

// take follows a reader's turn of some time. It returns the next calls to make, or nil to end the reader, and how many more
// readers there is now room for. Uploads get their staging buffers in order, so those that wait for an earlier one cannot keep it from getting any.
func (r *readers) take(took time.Duration) (u *upload, calls []call, more int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case took == noTurn:
		r.idle--
	case took < tuning.SlowTurn:
		r.cached++
	default: // A reader that has only lost its core for a while must not bring in many more.
		r.cached -= 2 + int(took/tuning.SlowTurn/4)
	}
	most := 0
	if len(r.waiting) > 0 {
		most = r.most(r.waiting[0])
	}
	if r.running > most {
		r.running--
		return nil, nil, 0
	}
	if u = r.waiting[0]; u.taken == 0 {
		u.attempt(u.stage)
	}
	calls = u.calls[u.taken:]
	calls, r.turns = calls[:turn(calls, u.way())], r.turns-1
	if u.taken += len(calls); u.taken == len(u.calls) {
		r.waiting[0], r.waiting = nil, r.waiting[1:]
	}
	return u, calls, r.hire(most)
}
