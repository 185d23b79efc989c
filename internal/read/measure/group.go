package measure

import (
	"cmp"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Group is the pages that one set of launches measures. Their stored bytes have been sent to the device.
type Group struct {
	Runs []*Run
	// Following is how many bytes the read has yet to upload.
	Following int64
	// AwaitDictionaries returns once the dictionaries that the pages need are measured. It is
	// nil if each is among the pages or was measured before.
	AwaitDictionaries func() error

	memory []*backend.Block // of the pages of each lifetime, or nil
}

// Measure gives the runs their Pages, and waits. A damaged page gets an Err; the error returned
// is the device's, and then the queue must be closed before the group is released.
func (g *Group) Measure(q backend.Queue, stats *plan.Stats) error {
	w := workspaces.Get()
	defer w.recycle()
	q.AwaitUploads()
	if w.list(g.Runs); len(w.drafts) == 0 {
		return q.Wait()
	}
	counts, err := w.allocate(q, g)
	if err != nil {
		return err
	}
	if err := openOnHost(q, w.drafts, stats); err != nil {
		return err
	}
	w.queueJobs(q, g.Following)
	if g.AwaitDictionaries != nil {
		if err := q.Wait(); err != nil {
			return err
		}
		if err := g.AwaitDictionaries(); err != nil {
			return err
		}
	}
	w.jobs.runLengths(q, w.drafts)
	counts.run(q)
	q.Read(kernel.Bytes(w.states), kernel.Ptr[byte](w.records))
	if err := q.Wait(); err != nil {
		return err
	}
	w.finish(q.Device(), stats)
	for i := range counts.requests {
		counts.complete(i)
	}
	for _, r := range g.Runs {
		r.Release()
	}
	return decodeOnHost(q, w.drafts, stats)
}

// Release drops the group's references to memory. A page lasts as long as its own Memory does.
func (g *Group) Release() {
	for _, r := range g.Runs {
		r.Release()
	}
	for _, block := range g.memory {
		block.Release()
	}
	g.Runs, g.memory = nil, nil
}

// draft is a page while it is measured.
type draft struct {
	*Page
	run      *Run
	start    []backend.Extent // its bytes before those at Data
	lifetime uint8

	stored, decompressed, scratch kernel.Ptr[byte]
	splits
}

// workspace holds the tables of one call to Measure.
type workspace struct {
	drafts      []draft
	states      []kernel.Page
	records     kernel.Ptr[kernel.Page] // the states, on the device
	sets        []set                   // by lifetime
	scratchPlan backend.Plan
	scratch     *backend.Block
	jobs        jobs
}

// set plans the memory of the pages of one lifetime.
type set struct {
	own, shared backend.Plan // the latter is what records may keep
	used        bool
}

var workspaces recycle.Pool[workspace]

func (w *workspace) recycle() {
	recycle.Empty(&w.drafts)
	for i := range w.sets {
		s := &w.sets[i]
		s.own.Reset()
		s.shared, s.used = backend.Plan{}, false
	}
	w.scratchPlan.Reset()
	w.scratch.Release()
	w.scratch, w.states = nil, w.states[:0]
	w.jobs.reset()
	workspaces.Put(w)
}

// list makes the runs' pages.
func (w *workspace) list(runs []*Run) {
	count := 0
	for _, r := range runs {
		count += len(r.Entries)
	}
	all, pointers := make([]Page, count), make([]*Page, count)
	for _, r := range runs {
		n := len(r.Entries)
		for i := range n {
			p := &all[i]
			p.Entry, p.Chunk, pointers[i] = &r.Entries[i], r.Chunk, p
			if w.drafts = append(w.drafts, draft{Page: p, run: r, stored: p.Data}); p.Kind == pages.Dictionary {
				r.Chunk.Dictionary = p
			}
		}
		if r.Pages, all, pointers = pointers[:n:n], all[n:], pointers[n:]; n > 0 {
			w.drafts[len(w.drafts)-n].start, w.drafts[len(w.drafts)-1].lifetime = r.Start, r.Lifetime
		}
	}
}

// allocate gives the pages their records and buffers.
func (w *workspace) allocate(q backend.Queue, g *Group) (counts *tallies, err error) {
	var lists []request
	for i := range w.drafts {
		d := &w.drafts[i]
		for len(w.sets) <= int(d.lifetime) {
			w.sets = append(w.sets, set{})
		}
		if d.reserve(&w.sets[d.lifetime], &w.scratchPlan, q, g.Following); d.isNested() {
			lists = append(lists, wholePage(d.Page))
		}
	}
	var plan backend.Plan
	backend.Reserve(&plan, &w.records, int64(len(w.drafts)))
	records, err := plan.Commit(q)
	if err != nil {
		return nil, err
	}
	defer records.Release()
	g.memory = make([]*backend.Block, len(w.sets))
	for i := range w.sets {
		if g.memory[i], err = w.sets[i].commit(q, records); err != nil {
			return nil, err
		}
	}
	for i := range w.drafts {
		w.drafts[i].Memory = g.memory[w.drafts[i].lifetime]
	}
	counts = newTallies(&w.scratchPlan, lists)
	w.scratch, err = w.scratchPlan.Commit(q)
	return counts, err
}

// commit returns nil if the set has no pages.
func (s *set) commit(q backend.Queue, records *backend.Block) (*backend.Block, error) {
	if !s.used {
		return nil, nil
	}
	block, err := s.own.Commit(q)
	if err != nil {
		return nil, err
	}
	if block.Keep(records); s.shared.Size() == 0 {
		return block, nil
	}
	shared, err := s.shared.Commit(q)
	if err == nil {
		block.Keep(shared)
		shared.Release()
	}
	return block, err
}

// queueJobs joins the pages that came in parts, and queues the stages up to the lengths.
func (w *workspace) queueJobs(q backend.Queue, following int64) {
	for i, device := 0, q.Device(); i < len(w.drafts); i++ {
		d := &w.drafts[i]
		if d.start != nil && !d.Chunk.OnHost(device) {
			at := d.stored
			for _, e := range d.parts() {
				q.Copy(at, e.Data, e.Size)
				at = at.Add(e.Size)
			}
		}
		if d.record = w.records.Add(int64(i)); d.Err == nil {
			w.jobs.add(d, q)
		}
		w.states = append(w.states, d.state)
	}
	backend.Write(q, w.records, w.states)
	w.jobs.run(q, following)
}

// parts returns where all of the page's stored bytes were fetched to.
func (d *draft) parts() []backend.Extent {
	last := backend.Extent{Data: d.Data, Size: int64(d.StoredSize)}
	for _, e := range d.start {
		last.Size -= e.Size
	}
	return append(d.start[:len(d.start):len(d.start)], last)
}

// finish takes in what the stages found.
func (w *workspace) finish(device backend.Device, stats *plan.Stats) {
	var decoded int64
	for i := range w.drafts {
		d := &w.drafts[i]
		d.state, decoded = w.states[i], decoded+int64(d.DecodedSize)
		if d.start == nil && d.decompressed == 0 {
			d.Memory.Keep(d.run.Block) // Its values are still the stored bytes.
		}
		if d.Chunk.Shared != nil && !device.IsGPU() {
			d.host = d.Memory.Host(d.state.Data.Mapping())
		}
		d.Err = cmp.Or(d.Err, d.damage())
		d.setEnd()
	}
	stats.BytesDecompressed.Add(decoded)
	if stats.Pages.Add(int64(len(w.drafts))); device.IsGPU() {
		stats.GPUPages.Add(int64(len(w.drafts)))
	}
}

func (p *Page) damage() error {
	code := p.state.Code
	switch {
	case p.state.Checksum != 0: // That is the cause of whatever else was found.
		code = pages.ChecksumMismatch
	case code == pages.OK:
		code = p.checkSize()
	case code == pages.IndexOutOfRange && p.DictionaryValues == NoDictionary:
		code = pages.MisplacedDictionary
	}
	if code == pages.OK {
		return nil
	}
	return p.Corrupt(code, "")
}

func (p *Page) setEnd() {
	p.End = Position{Levels: uint32(p.Values), Values: p.state.Values, Bytes: p.state.Bytes}
	if p.state.Values == uint32(p.Values) {
		p.Levels.Def = 0
	}
}
