// Package hostmem provides the host's large buffers.
//
// A read's working memory comes from a pool. Left to the collector it would double before any
// was freed, and be zeroed for each use. A memory limit could not hold.
package hostmem

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

const (
	// small is left to Go's heap, which has such buffers ready.
	small     = 16 << 10
	alignment = 64
)

// Get returns size bytes that may hold anything, and a function that gives them back.
func Get(size int64) (data []byte, free func(), err error) { return shared.get(size) }

// shared lies outside Go's heap, and inHeap within it.
var shared, inHeap = pool{}, pool{inHeap: true}

// pool gives out the lowest addresses that fit, so that light use keeps to few pages. Every
// recycle.Period it returns the free pages above those that the period has used.
type pool struct {
	inHeap bool

	mu       sync.Mutex
	regions  []*region
	trimming bool // a trim is due
}

type region struct {
	data    []byte
	free    []extent // ascending, and apart
	reached int64    // the highest end of what was taken in this period
}

type extent struct{ from, to int64 }

func (p *pool) get(size int64) ([]byte, func(), error) {
	if size <= small {
		return make([]byte, size), func() {}, nil
	}
	padded := (size + alignment - 1) / alignment * alignment
	p.mu.Lock()
	defer p.mu.Unlock()
	for i := 0; ; i++ {
		if i == len(p.regions) {
			data, err := p.grow(padded)
			if data == nil && err == nil {
				return shared.get(size)
			} else if err != nil {
				return nil, nil, fmt.Errorf("allocating %d bytes on the host: %w", size, err)
			}
			p.regions = append(p.regions, &region{data: data, free: []extent{{0, int64(len(data))}}})
		}
		r := p.regions[i]
		if e, ok := r.take(padded); ok {
			return r.data[e.from : e.from+size : e.from+size], func() { p.put(r, e) }, nil
		}
	}
}

// grow returns a new region, or nil if the pool in Go's heap is as large as it gets: what page groups keep in the cores' caches.
func (p *pool) grow(least int64) ([]byte, error) {
	if !p.inHeap {
		return reserve(max(least, regionSize))
	}
	const firstRegion, largeRegion, perCore = 1 << 20, 16 << 20, 32 << 20
	var size int64
	for _, r := range p.regions {
		size += int64(len(r.data))
	}
	more := max(least, min(max(size, firstRegion), largeRegion))
	if size+more > perCore*int64(runtime.GOMAXPROCS(0)) {
		return nil, nil
	}
	return unzeroed{}.Allocate(int(more)), nil
}

func (r *region) take(size int64) (_ extent, ok bool) {
	i := slices.IndexFunc(r.free, func(e extent) bool { return e.to-e.from >= size })
	if i < 0 {
		return extent{}, false
	}
	taken := extent{r.free[i].from, r.free[i].from + size}
	if r.free[i].from = taken.to; taken.to == r.free[i].to {
		r.free = slices.Delete(r.free, i, i+1)
	}
	r.reached = max(r.reached, taken.to)
	return taken, true
}

func (p *pool) put(r *region, e extent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	from, _ := slices.BinarySearchFunc(r.free, e.from, func(e extent, at int64) int { return cmp.Compare(e.from, at) })
	to := from
	if from > 0 && r.free[from-1].to == e.from {
		from, e.from = from-1, r.free[from-1].from
	}
	if to < len(r.free) && r.free[to].from == e.to {
		to, e.to = to+1, r.free[to].to
	}
	r.free = slices.Replace(r.free, from, to, e)
	p.trimLater()
}

func (p *pool) trimLater() {
	if !p.trimming {
		p.trimming = true
		time.AfterFunc(recycle.Period, p.trim)
	}
}

func (p *pool) trim() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trimming = false
	p.regions = slices.DeleteFunc(p.regions, func(r *region) bool {
		if r.reached == 0 && len(r.free) == 1 && r.free[0] == (extent{0, int64(len(r.data))}) {
			if !p.inHeap {
				release(r.data)
			}
			return true
		}
		page := int64(os.Getpagesize())
		for _, e := range r.free {
			if from, to := (max(e.from, r.reached)+page-1)/page*page, e.to/page*page; from < to && !p.inHeap {
				discard(r.data[from:to])
			}
		}
		if r.reached > 0 {
			p.trimLater()
		}
		r.reached = 0
		return false
	})
}
