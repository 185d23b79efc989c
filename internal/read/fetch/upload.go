package fetch

import (
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// upload is the bytes of one staging buffer. Several goroutines fill it, and none waits for
// another: whichever does the last thing that a step needs also takes that step.
type upload struct {
	fetch    *Fetch
	device   backend.Device
	dst      kernel.Ptr[byte]
	size     int64
	mayStall bool
	segments []segment

	staging backend.Staging // or nil if the fetch has failed
	taken   int64           // bytes that have a reader; the Readers' lock guards it
	unread  atomic.Int64    // bytes
	unseen  atomic.Int64    // segments
}

// segment is the bytes of one span in one upload.
type segment struct {
	upload   *upload
	span     *Span
	offset   int64 // in the file
	at, size int64 // in the staging buffer

	// waits counts what must happen before the span sees the segment: the upload's reads,
	// and that the chunk's segment before has been seen.
	waits atomic.Int32
	next  atomic.Pointer[segment] // the chunk's, or &afterSeen
}

// afterSeen takes the place of a segment's successor once it has been seen.
var afterSeen segment

// cut divides spans, which lie end to end at dst, among uploads.
func (f *Fetch) cut(device backend.Device, spans []*Span, dst kernel.Ptr[byte], left int64) (uploads []*upload) {
	for used := int64(0); left > 0; { // used is the bytes of the first span that have an upload
		u := &upload{fetch: f, device: device, dst: dst, size: min(left, backend.StagingSize)}
		if f.readers.Remote {
			u.size = requestOf(spans, used)
		}
		count := 0
		for covered := -used; covered < u.size; count++ {
			covered += spans[count].Size
		}
		u.segments = make([]segment, count)
		for i, at := 0, int64(0); i < count; i++ {
			s, span := &u.segments[i], spans[0]
			s.upload, s.span, s.offset, s.at, s.size = u, span, span.offset+used, at, min(span.Size-used, u.size-at)
			s.follow(span.scanner.last)
			span.scanner.last, u.mayStall = s, u.mayStall || span.source().MayStall
			if at, used = at+s.size, used+s.size; used == span.Size {
				spans, used = spans[1:], 0
			}
		}
		u.unread.Store(u.size)
		u.unseen.Store(int64(count))
		uploads, dst, left = append(uploads, u), dst.Add(u.size), left-u.size
	}
	return uploads
}

// follow makes a new segment wait for its reads, and for another, which may be nil.
func (s *segment) follow(before *segment) {
	s.waits.Store(2)
	if before == nil || !before.next.CompareAndSwap(nil, s) {
		s.waits.Store(1)
	}
}

func (u *upload) stage() (err error) {
	u.staging, err = u.device.Stage(u.dst, int(u.size), u.mayStall || u.fetch.readers.Remote)
	return err
}

// fill reads bytes [from, to) of the upload, and reports whether that completed it.
func (u *upload) fill(from, to int64) bool {
	u.attempt(func() error { return u.read(from, to) })
	if u.unread.Add(from-to) > 0 {
		return false
	}
	u.attempt(func() error { return u.staging.Send() })
	for i := range u.segments {
		for s := &u.segments[i]; s != nil && s.waits.Add(-1) == 0; s = s.next.Swap(&afterSeen) {
			s.show()
		}
	}
	return true
}

func (s *segment) show() {
	u := s.upload
	u.attempt(func() error {
		s.span.see(s.offset, u.staging.Bytes()[s.at:][:s.size])
		return nil
	})
	if u.unseen.Add(-1) == 0 {
		if u.staging != nil {
			u.staging.Return()
		}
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

// read makes one call for each run of segments that touch in a file.
func (u *upload) read(from, to int64) error {
	if u.fetch.readers.Remote {
		return u.request()
	}
	for i := 0; from < to; {
		first := &u.segments[i]
		source, end := first.span.source(), first.at+first.size
		for i++; end < to && u.segments[i].span.source() == source && u.segments[i].offset == first.offset+end-first.at; i++ {
			end += u.segments[i].size
		}
		if end = min(end, to); end <= from {
			continue
		}
		if err := source.Read(u.fetch.ctx, u.staging.Bytes()[from:end], first.offset+from-first.at); err != nil {
			return source.Blame(err)
		}
		u.fetch.bytes.Add(end - from)
		from = end
	}
	return nil
}
