package cuda

import "sync"

// lent is memory that another library has given back, and that its kernels may still read.
type lent struct {
	mu        sync.Mutex
	postponed []func() // that have no event yet
	queue     []pendingFree
	bytes     int64         // of the queue
	last      chan struct{} // that of the queue's last entry, or nil once all are freed
}

type pendingFree struct {
	after *Event
	frees []func()
	bytes int64
	freed chan struct{}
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
	if l.last == nil {
		go l.drain()
	}
	p.freed = make(chan struct{})
	l.queue, l.bytes, l.last = append(l.queue, p), l.bytes+p.bytes, p.freed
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
		close(p.freed)
	}
	l.last = nil
}

// AwaitFrees returns once the calls to [Device.FreeAfterWork] so far that wait for an event are done, and reports whether there were any.
func (d *Device) AwaitFrees() bool {
	d.lent.mu.Lock()
	last := d.lent.last
	d.lent.mu.Unlock()
	if last != nil {
		<-last
	}
	return last != nil
}
