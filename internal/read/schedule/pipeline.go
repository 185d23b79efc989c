package schedule

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
)

// task is work that runs in a goroutine of its own. It never waits for memory or for the read's caller:
// it stops, and the pipeline starts it again when it can go on.
type task struct {
	run   func() (done bool, err error)
	grant *account.Grant

	// The pipeline's lock guards these.
	running, done bool
	err           error
}

// pipeline runs the tasks of a read: one that makes page groups, and one for each of those.
type pipeline struct {
	*Options
	ctx     context.Context
	cancel  context.CancelFunc
	grouper *pagegroup.Grouper
	tasks   sync.WaitGroup

	mu       sync.Mutex
	changed  chan struct{} // tells the caller to look again
	grouping task
	groups   []*group // that are not consumed, in order
	window   window
	paused   bool // no task is to start, or to go on to its next step
	alone    bool // the caller runs each task itself, so the pipeline stays paused
}

func newPipeline(ctx context.Context, feed *pagegroup.Feed, options *Options, grouping *pagegroup.Options, before int64) *pipeline {
	p := &pipeline{Options: options, changed: make(chan struct{}, 1), alone: parallel.IsAlone(ctx)}
	p.paused = p.alone
	p.ctx, p.cancel = context.WithCancel(ctx)
	p.grouping = task{run: p.makeGroups, grant: options.Account.Grant()}
	p.grouper = pagegroup.New(p.ctx, feed, grouping, p.grouping.grant, before)
	return p
}

// update changes the state, starts what can then go on, and tells the caller.
func (p *pipeline) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	p.advance()
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// advance needs the lock. It drops the groups that are consumed, and starts tasks in order, as far as there is memory.
func (p *pipeline) advance() {
	for len(p.groups) > 0 && p.groups[0].isConsumed() {
		p.window.consumed(p.groups)
		p.groups[0], p.groups = nil, p.groups[1:]
	}
	if p.paused || p.ctx.Err() != nil {
		return
	}
	for _, g := range p.groups {
		if g.err != nil || g.hasRoom() && !p.try(&g.task) {
			return
		}
	}
	if p.hasRoom() {
		p.try(&p.grouping)
	}
}

// try needs the lock. It starts a task that has stopped, and reports false if that lacks memory.
func (p *pipeline) try(t *task) bool {
	if t.running || t.done {
		return true
	}
	if t.running = t.grant.Try(); t.running {
		p.tasks.Go(func() { p.run(t) })
	}
	return t.running
}

// run takes a task that is marked as running.
func (p *pipeline) run(t *task) {
	var done bool
	err := parallel.Guard(func() (err error) {
		done, err = t.run()
		return err
	})
	if errors.Is(err, account.ErrShort) {
		err = nil
	} else {
		t.grant.Return()
	}
	p.update(func() { t.running, t.done, t.err = false, done || err != nil, err })
}

// hasRoom needs the lock. It reports whether another group may be made. The last must have started, since the
// grouper may wait for it.
func (p *pipeline) hasRoom() bool {
	if len(p.groups) == 0 {
		return true
	}
	last := p.groups[len(p.groups)-1]
	return (last.running || last.done || last.measured) && p.window.hasRoom(p.groups, p.Memory())
}

func (p *pipeline) makeGroups() (done bool, _ error) {
	for more := true; more; {
		next, err := p.grouper.Next(p.ctx)
		if next == nil {
			return err == nil, err
		}
		g := p.newGroup(next)
		p.update(func() {
			p.groups = append(p.groups, g)
			p.window.added(next)
		})
		p.mu.Lock()
		more = !p.paused && p.hasRoom()
		p.mu.Unlock()
	}
	return false, nil
}

// take waits for the next outputs. After the last it returns ErrEnd.
func (p *pipeline) take() (made, error) {
	for p.ctx.Err() == nil {
		next, stopped, err := p.look()
		switch {
		case next != nil || err != nil:
			return *cmp.Or(next, new(made)), err
		case stopped == nil:
			select {
			case <-p.changed:
			case <-p.ctx.Done():
			}
		case stopped.grant.Await(p.ctx) != nil:
		case p.alone:
			p.run(stopped)
		default:
			p.tasks.Go(func() { p.run(stopped) })
		}
	}
	return made{}, context.Cause(p.ctx)
}

// look returns the next outputs or error. If there is neither, the caller waits for the first task. That task is
// returned, marked as running, if it has stopped for memory that only work for the caller may have.
func (p *pipeline) look() (next *made, stopped *task, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.paused = p.alone
	p.advance()
	first := &p.grouping
	if len(p.groups) > 0 {
		g := p.groups[0]
		if first = &g.task; len(g.made) > 0 {
			next = g.takeFirst()
			p.Stats.Clock.Blame(plan.ForDevice) // What is left to do with these outputs is a device's work.
			p.window.taken(len(next.outputs) > 0)
			p.paused = p.alone || p.OnDemand && len(next.outputs) > 0
			p.advance()
			return next, nil, nil
		}
	}
	if first.done {
		return nil, nil, cmp.Or(first.err, ErrEnd)
	}
	p.window.awaited = true
	if len(p.groups) > 0 { // A group is made once its pages have arrived.
		p.Stats.Clock.Blame(plan.ForDevice)
	} else {
		p.Stats.Clock.Blame(plan.ForStore)
	}
	if p.advance(); first.running {
		return nil, nil, nil
	}
	first.running = true
	return nil, first, nil
}

// hasOutput reports whether take would return outputs at once.
func (p *pipeline) hasOutput() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.groups) > 0 && len(p.groups[0].made) > 0 && len(p.groups[0].made[0].outputs) > 0
}

// wait returns once a pipeline that is paused or cancelled does nothing.
func (p *pipeline) wait() {
	p.tasks.Wait()
	p.grouper.Wait()
}

// close ends all tasks, and frees what they hold.
func (p *pipeline) close() {
	p.cancel()
	p.wait()
	p.grouper.Close()
	p.grouping.grant.Return()
	for _, g := range p.groups {
		g.release()
	}
	p.groups = nil
}
