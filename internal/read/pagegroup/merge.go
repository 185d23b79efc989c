package pagegroup

import (
	"container/heap"
	"context"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/pages"
)

// merge takes a range's pages one at a time, always from the column that has the fewest rows so far.
// So no column is more than a page ahead of the rows that all have, however the writer cut them.
//
//	a  | 1     | 4     | 7     |         the order in which pages are taken
//	b  | 2                 | 8         |
//	c  | 3       | 5 | 6     | 9 |
//
// A list's headers do not say how many rows a page has. Its rows are a guess by its values, which is
// corrected by what a group some way back has counted.
type merge struct {
	*Grouper
	r            *fetched
	progress     *decode.Progress
	columns      []column
	behind       byRows // the columns that have more pages to give
	guesses      bool   // some column's rows are guesses
	uncounted    []*edge
	dictionaries int // as the footer has it

	live    live
	row     int64 // at which the last page starts
	rowLoad load  // of all that start there
	since   int64 // the row that all columns had when the group began to take pages
	inGroup bool  // it has a part
}

// live is what a row needs: each column's dictionary, and its last data page.
type live struct{ dictionaries, pages total }

type total struct{ cost, columns int64 }

// with returns the sums once a column has taken a page.
func (l live) with(c *column, e *measure.Entry) live {
	switch {
	case e.Kind == pages.Dictionary:
		l.dictionaries = total{l.dictionaries.cost + e.Cost, l.dictionaries.columns + 1}
	case c.pageCost == 0:
		l.pages = total{l.pages.cost + e.Cost, l.pages.columns + 1}
	default:
		l.pages.cost += e.Cost - c.pageCost
	}
	return l
}

// ofAll takes the columns that have yet to give a page to be like the others.
func (t total) ofAll(columns int) float64 {
	return float64(t.cost) / float64(max(t.columns, 1)) * float64(max(int64(columns), t.columns))
}

type column struct {
	*measure.Chunk
	rows, values int64          // of the pages so far
	counted      decode.Counted // of the first of them
	ended        bool

	taken int          // of the entries of its oldest request
	run   *measure.Run // its last in the group, or nil

	pageCost   int64
	dictionary *edge // of the group that has it
}

// byRows is a heap.
type byRows []*column

func (h byRows) Len() int      { return len(h) }
func (h byRows) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *byRows) Push(c any)   { *h = append(*h, c.(*column)) }
func (h byRows) Less(i, j int) bool {
	a, b := h[i], h[j]
	if a.rows == b.rows && a.lacksDictionary() != b.lacksDictionary() {
		return a.lacksDictionary()
	}
	return a.rows < b.rows || a.rows == b.rows && a.Index < b.Index
}

func (h *byRows) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}

func newMerge(g *Grouper, r *fetched) *merge {
	m := &merge{Grouper: g, r: r, progress: decode.NewProgress(r.Range.Range, r.Chunks, &g.options.Limits), columns: make([]column, len(r.Chunks))}
	for i := range m.columns {
		c := &m.columns[i]
		c.Chunk, m.behind = &r.Chunks[i], append(m.behind, c)
		if m.guesses = m.guesses || c.isGuessed(); c.lacksDictionary() {
			m.dictionaries++
		}
	}
	heap.Init(&m.behind)
	return m
}

// lacksDictionary reports whether the column's next page seems to be its dictionary.
func (c *column) lacksDictionary() bool {
	return c.DictionarySize > 0 && c.dictionary == nil && c.values == 0
}

func (c *column) isGuessed() bool { return !c.IsFlat() && c.Pages == nil }

// frontier returns about the row that all columns have reached.
func (m *merge) frontier() int64 {
	if len(m.behind) == 0 {
		return m.r.To
	}
	return min(m.behind[0].rows, m.r.To)
}

func (m *merge) rowsDone() float64 { return float64(max(m.frontier()-m.r.From, 0)) }

// fill adds pages to the group until that is full, and reports whether they are the range's last.
func (m *merge) fill(ctx context.Context) (done bool, err error) {
	if !m.inGroup {
		if err := m.correct(ctx); err != nil {
			return false, err
		}
		at := len(m.group.pages.Runs)
		m.group.parts, m.group.load = append(m.group.parts, part{m.progress, at, at, false}), m.group.load.Plus(baseLoad(m.r.Range))
		m.inGroup, m.since = true, m.frontier()
	}
	for len(m.behind) > 0 {
		if full, err := m.step(ctx, m.behind[0]); full || err != nil {
			return false, err
		}
	}
	// With no new pages the lists' rows are counts, since correct has then waited for the last group.
	own := m.ownPart()
	if own.to > own.from && slices.ContainsFunc(m.columns, func(c column) bool { return !c.ended }) {
		return false, nil // A list seems to have the range's rows, and only counting them can tell.
	}
	m.r.Stop()
	// Memory that is being uploaded to can be freed only by a group.
	for i := range m.columns {
		for request := m.r.Next(i); request != nil; request = m.r.Next(i) {
			if err := m.ahead.await(ctx, request); err != nil {
				return false, err
			}
			m.r.Reached(i, m.r.To)
			m.group.pages.Runs = append(m.group.pages.Runs, &request.Run)
			request.Entries = nil
		}
	}
	own.last = true
	m.r.Release()
	return true, nil
}

func (m *merge) ownPart() *part { return &m.group.parts[len(m.group.parts)-1] }

// step takes a column's next page, or passes the end of a request, unless the group is full.
func (m *merge) step(ctx context.Context, c *column) (full bool, _ error) {
	group, own := m.group, m.ownPart()
	hasPages := own.to > own.from || len(group.parts) > 1
	if hasPages && c.rows > m.row && m.bounds.fill(group.load.Plus(m.rowLoad.Times(0.5))) >= 1 {
		return true, nil
	}
	request := m.r.Next(c.Index)
	if request == nil {
		m.ahead.request(m.r)
		return false, nil
	}
	if err := m.ahead.await(ctx, request); err != nil {
		return false, err
	}
	if c.taken < len(request.Entries) {
		e := &request.Entries[c.taken]
		if hasPages && m.overflows(c, e) {
			return true, nil
		}
		if err := m.take(c, request, e); err != nil {
			return false, err
		}
	}
	if c.taken == len(request.Entries) {
		m.pass(c, request)
	}
	if c.ended || m.seemsDone(c) {
		heap.Pop(&m.behind)
	} else {
		heap.Fix(&m.behind, 0)
	}
	return false, nil
}

// seemsDone reports whether a list need not be read on, by a guess. One that is all requested is read to its end.
func (m *merge) seemsDone(c *column) bool {
	return c.isGuessed() && c.rows > m.r.To && m.r.To < c.EndRow && !m.r.IsRequested(c.Index)
}

// overflows reports whether a page must go to the next group, though other columns have theirs for its row in this.
// It need not if the row's pages seem bound to be refused: then none should be measured.
func (m *merge) overflows(c *column, e *measure.Entry) bool {
	l := m.group.load.Plus(c.Load(e, m.r.device.IsGPU()))
	hasRows := len(m.group.parts) > 1 || c.rows > m.since
	live, most := m.live.with(c, e), min(float64(m.bounds.Widest), m.bounds.budget)
	row := live.dictionaries.ofAll(m.dictionaries) + live.pages.ofAll(len(m.columns))
	if row > 2*most { // No group would have a page of every column, however it grew.
		most = min(most, m.bounds.weight)
	}
	return l.Room+l.Scratch > most && (hasRows || row <= float64(m.options.Limits.PageMemory))
}

// take adds the next entry of a request to the group.
func (m *merge) take(c *column, request *fetch.Request, e *measure.Entry) error {
	if err := m.checkPageMemory(c, e); err != nil {
		return err
	}
	group := m.group
	if c.taken == 0 || c.run == nil || c.run.Entries[0].Kind == pages.Dictionary {
		m.addRun(c, &measure.Run{Chunk: c.Chunk, Entries: request.Entries[c.taken:c.taken], Block: request.Block.Retain()})
		c.run.Start, request.Start = request.Start, nil
	}
	c.run.Entries, c.taken = c.run.Entries[:len(c.run.Entries)+1], c.taken+1
	if c.rows > m.row {
		m.row, m.rowLoad = c.rows, load{}
	}
	l := c.Load(e, m.r.device.IsGPU())
	group.load, m.rowLoad = group.load.Plus(l), m.rowLoad.Plus(l)
	if e.Kind == pages.Dictionary {
		c.dictionary = group.edge
		return nil
	}
	if c.NeedsDictionary(e) && c.dictionary != group.edge && !slices.Contains(group.dictionaries, c.dictionary) {
		group.dictionaries = append(group.dictionaries, c.dictionary)
	}
	c.values += int64(e.Values)
	switch {
	case c.IsFlat():
		c.rows += e.Skipped + int64(e.Values)
	case c.isGuessed():
		c.guess()
	default:
		end, _ := c.Pages.EndRow(e.Next)
		c.rows = max(c.rows+e.Skipped, end)
	}
	return nil
}

func (m *merge) addRun(c *column, run *measure.Run) {
	c.run, m.group.pages.Runs = run, append(m.group.pages.Runs, run)
	m.ownPart().to++
}

// checkPageMemory bounds how far a read may go over its limit. A row needs a page of every
// column, and a few bytes can stand for a large page, in any number of columns.
func (m *merge) checkPageMemory(c *column, e *measure.Entry) error {
	if m.live = m.live.with(c, e); e.Kind != pages.Dictionary {
		c.pageCost = e.Cost
	}
	cost, most := m.live.dictionaries.cost+m.live.pages.cost, m.options.Limits.PageMemory
	if cost <= most {
		return nil
	}
	if m.group.load.Room > m.bounds.budget { // It has no rows, or it would have ended.
		for _, run := range m.group.pages.Runs[m.ownPart().from:] {
			run.Entries, run.Ends, run.Err = nil, false, nil
		}
		m.group.load = load{}
	}
	return m.r.File.Source.Blame(limit.Exceeded(pages.Place{RowGroup: m.r.RowGroup, Page: -1, Offset: -1}, limit.PageMemory,
		"a page of each column takes at least %d bytes of memory, and the limit is %d", cost, most))
}

// pass gives the group what a column's oldest request has beyond its pages.
func (m *merge) pass(c *column, request *fetch.Request) {
	if len(request.Entries) == 0 { // Its bytes count, so that a group comes to free them.
		m.addRun(c, &measure.Run{Chunk: c.Chunk, Block: request.Block})
		size := float64(request.Size())
		m.group.load, m.row = m.group.load.Plus(load{Room: size, Cost: size, Stored: size}), min(m.row, c.rows)
		request.Block = nil
	}
	c.run.Skipped, c.run.Ends, c.run.Err = request.Skipped, request.Ends, request.Err
	c.rows, c.ended, c.taken = c.rows+request.Skipped, request.Ends, 0
	m.r.Reached(c.Index, c.rows)
	request.Release()
}

// guess takes the rows that have not been counted to have equal shares of the values that have not.
func (c *column) guess() {
	rowsPerValue := min(float64(c.EndRow-c.counted.Rows)/float64(max(c.Values-c.counted.Values, 1)), 1)
	c.rows = c.counted.Rows + int64(min(float64(c.values-c.counted.Values)*rowsPerValue, 1<<62))
}

// correct takes in the rows that a group has counted. That is as far back as groups may run ahead, so there
// is seldom a wait, or else the last if the range seems to be done.
func (m *merge) correct(ctx context.Context) error {
	back := min(m.bounds.MostGroups, max(int(m.bounds.budget*float64(m.bounds.EighthsAhead)/m.bounds.weight), 4))
	if len(m.behind) == 0 {
		back = 0
	}
	if len(m.uncounted) <= back {
		return nil
	}
	e := m.uncounted[len(m.uncounted)-back-1]
	if err := await(ctx, e.numbered); err != nil {
		return err
	} else if e.stopped {
		return errOvertaken
	}
	m.uncounted, m.behind = m.uncounted[len(m.uncounted)-back:], m.behind[:0]
	for i := range m.columns {
		c := &m.columns[i]
		if c.isGuessed() {
			c.counted = e.counted[i]
			c.guess()
		}
		if !c.ended && !m.seemsDone(c) {
			m.behind = append(m.behind, c)
		}
	}
	heap.Init(&m.behind)
	m.row = min(m.row, m.frontier())
	if len(m.behind) == 0 && back > 0 { // That is still a guess, of the groups since.
		return m.correct(ctx)
	}
	return nil
}

// finish ends the range's part of a group. Each column's last page and its dictionary may outlive the group.
func (m *merge) finish() {
	if !m.inGroup {
		return
	}
	frontier := m.frontier()
	step := max(float64(frontier-m.since), float64(m.r.To-m.r.From)/max(m.bounds.fill(m.r.estimate), 1))
	own := m.ownPart()
	for _, run := range m.group.pages.Runs[own.from:own.to] {
		c := &m.columns[run.Chunk.Index]
		switch {
		case len(run.Entries) == 0:
		case run.Entries[0].Kind == pages.Dictionary:
			run.Lifetime = fetch.Lifetime(float64(m.r.To-frontier), step)
		case run == c.run && c.IsFlat():
			run.Lifetime = fetch.Lifetime(float64(min(c.rows, m.r.To)-frontier), step)
		case run == c.run:
			run.Lifetime = fetch.Lifetime(max(float64(min(c.rows, m.r.To)-frontier), 1), step)
		}
	}
	for i := range m.columns {
		m.columns[i].run = nil
	}
	if m.inGroup = false; m.guesses {
		m.uncounted = append(m.uncounted, m.group.edge)
	}
}
