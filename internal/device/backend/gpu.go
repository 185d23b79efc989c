package backend

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	upSlots   = 28
	downSlots = 16
	// uploadStreams are used in rotation, so that one copy starts while another ends.
	uploadStreams = 2
	// computeStreams is how many queues run kernels at once. The driver maps streams to eight
	// hardware channels, and streams that share one wait for each other's kernels.
	computeStreams = 8
	spareEvents    = 32 * uploadStreams
)

// gpu holds the streams and pools that all reads on one device share.
type gpu struct {
	device   *cuda.Device
	up, down *ring

	// memory orders allocations and frees, and runs nothing else. Memory is freed
	// only when its queue is done with it, so any queue can reuse it at once.
	memory *cuda.Stream
	// Uploads and downloads have streams of their own, so they never wait for a kernel.
	uploads      []*cuda.Stream
	download     *cuda.Stream
	sent         atomic.Uint32 // staging buffers so far
	compute      [computeStreams]computeStream
	computeTaken chan struct{} // a semaphore
	// events are those of closed queues. To destroy one, the driver waits for its other callers.
	events chan *cuda.Event

	spinners atomic.Int32
	trimmer  trimmer
	drained  atomic.Bool // ever
	tracer   atomic.Pointer[tracer]
}

var gpus struct {
	sync.Mutex
	open sync.Map // ordinal -> *gpu
}

// GPU returns a CUDA device, and starts CUDA the first time.
func GPU(ordinal int) (Device, error) {
	gpus.Lock()
	defer gpus.Unlock()
	if g := Started(ordinal); g != nil {
		return g, nil
	}
	device, err := cuda.Open(ordinal)
	if err != nil {
		return nil, err
	}
	streams := make([]*cuda.Stream, 2+uploadStreams+computeStreams)
	for i := range streams {
		if streams[i], err = device.NewStream(); err != nil {
			for _, stream := range streams[:i] {
				insist(stream.Close)
			}
			return nil, err
		}
	}
	g := &gpu{
		device: device,
		up:     newRing(device, upSlots),
		down:   newRing(device, downSlots),
		memory: streams[0], download: streams[1], uploads: streams[2:][:uploadStreams],
		computeTaken: make(chan struct{}, computeStreams),
		events:       make(chan *cuda.Event, spareEvents),
	}
	for i, stream := range streams[2+uploadStreams:] {
		g.compute[i].stream = stream
	}
	gpus.open.Store(ordinal, g)
	return g, nil
}

// Started returns a device that GPU has opened, or nil. It never waits.
func Started(ordinal int) Device {
	if g, ok := gpus.open.Load(ordinal); ok {
		return g.(*gpu)
	}
	return nil
}

// Drain gives a GPU's pooled events and memory back to the driver, and waits until
// released exports are freed, so that a test can count what is left.
func Drain(device Device) error {
	g, ok := device.(*gpu)
	if !ok {
		return nil
	}
	g.drained.Store(true)
	for pending := true; pending; { // Freeing a slice may release the block that it was cut from.
		pending = g.device.AwaitFrees()
	}
	err := errors.Join(g.up.drain(), g.down.drain())
	for range computeStreams {
		c := g.takeStream()
		defer g.returnStream(c)
		err = errors.Join(err, c.drain(g))
	}
	for len(g.events) > 0 {
		err = errors.Join(err, (<-g.events).Close())
	}
	return err
}

func (*gpu) IsGPU() bool { return true }

func (g *gpu) Queue(ctx context.Context) (Queue, error) {
	q := &gpuQueue{gpu: g, program: programs.Get()}
	q.checking = ChecksOf(ctx)
	for range uploadStreams {
		event, err := g.event()
		if err != nil {
			q.Close()
			return nil, err
		}
		q.uploaded = append(q.uploaded, event)
	}
	return q, nil
}

// event returns an event that is done.
func (g *gpu) event() (*cuda.Event, error) {
	select {
	case event := <-g.events:
		return event, nil
	default:
		return g.device.NewEvent()
	}
}

func (g *gpu) recycle(event *cuda.Event) {
	select {
	case g.events <- event:
	default:
		insist(event.Close)
	}
}

func (g *gpu) alloc(size int64) (allocation, error) {
	start, err := g.memory.Alloc(size)
	if errors.Is(err, cuda.ErrOutOfMemory) && g.device.AwaitFrees() {
		start, err = g.memory.Alloc(size)
	}
	if err != nil {
		return allocation{}, err
	}
	g.count(size)
	a := allocation{kernel.Ptr[byte](start), func() {
		insist(func() error { return g.memory.Free(start) })
		g.count(-size)
	}}
	if err := g.memory.Sync(); err != nil {
		a.free()
		return allocation{}, err
	}
	return a, nil
}

// insist runs a clean-up call that has nobody to report to. If it fails twice
// the context is lost, and the resource with it.
func insist(cleanUp func() error) {
	if cleanUp() != nil {
		_ = cleanUp()
	}
}
