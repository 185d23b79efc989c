package floor

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

const (
	// A thread reads into one slot of the ring while its other is being uploaded.
	slotsPerThread = 2

	// A larger file wraps around in the device buffer, so that any file fits on any GPU.
	maxTarget = 1 << 30
)

// An uploader is what moving a file needs, made once and outside the timing.
type uploader struct {
	device   *cuda.Device
	fileSize int64
	ring     []byte // pinned
	threads  []*thread

	target     uint64 // the device buffer
	targetSize int64  // a multiple of maxBuffer
}

// A thread has a stream of its own.
type thread struct {
	stream   *cuda.Stream
	uploaded []*cuda.Event // for each slot
}

// open makes the uploader. Call close even if it fails.
func (u *uploader) open(device *cuda.Device, fileSize int64) (err error) {
	u.device, u.fileSize = device, fileSize
	if u.ring, err = device.AllocPinned(maxThreads * slotsPerThread * maxBuffer); err != nil {
		return err
	}
	for range maxThreads {
		if err := u.addThread(); err != nil {
			return err
		}
	}
	u.targetSize = min(max((fileSize/maxBuffer+1)*maxBuffer, int64(len(u.ring))), maxTarget)
	if u.target, err = u.threads[0].stream.Alloc(u.targetSize); err != nil {
		return err
	}
	return u.threads[0].stream.Sync()
}

func (u *uploader) addThread() error {
	stream, err := u.device.NewStream()
	if err != nil {
		return err
	}
	t := &thread{stream: stream}
	u.threads = append(u.threads, t)
	for range slotsPerThread {
		event, err := u.device.NewEvent()
		if err != nil {
			return err
		}
		t.uploaded = append(t.uploaded, event)
	}
	return nil
}

func (u *uploader) close() (err error) {
	if u.target != 0 {
		err = u.threads[0].stream.Free(u.target)
	}
	for _, t := range u.threads {
		err = errors.Join(err, t.stream.Sync(), t.stream.Close())
		for _, event := range t.uploaded {
			err = errors.Join(err, event.Close())
		}
	}
	if u.ring != nil {
		err = errors.Join(err, u.device.FreePinned(u.ring))
	}
	return err
}

// copyRing uploads the whole ring in one copy.
func (u *uploader) copyRing() error {
	stream := u.threads[0].stream
	return errors.Join(stream.Upload(u.target, u.ring), stream.Sync())
}

// move opens the file, and returns once all of it has reached the device.
func (u *uploader) move(ctx context.Context, path string, s Setting) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()

	var claimed atomic.Int64
	var threads sync.WaitGroup
	errs := make([]error, min(int64(s.Threads), u.fileSize/s.Buffer+1))
	for i := range errs {
		slots := u.ring[int64(i)*slotsPerThread*s.Buffer:][:slotsPerThread*s.Buffer]
		threads.Go(func() {
			t := u.threads[i]
			errs[i] = errors.Join(u.pump(ctx, file, t, slots, &claimed), t.stream.Sync())
		})
	}
	threads.Wait()
	return errors.Join(errs...)
}

// pump claims ranges of the file until there are none, and uploads each through the next slot.
func (u *uploader) pump(ctx context.Context, file *os.File, t *thread, slots []byte, claimed *atomic.Int64) error {
	size := int64(len(slots)) / slotsPerThread
	for slot := int64(0); ctx.Err() == nil; slot = (slot + 1) % slotsPerThread {
		offset := claimed.Add(size) - size
		if offset >= u.fileSize {
			break
		}
		if err := t.uploaded[slot].Sync(); err != nil {
			return err
		}
		data := slots[slot*size:][:min(size, u.fileSize-offset)]
		if _, err := file.ReadAt(data, offset); err != nil {
			return err
		}
		if err := t.stream.Upload(u.target+uint64(offset%u.targetSize), data); err != nil {
			return err
		}
		if err := t.stream.Record(t.uploaded[slot]); err != nil {
			return err
		}
	}
	return ctx.Err()
}
