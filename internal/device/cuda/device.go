package cuda

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Values of CUdevice_attribute.
const (
	attributeMultiprocessorCount = 16
	attributeCapabilityMajor     = 75
	attributeCapabilityMinor     = 76
)

// A Device is an open GPU. It uses the primary context, so its addresses are valid in every other
// CUDA library in the process, and it stays open until the process ends.
type Device struct {
	ordinal         int
	name            string
	multiprocessors int32
	capability      version // its compute capability
	driver          version // the CUDA release that its driver is for

	id      int32   // CUdevice
	context uintptr // CUcontext
	module  uintptr // CUmodule
	pool    uintptr // CUmemoryPool

	kernels sync.Map // name -> CUfunction
	done    *Event   // see DoneEvent
	lost    atomic.Bool
	lent    lent
}

var (
	devicesMu sync.Mutex
	devices   = map[int]*Device{}
)

// Count returns the number of GPUs. Where there are none, the error matches [ErrUnavailable].
func Count() (int, error) {
	if err := loadLibraryOnce(); err != nil {
		return 0, err
	}
	var count int32
	err := cuInit.call(0)
	if err == nil {
		err = cuDeviceGetCount.call(uintptr(unsafe.Pointer(&count)))
	}
	switch {
	case err != nil && resultOf(err) != resultNoDevice:
		return 0, fmt.Errorf("%w: the driver does not start (%w); %s", ErrUnavailable, err, startAdvice(err))
	case count == 0:
		return 0, fmt.Errorf("%w: the driver finds no device; "+
			"check nvidia-smi and CUDA_VISIBLE_DEVICES", ErrUnavailable)
	}
	return int(count), nil
}

// Open returns the GPU with the given ordinal, counted from 0, with the kernels loaded. Once it
// has succeeded it returns the same Device every time. After a failure it may be tried again.
func Open(ordinal int) (*Device, error) {
	devicesMu.Lock()
	defer devicesMu.Unlock()
	if d := devices[ordinal]; d != nil {
		return d, nil
	}
	d, err := open(ordinal)
	if err != nil {
		return nil, err
	}
	devices[ordinal] = d
	return d, nil
}

func open(ordinal int) (*Device, error) {
	count, err := Count()
	if err != nil {
		return nil, err
	}
	if ordinal < 0 || ordinal >= count {
		return nil, fmt.Errorf("%w: device %d is out of range; choose from 0 to %d",
			ErrUnavailable, ordinal, count-1)
	}
	d := &Device{ordinal: ordinal}
	for _, step := range []func() error{d.identify, d.checkVersions, d.retainContext, d.loadModule, d.createPool, d.createDoneEvent} {
		if err := step(); err != nil {
			return nil, errors.Join(d.explainOpen(err), d.release())
		}
	}
	return d, nil
}

func (d *Device) identify() error {
	if err := cuDeviceGet.call(uintptr(unsafe.Pointer(&d.id)), uintptr(d.ordinal)); err != nil {
		return err
	}
	var name [256]byte
	err := cuDeviceGetName.call(uintptr(unsafe.Pointer(&name)), uintptr(len(name)-1), uintptr(d.id))
	if err != nil {
		return err
	}
	d.name = goString(&name[0])
	return cmp.Or(
		d.attribute(attributeMultiprocessorCount, &d.multiprocessors),
		d.attribute(attributeCapabilityMajor, &d.capability.major),
		d.attribute(attributeCapabilityMinor, &d.capability.minor))
}

func (d *Device) attribute(attribute uintptr, value *int32) error {
	return cuDeviceGetAttribute.call(uintptr(unsafe.Pointer(value)), attribute, uintptr(d.id))
}

func (d *Device) retainContext() error {
	var context uintptr
	err := cuDevicePrimaryCtxRetain.callRelaxed(uintptr(unsafe.Pointer(&context)), uintptr(d.id))
	if err == nil {
		d.context = context
	}
	return err
}

// release gives back whatever open has acquired so far.
func (d *Device) release() error {
	var errs []error
	if d.done != nil {
		errs = append(errs, d.done.Close())
	}
	if d.pool != 0 {
		errs = append(errs, d.call(cuMemPoolDestroy, d.pool))
	}
	if d.module != 0 {
		errs = append(errs, d.call(cuModuleUnload, d.module))
	}
	if d.context != 0 {
		errs = append(errs, cuDevicePrimaryCtxRelease.callRelaxed(uintptr(d.id)))
	}
	return errors.Join(errs...)
}

// call is [function.call] in the device's context. A context is current on a thread, and
// goroutines move between threads, so it is pushed for this one call; popping it leaves the thread
// as any other CUDA library had it.
//
//go:uintptrescapes
func (d *Device) call(f *function, args ...uintptr) (err error) {
	defer func() { d.noteLoss(err) }()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if err := cuCtxPushCurrent.call(d.context); err != nil {
		return err
	}
	if f.queues {
		err = f.call(args...)
	} else {
		err = f.callRelaxed(args...)
	}
	if popErr := cuCtxPopCurrent.call(uintptr(unsafe.Pointer(new(uintptr)))); err == nil {
		return popErr
	}
	return err
}

// Ordinal returns the number that the device was opened with.
func (d *Device) Ordinal() int { return d.ordinal }

// Name returns the device's product name.
func (d *Device) Name() string { return d.name }

// Multiprocessors returns the number of the device's streaming multiprocessors.
func (d *Device) Multiprocessors() int { return int(d.multiprocessors) }
