package measure

import (
	"maps"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// Position counts what a page holds before some point. The zero value is the
// page's start.
type Position struct {
	Levels, Values uint32
	Bytes          uint64   // of strings
	slots          []uint64 // at each depth, or nil if each level is one slot
}

// Slots returns the Arrow slots at a depth of list nesting. Depth 0 counts rows.
func (p *Position) Slots(depth int) uint64 {
	if p.slots == nil {
		return uint64(p.Levels)
	}
	return p.slots[depth]
}

// Segment is the part of a page that belongs to some rows.
type Segment struct {
	Page     *Page
	From, To Position
}

// Slots returns the segment's Arrow slots at a depth of list nesting.
func (s *Segment) Slots(depth int) uint64 { return s.To.Slots(depth) - s.From.Slots(depth) }

// Values returns how many of the segment's levels have a value.
func (s *Segment) Values() uint32 { return s.To.Values - s.From.Values }

// Bytes returns the size of the segment's strings.
func (s *Segment) Bytes() uint64 { return s.To.Bytes - s.From.Bytes }

// Cutter cuts pages at rows. It remembers where the rows of its last cut start, since one
// batch starts where the last ended.
type Cutter struct{ located map[location]Position }

// location is a row of the row group that starts inside a page.
type location struct {
	page *Page
	row  int64
}

// known returns where a row of the row group starts, if that takes no stage. The
// position of a row that starts in another page is this one's start or end.
func (c *Cutter) known(p *Page, row int64) (Position, bool) {
	switch {
	case row >= p.FirstRow+p.Rows():
		return p.End, true
	case row < p.FirstRow, row == p.FirstRow && p.FirstRep == 0:
		return Position{}, true
	case !p.isNested() && p.Levels.Def == 0 && p.offsets == 0:
		n := uint32(row - p.FirstRow)
		return Position{Levels: n, Values: n}, true
	}
	at, ok := c.located[location{p, row}]
	return at, ok
}

// Cut returns, for each column, the segments of its measured pages that hold rows
// [from, to) of their row group. It waits for the queue if a page must be cut.
func (c *Cutter) Cut(q backend.Queue, columns [][]*Page, from, to int64) ([][]Segment, error) {
	if err := c.locate(q, columns, from, to); err != nil {
		return nil, err
	}
	count := 0
	for _, column := range columns {
		count += len(column)
	}
	cut, all := make([][]Segment, len(columns)), make([]Segment, 0, count)
	for i, column := range columns {
		for _, p := range column {
			s := Segment{Page: p}
			s.From, _ = c.known(p, from)
			if s.To, _ = c.known(p, to); s.To.Levels > s.From.Levels {
				all = append(all, s)
			}
		}
		cut[i], all = slices.Clip(all), all[len(all):]
	}
	return cut, nil
}

// locate makes the positions of two rows known in all pages.
func (c *Cutter) locate(q backend.Queue, columns [][]*Page, from, to int64) error {
	maps.DeleteFunc(c.located, func(l location, _ Position) bool { return l.row != from && l.row != to })
	var requests []request
	for _, column := range columns {
		for _, p := range column {
			for _, row := range [...]int64{from, to} {
				if _, ok := c.known(p, row); !ok {
					requests = append(requests, request{p, uint32(row - p.FirstRow)})
				}
			}
		}
	}
	if len(requests) == 0 {
		return nil
	}
	counts, err := tally(q, requests)
	if err != nil {
		return err
	}
	if c.located == nil {
		c.located = map[location]Position{}
	}
	for i, r := range requests {
		c.located[location{r.page, r.page.FirstRow + int64(r.rows)}] = counts.position(i)
	}
	return nil
}

// request asks what a page holds before one of the rows that start in it.
type request struct {
	page *Page
	rows uint32
}

// nested requests the totals of the pages whose headers do not give them.
func nested(all []*Page) (requests []request) {
	for _, p := range all {
		if p.isNested() {
			requests = append(requests, request{page: p, rows: nesting.WholePage})
		}
	}
	return requests
}

// tallies is one launch of the tally stage.
type tallies struct {
	requests []request
	depths   int // the most of any request
	rules    Rules

	resultsAt kernel.Ptr[nesting.Position]
	slotsAt   kernel.Ptr[uint64]
	results   []nesting.Position
	slots     []uint64
}

func newTallies(plan *backend.Plan, requests []request) *tallies {
	t := &tallies{requests: requests}
	for _, r := range requests {
		t.depths = max(t.depths, len(r.page.Chunk.Leaf.Tiers))
		t.rules.Add(r.page.Chunk.Leaf)
	}
	if n := len(requests); n > 0 { // Zeroed, as a damaged page's are read back unwritten.
		t.rules.Reserve(plan)
		backend.ReserveZeroed(plan, &t.resultsAt, int64(n))
		backend.ReserveZeroed(plan, &t.slotsAt, int64(n*t.depths))
	}
	return t
}

func (t *tallies) run(q backend.Queue) {
	jobs := make([]nesting.TallyJob, len(t.requests))
	for i, r := range t.requests {
		p := r.page
		jobs[i] = nesting.TallyJob{
			Page: p.record, Levels: p.Levels, Rules: t.rules.Of(p.Chunk.Leaf), Offsets: p.offsets,
			Out: t.resultsAt.Add(int64(i)), Slots: t.slotsAt.Add(int64(i * t.depths)),
			Depths: uint32(len(p.Chunk.Leaf.Tiers)), Count: uint32(p.Values), Rows: r.rows,
		}
	}
	t.rules.Write(q)
	backend.Run(q, nesting.Tally, jobs)
	t.results = backend.Read(q, t.resultsAt, len(jobs))
	t.slots = backend.Read(q, t.slotsAt, len(jobs)*t.depths)
}

// position returns the answer to a request, after the queue's Wait.
func (t *tallies) position(i int) Position {
	r := t.results[i]
	return Position{r.Levels, r.Values, r.Bytes, t.slots[i*t.depths:][:t.depths]}
}

// complete gives a page the answer to a request for the whole of it.
func (t *tallies) complete(i int) {
	p := t.requests[i].page
	p.End, p.FirstRep, p.LastDef = t.position(i), t.results[i].FirstRep, t.results[i].LastDef
}

// tally answers some requests, and waits.
func tally(q backend.Queue, requests []request) (*tallies, error) {
	var plan backend.Plan
	counts := newTallies(&plan, requests)
	if len(requests) == 0 {
		return counts, nil
	}
	block, err := plan.Commit(q)
	if err != nil {
		return nil, err
	}
	defer block.Release()
	counts.run(q)
	return counts, q.Wait()
}
