package measure

import (
	"maps"
	"sort"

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

// Part is rows [From, To) of a row group, with the measured pages of each column and their Cutter.
type Part struct {
	*Cutter
	Columns  [][]*Page
	From, To int64
}

// Cut returns, for each column, the segments that hold the rows of some parts, one after another. It
// waits for the queue if a page must be cut.
func Cut(q backend.Queue, parts []Part) ([][]Segment, error) {
	if err := locate(q, parts); err != nil {
		return nil, err
	}
	cut, counts, count := make([][]Segment, len(parts[0].Columns)), make([]int, len(parts[0].Columns)), 0
	for _, part := range parts {
		for i, column := range part.Columns {
			n := len(part.within(column))
			counts[i], count = counts[i]+n, count+n
		}
	}
	all := make([]Segment, count)
	for i, n := range counts {
		cut[i], all = all[:0:n], all[n:]
	}
	for _, part := range parts {
		for i, column := range part.Columns {
			for _, p := range part.within(column) {
				s := Segment{Page: p}
				s.From, _ = part.known(p, part.From)
				if s.To, _ = part.known(p, part.To); s.To.Levels > s.From.Levels {
					cut[i] = append(cut[i], s)
				}
			}
		}
	}
	return cut, nil
}

// within returns a column without the pages that start after the part's rows.
func (part *Part) within(column []*Page) []*Page {
	if len(column) == 0 || column[len(column)-1].FirstRow <= part.To {
		return column
	}
	return column[:sort.Search(len(column), func(i int) bool { return column[i].FirstRow > part.To })]
}

// locate makes it known where each part starts and ends, in all of its pages.
func locate(q backend.Queue, parts []Part) error {
	var requests []request
	var cutters []*Cutter
	for _, part := range parts {
		maps.DeleteFunc(part.located, func(l location, _ Position) bool { return l.row != part.From && l.row != part.To })
		for _, column := range part.Columns {
			for _, p := range part.within(column) {
				for _, row := range [...]int64{part.From, part.To} {
					if _, ok := part.known(p, row); !ok {
						requests, cutters = append(requests, request{p, uint32(row - p.FirstRow)}), append(cutters, part.Cutter)
					}
				}
			}
		}
	}
	counts, err := tally(q, requests)
	if err != nil {
		return err
	}
	for i, r := range requests {
		c := cutters[i]
		if c.located == nil {
			c.located = map[location]Position{}
		}
		c.located[location{r.page, r.page.FirstRow + int64(r.rows)}] = counts.position(i)
	}
	return nil
}

// request asks what a page holds before one of the rows that start in it.
type request struct {
	page *Page
	rows uint32
}

// wholePage requests the totals of a page whose header does not give them.
func wholePage(p *Page) request { return request{page: p, rows: nesting.WholePage} }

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
