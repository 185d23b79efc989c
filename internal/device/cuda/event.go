package cuda

import (
	"errors"
	"sync/atomic"
	"time"
	"unsafe"
)

// Values of CUevent_flags.
const (
	eventDefault       = 0
	eventBlockingSync  = 1
	eventDisableTiming = 2
)

// An Event marks a point in a stream: see [Stream.Record]. Until it is recorded it counts as done.
type Event struct {
	device *Device
	handle atomic.Uintptr // 0 once closed, which the driver refuses with an error
}

// NewEvent returns an event for ordering work. It keeps no time, which makes it cheaper.
func (d *Device) NewEvent() (*Event, error) { return d.newEvent(eventDisableTiming) }

// NewSleepingEvent is NewEvent for an event whose Sync sleeps. Every other Sync spins, which
// returns sooner but takes a core.
func (d *Device) NewSleepingEvent() (*Event, error) {
	return d.newEvent(eventDisableTiming | eventBlockingSync)
}

// NewTimer returns an event that can also be used with [Event.Since].
func (d *Device) NewTimer() (*Event, error) { return d.newEvent(eventDefault) }

// DoneEvent returns one that is never recorded, and so always done. It is the device's, and must not be closed.
func (d *Device) DoneEvent() *Event { return d.done }

func (d *Device) createDoneEvent() (err error) {
	d.done, err = d.NewEvent()
	return err
}

func (d *Device) newEvent(flags uintptr) (*Event, error) {
	var handle uintptr
	if err := d.call(cuEventCreate, uintptr(unsafe.Pointer(&handle)), flags); err != nil {
		return nil, err
	}
	e := &Event{device: d}
	e.handle.Store(handle)
	return e, nil
}

// Sync returns when the work that e stands for is done.
func (e *Event) Sync() error { return e.device.call(cuEventSynchronize, e.Handle()) }

// Done reports whether the work that e stands for has ended. In a lost context all work has, so
// polling ends too; Sync tells whether the work succeeded.
func (e *Event) Done() bool {
	err := e.device.call(cuEventQuery, e.Handle())
	return err == nil || errors.Is(err, ErrContextLost)
}

// Since returns the device's time from start to e. Both must be timers, recorded and done.
func (e *Event) Since(start *Event) (time.Duration, error) {
	var milliseconds float32
	err := e.device.call(cuEventElapsedTime, uintptr(unsafe.Pointer(&milliseconds)),
		start.Handle(), e.Handle())
	if err != nil {
		return 0, err
	}
	return time.Duration(float64(milliseconds) * float64(time.Millisecond)), nil
}

// Close destroys the event; streams that already wait for it still do. Closing it again does
// nothing.
func (e *Event) Close() error {
	handle := e.handle.Swap(0)
	if handle == 0 {
		return nil
	}
	return e.device.call(cuEventDestroy, handle)
}

// Handle returns the CUevent, which is also a cudaEvent_t, or 0 once the event is closed.
func (e *Event) Handle() uintptr { return e.handle.Load() }
