package cuda

import (
	"sync/atomic"
	"unsafe"
)

const streamNonBlocking = 1 // CU_STREAM_NON_BLOCKING: never waits for the default stream

// A Stream is a queue of work for a device, which runs in order. Its methods only queue the work,
// unless they say otherwise. Several goroutines may use it at once, until one closes it.
type Stream struct {
	device *Device
	handle uintptr
	closed atomic.Bool
}

// NewStream returns a stream that runs independently of all others.
func (d *Device) NewStream() (*Stream, error) {
	s := &Stream{device: d}
	if err := d.call(cuStreamCreate, uintptr(unsafe.Pointer(&s.handle)), streamNonBlocking); err != nil {
		return nil, err
	}
	return s, nil
}

// call is [Device.call], but keeps a destroyed handle from the driver, which would crash on it.
//
//go:uintptrescapes
func (s *Stream) call(f *function, args ...uintptr) error {
	if s.closed.Load() {
		return errStreamClosed
	}
	return s.device.call(f, args...)
}

// Upload copies src to the device. It must stay reachable and unchanged until the stream has done
// the copy. Unless it is pinned the call may block, but the driver does not promise to.
func (s *Stream) Upload(dst uint64, src []byte) error {
	if len(src) == 0 {
		return nil
	}
	return s.call(cuMemcpyHtoDAsync, uintptr(dst), uintptr(unsafe.Pointer(&src[0])),
		uintptr(len(src)), s.handle)
}

// Download fills dst from the device. It must stay reachable and unread until the stream has done
// the copy. Unless it is pinned the call may block, but the driver does not promise to.
func (s *Stream) Download(dst []byte, src uint64) error {
	if len(dst) == 0 {
		return nil
	}
	return s.call(cuMemcpyDtoHAsync, uintptr(unsafe.Pointer(&dst[0])), uintptr(src),
		uintptr(len(dst)), s.handle)
}

// Copy copies n bytes within the device. The two ranges must not overlap.
func (s *Stream) Copy(dst, src uint64, n int64) error {
	if n == 0 {
		return nil
	}
	return s.call(cuMemcpyDtoDAsync, uintptr(dst), uintptr(src), uintptr(n), s.handle)
}

// Zero clears n bytes on the device.
func (s *Stream) Zero(addr uint64, n int64) error {
	if n == 0 {
		return nil
	}
	return s.call(cuMemsetD8Async, uintptr(addr), 0, uintptr(n), s.handle)
}

// Record makes e stand for all the work queued on s so far.
func (s *Stream) Record(e *Event) error { return s.call(cuEventRecord, e.Handle(), s.handle) }

// Wait holds back work queued on s from now on until the work that e now stands for is done.
func (s *Stream) Wait(e *Event) error { return s.call(cuStreamWaitEvent, s.handle, e.Handle(), 0) }

// Sync returns when all the work queued so far is done.
func (s *Stream) Sync() error { return s.call(cuStreamSynchronize, s.handle) }

// Close destroys the stream without waiting; work already queued still runs. Closing it again does
// nothing.
func (s *Stream) Close() error {
	if s.closed.Swap(true) {
		return nil
	}
	return s.device.call(cuStreamDestroy, s.handle)
}

// Handle returns the CUstream, which is also a cudaStream_t.
func (s *Stream) Handle() uintptr { return s.handle }
