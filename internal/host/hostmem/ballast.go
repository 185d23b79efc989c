package hostmem

import (
	"sync"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
)

// ballast is heap that is never touched, and so takes no memory. Without it a program that streams
// has so small a heap that Go collects after every batch, and gives the batch's pages back to
// the system just before the next one needs them. That makes a read up to half as slow again.
type ballast struct {
	mu   sync.Mutex
	heap []byte
	made int64 // in this period
	due  bool  // the period's end
}

var sharedBallast ballast

// Collectable notes that a read has made some bytes of records or rows in Go's heap. While
// reads make over allowed bytes in a recycle.Period, that much more garbage may gather.
func Collectable(size, allowed int64) { sharedBallast.add(size, allowed) }

func (b *ballast) add(size, allowed int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.made += size; b.made > allowed && int64(len(b.heap)) < allowed {
		b.heap = unzeroed{}.Allocate(int(allowed))
	}
	if !b.due {
		b.due = true
		time.AfterFunc(recycle.Period, b.endPeriod)
	}
}

func (b *ballast) endPeriod() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.made <= int64(len(b.heap)) {
		b.heap = nil
	}
	if b.made, b.due = 0, b.heap != nil; b.due {
		time.AfterFunc(recycle.Period, b.endPeriod)
	}
}
