package measure

import (
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/pages"
)

// Group measures pages that have passed Check, and waits. The pages of each lot
// share an allocation, so they should be released at about the same time. A
// damaged page gets an Err; the error returned is the device's.
//
// A chunk's Dictionary is either among the pages or was measured before. Following
// is how many bytes the read has yet to upload.
func Group(q backend.Queue, lots [][]*Page, following int64) (HostWork, error) {
	w := workspaces.Get()
	defer w.recycle()
	for _, lot := range lots {
		w.all = append(w.all, lot...)
	}
	all := w.all
	if len(all) == 0 {
		return HostWork{}, nil
	}
	var plan backend.Plan
	var records kernel.Ptr[kernel.Page]
	backend.Reserve(&plan, &records, int64(len(all)))
	counts := newTallies(&plan, nested(all))
	if err := commit(q, &plan, all, 0); err != nil {
		return HostWork{}, err
	}
	for _, lot := range lots {
		w.plan.Reset()
		for _, p := range lot {
			p.reserve(&w.plan, q.Device())
		}
		if err := commit(q, &w.plan, lot, 1); err != nil {
			return HostWork{}, err
		}
	}
	work, err := openOnHost(q, all)
	if err != nil {
		return work, err
	}

	for i, p := range all {
		p.record = records.Add(int64(i))
		if p.Err == nil {
			w.jobs.add(p, q.Device())
		}
		w.states = append(w.states, p.state)
	}
	backend.Write(q, records, w.states)
	w.jobs.run(q, following)
	counts.run(q)
	q.Read(kernel.Bytes(w.states), kernel.Ptr[byte](records))
	if err := q.Wait(); err != nil {
		return work, err
	}

	for i, p := range all {
		p.finish(w.states[i])
	}
	for i, request := range counts.requests {
		p := request.page
		p.End, p.FirstRep, p.LastDef = counts.position(i), counts.results[i].FirstRep, counts.results[i].LastDef
	}
	work.Decoded, err = decodeOnHost(q, all)
	return work, err
}

// workspace holds the tables of one call to Group.
type workspace struct {
	all    []*Page
	states []kernel.Page
	plan   backend.Plan
	jobs   jobs
}

var workspaces recycle.Pool[workspace]

func (w *workspace) recycle() {
	recycle.Empty(&w.all)
	recycle.Empty(&w.states)
	w.plan.Reset()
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
	if p.state = state; p.decompressed != 0 {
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
	p.End = Position{Levels: uint32(p.Values), Values: state.Values, Bytes: state.Bytes}
	if state.Values == uint32(p.Values) {
		p.Levels.Def = 0
	}
}
