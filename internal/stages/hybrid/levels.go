package hybrid

import (
	"bytes"
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Levels expands a page's levels to a byte each. On entry the page's Values
// counts its levels, and on return those that have a value.
//
// Most optional columns have no nulls, so where the two counts are the same the
// definition levels may be left unwritten: all are at the maximum.
var Levels = kernel.Stage[LevelsJob]{Kernel: "hybrid_levels", Threads: threads, Host: levels}

// LevelsJob is one page's levels.
type LevelsJob struct {
	Page     kernel.Ptr[kernel.Page]
	Rep, Def Stream
}

// Stream is one kind of level.
type Stream struct {
	Out     kernel.Ptr[uint8]
	Data    kernel.Ptr[byte] // if Apart
	Size    uint32           // if Apart
	Max     uint32           // up to 255; 0 means that the page has no such stream
	Framing Framing
}

// Framing says where a stream is and how it is encoded.
type Framing uint32

// The framings.
const (
	Apart     Framing = 0 // page V2: runs outside the page's data
	Prefixed  Framing = 1 // page V1: runs after their size
	BitPacked Framing = 2 // page V1, deprecated: no runs, and highest bit first
)

func levels(job *LevelsJob) {
	page := job.Page.Get()
	if page.Code != pages.OK || page.Values == 0 {
		return
	}
	if job.Rep.Max > 0 {
		if _, page.Code = job.Rep.expand(page, false); page.Code != pages.OK {
			return
		}
	}
	if job.Def.Max > 0 {
		page.Values, page.Code = job.Def.expand(page, true)
	}
}

// expand decodes the stream and returns how many levels are at the maximum.
func (s *Stream) expand(page *kernel.Page, maySkip bool) (uint32, pages.Code) {
	out, width := s.Out.Slice(int(page.Values)), uint(bits.Len32(s.Max))
	data, ok := s.take(page, width)
	if !ok {
		return 0, pages.LevelsTruncated
	}
	switch stream := (runs{data, width}); {
	case s.Framing == BitPacked:
		if unpackHighFirst(out, data, width) > s.Max {
			return 0, pages.LevelTooHigh
		}
	case maySkip && isOneRun(stream, len(out), s.Max):
		return page.Values, pages.OK
	default:
		if code := decodeLevels(out, stream, s.Max); code != pages.OK {
			return 0, code
		}
	}
	return uint32(bytes.Count(out, []byte{byte(s.Max)})), pages.OK
}

func decodeLevels(out []uint8, stream runs, limit uint32) pages.Code {
	for len(out) > 0 {
		count, highest, ok := decodeRun(out, &stream)
		switch {
		case !ok:
			return pages.LevelsTruncated
		case highest > limit:
			return pages.LevelTooHigh
		}
		out = out[count:]
		if stream.width < uint(len(shortRunDecoders)) {
			done, used := shortRunDecoders[stream.width](out, stream.data, limit)
			out, stream.data = out[done:], stream.data[used:]
		}
	}
	return pages.OK
}

// take returns the stream's bytes, and moves the page past them.
func (s *Stream) take(page *kernel.Page, width uint) ([]byte, bool) {
	switch s.Framing {
	case Apart:
		return s.Data.Slice(int(s.Size)), true
	case Prefixed:
		return takePrefixed(page)
	}
	size := uint32((uint64(page.Values)*uint64(width) + 7) / 8)
	if size > page.Size {
		return nil, false
	}
	data := page.Data.Slice(int(size))
	page.Data, page.Size = page.Data.Add(int64(size)), page.Size-size
	return data, true
}

func isOneRun(stream runs, count int, value uint32) bool {
	r, ok := stream.next(count)
	return ok && !r.packed && r.count == count && r.value == value
}

func unpackHighFirst(out, data []byte, width uint) (highest uint32) {
	for i := range out {
		var level byte
		for bit := uint(i) * width; bit < uint(i+1)*width; bit++ {
			level = level<<1 | data[bit/8]>>(7-bit%8)&1
		}
		out[i] = level
		highest = max(highest, uint32(level))
	}
	return highest
}
