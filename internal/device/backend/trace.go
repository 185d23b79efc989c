package backend

import (
	"errors"
	"sync"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// The names of the steps that are not kernels.
const (
	UploadStep   = "upload"
	DownloadStep = "download"
)

// Step is a copy or a kernel, from when its stream reached it until it ended. So
// it includes any wait for PCIe or for a free multiprocessor.
type Step struct {
	Name       string
	Queue      int // 0 for uploads; otherwise it counts from 1, in order of first use
	Start, End time.Duration
}

// tracer brackets a GPU's steps with CUDA events.
type tracer struct {
	device *cuda.Device
	mu     sync.Mutex
	queues map[*gpuQueue]int
	steps  []Step
	events []*cuda.Event // a start and an end for each step
}

// Trace runs work and returns all that a GPU did meanwhile, timed from the call.
// Work must wait for what it starts.
func Trace(device Device, work func() error) (_ []Step, err error) {
	g, ok := device.(*gpu)
	if !ok {
		return nil, errors.New("only a GPU can be traced")
	}
	origin, err := mark(g.device, g.memory)
	if err != nil {
		return nil, err
	}
	t := &tracer{device: g.device, queues: map[*gpuQueue]int{nil: 0}}
	defer func() {
		for _, event := range append(t.events, origin) {
			err = errors.Join(err, event.Close())
		}
	}()
	g.tracer.Store(t)
	err = work()
	g.tracer.Store(nil)
	for i := 0; i < len(t.steps) && err == nil; i++ {
		step, start, end := &t.steps[i], t.events[2*i], t.events[2*i+1]
		var errs [3]error
		errs[0] = end.Sync()
		step.Start, errs[1] = start.Since(origin)
		step.End, errs[2] = end.Since(origin)
		err = errors.Join(errs[:]...)
	}
	return t.steps, err
}

func mark(device *cuda.Device, stream *cuda.Stream) (*cuda.Event, error) {
	event, err := device.NewTimer()
	if err != nil {
		return nil, err
	}
	if err := stream.Record(event); err != nil {
		return nil, errors.Join(err, event.Close())
	}
	return event, nil
}

// step makes a driver call, and times it if a Trace is running. Uploads have no queue.
func (g *gpu) step(q *gpuQueue, stream *cuda.Stream, name string, call func() error) error {
	t := g.tracer.Load()
	if t == nil {
		return call()
	}
	start, err := mark(t.device, stream)
	if err != nil {
		return err
	}
	callErr := call()
	end, err := mark(t.device, stream)
	if err != nil {
		return errors.Join(callErr, err, start.Close())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.queues[q]; !ok {
		t.queues[q] = len(t.queues)
	}
	t.steps, t.events = append(t.steps, Step{Name: name, Queue: t.queues[q]}), append(t.events, start, end)
	return callErr
}
