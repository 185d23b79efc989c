package fetch

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
)

// Range is a range of the plan, and how much of each chunk has been requested. It is for one goroutine.
//
// A small one is requested whole. A large one is requested in rounds, each of which takes every
// column about as many rows further. Where a row lies in a chunk is a guess, which Reached corrects.
type Range struct {
	*plan.Range
	Chunks []measure.Chunk

	whole   []Request  // all at once, or nil if that would not do or once they are taken
	stored  int64      // the bytes of those
	firsts  []*Request // those of them that are the range's first in a fetch
	cursors []cursor   // or nil before the first round, and while the only one is whole
	started bool

	mu    sync.Mutex // Readers add to found.
	found measure.Load
}

// NewRange looks up a range's chunks. Shared is that of each chunk that is read as string views.
func NewRange(planned *plan.Range, shared memory.Allocator) (*Range, error) {
	leaves := planned.File.Leaves()
	r := &Range{Range: planned, Chunks: make([]measure.Chunk, len(leaves))}
	for i, leaf := range leaves {
		c := &r.Chunks[i]
		var err error
		if c.Chunk, err = planned.Chunk(i); err != nil {
			return nil, err
		}
		if c.Leaf, c.Index = leaf, i; leaf.Views {
			c.Shared = shared
		}
	}
	if r.wastesLittle() {
		r.whole = make([]Request, 0, len(r.Chunks))
		for i := range r.Chunks {
			c := &r.Chunks[i]
			if r.stored += min(c.Size, math.MaxInt64-r.stored); c.Pages == nil {
				r.whole = append(r.whole, newRequest(r, c, c.Offset, c.Size))
			} else {
				r.whole = new(newCursor(r, c)).request(r.whole, math.Inf(1), math.MaxInt64)
			}
		}
	}
	return r, nil
}

// HasMore reports whether the range seems to need another round.
func (r *Range) HasMore() bool {
	for i := range r.cursors {
		if r.cursors[i].lacks(float64(r.To)) {
			return true
		}
	}
	return !r.started
}

// tinyChunk is the size up to which keeping track of a chunk's requests would save no memory.
const tinyChunk = 4 << 10

// round returns requests for about some more bytes, in the order of their columns.
func (r *Range) round(size int64) (requests []Request) {
	if !r.started {
		if r.started = true; r.whole != nil && r.stored <= max(size+size/2, tinyChunk*int64(len(r.Chunks))) {
			return r.whole
		}
		r.whole = nil
		if r.makeCursors(); r.File.Source.Link.RequestCost() == 0 {
			if requests = r.dictionaries(size); requests != nil {
				return requests
			}
		}
	}
	from, bytesPerRow := math.Inf(1), 0.0
	for i := range r.cursors {
		if c := &r.cursors[i]; !c.done {
			from, bytesPerRow = min(from, c.reach()), bytesPerRow+c.bytesPerRow()
		}
	}
	rows := max(float64(size)/bytesPerRow, 1)
	goal := from + rows
	if goal+rows/2 >= float64(r.To) {
		goal = float64(r.To)
	}
	for i := range r.cursors {
		c, first := &r.cursors[i], len(requests)
		if c.lacks(goal) {
			requests = c.request(requests, goal, 2*size)
		}
		for j := first; j < len(requests); j++ {
			requests[j].lifetime = Lifetime(min(c.reach(), float64(r.To))-goal-rows, rows)
		}
	}
	r.enqueue(requests)
	return requests
}

// dictionaries returns a round of them alone, if they are larger than some bytes. The stored bytes of each
// can then go once it is decompressed, and need not stay for the data page that starts beside them.
func (r *Range) dictionaries(size int64) (requests []Request) {
	var all float64
	for i := range r.cursors {
		all += float64(r.cursors[i].DictionarySize)
	}
	for i := 0; i < len(r.cursors) && all > float64(size); i++ {
		if c := &r.cursors[i]; c.Pages == nil && c.DictionarySize > 0 && c.DictionarySize < min(c.Size, 2*size) {
			requests, c.requested = append(requests, c.newRequest(c.Offset, c.DictionarySize)), c.Offset+c.DictionarySize
		}
	}
	r.enqueue(requests)
	return requests
}

// Lifetime sorts memory by how many rows longer it is needed than a step of some rows takes. What
// shares an allocation should have one lifetime: then none of it is kept much over twice as long as it is needed.
func Lifetime(longer, step float64) uint8 {
	if longer <= 0 {
		return 0
	}
	return uint8(1 + bits.Len64(uint64(min(longer/max(step, 1), 1<<62))))
}

// wastesLittle reports whether few of the chunks' bytes lie beyond the range's last row.
func (r *Range) wastesLittle() bool {
	var stored, unwanted float64
	for i := range r.Chunks {
		c := &r.Chunks[i]
		if stored += float64(c.Size); c.Pages == nil && r.To < c.EndRow {
			unwanted += max(float64(c.Size-c.DictionarySize)*(float64(c.EndRow-r.To)/float64(c.EndRow)-1/float64(c.DataPages)), 0)
		}
	}
	return unwanted == 0 || unwanted <= max(stored/8, leastSaving, float64(r.File.Source.Link.RequestCost()))
}

// leastSaving is the fewest bytes that are worth keeping track of each column.
const leastSaving = 64 << 10

func (r *Range) makeCursors() {
	r.cursors = make([]cursor, len(r.Chunks))
	for i := range r.cursors {
		r.cursors[i] = newCursor(r, &r.Chunks[i])
	}
}

func (r *Range) enqueue(requests []Request) {
	for i := range requests {
		c := &r.cursors[requests[i].Chunk.Index]
		c.pending = append(c.pending, &requests[i])
	}
}

// Whole returns the range's requests if it has had them all at once, and Next has taken none. They
// are the caller's after TakeWhole.
func (r *Range) Whole() (_ []Request, ok bool) { return r.whole, r.started && r.cursors == nil }

// Fetches yields a request of each fetch that the whole range is in.
func (r *Range) Fetches() iter.Seq[*Request] { return slices.Values(r.firsts) }

// Found returns the load of the range's pages, once all have arrived.
func (r *Range) Found() measure.Load { return r.found }

func (r *Range) addFound(l measure.Load) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.found = r.found.Plus(l)
}

// TakeWhole ends the use of the range.
func (r *Range) TakeWhole() { r.whole = nil }

// Next returns a column's oldest request, which stays that until Reached. If there is none it returns
// nil, and sees that the next round has one. From its first call the range is no longer Whole.
func (r *Range) Next(column int) *Request {
	if r.cursors == nil {
		r.makeCursors()
		for i := range r.cursors {
			r.cursors[i].done = r.started
		}
		r.enqueue(r.whole)
		r.whole, r.started = nil, true
	}
	c := &r.cursors[column]
	if c.starved = len(c.pending) == 0; c.starved {
		return nil
	}
	return c.pending[0]
}

// Reached drops a column's oldest request, whose run is then the caller's. About some rows start in its pages and those before.
func (r *Range) Reached(column int, rows int64) {
	c := &r.cursors[column]
	c.learn(c.pending[0], rows)
	c.pending[0], c.pending = nil, c.pending[1:]
}

// Stop ends the range's rounds. Next still returns the requests that it has had.
func (r *Range) Stop() {
	for i := range r.cursors {
		r.cursors[i].done = true
	}
}

// IsRequested reports whether all of a column has been.
func (r *Range) IsRequested(column int) bool { return r.cursors[column].done }

// Release drops what the caller has not taken. All fetches of the range must be over.
func (r *Range) Release() {
	for i := range r.whole {
		r.whole[i].Release()
	}
	for i := range r.cursors {
		c := &r.cursors[i]
		for _, request := range c.pending {
			request.Release()
		}
		if c.scanner != nil {
			c.scanner.dropPartial()
		}
	}
	r.whole, r.cursors = nil, nil
}
