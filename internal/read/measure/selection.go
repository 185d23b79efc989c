package measure

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/stages/delta"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
	"github.com/pqgpu/parquet-gpu/internal/stages/nesting"
)

// Selection makes, of measured pages, measured pages that have only some of their rows. No value
// is copied, so those pages last only as long as the first ones do, and the Selection.
// Add the pages, Run, and Release.
type Selection struct {
	plan    backend.Plan
	masks   []*mask
	pages   []*selectedPage
	records kernel.Ptr[nesting.Selected]
	block   *backend.Block
	slabs   []*selectedSlab // that hold the pages
	jobs    []nesting.SelectJob
}

type selectedSlab [64]selectedPage

var (
	spareSelections recycle.Pool[Selection]
	spareSelected   recycle.Pool[selectedSlab]
	spareMasks      recycle.Pool[mask]
)

// NewSelection returns one with no pages.
func NewSelection() *Selection { return spareSelections.Get() }

func (s *Selection) newPage() *selectedPage {
	at := len(s.pages) % len(selectedSlab{})
	if at == 0 {
		s.slabs = append(s.slabs, spareSelected.Get())
	}
	s.pages = append(s.pages, &s.slabs[len(s.slabs)-1][at])
	return s.pages[len(s.pages)-1]
}

type mask struct {
	words []uint64
	first int64 // the row of its first bit
	at    kernel.Ptr[uint64]
}

type selectedPage struct {
	Page
	entry   Entry
	of      Segment
	mask    *mask
	row     int64 // the first that starts in the segment
	room    uint32
	source  gather.Source
	spelled kernel.Ptr[byte] // the values of a DELTA_BYTE_ARRAY page, in full
}

// InOrder reports whether a page's values can be found only from those before them.
// A Selection writes them out.
func (p *Page) InOrder() bool { return p.prefixes != 0 }

// Add returns the pages of the rows of a set in [from, to), which are numbered from 0. They are
// complete after Run. The pages that are InOrder must be cut to those rows, and hold under 4 GiB.
// The others must be whole.
func (s *Selection) Add(columns [][]Segment, rows *rowset.Set, from, to int64) [][]*Page {
	m := spareMasks.Get()
	m.words, m.first = rows.Bitmap(m.words, from, to)
	backend.Reserve(&s.plan, &m.at, int64(len(m.words)))
	s.masks = append(s.masks, m)
	base, selected := rows.Rank(from), make([][]*Page, len(columns))
	rank := func(row int64) int64 { return rows.Rank(min(max(row, from), to)) - base }
	for i, column := range columns {
		selected[i] = make([]*Page, 0, len(column))
		endRow, end := int64(-1), int64(0) // of the page before
		for k := range column {
			segment := &column[k]
			p, first, continued := segment.Page, end, int64(0)
			if p.FirstRow != endRow {
				first = rank(p.FirstRow)
			}
			endRow = p.FirstRow + p.Rows()
			end = rank(endRow)
			if p.FirstRep > 0 {
				continued = first - rank(p.FirstRow-1)
			}
			switch {
			case end == first && continued == 0:
			case end-first == p.Rows() && (p.FirstRep == 0 || continued > 0):
				whole := *p
				whole.FirstRow = first
				selected[i] = append(selected[i], &whole)
			default:
				made := s.add(*segment, m, end-first)
				if made.FirstRow, made.row = first, p.FirstRow; p.InOrder() {
					made.row = max(from, p.FirstRow)
				}
				selected[i] = append(selected[i], &made.Page)
			}
		}
	}
	return selected
}

// add plans the page of some rows that start in a segment.
func (s *Selection) add(of Segment, m *mask, rows int64) *selectedPage {
	from, p := of.Page, s.newPage()
	p.entry, p.Entry, p.Chunk, p.of, p.mask, p.room = *from.Entry, &p.entry, from.Chunk, of, m, uint32(rows)
	if p.Levels.MaxDef = from.Levels.MaxDef; from.isNested() {
		p.room = of.To.Levels - of.From.Levels
		backend.Reserve(&s.plan, &p.Levels.Rep, int64(p.room))
	}
	if from.Levels.Def != 0 {
		backend.Reserve(&s.plan, &p.Levels.Def, int64(p.room))
	}
	backend.Reserve(&s.plan, &p.indices, int64(p.room))
	if from.Chunk.Leaf.Physical == types.ByteArray {
		backend.Reserve(&s.plan, &p.offsets, int64(p.room)+1)
	}
	if from.InOrder() {
		backend.Reserve(&s.plan, &p.spelled, int64(of.Bytes()))
	}
	return p
}

// Size returns about how much memory Run will allocate.
func (s *Selection) Size() int64 { return s.plan.Size() }

// Run completes the pages, and waits. After an error the queue must be closed before the Release.
func (s *Selection) Run(q backend.Queue) (err error) {
	if len(s.pages) == 0 {
		return nil
	}
	backend.ReserveZeroed(&s.plan, &s.records, int64(len(s.pages)))
	if s.block, err = s.plan.Commit(q); err != nil {
		return err
	}
	for _, m := range s.masks {
		backend.Write(q, m.at, m.words)
	}
	var expand []delta.ExpandJob
	for i, p := range s.pages {
		if s.jobs = append(s.jobs, p.job(s.records.Add(int64(i)))); p.spelled != 0 {
			expand = p.of.AppendExpand(expand, q, p.spelled)
		}
	}
	backend.Run(q, delta.Expand, expand)
	backend.Run(q, nesting.Select, s.jobs)
	results := backend.Read(q, s.records, len(s.pages))
	if err := q.Wait(); err != nil {
		return err
	}
	var lists []request
	for i, p := range s.pages {
		p.Values, p.state = int32(results[i].Levels), results[i].Page
		if p.setEnd(); p.isNested() {
			lists = append(lists, wholePage(&p.Page))
		}
	}
	counts, err := tally(q, lists)
	for i := 0; err == nil && i < len(lists); i++ {
		counts.complete(i)
	}
	return err
}

// job also gives the page its source and its record.
func (p *selectedPage) job(record kernel.Ptr[nesting.Selected]) nesting.SelectJob {
	from, source := p.of.Page, p.of.Page.Source()
	job := nesting.SelectJob{
		Mask: p.mask.at, Rows: 64 * int64(len(p.mask.words)), Row: p.row - p.mask.first,
		Levels: from.Levels, Indices: source.Indices,
		OutRep: p.Levels.Rep, OutDef: p.Levels.Def, OutIndices: p.indices, OutOffsets: p.offsets, Out: record,
		From: p.of.From.Levels, To: p.of.To.Levels, Value: p.of.From.Values, Values: from.End.Values, Room: p.room,
	}
	if p.offsets != 0 {
		job.Offsets = from.offsets
	}
	if p.spelled != 0 {
		source = p.of.Spelled(p.spelled)
	}
	source.Indices = p.indices
	p.source, p.selected, p.record = source, &p.source, kernel.Ptr[kernel.Page](record)
	return job
}

// Release frees the pages, and ends the use of the Selection.
func (s *Selection) Release() {
	s.block.Release()
	for _, slab := range s.slabs {
		clear(slab[:])
		spareSelected.Put(slab)
	}
	for _, m := range s.masks {
		spareMasks.Put(m)
	}
	s.plan.Reset()
	recycle.Empty(&s.pages)
	*s = Selection{plan: s.plan, pages: s.pages, jobs: s.jobs[:0]}
	spareSelections.Put(s)
}

// AppendExpand appends the jobs that write the values of a segment that is InOrder end to end.
func (s *Segment) AppendExpand(jobs []delta.ExpandJob, q backend.Queue, out kernel.Ptr[byte]) []delta.ExpandJob {
	if s.Bytes() == 0 {
		return jobs
	}
	p := s.Page
	return delta.AppendExpand(jobs, q, delta.ExpandJob{
		Chars: p.state.Data, Offsets: p.offsets, Prefixes: p.prefixes, Suffixes: p.suffixes, Out: out, From: s.From.Values, To: s.To.Values,
	})
}

// Spelled returns the source of the values that AppendExpand has written. They count from 0.
func (s *Segment) Spelled(at kernel.Ptr[byte]) gather.Source {
	source := s.Page.Source()
	if source.Offsets != 0 {
		return s.Gathered(at)
	}
	source.Data, source.Size, source.Entries = at, s.Bytes(), s.Values()
	return source
}

// Gathered returns the source of a segment's strings once they lie end to end. They count from 0.
func (s *Segment) Gathered(at kernel.Ptr[byte]) gather.Source {
	return gather.Source{
		Data: at, Size: s.Bytes(), Entries: s.Values(), Offsets: s.Page.offsets.Add(int64(s.From.Values)), Base: uint32(s.From.Bytes),
	}
}
