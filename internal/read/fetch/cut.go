package fetch

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// cutShares cuts spans that lie end to end at dst into pieces, and those into shares. It is
// done beforehand, so that readers hold their lock too briefly to put each other to sleep.
func (f *Fetch) cutShares(q backend.Queue, spans []*Span, dst kernel.Ptr[byte], left int64) (shares []share) {
	c := cutter{spans: spans}
	var upcoming *turn
	for left > 0 {
		p := &piece{fetch: f, q: q, dst: dst, size: min(left, backend.PieceSize), mayStall: c.spans[0].Source.mayStall}
		if f.readers.Remote {
			p.size, p.mayStall = c.request(), true
		}
		upcoming = p.giveTurns(c, upcoming)
		p.unread.Store(p.size)
		p.unseen.Store(int64(len(p.turns)))
		f.pieces.Add(1)

		step := int64(shareSize)
		if p.mayStall { // Such a source may also charge for each call.
			step = p.size
		}
		for from := int64(0); from < p.size; from += step {
			to := min(from+step, p.size)
			shares = append(shares, share{piece: p, parts: c.cut(to - from), from: from, to: to})
		}
		dst, left = dst.Add(p.size), left-p.size
	}
	return shares
}

// giveTurns gives each span of a new piece its turn. If a span goes on from the piece before,
// that is the upcoming one. It returns the upcoming turn of the next piece, or nil.
func (p *piece) giveTurns(ahead cutter, upcoming *turn) *turn {
	at := int64(0)
	for _, part := range ahead.cut(p.size) {
		t := upcoming
		if upcoming = nil; t == nil {
			t = newTurn(1)
		}
		t.piece, t.span, t.from, t.to = p, part.span, at, at+part.size
		p.turns, at = append(p.turns, t), t.to
	}
	if ahead.used > 0 {
		upcoming = newTurn(2)
		p.turns[len(p.turns)-1].follower = upcoming
	}
	return upcoming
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
