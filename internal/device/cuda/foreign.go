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

// SyncAndFree waits for the work queued so far on every stream of the primary context, and then
// calls free. No capture mode allows that wait while one of those streams is being captured: it
// invalidates the capture, and waits for nothing. Free is then left to the next SyncAndFree.
func (d *Device) SyncAndFree(free func()) {
	d.postponed.Lock()
	frees := d.postponed.frees
	d.postponed.frees = nil
	d.postponed.Unlock()
	frees = append(frees, free)

	// After any other failure there is no better time to come, and nobody to report to.
	if r := resultOf(d.sync()); r >= resultCaptureUnsupported && r <= resultCaptureWrongThread {
		d.postponed.Lock()
		defer d.postponed.Unlock()
		d.postponed.frees = append(d.postponed.frees, frees...)
		return
	}
	for _, free := range frees {
		free()
	}
}

func (d *Device) sync() error {
	if cuCtxSynchronize.address == 0 {
		return newDriverError(cuCtxSynchronize, resultNotSupported)
	}
	return d.call(cuCtxSynchronize)
}
