package backend

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

// CPU returns the device that runs the Go siblings.
func CPU() Device { return cpu{} }

// HostQueue returns a queue of the CPU, which need not be closed.
func HostQueue(ctx context.Context) Queue { return &cpuQueue{ctx: ctx, checking: ChecksOf(ctx)} }

type cpu struct{}

func (cpu) IsGPU() bool                              { return false }
func (cpu) Queue(ctx context.Context) (Queue, error) { return HostQueue(ctx), nil }

func (cpu) Stage(dst kernel.Ptr[byte], size int, _ bool) (Staging, error) {
	return inPlace(dst.Slice(size)), nil
}

func (q *cpuQueue) alloc(size int64) (allocation, error) {
	data, free, err := hostmem.Get(size)
	if err != nil {
		return allocation{}, err
	}
	return onHost(q, data, free), nil
}

func onHost(q Queue, data []byte, free func()) allocation {
	if q.Checks().Isolate {
		memory.Set(data, 0xa5)
	}
	start := kernel.Map(data)
	return allocation{start, func() {
		kernel.Unmap(start)
		free()
	}}
}

// Using returns a queue whose host memory comes from an allocator, which may be nil. Go's own
// counts as none, since nobody can look into it.
func Using(q Queue, mem memory.Allocator) Queue {
	if mem == nil || hostmem.IsCollected(mem) || q.Device().IsGPU() {
		return q
	}
	return allocating{q, mem}
}

type allocating struct {
	Queue
	mem memory.Allocator
}

func (a allocating) alloc(size int64) (allocation, error) {
	data := a.mem.Allocate(int(size))
	return onHost(a, data, func() { a.mem.Free(data) }), nil
}

// cpuQueue runs each command at once, but for reads.
type cpuQueue struct {
	ctx      context.Context
	checking Checks
	reads    []read
	err      error
}

type read struct {
	dst []byte
	src kernel.Ptr[byte]
}

func (q *cpuQueue) Checks() Checks { return q.checking }

func (*cpuQueue) Device() Device { return cpu{} }
func (*cpuQueue) AwaitUploads()  {}
func (*cpuQueue) Close()         {}

func (*cpuQueue) Fill(dst kernel.Ptr[byte], size int, write func([]byte) error) error {
	return write(dst.Slice(size))
}

func (*cpuQueue) Write(dst kernel.Ptr[byte], src []byte) { copy(dst.Slice(len(src)), src) }
func (*cpuQueue) Zero(dst kernel.Ptr[byte], size int64)  { clear(dst.Slice(int(size))) }

func (*cpuQueue) Copy(dst, src kernel.Ptr[byte], size int64) {
	copy(dst.Slice(int(size)), src.Slice(int(size)))
}

func (q *cpuQueue) Read(dst []byte, src kernel.Ptr[byte]) {
	q.reads = append(q.reads, read{dst, src})
}

func (q *cpuQueue) launch(l launch) {
	if q.err == nil {
		q.err = parallel.In(q.ctx, l.count, func(i int) error {
			l.host(i)
			return nil
		})
	}
}

func (q *cpuQueue) Wait() error {
	for _, r := range q.reads {
		copy(r.dst, r.src.Slice(len(r.dst)))
	}
	q.reads = nil
	return q.err
}
