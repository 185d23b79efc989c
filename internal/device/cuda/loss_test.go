package cuda

import (
	"errors"
	"os"
	"os/exec"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

// A real context never comes back, so the test runs in a process of its own.
func TestCleanUpAfterAKernelsFault(t *testing.T) {
	const inChild = "PQGPU_TEST_LOSES_CONTEXT"
	if os.Getenv(inChild) != "" {
		cleanUpAfterAFault(t)
		return
	}
	openStream(t)
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
	child.Env = append(os.Environ(), inChild+"=1")
	if output, err := child.CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, output)
	}
}

func cleanUpAfterAFault(t *testing.T) {
	d, err := Open(0)
	must(t, err)
	s, streamErr := d.NewStream()
	event, eventErr := d.NewSleepingEvent()
	pinned, pinnedErr := d.AllocPinned(8)
	must(t, errors.Join(streamErr, eventErr, pinnedErr))
	addr, err := s.Alloc(8)
	must(t, err)

	const nowhere = 256
	err = s.Launch("bits_count", 1, 256, nowhere, 1)
	emulator.LoseContext(d, 0) // There a fault fails only its own launch.
	if err = errors.Join(err, s.Download(pinned, addr), s.Record(event), s.Sync()); !errors.Is(err, ErrContextLost) || !d.Lost() {
		t.Fatalf("got %v, and Lost is %t", err, d.Lost())
	}
	_, allocErr := s.Alloc(1 << 30)
	for call, err := range map[string]error{"Alloc": allocErr, "Stream.Sync": s.Sync(), "Event.Sync": event.Sync()} {
		if !errors.Is(err, ErrContextLost) {
			t.Errorf("%s returned %v", call, err)
		}
	}
	freed := false
	if d.FreeAfterWork(0, func() { freed = true }); !freed || !event.Done() {
		t.Errorf("freed is %t, and Done is %t", freed, event.Done())
	}
	t.Log(s.Free(addr), d.Trim(0), d.FreePinned(pinned), event.Close(), s.Close()) // They need only return.
	if _, err := open(0); !errors.Is(err, ErrContextLost) || !errors.Is(err, ErrUnavailable) {
		t.Errorf("opening the device again returned %v", err)
	}
}

func TestOnlyAStickyErrorLosesOnlyItsDevice(t *testing.T) {
	needEmulator(t)
	d, s := openStream(t)
	other, err := open(1)
	must(t, err)
	defer func() { must(t, other.release()) }()
	defer emulator.RestoreContext(d)

	_, tooLarge := s.Alloc(1 << 50)
	emulator.FailCall(1)
	if err := errors.Join(tooLarge, s.Sync()); errors.Is(err, ErrContextLost) || d.Lost() {
		t.Errorf("the context is lost after %v", err)
	}
	emulator.LoseContext(d, 2)
	must(t, errors.Join(s.Sync(), s.Sync()))
	for range 2 {
		if err := s.Sync(); !errors.Is(err, ErrContextLost) || !d.Lost() {
			t.Errorf("got %v, and Lost is %t", err, d.Lost())
		}
	}
	if err := other.Trim(0); err != nil || other.Lost() {
		t.Errorf("the other device returned %v, and Lost is %t", err, other.Lost())
	}
	emulator.RestoreContext(d)
	if err := s.Sync(); err != nil || d.Lost() {
		t.Errorf("once restored: got %v, and Lost is %t", err, d.Lost())
	}
}
