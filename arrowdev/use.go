package arrowdev

import (
	"cmp"
	"errors"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// unfinished has a place for each use whose work may still be running. Without a
// bound, slow kernels would let a loop over a file keep all of it in memory.
var unfinished = make(chan struct{}, 8)

var errCapturing = errors.New("the stream is being captured into a graph; " +
	"in place of Use, retain the batch for as long as the graph may run")

// Use lends the batch to your kernels on stream, a CUstream or cudaStream_t of the device's
// primary context. It calls launch on one thread with that context current. The memory then stays until the work that
// launch queued on stream is done, so the batch may be released at once.
//
// Use returns without waiting for that work, unless several earlier uses are still
// running. On the CPU it only calls launch.
//
// A stream that is being captured is refused, and its capture goes on: the graph
// would read the batch at times that Use cannot know.
func (b *Batch) Use(stream uintptr, launch func() error) error {
	return use(b.inner().Device, b.inner().Block, stream, launch)
}

// Use is [Batch.Use] for a tensor, which may have memory of its own.
func (t *Tensor) Use(stream uintptr, launch func() error) error {
	return use(t.inner.Device, t.inner.Block, stream, launch)
}

func use(device backend.Device, block *backend.Block, stream uintptr, launch func() error) error {
	gpu, ok := backend.CUDA(device)
	if !ok {
		return launch()
	}
	return gpu.Do(func() (err error) {
		borrowed := gpu.Borrow(stream)
		if capturing, err := borrowed.Capturing(); capturing || err != nil {
			return cmp.Or(err, errCapturing)
		}
		block.Retain()
		// Even a launch that fails may have queued work.
		defer func() { err = errors.Join(err, releaseAfter(block, gpu, borrowed)) }()
		return launch()
	})
}

// releaseAfter drops a reference once the work queued on a stream so far is done.
func releaseAfter(b *backend.Block, gpu *cuda.Device, stream *cuda.Stream) error {
	done, err := gpu.NewSleepingEvent()
	if err == nil {
		if err = stream.Record(done); err != nil {
			err = errors.Join(err, done.Close())
		}
	}
	if err != nil {
		defer b.Release()
		return errors.Join(err, stream.Sync())
	}
	unfinished <- struct{}{}
	go func() {
		// A kernel's fault ends all work in the context, and its owner's next call reports it.
		_ = errors.Join(done.Sync(), done.Close())
		b.Release()
		<-unfinished
	}()
	return nil
}
