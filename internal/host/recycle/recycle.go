// Package recycle keeps a read's large tables for the next one. A collection in
// the middle of a read stalls uploads for over a millisecond, and a program with
// a small heap would have several in each.
package recycle

import (
	"sync"
	"time"
)

// IdleTime is how long unused memory is kept.
const IdleTime = 10 * time.Second

// Pool holds spare Ts until none was returned for IdleTime. Unlike a sync.Pool it
// lends any of them to any goroutine, so a few large ones serve all.
type Pool[T any] struct {
	mu    sync.Mutex
	spare []*T
	idle  *time.Timer
}

// Get returns a spare T, or a new one.
func (p *Pool[T]) Get() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.spare) - 1
	if last < 0 {
		return new(T)
	}
	t := p.spare[last]
	p.spare[last], p.spare = nil, p.spare[:last]
	return t
}

// Put takes back a T that is ready for its next use.
func (p *Pool[T]) Put(t *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = append(p.spare, t)
	if p.idle == nil {
		p.idle = time.AfterFunc(IdleTime, p.drop)
	}
	p.idle.Reset(IdleTime)
}

func (p *Pool[T]) drop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spare = nil
}

// Empty removes a slice's elements, and keeps its memory.
func Empty[T any](s *[]T) {
	clear(*s)
	*s = (*s)[:0]
}
