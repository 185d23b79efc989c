package backend

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// The parts of a lane's pinned memory.
const (
	laneTablesSize = 1 << 20   // holds the jobs of several thousand pages
	laneStatusSize = 256 << 10 // and this their records
	laneSeedSize   = 4 << 10   // the jobs that copy the tables to the device
)

// lane is a stream for kernels, with the memory for their tables and status. One
// queue has it at a time.
type lane struct {
	stream *cuda.Stream
	done   *cuda.Event
	pinned []byte     // tables, status, seed
	tables allocation // on the device

	taken  atomic.Bool
	parked atomic.Pointer[chan struct{}] // closed to wake the queue, see park
}

// takeLane waits for a lane. It prefers the first ones, so that light use prepares few.
func (g *gpu) takeLane() *lane {
	g.lanesTaken <- struct{}{}
	for i := 0; ; i = (i + 1) % lanes {
		if g.lanes[i].taken.CompareAndSwap(false, true) {
			return &g.lanes[i]
		}
	}
}

func (g *gpu) returnLane(l *lane) {
	l.taken.Store(false)
	<-g.lanesTaken
}

// prepare gets what the lane needs, the first time that it is used.
func (l *lane) prepare(g *gpu) (err error) {
	if l.done == nil {
		l.done, err = g.device.NewSleepingEvent()
	}
	if err == nil && l.pinned == nil {
		l.pinned, err = g.device.AllocPinned(laneTablesSize + laneStatusSize + laneSeedSize)
	}
	if err == nil && l.tables.free == nil {
		l.tables, err = g.alloc(laneTablesSize)
	}
	return err
}

// drain undoes prepare.
func (l *lane) drain(g *gpu) (err error) {
	if l.done != nil {
		err = l.done.Close()
	}
	if l.tables.free != nil {
		l.tables.free()
	}
	err = errors.Join(err, g.device.FreePinned(l.pinned))
	l.done, l.pinned, l.tables = nil, nil, allocation{}
	return err
}

func (l *lane) status() []byte { return l.pinned[laneTablesSize:][:laneStatusSize] }
func (l *lane) seed() []byte   { return l.pinned[laneTablesSize+laneStatusSize:] }

// pinnedAddress returns pinned memory's address on a device, which under unified
// addressing is the host's.
func pinnedAddress(pinned []byte) kernel.Ptr[byte] {
	return kernel.Ptr[byte](uintptr(unsafe.Pointer(unsafe.SliceData(pinned))))
}
