// Package backend gives the CPU and a GPU one interface: memory, and queues that
// move bytes and run stages. Everything above it is written once for both.
package backend

import (
	"context"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// PieceSize is the most that one Piece holds. Smaller pieces do not fill the
// link, and larger ones delay the first upload and take longer to pin.
const PieceSize = 4 << 20

// Switches for tests.
var (
	// Isolate gives each part of a Plan a poisoned allocation of its own, so that
	// an overrun cannot hide in its neighbour.
	Isolate atomic.Bool
	// GridLimit, unless it is 0, replaces the cap on the blocks of a launch.
	GridLimit atomic.Int32
)

// Device is the CPU or one GPU.
type Device interface {
	// CUDA returns the GPU, or nil for the CPU.
	CUDA() *cuda.Device
	// Queue returns a queue, which the caller must close.
	Queue() (Queue, error)

	alloc(size int64) (allocation, error)
}

// Queue runs commands in order, at some time up to Wait, which reports the first
// failure among them. Only Borrow and Fill may be called concurrently.
type Queue interface {
	Device() Device

	// Borrow returns host memory for the size bytes at dst, at most PieceSize.
	// A piece that is sent arrives before every command since the last Wait.
	Borrow(dst kernel.Ptr[byte], size int) (Piece, error)
	// Fill borrows, sends and returns memory of any size.
	Fill(dst kernel.Ptr[byte], size int, fill func([]byte) error) error

	// Write copies a small table to the device. It does not keep src. Writes and
	// Zeros with no stage between them must not overlap.
	Write(dst kernel.Ptr[byte], src []byte)
	// Read has filled dst when Wait returns. It sees every command before Wait.
	Read(dst []byte, src kernel.Ptr[byte])
	Zero(dst kernel.Ptr[byte], size int64)
	Wait() error

	// Close drops the commands since the last Wait and lets the device finish.
	// Memory that a queue uses may be released only after Wait or Close.
	Close()

	launch(launch)
}

// Piece is host memory on its way to a device.
type Piece interface {
	// Bytes may be written until Send, and read until Return.
	Bytes() []byte
	// Send starts the copy.
	Send() error
	Return()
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

// Upload sends bytes of any size to the device.
func Upload(q Queue, dst kernel.Ptr[byte], src []byte) error {
	for at := 0; at < len(src); at += PieceSize {
		part := src[at:min(at+PieceSize, len(src))]
		err := q.Fill(dst.Add(int64(at)), len(part), func(piece []byte) error {
			copy(piece, part)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// WithQueue calls work with a queue of its own, unless the context has ended.
func WithQueue[T any](ctx context.Context, device Device, work func(Queue) (T, error)) (none T, err error) {
	if err := ctx.Err(); err != nil {
		return none, err
	}
	q, err := device.Queue()
	if err != nil {
		return none, err
	}
	defer q.Close()
	return work(q)
}
