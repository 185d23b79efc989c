package backend

import (
	"errors"
	"sync"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

// trimmer shrinks a GPU's pool and its pinned buffers to what the last recycle.Period needed.
type trimmer struct {
	mu         sync.Mutex
	used, peak int64 // bytes from the pool, now and in this period
	due        bool
}

func (g *gpu) count(bytes int64) {
	t := &g.trimmer
	t.mu.Lock()
	defer t.mu.Unlock()
	t.used += bytes
	if t.peak = max(t.peak, t.used); !t.due {
		t.due = true
		time.AfterFunc(recycle.Period, g.trim)
	}
}

func (g *gpu) trim() {
	t := &g.trimmer
	t.mu.Lock()
	keep := t.peak + (t.peak-t.used)/2 // Freed memory is used again with gaps.
	idle := t.peak == t.used
	t.peak, t.due = t.used, false
	t.mu.Unlock()
	if g.drained.Load() { // Whoever drains the pools counts the driver's calls.
		return
	}
	// A trim that fails leaves the memory pooled, which harms no read.
	_ = errors.Join(g.memory.Sync(), g.device.Trim(keep), g.up.trim(), g.down.trim())
	if !idle {
		g.count(0)
	}
}
