package measure

import (
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Arena makes Pages, side by side in memory that is used again: most of the host's work on a
// small page is waiting for cache misses. It and the Release of its pages are for one goroutine at a time.
type Arena struct{ slab *slab }

type slab struct {
	pages      [32]Page
	used, live int
	arena      *Arena
}

var spareSlabs = sync.Pool{New: func() any { return new(slab) }}

// NewPage returns a page whose stored bytes are in one or more extents, whose blocks it retains.
func (a *Arena) NewPage(header *pages.Page, chunk *Chunk, stored []backend.Extent) *Page {
	if a.slab == nil || a.slab.used == len(a.slab.pages) {
		a.slab = spareSlabs.Get().(*slab)
		a.slab.arena = a
	}
	s := a.slab
	p := &s.pages[s.used]
	s.used, s.live = s.used+1, s.live+1
	p.Page, p.Chunk, p.slab = *header, chunk, s
	for _, e := range stored {
		e.Block.Retain()
	}
	if len(stored) == 1 {
		p.stored = stored[0]
	} else {
		p.scattered = slices.Clone(stored)
	}
	p.cost = p.measuredSize()
	return p
}

func (s *slab) release() {
	if s.live--; s.live > 0 {
		return
	}
	if s.arena.slab == s {
		s.arena.slab = nil
	}
	clear(s.pages[:s.used])
	s.used, s.arena = 0, nil
	spareSlabs.Put(s)
}
