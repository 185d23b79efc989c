package measure

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Group is the pages that one set of launches measures. They have passed Check, and their
// stored bytes have been sent to the device.
type Group struct {
	// Sets holds the pages. Those of a set share an allocation, so they should be released at
	// about the same time.
	Sets [][]*Page
	// Following is how many bytes the read has yet to upload.
	Following int64
	// AwaitDictionaries returns once the dictionaries that the pages need are measured. It is
	// nil if each is among the pages or was measured before.
	AwaitDictionaries func() error
}

// Measure measures the pages, and waits. A damaged page gets an Err; the error returned
// is the device's, and then the queue must be closed before the pages are released.
func (g *Group) Measure(q backend.Queue) (work HostWork, err error) {
	if g.Sets == nil {
		return work, nil
	}
	w := workspaces.Get()
	defer w.recycle()
	q.AwaitUploads()
	counts, err := w.allocate(q, g.Sets, g.Following)
	if err != nil {
		return work, err
	}
	if work, err = openOnHost(q, w.all); err != nil {
		return work, err
	}
	w.queueJobs(q, g.Following)
	if g.AwaitDictionaries != nil {
		if err := q.Wait(); err != nil {
			return work, err
		}
		if err := g.AwaitDictionaries(); err != nil {
			return work, err
		}
	}
	w.jobs.runLengths(q, w.all)
	counts.run(q)
	q.Read(kernel.Bytes(w.states), kernel.Ptr[byte](w.records))
	if err := q.Wait(); err != nil {
		return work, err
	}

	for i, p := range w.all {
		p.finish(w.states[i])
	}
	for i := range counts.requests {
		counts.complete(i)
	}
	work.Decoded, err = decodeOnHost(q, w.all)
	return work, err
}

// allocate gives the pages their records and buffers.
func (w *workspace) allocate(q backend.Queue, sets [][]*Page, following int64) (counts *tallies, err error) {
	for _, set := range sets {
		w.all = append(w.all, set...)
	}
	backend.Reserve(&w.plan, &w.records, int64(len(w.all)))
	if err := commit(q, &w.plan, w.all, 0); err != nil {
		return nil, err
	}
	for _, set := range sets {
		w.plan.Reset()
		var shared backend.Plan
		for _, p := range set {
			p.reserve(&w.plan, &shared, &w.scratchPlan, q.Device(), following)
		}
		if err := commit(q, &w.plan, set, 1); err != nil {
			return nil, err
		}
		if shared.Size() > 0 {
			if err := commit(q, &shared, set, 2); err != nil {
				return nil, err
			}
		}
	}
	counts = newTallies(&w.scratchPlan, nested(w.all))
	w.scratch, err = w.scratchPlan.Commit(q)
	return counts, err
}

// queueJobs joins the pages that came in parts, and queues the stages up to the lengths.
func (w *workspace) queueJobs(q backend.Queue, following int64) {
	for i, p := range w.all {
		if !p.Chunk.OnHost(q.Device()) {
			at := p.stored.Data
			for _, e := range p.scattered {
				q.Copy(at, e.Data, e.Size)
				at = at.Add(e.Size)
			}
		}
		if p.record = w.records.Add(int64(i)); p.Err == nil {
			w.jobs.add(p, q.Device())
		}
		w.states = append(w.states, p.state)
	}
	backend.Write(q, w.records, w.states)
	w.jobs.run(q, following)
}

// workspace holds the tables of one call to Measure.
type workspace struct {
	all               []*Page
	states            []kernel.Page
	records           kernel.Ptr[kernel.Page] // the states, on the device
	plan, scratchPlan backend.Plan
	scratch           *backend.Block
	jobs              jobs
}

var workspaces recycle.Pool[workspace]

func (w *workspace) recycle() {
	recycle.Empty(&w.all)
	recycle.Empty(&w.states)
	w.plan.Reset()
	w.scratchPlan.Reset()
	w.scratch.Release()
	w.scratch = nil
	w.jobs.reset()
	workspaces.Put(w)
}

// commit allocates a plan and gives each page a reference to it.
func commit(q backend.Queue, plan *backend.Plan, owners []*Page, which int) error {
	block, err := plan.Commit(q)
	if err != nil {
		return err
	}
	defer block.Release()
	for _, p := range owners {
		p.blocks[which] = block.Retain()
	}
	return nil
}

// finish takes in what the stages found.
func (p *Page) finish(state kernel.Page) {
	if p.state = state; p.decompressed != 0 || p.scattered != nil {
		p.releaseStored()
	}
	code := state.Code
	switch {
	case code == pages.OK:
		code = p.checkSize()
	case code == pages.IndexOutOfRange && p.Chunk.Dictionary == nil:
		code = pages.MisplacedDictionary
	}
	if p.Err == nil && code != pages.OK {
		p.Err = p.Corrupt(code, "")
	}
	p.setEnd()
}

func (p *Page) setEnd() {
	p.End = Position{Levels: uint32(p.Values), Values: p.state.Values, Bytes: p.state.Bytes}
	if p.state.Values == uint32(p.Values) {
		p.Levels.Def = 0
	}
}
