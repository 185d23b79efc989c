package backend

import (
	"slices"
	"sync"
	"time"
)

// hostPool recycles the CPU's working memory, because faulting in fresh pages
// costs more than most stages. A sync.Pool would not: a read's records keep the
// collector running, and each run empties it.
var hostPool pool

const (
	smallBuffer = 16 << 10 // is left to the Go heap, which has those ready
	idleBuffers = 1 << 10
	idleBytes   = 2 << 30 // what a read works in by default
)

type pool struct {
	mu   sync.Mutex
	idle [][]byte // oldest first
	trim *time.Timer
}

// get returns size bytes that may hold anything.
func (p *pool) get(size int64) []byte {
	if size <= smallBuffer {
		return make([]byte, size)
	}
	if data := p.reuse(int(size)); data != nil {
		return data
	}
	return make([]byte, size, size+size/16) // The next row group may be a little larger.
}

// reuse returns the smallest idle buffer that fits without much waste, or nil.
func (p *pool) reuse(size int) []byte {
	p.mu.Lock()
	defer p.mu.Unlock()
	best := -1
	for i, data := range p.idle {
		if size <= cap(data) && cap(data) <= size+size/2 && (best < 0 || cap(data) <= cap(p.idle[best])) {
			best = i
		}
	}
	if best >= 0 {
		data := p.idle[best]
		p.idle = slices.Delete(p.idle, best, best+1)
		return data[:size]
	}
	return nil
}

func (p *pool) put(data []byte) {
	if cap(data) <= smallBuffer {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, data)
	for total, i := 0, len(p.idle)-1; i >= 0; i-- {
		if total += cap(p.idle[i]); total > idleBytes || len(p.idle)-i > idleBuffers {
			p.idle = slices.Delete(p.idle, 0, i+1)
			break
		}
	}
	if p.trim == nil {
		p.trim = time.AfterFunc(idleTime, p.empty)
	}
	p.trim.Reset(idleTime)
}

func (p *pool) empty() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = nil
}
