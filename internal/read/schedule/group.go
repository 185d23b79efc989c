package schedule

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
	"github.com/pqgpu/parquet-gpu/internal/read/rebatch"
)

// group is the task that takes a page group from its stored bytes to outputs.
type group struct {
	*pagegroup.Group
	task
	p         *pipeline
	batchSize int64           // the most bytes of a batch, and about the most that it makes ahead of the caller
	batcher   *decode.Batcher // or nil until it is measured
	after     error           // follows its rows

	// The pipeline's lock guards these.
	measured  bool
	made      []made
	madeBytes int64
	awaited   bool // the caller has had to wait for it
}

// made is the outputs of one batch, which are several if it has been cut for the caller, and none if it has no rows.
type made struct {
	outputs []decode.Output
	bytes   int64 // that count as used until the caller takes them
	// With them the read is done up to a row of a range.
	inRange *plan.Range
	end     int64
}

func (p *pipeline) newGroup(pages *pagegroup.Group) *group {
	g := &group{Group: pages, p: p, batchSize: min(pages.BatchSize(), p.mostBatchSize())}
	if total, shared := p.Account.Budget(); shared && p.BatchRows > 0 {
		g.batchSize = min(g.batchSize, total/256) // A suspended read cannot free what is left of a batch that it is cutting.
	}
	g.task = task{run: g.run, grant: p.Account.Grant()}
	g.grant.Expect(pages.Memory())
	return g
}

// mostBatchSize leaves a batch and its copies a quarter of the memory limit.
func (p *pipeline) mostBatchSize() int64 {
	copies := p.Copies()
	if p.Filter != nil {
		copies++
	}
	return p.Memory() / 4 / copies
}

func (g *group) run() (done bool, _ error) {
	working := workingOn(g.Group)
	working.Add(1)
	defer working.Add(-1)
	q, err := g.Device.Queue(g.p.ctx)
	if err != nil {
		g.Abandon()
		return false, err
	}
	defer q.Close()
	q = backend.Using(q, g.p.pageAllocator())
	if g.batcher == nil {
		g.measure(q)
	}
	for more := true; more && !g.batcher.IsDone(); {
		if g.p.ctx.Err() != nil {
			return false, context.Cause(g.p.ctx)
		}
		if more, err = g.step(q); err != nil {
			return false, err
		}
	}
	if !g.batcher.IsDone() {
		return false, nil
	}
	return true, g.after
}

func (g *group) measure(q backend.Queue) {
	p := g.p
	rows, before, err := g.Measure(p.ctx, backend.Metered(q, g.grant))
	g.grant.Return()
	g.after, g.batcher = err, decode.NewBatcher(rows, decode.Batching{
		Form: &p.Form, Size: g.batchSize, MostSize: p.mostBatchSize(), Before: before, Grant: g.grant,
	})
	p.update(func() { g.measured = true })
}

// step hands over what the batcher makes next, and reports whether there is room for more.
func (g *group) step(q backend.Queue) (more bool, _ error) {
	before := g.batcher.Before
	batches, err := g.batcher.Next(g.p.ctx, q)
	all := make([]made, len(batches))
	for i, b := range batches {
		if all[i] = (made{bytes: b.Bytes, inRange: b.Range, end: b.End}); b.Output != (decode.Output{}) {
			all[i].outputs = []decode.Output{b.Output}
		}
	}
	if _, shared := g.p.Account.Budget(); err == nil && before != decode.Unknown && !g.p.Records && !shared {
		err = g.align(q, all, before)
	}
	if err == nil {
		g.grant.Return()
	}
	g.p.update(func() {
		for _, m := range all {
			g.made, g.madeBytes = append(g.made, m), g.madeBytes+m.bytes
		}
		more = g.hasRoom() && !g.p.paused
	})
	return more, err
}

// align cuts device batches into the caller's. That takes kernels, for which the caller should not have to wait.
func (g *group) align(q backend.Queue, all []made, before int64) error {
	for i := range all {
		if m := &all[i]; m.outputs != nil {
			whole := m.outputs[0]
			var added tally
			parts, err := rebatch.Align(backend.Metered(q, &added), whole, before, g.p.BatchRows)
			if err != nil {
				return err
			}
			m.bytes += int64(added)
			g.grant.Allocated(int64(added))
			if before = (before + whole.Batch.Rows%g.p.BatchRows) % g.p.BatchRows; parts != nil {
				m.outputs = parts
				whole.Release()
			}
		}
	}
	return nil
}

// tally is a meter of memory that stops counting when the caller takes it, and not when it is freed.
type tally int64

func (t *tally) Allocated(bytes int64) { *t += tally(bytes) }
func (t *tally) Freed(int64)           {}

// The methods from here on need the pipeline's lock.

func (g *group) hasRoom() bool    { return g.madeBytes <= g.batchSize*g.p.Copies() }
func (g *group) isConsumed() bool { return g.done && g.err == nil && len(g.made) == 0 }

// held returns about the memory that the group holds.
func (g *group) held() int64 {
	if g.done {
		return g.madeBytes
	}
	return g.madeBytes + g.Memory()
}

func (g *group) takeFirst() *made {
	m := new(g.made[0])
	g.made[0], g.made, g.madeBytes, g.awaited = made{}, g.made[1:], g.madeBytes-m.bytes, g.awaited || g.p.window.awaited
	g.grant.Freed(m.bytes)
	return m
}

// release frees all that the group holds. No task may be running.
func (g *group) release() {
	for len(g.made) > 0 {
		for _, output := range g.takeFirst().outputs {
			output.Release()
		}
	}
	if g.batcher != nil {
		g.batcher.Release()
	}
	g.Release()
	g.grant.Return()
}
