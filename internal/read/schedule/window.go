package schedule

import (
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/read/pagegroup"
)

// window is how many page groups may have started and not be consumed. It starts small, grows
// while the caller has to wait, and shrinks while all that has started is done. So a caller who
// is slow, or takes one batch, costs little.
type window struct {
	size    int
	awaited bool // the caller waits, or has had to for the last output
	eager   bool // it grows with each new group. Otherwise it does with each that is consumed.
}

func (w *window) added(g *pagegroup.Group) {
	// On a GPU the first batch is many uploads away, and PCIe would be idle until then.
	if w.awaited && (w.eager || g.Device.IsGPU()) {
		w.size++
	}
	w.size = min(max(w.size, g.Sizes.LeastGroups), g.Sizes.MostGroups)
}

func (w *window) taken(outputs bool) { w.awaited = w.awaited && !outputs }

// consumed follows the end of the first of some groups.
func (w *window) consumed(groups []*group) {
	first, last := groups[0], groups[len(groups)-1]
	switch {
	case first.awaited || w.awaited:
		w.size = min(w.size+1, first.Sizes.MostGroups)
	case last.done || len(last.made) > 0:
		w.size = max(w.size-1, first.Sizes.LeastGroups)
	}
}

// hasRoom reports whether another group may follow some, within a memory limit. A read works ahead only on
// the cores that the process's other reads leave free.
func (w *window) hasRoom(groups []*group, limit int64) bool {
	last, held := groups[len(groups)-1], int64(0)
	for _, g := range groups {
		held += g.held()
	}
	s := &last.Sizes
	return len(groups) < w.size && held < min(s.MemoryAhead, limit/8*s.EighthsAhead) && int(workingOn(last.Group).Load()) < s.MostGroups
}

// working counts the page groups of all reads that are at work, on the CPU and on GPUs.
var working [2]atomic.Int32

func workingOn(g *pagegroup.Group) *atomic.Int32 {
	if g.Device.IsGPU() {
		return &working[1]
	}
	return &working[0]
}
