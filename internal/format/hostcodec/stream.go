package hostcodec

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/pierrec/lz4/v4"
)

// streams holds the decoders that work as an io.Reader, for reuse. Each takes
// memory only once it is used.
type streams struct {
	source bytes.Reader
	extra  [1]byte
	brotli brotli.Reader
	lz4    *lz4.Reader
}

var streamPool = sync.Pool{New: func() any { return new(streams) }}

func decodeBrotli(dst, src []byte) (int, error) {
	return decodeStream(dst, src, (*streams).openBrotli)
}

func (s *streams) openBrotli() (io.Reader, error) { return &s.brotli, s.brotli.Reset(&s.source) }

func (s *streams) openLZ4Frame() (io.Reader, error) {
	if s.lz4 == nil {
		s.lz4 = lz4.NewReader(nil)
	}
	s.lz4.Reset(&s.source)
	return s.lz4, nil
}

func decodeStream(dst, src []byte, open func(*streams) (io.Reader, error)) (int, error) {
	s := streamPool.Get().(*streams)
	s.source.Reset(src)
	r, err := open(s)
	if err != nil {
		return 0, err
	}
	n, err := s.readToEnd(dst, r)
	// A decoder that stopped midway is dropped, so that no state of a damaged
	// page can reach the next one.
	if err == nil && n <= len(dst) {
		s.source.Reset(nil)
		streamPool.Put(s)
	}
	return n, err
}

// readToEnd reads on after dst is full, because a stream's checksum is verified
// only at its end. It stops at the first byte too many.
func (s *streams) readToEnd(dst []byte, r io.Reader) (int, error) {
	total := 0
	for total <= len(dst) {
		room := dst[total:]
		if len(room) == 0 {
			room = s.extra[:]
		}
		n, err := r.Read(room)
		total += n
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return total, err
		}
	}
	return total, nil
}
