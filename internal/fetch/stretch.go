package fetch

import (
	"github.com/pqgpu/parquet-gpu/internal/backend"
	"github.com/pqgpu/parquet-gpu/internal/kernel"
)

// stretch is spans that lie end to end in a device's memory. It is cut into pieces,
// and those into shares.
type stretch struct {
	cutter
	fetch *Fetch
	q     backend.Queue
	next  kernel.Ptr[byte]
	left  int64

	piece     *piece // that the next share is of
	at, until int64  // in the piece
	upcoming  *turn  // of a span that goes on in the next piece, or nil
}

func (s *stretch) take() share {
	// A source that may stall may also charge for each call, so it fills whole pieces.
	mayStall := s.fetch.readers.Remote || s.spans[0].Source.mayStall
	if s.at == s.until {
		s.beginPiece(mayStall)
	}
	size := s.until - s.at
	if !mayStall {
		size = min(size, shareSize)
	}
	next := share{piece: s.piece, parts: s.cut(size), from: s.at, to: s.at + size}
	s.at, s.next, s.left = next.to, s.next.Add(size), s.left-size
	return next
}

func (s *stretch) beginPiece(mayStall bool) {
	size := min(s.left, backend.PieceSize)
	if s.fetch.readers.Remote {
		size = s.request()
	}
	if size < s.left {
		s.fetch.pieces.Add(1) // the next, before this one can end
	}
	p := &piece{fetch: s.fetch}
	s.piece, s.at, s.until = p, 0, size
	s.giveTurns()
	p.unread.Store(size)
	p.unseen.Store(int64(len(p.turns)))
	p.attempt(func() (err error) {
		if mayStall && s.q.Device().CUDA() != nil {
			p.memory = newPageable(s.q, s.next, int(size))
		} else {
			p.memory, err = s.q.Borrow(s.next, int(size))
		}
		return err
	})
}

// giveTurns gives each span of a new piece its turn.
func (s *stretch) giveTurns() {
	p, ahead, at := s.piece, s.cutter, int64(0)
	for _, part := range ahead.cut(s.until) {
		t := s.upcoming
		if s.upcoming = nil; t == nil {
			t = newTurn(1)
		}
		t.piece, t.span, t.from, t.to = p, part.span, at, at+part.size
		p.turns, at = append(p.turns, t), t.to
	}
	if ahead.used > 0 {
		s.upcoming = newTurn(2)
		p.turns[len(p.turns)-1].follower = s.upcoming
	}
}

// part is the bytes of a span that are in one piece or share.
type part struct {
	span         *Span
	offset, size int64 // in the file
}

// cutter cuts spans into parts.
type cutter struct {
	spans []*Span
	used  int64 // of the first
}

func (c *cutter) cut(size int64) (parts []part) {
	for size > 0 {
		span := c.spans[0]
		n := min(size, span.Size-c.used)
		if n > 0 {
			parts = append(parts, part{span, span.Offset + c.used, n})
		}
		if size, c.used = size-n, c.used+n; c.used == span.Size {
			c.spans, c.used = c.spans[1:], 0
		}
	}
	return parts
}
