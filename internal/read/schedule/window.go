package schedule

import (
	"math"
	"sync/atomic"
)

// window is how many page groups may have started and not be consumed. It starts small, grows
// while the caller has to wait, and shrinks while all that has started is done. So a caller who
// is slow, or takes one batch, costs little. The reorder buffer's lock guards it.
type window struct {
	size  int
	sizes sizes // of the last group's device
}

func (w *window) set(s sizes) { w.sizes, w.size = s, min(max(w.size, s.leastAhead), s.mostAhead) }
func (w *window) grow(n int)  { w.size = min(w.size+n, w.sizes.mostAhead) }
func (w *window) open()       { w.size = math.MaxInt32 } // The next group sets how far.
func (w *window) shrink()     { w.size = max(w.size-1, w.sizes.leastAhead) }

// working counts the page groups of all reads that are at work, on the CPU and on GPUs.
var working [2]atomic.Int32

func workingOn(gpu bool) *atomic.Int32 {
	if gpu {
		return &working[1]
	}
	return &working[0]
}

// hasRoom reports whether another group may start after some. A read works ahead only on what
// the process's other reads leave free.
func (w *window) hasRoom(started int) bool {
	return started == 0 || started < min(w.size, w.sizes.mostAhead) && (w.sizes.remote || int(workingOn(w.sizes.gpu).Load()) < w.sizes.mostAhead)
}
