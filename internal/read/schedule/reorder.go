package schedule

import (
	"cmp"
	"context"

	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// reorderBuffer puts the outputs of concurrent page groups back in order.
type reorderBuffer struct {
	monitor
	groups []*pageGroup // those that have started and are not consumed
	closed bool         // no more will start
	err    error        // why not
}

// results is what a page group has made. The reorder buffer's lock guards it.
type results struct {
	outputs []pending
	done    bool
	err     error
}

// pending is an output, and the memory that counts as used until the caller takes it.
type pending struct {
	decode.Output
	size int64
}

func (b *reorderBuffer) add(g *pageGroup) { b.update(func() { b.groups = append(b.groups, g) }) }

func (b *reorderBuffer) close(err error) { b.update(func() { b.closed, b.err = true, err }) }

// put adds outputs that were made together, and so are freed together.
func (b *reorderBuffer) put(g *pageGroup, outputs []decode.Output, size int64) {
	if len(outputs) == 0 {
		return
	}
	g.account.Allocated(size)
	b.update(func() {
		for _, output := range outputs {
			g.results.outputs = append(g.results.outputs, pending{Output: output})
		}
		g.results.outputs[len(g.results.outputs)-1].size = size
		g.account.setUrgent(false)
	})
}

func (b *reorderBuffer) finish(g *pageGroup, err error) {
	b.update(func() { g.results.done, g.results.err = true, err })
}

// isReady needs the lock. It drops the groups that are consumed, and reports whether there is
// an output, an error or the end to take. If not, the caller waits for the first group.
func (b *reorderBuffer) isReady() bool {
	for len(b.groups) > 0 {
		g := b.groups[0]
		if len(g.results.outputs) > 0 || g.results.err != nil {
			return true
		}
		if !g.results.done {
			g.account.setUrgent(true)
			return false
		}
		b.groups[0], b.groups = nil, b.groups[1:]
		b.wake()
	}
	return b.closed
}

// next needs the lock, and isReady to have been true. After the last output it returns ErrEnd.
func (b *reorderBuffer) next() (decode.Output, error) {
	if len(b.groups) == 0 {
		if b.err != nil {
			return decode.Output{}, b.err
		}
		return decode.Output{}, ErrEnd
	}
	g := b.groups[0]
	if len(g.results.outputs) == 0 {
		return decode.Output{}, g.results.err
	}
	p := g.results.outputs[0]
	g.results.outputs[0], g.results.outputs = pending{}, g.results.outputs[1:]
	if p.size > 0 {
		g.account.Freed(p.size)
	}
	if len(g.results.outputs) == 0 && g.results.done && g.results.err == nil {
		b.groups[0], b.groups = nil, b.groups[1:]
		b.wake()
	}
	return p.Output, nil
}

// take waits for the next output.
func (b *reorderBuffer) take(ctx context.Context) (output decode.Output, err error) {
	waitErr := b.await(ctx, func() bool {
		if ctx.Err() != nil || !b.isReady() {
			return false
		}
		output, err = b.next()
		return true
	})
	return output, noteof.Error(cmp.Or(waitErr, err))
}

// discard releases the outputs that nobody will take, once all groups have stopped.
func (b *reorderBuffer) discard() {
	for _, g := range b.groups {
		for _, p := range g.results.outputs {
			p.Release()
		}
		g.results.outputs = nil
	}
}
