package fetch

import (
	"slices"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// upload is the bytes of one staging buffer. Several goroutines fill it, and none waits for
// another: whichever does the last thing that a step needs also takes that step.
type upload struct {
	fetch    *fetch
	device   backend.Device
	dst      kernel.Ptr[byte]
	at, size int64 // in its area
	mayStall bool
	calls    []call
	requests []*Request // that have bytes in it
	segments []*segment // of those that have a scanner

	staging backend.Staging // or nil if the fetch has failed
	taken   int             // calls that have a reader; the readers' lock guards it
	unread  atomic.Int64    // calls
	unseen  atomic.Int64    // segments, and one for the other requests
}

// segment is the bytes in one upload of a chunk that has others elsewhere.
type segment struct {
	upload  *upload
	request *Request

	// waits counts what must happen before the chunk's scanner sees the segment: the upload's
	// calls, and that it has seen the segment before.
	waits atomic.Int32
	next  atomic.Pointer[segment] // the chunk's, or &afterSeen
}

// afterSeen takes the place of a segment's successor once it has been seen.
var afterSeen segment

// take gives the upload those of an area's next requests that have bytes in it. It returns the ones that have bytes after it.
func (u *upload) take(requests []*Request) []*Request {
	n, end := 0, u.dst.Add(u.size)
	for ; n < len(requests) && requests[n].data < end; n++ {
		r := requests[n]
		if r.scanner == nil && r.data.Add(r.size) > end {
			r.scanner = new(scanner)
		}
		if r.scanner != nil {
			s := &segment{upload: u, request: r}
			s.follow(r.scanner.last)
			r.scanner.last, u.segments = s, append(u.segments, s)
		}
	}
	u.requests = requests[:n]
	u.unread.Store(int64(len(u.calls)))
	u.unseen.Store(int64(len(u.segments)) + 1)
	if n > 0 && requests[n-1].data.Add(requests[n-1].size) > end {
		n--
	}
	return requests[n:]
}

// follow makes a new segment wait for its calls, and for another, which may be nil.
func (s *segment) follow(before *segment) {
	s.waits.Store(2)
	if before == nil || !before.next.CompareAndSwap(nil, s) {
		s.waits.Store(1)
	}
}

func (u *upload) stage() (err error) {
	u.staging, err = u.device.Stage(u.dst, int(u.size), u.mayStall)
	return err
}

// fill makes some of the upload's calls.
func (u *upload) fill(calls []call) {
	u.attempt(func() error {
		for rest := calls; len(rest) > 0; {
			source, n := rest[0].source, 1
			for n < len(rest) && rest[n].source == source {
				n++
			}
			if err := u.read(source, rest[:n]); err != nil {
				return source.Blame(err)
			}
			rest = rest[n:]
		}
		return nil
	})
}

// filled follows fill, and reports whether that completed the upload. It is then sent, and its page headers are parsed.
func (u *upload) filled(calls []call) bool {
	if u.unread.Add(-int64(len(calls))) > 0 {
		return false
	}
	u.attempt(func() error { return u.staging.Send() })
	t := table{onGPU: u.fetch.device.IsGPU()}
	for _, first := range u.segments {
		for s := first; s != nil && s.waits.Add(-1) == 0; s = s.next.Swap(&afterSeen) {
			s.upload.attempt(func() error { return s.scan(&t) })
			s.upload.seen()
		}
	}
	u.attempt(func() error { return u.scanWhole(&t) })
	u.fetch.queue.options.Stats.BytesSkipped.Add(t.skipped)
	u.seen()
	return true
}

// read makes some calls to one source.
func (u *upload) read(source *store.Source, calls []call) error {
	return source.Batch(u.fetch.ctx, func(read func(data []byte, offset int64) error) error {
		for _, c := range calls {
			if err := read(u.staging.Bytes()[c.at-u.at:][:c.size], c.offset); err != nil {
				return err
			}
			u.fetch.queue.options.Stats.BytesRead.Add(c.size)
		}
		return nil
	})
}

// bytesOf returns those of a request that the upload has, and their offset in the file.
func (u *upload) bytesOf(r *Request) (offset int64, data []byte) {
	from, to := max(r.data, u.dst), min(r.data.Add(r.size), u.dst.Add(u.size))
	return r.offset + int64(from-r.data), u.staging.Bytes()[from-u.dst : to-u.dst]
}

func (s *segment) scan(t *table) error {
	r := s.request
	offset, data := s.upload.bytesOf(r)
	t.entries = r.Entries
	r.scanner.see(t, r, offset, data)
	r.Entries = t.entries
	t.flush()
	return nil
}

// scanWhole lists the pages of the chunks that lie within the upload, in one table.
func (u *upload) scanWhole(t *table) error {
	const leastPageSize = 64 // of most files: a footer may claim more pages than there are
	var count int64
	for _, r := range u.requests {
		if r.scanner == nil {
			count += min(r.Chunk.DataPages, r.size/leastPageSize+1) + min(r.Chunk.DictionarySize, 1)
		}
	}
	t.entries, t.touched = make([]measure.Entry, 0, count), u.touchHeaders()
	for _, r := range u.requests {
		if r.scanner == nil {
			var s scanner
			offset, data := u.bytesOf(r)
			s.see(t, r, offset, data)
			r.Entries, t.entries = slices.Clip(t.entries), t.entries[len(t.entries):]
		}
	}
	t.flush()
	return nil
}

// touchHeaders loads the first bytes of each chunk's first two headers. Other cores have read most of
// them from the file, and here the waits for those overlap.
func (u *upload) touchHeaders() (sum byte) {
	for _, r := range u.requests {
		if _, data := u.bytesOf(r); r.Chunk.DictionarySize < int64(len(data)) {
			sum += data[0] + data[r.Chunk.DictionarySize]
		}
	}
	return sum
}

func (u *upload) seen() {
	if u.unseen.Add(-1) == 0 {
		if u.staging != nil {
			u.staging.Return()
		}
		u.staging, u.calls, u.requests = nil, nil, nil // A scanner's last segment keeps the upload.
		u.fetch.seen()
	}
}

// attempt does a step, unless the fetch has failed.
func (u *upload) attempt(step func() error) {
	if u.fetch.ctx.Err() == nil {
		if err := parallel.Guard(step); err != nil {
			u.fetch.fail(err)
		}
	}
}
