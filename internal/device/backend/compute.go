package backend

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// The parts of a compute stream's pinned memory.
const (
	tablesSize = 1 << 20   // holds the jobs of several thousand pages
	statusSize = 256 << 10 // and this their records
	seedSize   = 8 << 10   // the jobs that copy the tables to the device
)

// computeStream is a stream for kernels, with the memory for their tables and status. One
// queue has it at a time.
type computeStream struct {
	stream *cuda.Stream
	done   *cuda.Event
	pinned []byte     // tables, status, seed
	tables allocation // on the device

	taken  atomic.Bool
	parked atomic.Pointer[chan struct{}] // closed to wake the queue, see park
}

// takeStream waits for a compute stream. It prefers the first ones, so that light use prepares few.
func (g *gpu) takeStream() *computeStream {
	g.computeTaken <- struct{}{}
	for i := 0; ; i = (i + 1) % computeStreams {
		if g.compute[i].taken.CompareAndSwap(false, true) {
			return &g.compute[i]
		}
	}
}

func (g *gpu) returnStream(c *computeStream) {
	c.taken.Store(false)
	<-g.computeTaken
}

// prepare gets what the stream needs, the first time that it is used.
func (c *computeStream) prepare(g *gpu) (err error) {
	if c.done == nil {
		c.done, err = g.device.NewSleepingEvent()
	}
	if err == nil && c.pinned == nil {
		c.pinned, err = g.device.AllocPinned(tablesSize + statusSize + seedSize)
	}
	if err == nil && c.tables.free == nil {
		c.tables, err = g.alloc(tablesSize)
	}
	return err
}

// drain undoes prepare.
func (c *computeStream) drain(g *gpu) (err error) {
	if c.done != nil {
		err = c.done.Close()
	}
	if c.tables.free != nil {
		c.tables.free()
	}
	err = errors.Join(err, g.device.FreePinned(c.pinned))
	c.done, c.pinned, c.tables = nil, nil, allocation{}
	return err
}

func (c *computeStream) status() []byte { return c.pinned[tablesSize:][:statusSize] }
func (c *computeStream) seed() []byte   { return c.pinned[tablesSize+statusSize:] }

// pinnedAddress returns pinned memory's address on a device, which under unified
// addressing is the host's.
func pinnedAddress(pinned []byte) kernel.Ptr[byte] {
	return kernel.Ptr[byte](uintptr(unsafe.Pointer(unsafe.SliceData(pinned))))
}
