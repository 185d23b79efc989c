package cuda

import (
	"runtime"
	"unsafe"
)

// While any thread captures a stream into a graph in the global mode, which is PyTorch's default,
// the driver refuses "potentially unsafe" calls on all threads, such as allocations, frees, queries
// and waits, and each refusal invalidates the capture. A thread in the relaxed mode is exempt. That
// is sound for us, since our streams are never captured and never wait for the legacy stream.

const captureModeRelaxed = 2 // CU_STREAM_CAPTURE_MODE_RELAXED

// callRelaxed is [function.call] in the relaxed capture mode. The thread may be a C or Python
// caller's, or go on to run their code, so it gets its own mode back.
//
//go:uintptrescapes
func (f *function) callRelaxed(args ...uintptr) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	mode := int32(captureModeRelaxed)
	// An exchange that fails changes nothing, and the call itself then says what is wrong.
	if cuThreadExchangeStreamCaptureMode.call(uintptr(unsafe.Pointer(&mode))) != nil {
		return f.call(args...)
	}
	err := f.call(args...)
	// The call may have acquired something, so only its own result counts.
	_ = cuThreadExchangeStreamCaptureMode.call(uintptr(unsafe.Pointer(&mode)))
	return err
}

// Capturing reports whether work queued on s would go into a graph, and not run.
func (s *Stream) Capturing() (bool, error) {
	const statusNone = 0 // CU_STREAM_CAPTURE_STATUS_NONE
	var status int32
	err := s.call(cuStreamIsCapturing, s.handle, uintptr(unsafe.Pointer(&status)))
	return status != statusNone, err
}
