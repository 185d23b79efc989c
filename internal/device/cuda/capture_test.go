package cuda

import (
	"errors"
	"runtime"
	"testing"
	"unsafe"
)

var (
	cuStreamBeginCapture = declareQueuing("cuStreamBeginCapture_v2")
	cuStreamEndCapture   = declareQueuing("cuStreamEndCapture")
	cuGraphDestroy       = declare("cuGraphDestroy")
)

const captureModeGlobal, captureModeThreadLocal = 0, 1

// duringCapture runs work while this thread captures a stream in the global mode, and returns how
// the capture ended.
func duringCapture(t *testing.T, work func(captured *Stream)) (err error) {
	t.Helper()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, s := openStream(t)
	must(t, s.call(cuStreamBeginCapture, s.handle, captureModeGlobal))
	defer func() {
		var graph uintptr
		if err = s.call(cuStreamEndCapture, s.handle, uintptr(unsafe.Pointer(&graph))); err == nil {
			err = d.call(cuGraphDestroy, graph)
		}
	}()
	work(s)
	return nil
}

// onAnotherThread is for a goroutine that is locked to its own.
func onAnotherThread(work func() error) error {
	done := make(chan error)
	go func() { done <- work() }()
	return <-done
}

func TestACaptureOutlivesEachKindOfCall(t *testing.T) {
	d, s := openStream(t)
	var (
		addr       uint64
		pinned     []byte
		stream     *Stream
		start, end *Event
		second     *Device
	)
	steps := []struct {
		name string
		call func() error
	}{
		{"NewStream", func() (err error) { stream, err = d.NewStream(); return }},
		{"NewTimer", func() (err error) { start, err = d.NewTimer(); return }},
		{"another NewTimer", func() (err error) { end, err = d.NewTimer(); return }},
		{"AllocPinned", func() (err error) { pinned, err = d.AllocPinned(64); return }},
		{"Alloc", func() (err error) { addr, err = s.Alloc(64 << 20); return }},
		{"Record", func() error { return errors.Join(s.Record(start), s.Record(end)) }},
		{"Wait", func() error { return stream.Wait(end) }},
		{"Zero", func() error { return s.Zero(addr, 64) }},
		{"Copy", func() error { return s.Copy(addr+64, addr, 64) }},
		{"Download", func() error { return s.Download(pinned, addr) }},
		{"Upload", func() error { return s.Upload(addr, pinned) }},
		{"Launch", func() error { return s.Launch("bits_count", 1, 256, addr, 0) }},
		{"Event.Done", func() error { end.Done(); return nil }},
		{"Event.Sync", func() error { return end.Sync() }},
		{"Event.Since", func() error { _, err := end.Since(start); return err }},
		{"Free", func() error { return s.Free(addr) }},
		{"Stream.Sync", s.Sync},
		{"Trim", func() error { return d.Trim(0) }},
		{"Memory", func() error { _, _, err := d.Memory(); return err }},
		{"PoolUsage", func() error { _, _, err := d.PoolUsage(); return err }},
		{"Close", func() error { return errors.Join(start.Close(), end.Close(), stream.Close()) }},
		{"FreePinned", func() error { return d.FreePinned(pinned) }},
		{"open", func() (err error) { second, err = open(0); return }},
		{"release", func() error { return second.release() }},
	}
	for thread, on := range map[string]func(func() error) error{
		"another thread":       onAnotherThread,
		"the capturing thread": func(call func() error) error { return call() },
	} {
		for _, step := range steps {
			var callErr error
			if err := duringCapture(t, func(*Stream) { callErr = on(step.call) }); err != nil || callErr != nil {
				t.Errorf("%s on %s returned %v, and the capture %v", step.name, thread, callErr, err)
			}
			must(t, callErr) // Later steps need its result.
		}
	}
}

// This shows that the driver under the test above does refuse such calls.
func TestACallThatIsNotRelaxedInvalidatesACapture(t *testing.T) {
	d, s := openStream(t)
	err := duringCapture(t, func(*Stream) {
		_ = onAnotherThread(func() error {
			return d.Do(func() error { return cuStreamSynchronize.call(s.handle) })
		})
	})
	if err == nil {
		t.Error("the capture is still valid")
	}
}

func TestAThreadKeepsItsCaptureMode(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, s := openStream(t)
	exchange := func(mode int32) int32 {
		must(t, d.Do(func() error { return cuThreadExchangeStreamCaptureMode.call(uintptr(unsafe.Pointer(&mode))) }))
		return mode
	}
	defer exchange(captureModeGlobal)
	for _, want := range []int32{captureModeGlobal, captureModeThreadLocal, captureModeRelaxed} {
		exchange(want)
		must(t, s.Sync())
		if _, err := s.Alloc(1 << 50); err == nil {
			t.Fatal("a call that should fail did not")
		}
		if got := exchange(want); got != want {
			t.Errorf("the mode is %d, want %d", got, want)
		}
	}
}

func TestAFreeIsPostponedWhileTheContextCannotBeWaitedFor(t *testing.T) {
	d, _ := openStream(t)
	freed := 0
	free := func() { freed++ }
	err := duringCapture(t, func(*Stream) {
		d.FreeAfterWork(0, free)
		d.FreeAfterWork(0, free)
	})
	if err == nil || freed != 0 {
		t.Errorf("%d frees ran during the capture, which ended with %v", freed, err)
	}
	if d.FreeAfterWork(0, free); freed != 3 {
		t.Errorf("%d frees ran after the capture, want 3", freed)
	}
}
