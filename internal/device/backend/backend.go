// Package backend gives the CPU and a GPU one interface: memory, and queues that
// move bytes and run stages. Everything above it is written once for both.
package backend

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// Device is the CPU or one GPU.
type Device interface {
	// IsGPU reports whether stages run as kernels, in memory that the host cannot address.
	IsGPU() bool
	// Queue returns a queue, which the caller must close. It takes only its Checks from the context.
	Queue(ctx context.Context) (Queue, error)
	// Stage returns host memory for the size bytes at dst. It may wait for one of a few
	// pinned buffers, unless the caller says that it may be slow to fill the memory.
	Stage(dst kernel.Ptr[byte], size int, slow bool) (Staging, error)
}

// CUDA returns a GPU's driver handle, for code that calls the driver itself.
func CUDA(device Device) (_ *cuda.Device, ok bool) {
	if g, ok := device.(*gpu); ok {
		return g.device, true
	}
	return nil, false
}

// Queue runs commands in order, at some time up to Wait, which reports the first
// failure among them. Only Fill may be called concurrently.
type Queue interface {
	Device() Device

	// AwaitUploads makes Wait and Close, and all commands since the last Wait, follow the
	// staging buffers that anyone has sent to the device so far.
	AwaitUploads()
	// Fill stages size bytes, has them written, and sends them ahead of all commands since the last Wait.
	Fill(dst kernel.Ptr[byte], size int, write func([]byte) error) error

	// Write copies a small table to the device. It does not keep src. Writes, Copies
	// and Zeros with no stage between them must not overlap.
	Write(dst kernel.Ptr[byte], src []byte)
	// Read has filled dst when Wait returns. It sees every command before Wait.
	Read(dst []byte, src kernel.Ptr[byte])
	Copy(dst, src kernel.Ptr[byte], size int64)
	Zero(dst kernel.Ptr[byte], size int64)
	Wait() error

	// Close drops the commands since the last Wait and lets the device finish.
	// Memory that a queue uses may be released only after Wait or Close.
	Close()

	// Checks returns those of the queue's context.
	Checks() Checks

	launch(launch)
	alloc(size int64) (allocation, error)
}

// launch is a stage and its jobs, without their type.
type launch struct {
	kernel          string
	blocks, threads int
	jobs            []byte
	count           int
	host            func(i int)
}

// Run queues one launch of a stage over all of the jobs.
func Run[Job any](q Queue, stage kernel.Stage[Job], jobs []Job) {
	if len(jobs) > 0 {
		q.launch(newLaunch(stage, jobs))
	}
}

func newLaunch[Job any](stage kernel.Stage[Job], jobs []Job) launch {
	perBlock := max(stage.JobsPerBlock, 1)
	return launch{
		kernel:  stage.Kernel,
		blocks:  (len(jobs) + perBlock - 1) / perBlock,
		threads: stage.Threads,
		jobs:    kernel.Bytes(jobs),
		count:   len(jobs),
		host:    func(i int) { stage.Host(&jobs[i]) },
	}
}

// Split returns into how many parts of what size to cut a page, so that several warps or blocks
// share it. It returns 0 for a page below the least size, and on the CPU, where that gains nothing.
func Split(q Queue, size, least, part int64) (count, each uint32) {
	if forced := q.Checks().SplitSize; forced > 0 {
		least, part = 1, forced
	}
	if size < least || !q.Device().IsGPU() {
		return 0, 0
	}
	return uint32((size + part - 1) / part), uint32(part)
}

// Write queues a copy of a table to the device.
func Write[T any](q Queue, dst kernel.Ptr[T], src []T) {
	q.Write(kernel.Ptr[byte](dst), kernel.Bytes(src))
}

// Read returns a slice that holds the n elements at src after the next Wait.
func Read[T any](q Queue, src kernel.Ptr[T], n int) []T {
	dst := make([]T, n)
	q.Read(kernel.Bytes(dst), kernel.Ptr[byte](src))
	return dst
}

// WithQueue calls work with a queue of its own, unless the context has ended.
func WithQueue[T any](ctx context.Context, device Device, work func(Queue) (T, error)) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	q, err := device.Queue(ctx)
	if err != nil {
		return none, err
	}
	defer q.Close()
	return work(q)
}

// Meter is told of the memory that a queue allocates, and later that it is freed.
type Meter interface {
	Allocated(bytes int64)
	Freed(bytes int64)
}

// Metered returns the queue with a meter on all that is committed through it.
func Metered(q Queue, meter Meter) Queue { return metered{q, meter} }

type metered struct {
	Queue
	meter Meter
}

func (m metered) alloc(size int64) (allocation, error) {
	a, err := m.Queue.alloc(size)
	if err != nil {
		return a, err
	}
	m.meter.Allocated(size)
	return allocation{a.start, func() {
		a.free()
		m.meter.Freed(size)
	}}, nil
}
