package schedule

import (
	"cmp"
	"context"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// reorderBuffer puts the outputs of concurrent page groups back in order.
type reorderBuffer struct {
	monitor
	groups  []*pageGroup // those that have started and are not consumed
	window  window
	awaited bool  // the caller waits for the first group
	closed  bool  // no more will start
	err     error // why not
}

// results is what a page group has made. The reorder buffer's lock guards it.
type results struct {
	outputs []pending
	size    int64 // of those
	done    bool
	err     error
}

// pending is an output, and the memory that counts as used until the caller takes it.
type pending struct {
	decode.Output
	size int64
	// The output starts at a row of a range.
	from *plan.Range
	row  int64
}

func (b *reorderBuffer) add(g *pageGroup) {
	b.update(func() {
		b.groups = append(b.groups, g)
		b.window.set(g.sizes)
	})
}

func (b *reorderBuffer) close(err error) { b.update(func() { b.closed, b.err = true, err }) }

// fetched notes that a group has its bytes. On a GPU the first batch is then still many
// uploads away, and PCIe would be idle until the window grew with that.
func (b *reorderBuffer) fetched() {
	b.update(func() {
		if b.awaited && (b.window.sizes.gpu || b.window.sizes.remote) {
			b.window.grow(2)
		}
	})
}

// awaitRoom waits until the caller has taken enough of a group's outputs for it to make more.
func (b *reorderBuffer) awaitRoom(ctx context.Context, g *pageGroup) error {
	return b.await(ctx, func() bool { return g.results.size <= g.batchSize })
}

// put adds outputs that were made together, and so are freed together.
func (b *reorderBuffer) put(g *pageGroup, outputs []pending, size int64) {
	if len(outputs) == 0 {
		return
	}
	g.account.Allocated(size)
	outputs[len(outputs)-1].size = size
	b.update(func() {
		g.results.outputs, g.results.size = append(g.results.outputs, outputs...), g.results.size+size
		g.account.setUrgent(false)
	})
}

func (b *reorderBuffer) finish(g *pageGroup, err error) {
	b.update(func() { g.results.done, g.results.err = true, err })
}

// isReady needs the lock. It drops the groups that are consumed, and reports whether there is
// an output, an error or the end to take.
func (b *reorderBuffer) isReady() bool {
	for len(b.groups) > 0 {
		g := b.groups[0]
		if len(g.results.outputs) > 0 || g.results.err != nil {
			return true
		}
		if !g.results.done {
			return false
		}
		b.drop()
	}
	return b.closed
}

// isReadyForCaller is isReady for a caller who otherwise waits for the first group.
func (b *reorderBuffer) isReadyForCaller() bool {
	ready := b.isReady()
	if !ready && !b.awaited {
		b.awaited = true
		b.wake()
	}
	if !ready && len(b.groups) > 0 {
		b.groups[0].account.setUrgent(true)
	}
	return ready
}

// drop needs the lock, and the first group to be consumed.
func (b *reorderBuffer) drop() {
	switch last := &b.groups[len(b.groups)-1].results; {
	case b.groups[0].awaited || b.awaited:
		b.window.grow(1)
	case last.done || last.size > 0:
		b.window.shrink()
	}
	b.groups[0], b.groups = nil, b.groups[1:]
	b.wake()
}

// next needs the lock, and isReady to have been true. After the last output it returns ErrEnd.
func (b *reorderBuffer) next() (decode.Output, error) {
	if len(b.groups) == 0 {
		return decode.Output{}, cmp.Or(b.err, ErrEnd)
	}
	g := b.groups[0]
	if len(g.results.outputs) == 0 {
		return decode.Output{}, g.results.err
	}
	p := g.results.outputs[0]
	g.results.outputs[0], g.results.outputs = pending{}, g.results.outputs[1:]
	if g.awaited, b.awaited = g.awaited || b.awaited, false; p.size > 0 {
		g.results.size -= p.size
		g.account.Freed(p.size)
		b.wake()
	}
	if len(g.results.outputs) == 0 && g.results.done && g.results.err == nil {
		b.drop()
	}
	return p.Output, nil
}

// take waits for the next output.
func (b *reorderBuffer) take(ctx context.Context) (output decode.Output, err error) {
	waitErr := b.await(ctx, func() bool {
		if ctx.Err() != nil || !b.isReadyForCaller() {
			return false
		}
		output, err = b.next()
		return true
	})
	return output, noteof.Error(cmp.Or(waitErr, err))
}

// hasOutput reports whether take would return an output at once.
func (b *reorderBuffer) hasOutput() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.isReady() && len(b.groups) > 0 && len(b.groups[0].results.outputs) > 0
}

// discard releases the outputs that nobody will take, once all groups have stopped.
func (b *reorderBuffer) discard() {
	for _, g := range b.groups {
		for _, p := range g.results.outputs {
			p.Release()
			g.account.Freed(p.size)
		}
		g.results.outputs = nil
	}
}
