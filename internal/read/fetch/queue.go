package fetch

import (
	"context"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/tuning"
)

// Queue is the fetches of one read, which start in order. It is for one goroutine at a time.
type Queue struct {
	ctx     context.Context
	options *Options
	grant   *account.Grant
	readers readers
	running sync.WaitGroup
	gpu     backend.Queue // or nil until a fetch is for one

	open      *fetch   // that takes more requests, or nil
	unstarted []*fetch // before that
	added     int64    // the bytes of all requests so far
	ahead     int64    // the bytes of the fetches that have started, and that nobody has waited for
}

// NewQueue returns a queue whose fetches end with a context, and take their memory from a grant. The caller must close it.
func NewQueue(ctx context.Context, options *Options, grant *account.Grant) *Queue {
	return &Queue{ctx: ctx, options: options, grant: grant}
}

// Add requests a round of about some bytes of a range, for a device, in fetches of about some others.
func (q *Queue) Add(r *Range, device backend.Device, roundSize, fetchSize int64) {
	if q.open != nil && (q.open.device != device || r.started) { // A chunk's requests in one fetch must share an area.
		q.Flush()
	}
	requests, way := r.round(roundSize), tuning.WayOver(r.File.Source.Link)
	for i := range requests {
		request := &requests[i]
		if request.size == 0 {
			request.Ends = true
			continue
		}
		if q.open == nil {
			q.open = &fetch{queue: q, device: device, early: q.added < way.Early}
		}
		f := q.open
		if q.added += request.size; r.cursors == nil && (r.firsts == nil || r.firsts[len(r.firsts)-1].fetch != f) {
			r.firsts = append(r.firsts, request)
		}
		request.fetch, f.requests, f.size = f, append(f.requests, request), f.size+request.size+requestOverhead
		if len(f.requests) > 1 && way.Gap > 0 {
			if before := f.requests[len(f.requests)-2]; before.source() == request.source() {
				if gap := request.offset - before.offset - before.size; gap > 0 && gap <= way.Gap {
					f.size += gap
				}
			}
		}
		if f.size >= fetchSize {
			q.Flush()
		}
	}
}

// Flush lets the last requests start without more to join them.
func (q *Queue) Flush() {
	if q.open != nil {
		q.open.close()
		q.unstarted, q.open = append(q.unstarted, q.open), nil
	}
}

// StartAhead starts fetches while fewer than some bytes are ahead, and there is memory to spare. It
// reports whether there is room for more.
func (q *Queue) StartAhead(bytes int64) bool {
	for len(q.unstarted) > 0 && q.ahead < bytes && q.startNext() == nil {
		continue
	}
	return len(q.unstarted) == 0 && q.ahead < bytes
}

func (q *Queue) startNext() (err error) {
	f, to := q.unstarted[0], backend.HostQueue(q.ctx)
	if err := q.grant.Need(f.size); err != nil {
		return err
	}
	if f.device.IsGPU() {
		if q.gpu == nil {
			if q.gpu, err = f.device.Queue(q.ctx); err != nil {
				return err
			}
		}
		to = q.gpu
	}
	q.unstarted[0], q.unstarted, q.ahead = nil, q.unstarted[1:], q.ahead+f.size
	f.start(to, q.grant)
	q.grant.Return()
	return nil
}

// Start sees that a request has started, and returns a channel that is closed once it has arrived.
// The error may be account.ErrShort.
func (q *Queue) Start(r *Request) (<-chan struct{}, error) {
	f := r.fetch
	if f == q.open {
		q.Flush()
	}
	for !f.started {
		if err := q.startNext(); err != nil {
			return nil, err
		}
	}
	return f.done, nil
}

// Arrived follows the closing of the channel from Start. It returns how many bytes have come with
// the request, and any failure to read them.
func (q *Queue) Arrived(r *Request) (int64, error) {
	f := r.fetch
	f.awaited, q.ahead = f.err == nil, q.ahead-f.size
	return f.size, f.err
}

// HasArrived reports whether Arrived has said so, of the request or of one that came with it.
func (r *Request) HasArrived() bool { return r.fetch == nil || r.fetch.awaited }

// Wait returns once no fetch is reading.
func (q *Queue) Wait() { q.running.Wait() }

// Close waits for all fetches and their uploads, so that their memory can be released.
func (q *Queue) Close() {
	if q.running.Wait(); q.gpu != nil {
		q.gpu.AwaitUploads()
		q.gpu.Close()
	}
	q.gpu, q.open, q.unstarted = nil, nil, nil
}
