package cuda

import (
	"runtime"
	"unsafe"
)

// This file serves other libraries' work on a device.

// Borrow returns a CUstream of the device's primary context as a Stream, which must not be closed.
func (d *Device) Borrow(handle uintptr) *Stream { return &Stream{device: d, handle: handle} }

// Do calls work on one thread, with the device's context current. The thread keeps its own
// stream capture mode.
func (d *Device) Do(work func() error) (err error) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cuCtxPushCurrent.call(d.context); err != nil {
		d.noteLoss(err)
		return err
	}
	defer func() {
		if popErr := cuCtxPopCurrent.call(uintptr(unsafe.Pointer(new(uintptr)))); err == nil {
			err = popErr
		}
	}()
	return work()
}
