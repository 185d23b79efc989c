package backend

import (
	"errors"
	"slices"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// backlog is how many waiting copies keep PCIe busy. With that many, it is better to wait for
// one than to pin another buffer, which stops all driver calls for milliseconds.
const backlog = 8

// ring lends out pinned buffers, and uses as few as keep PCIe busy. A few stay in
// the processor's cache, where they fill faster, and those that are never needed are
// never pinned.
type ring struct {
	device *cuda.Device
	count  int

	mu       sync.Mutex
	returned sync.Cond
	idle     []*slot // last used last
	busy     []*slot // oldest copy first
}

type slot struct {
	ring   *ring
	data   []byte
	copied *cuda.Event // marks the end of the last copy that used data
	busy   bool        // that copy may still be running
	used   bool        // since the last trim
}

func newRing(device *cuda.Device, count int) *ring {
	r := &ring{device: device, count: count}
	r.returned.L = &r.mu
	for range count {
		r.idle = append(r.idle, &slot{ring: r})
	}
	return r
}

// borrow waits for a buffer of StagingSize that no copy is using.
func (r *ring) borrow() (*slot, error) {
	s := r.take()
	s.used = true
	err := s.settle()
	if err == nil && s.data == nil {
		s.data, err = r.device.AllocPinned(StagingSize)
	}
	if err == nil && s.copied == nil {
		s.copied, err = r.device.NewEvent()
	}
	if err != nil {
		s.Return()
		return nil, err
	}
	return s, nil
}

func (r *ring) take() (s *slot) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for len(r.idle)+len(r.busy) == 0 {
		r.returned.Wait()
	}
	if last := len(r.idle) - 1; last >= 0 && (r.idle[last].data != nil || len(r.busy) < backlog) {
		s, r.idle = r.idle[last], r.idle[:last]
		return s
	}
	return r.takeOldest()
}

// lent returns how many buffers borrowers have.
func (r *ring) lent() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.count - len(r.idle) - len(r.busy)
}

// takeOldest needs the lock, and returns nil if no buffer is busy.
func (r *ring) takeOldest() *slot {
	if len(r.busy) == 0 {
		return nil
	}
	s := r.busy[0]
	r.busy = slices.Delete(r.busy, 0, 1)
	return s
}

// Return gives the buffer back. It also finds those whose copies have ended, so that
// borrowers seldom call the driver.
func (s *slot) Return() {
	r := s.ring
	r.mu.Lock()
	defer r.mu.Unlock()
	defer r.returned.Broadcast()
	for oldest := r.takeOldest(); oldest != nil; oldest = r.takeOldest() {
		r.mu.Unlock()
		oldest.busy = !oldest.copied.Done()
		r.mu.Lock()
		if oldest.busy {
			r.busy = slices.Insert(r.busy, 0, oldest)
			break
		}
		r.idle = append(r.idle, oldest)
	}
	if s.busy {
		r.busy = append(r.busy, s)
	} else {
		r.idle = append(r.idle, s)
	}
}

// trim unpins the buffers that nobody has borrowed since the last trim.
func (r *ring) trim() (err error) {
	r.mu.Lock()
	var unused [][]byte
	for _, s := range slices.Concat(r.idle, r.busy) {
		if !s.used && s.data != nil && (!s.busy || s.copied.Done()) {
			unused, s.data = append(unused, s.data), nil
		}
		s.used = false
	}
	r.mu.Unlock()
	for _, data := range unused {
		err = errors.Join(err, r.device.FreePinned(data))
	}
	return err
}

func (r *ring) drain() (err error) {
	slots := make([]*slot, r.count)
	for i := range slots {
		slots[i] = r.take()
	}
	for _, s := range slots {
		err = errors.Join(err, s.settle(), r.device.FreePinned(s.data))
		if s.copied != nil {
			err = errors.Join(err, s.copied.Close())
		}
		*s = slot{ring: r}
		s.Return()
	}
	return err
}

// guard keeps the buffer from its next borrower until the stream's work so far
// is done.
func (s *slot) guard(stream *cuda.Stream) error {
	err := stream.Record(s.copied)
	if err != nil {
		insist(stream.Sync)
	}
	s.busy = err == nil
	return err
}

// settle waits for the buffer's last copy.
func (s *slot) settle() error {
	if !s.busy {
		return nil
	}
	err := s.copied.Sync()
	s.busy = err != nil
	return err
}
