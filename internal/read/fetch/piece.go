package fetch

import (
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// piece is what crosses the link at a time. Readers fill it share by share, and then
// its spans see it turn by turn. No reader waits for another: whoever ends the last
// wait for a step takes that step.
type piece struct {
	fetch    *Fetch
	q        backend.Queue
	dst      kernel.Ptr[byte]
	size     int64
	mayStall bool

	memory backend.Piece // or nil if the fetch has failed
	turns  []*turn
	unread atomic.Int64 // bytes
	unseen atomic.Int64 // turns
}

// share is what one reader reads of a piece.
type share struct {
	*piece
	parts    []part
	from, to int64 // in the piece
}

// turn is what one span sees of a piece.
type turn struct {
	*piece
	span     *Span
	from, to int64 // in the piece
	// waits counts what must happen first: the piece's reads, and maybe the span's turn
	// at the piece before.
	waits    atomic.Int32
	follower *turn
}

func newTurn(waits int32) *turn {
	t := &turn{}
	t.waits.Store(waits)
	return t
}

func (p *piece) borrow() (err error) {
	if p.mayStall && p.q.Device().CUDA() != nil {
		p.memory = newPageable(p.q, p.dst, int(p.size))
	} else {
		p.memory, err = p.q.Borrow(p.dst, int(p.size))
	}
	return err
}

// run reads the share, and reports whether that completed its piece.
func (s share) run() bool {
	s.attempt(s.read)
	if s.unread.Add(s.from-s.to) > 0 {
		return false
	}
	s.attempt(func() error { return s.memory.Send() })
	for _, t := range s.turns {
		for ; t != nil && t.waits.Add(-1) == 0; t = t.follower {
			t.attempt(t.show)
			if t.unseen.Add(-1) == 0 {
				t.end()
			}
		}
	}
	return true
}

// attempt does a step, unless the fetch has failed.
func (p *piece) attempt(step func() error) {
	if p.fetch.ctx.Err() == nil {
		if err := parallel.Guard(step); err != nil {
			p.fetch.fail(err)
		}
	}
}

func (p *piece) end() {
	if p.memory != nil {
		p.memory.Return()
	}
	p.fetch.pieces.Done()
}

func (t *turn) show() error {
	t.span.See(t.memory.Bytes()[t.from:t.to])
	return nil
}

// read fills the share, with one call for each run of parts that touch in a file.
func (s share) read() error {
	data := s.memory.Bytes()[s.from:s.to]
	if s.fetch.readers.Remote {
		return s.request(data)
	}
	for parts := s.parts; len(parts) > 0; {
		source, offset, size := parts[0].span.Source, parts[0].offset, int64(0)
		for ; len(parts) > 0 && parts[0].offset == offset+size && parts[0].span.Source == source; parts = parts[1:] {
			size += parts[0].size
		}
		if err := source.Read(s.fetch.ctx, data[:size], offset); err != nil {
			return source.Blame(err)
		}
		data = data[size:]
	}
	return nil
}
