package cuda

import "sync"

// lent is memory that another library has given back, and that its kernels may still read.
type lent struct {
	mu        sync.Mutex
	postponed []func() // that have no event yet
	queue     []pendingFree
	bytes     int64         // of the queue
	drained   chan struct{} // closed when the queue is empty; nil if it is
}

type pendingFree struct {
	after *Event
	frees []func()
	bytes int64
}

// mostPendingBytes bounds how far a caller may run ahead of its kernels.
const mostPendingBytes = 1 << 30

// FreeAfterWork calls free, which frees some bytes, once the work queued so far on every stream of the primary context
// is done. It does not wait for that, unless much memory is pending or the driver is older than CUDA 12.5.
//
// No capture mode allows this while one of those streams is being captured: it invalidates the capture, and free is
// left to the next call. So the event is recorded here, and not later, when the caller may have begun a capture.
func (d *Device) FreeAfterWork(bytes int64, free func()) {
	l := &d.lent
	l.mu.Lock()
	p := pendingFree{frees: append(l.postponed, free), bytes: bytes}
	l.postponed = nil
	l.mu.Unlock()

	var err error
	p.after, err = d.afterWork()
	if r := resultOf(err); r >= resultCaptureUnsupported && r <= resultCaptureWrongThread {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.postponed = append(l.postponed, p.frees...)
	} else if p.after == nil || p.after.Done() { // After any other failure there is no better time to come.
		p.finish()
	} else if l.add(p) > mostPendingBytes {
		d.AwaitFrees()
	}
}

// afterWork returns an event for all work so far, or else waits for that work and returns nil.
func (d *Device) afterWork() (*Event, error) {
	if cuCtxRecordEvent.address != 0 {
		if event, err := d.NewSleepingEvent(); err == nil {
			if d.call(cuCtxRecordEvent, d.context, event.Handle()) == nil {
				return event, nil
			}
			_ = event.Close()
		}
	}
	if cuCtxSynchronize.address == 0 {
		return nil, newDriverError(cuCtxSynchronize, resultNotSupported)
	}
	return nil, d.call(cuCtxSynchronize)
}

func (p pendingFree) finish() {
	if p.after != nil {
		_ = p.after.Close()
	}
	for _, free := range p.frees {
		free()
	}
}

// add returns the bytes that are then pending.
func (l *lent) add(p pendingFree) int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queue, l.bytes = append(l.queue, p), l.bytes+p.bytes; l.drained == nil {
		l.drained = make(chan struct{})
		go l.drain()
	}
	return l.bytes
}

func (l *lent) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.queue) > 0 {
		p := l.queue[0]
		l.queue[0], l.queue = pendingFree{}, l.queue[1:]
		l.mu.Unlock()
		_ = p.after.Sync() // A kernel's fault ends all work in the context, and its owner's next call reports it.
		p.finish()
		l.mu.Lock()
		l.bytes -= p.bytes
	}
	close(l.drained)
	l.drained = nil
}

// AwaitFrees returns once no call to [Device.FreeAfterWork] waits for an event, and reports whether any did.
func (d *Device) AwaitFrees() bool {
	d.lent.mu.Lock()
	drained := d.lent.drained
	d.lent.mu.Unlock()
	if drained != nil {
		<-drained
	}
	return drained != nil
}
