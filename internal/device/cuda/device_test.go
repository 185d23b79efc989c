package cuda

import (
	"errors"
	"runtime"
	"strings"
	"testing"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// openStream returns a stream on the first GPU, real or emulated, or skips the test.
func openStream(tb testing.TB) (*Device, *Stream) {
	tb.Helper()
	if _, err := Count(); err != nil {
		tb.Skip(err)
	}
	d, err := Open(0)
	must(tb, err)
	s, err := d.NewStream()
	must(tb, err)
	tb.Cleanup(func() { must(tb, errors.Join(s.Sync(), s.Close())) })
	return d, s
}

func needEmulator(t *testing.T) {
	t.Helper()
	if !emulator.Active() {
		t.Skip(`the emulator is not on LD_LIBRARY_PATH; run "make test"`)
	}
}

func TestOpenWithoutAGPU(t *testing.T) {
	_, countErr := Count()
	if countErr == nil {
		t.Skip("there is a GPU")
	}
	_, openErr := Open(0)
	if !errors.Is(countErr, ErrUnavailable) || !errors.Is(openErr, ErrUnavailable) {
		t.Errorf("got %q and %q, want ErrUnavailable", countErr, openErr)
	}
}

func TestOpenOrdinalOutOfRange(t *testing.T) {
	count, err := Count()
	if err != nil {
		t.Skip(err)
	}
	for _, ordinal := range []int{-1, count} {
		_, err := Open(ordinal)
		if !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "out of range") {
			t.Errorf("Open(%d) = %v, want ErrUnavailable", ordinal, err)
		}
	}
}

func TestOpenTwice(t *testing.T) {
	d, _ := openStream(t)
	if again, err := Open(0); again != d {
		t.Errorf("got another device, error %v", err)
	}
	if d.Ordinal() != 0 || d.Name() == "" || d.Multiprocessors() < 1 {
		t.Errorf("device %d is %q with %d multiprocessors", d.Ordinal(), d.Name(), d.Multiprocessors())
	}
}

func TestOpenFailingAtEachCall(t *testing.T) {
	needEmulator(t)
	before, start := emulator.Live(), emulator.Calls()
	d, err := open(1)
	must(t, err)
	calls := emulator.Calls() - start
	if emulator.Live() == before {
		t.Fatal("the emulator does not count what an open device holds")
	}
	must(t, d.release())

	for n := 1; n <= calls; n++ {
		emulator.FailCall(n)
		if _, err := Open(1); err == nil || !strings.Contains(err.Error(), "CUDA_ERROR_UNKNOWN") {
			t.Fatalf("call %d failed, but Open returned %v", n, err)
		}
		if got := emulator.Live(); got != before {
			t.Fatalf("call %d failed and left %+v, want %+v", n, got, before)
		}
	}
	d, err = Open(1)
	must(t, err)
	delete(devices, 1)
	must(t, d.release())
}

func TestCallsLeaveTheThreadWithoutAContext(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	d, _ := openStream(t)
	_, _, err := d.Memory()
	must(t, err)
	var free, total int64
	err = cuMemGetInfo.call(uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	if err == nil || err.Error() != "cuMemGetInfo: CUDA_ERROR_INVALID_CONTEXT" {
		t.Errorf("a call outside the context returned %v", err)
	}
}

func TestCallsKeepAnotherLibrarysContext(t *testing.T) {
	needEmulator(t) // for its second device
	_, s := openStream(t)
	other, err := open(1)
	must(t, err)
	defer func() { must(t, other.release()) }()

	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	must(t, cuCtxPushCurrent.call(other.context))
	must(t, s.Sync())
	var current uintptr
	must(t, cuCtxPopCurrent.call(uintptr(unsafe.Pointer(&current))))
	if current != other.context {
		t.Errorf("the context is %#x, want %#x", current, other.context)
	}
}

func TestMoreMemoryThanExists(t *testing.T) {
	d, s := openStream(t)
	free, total, err := d.Memory()
	if err != nil || free <= 0 || free > total {
		t.Fatalf("%d of %d bytes are free, error %v", free, total, err)
	}
	_, err = s.Alloc(2 * total)
	if !errors.Is(err, ErrOutOfMemory) || !strings.Contains(err.Error(), "cuMemAllocFromPoolAsync") {
		t.Errorf("got %v, want ErrOutOfMemory", err)
	}
}

func TestPoolPeakResets(t *testing.T) {
	d, s := openStream(t)
	const size = 8 << 20
	base, _, err := d.PoolUsage()
	must(t, err)
	expect := func(wantUsed, wantPeak int64) {
		t.Helper()
		must(t, s.Sync())
		used, peak, err := d.PoolUsage()
		if err != nil || used-base != wantUsed || peak-base != wantPeak {
			t.Errorf("used %d, peak %d, error %v; want %d and %d",
				used-base, peak-base, err, wantUsed, wantPeak)
		}
	}
	kept, keptErr := s.Alloc(size)
	freed, freedErr := s.Alloc(size)
	must(t, errors.Join(keptErr, freedErr, s.Free(freed)))
	expect(size, 2*size)
	expect(size, size)
	must(t, errors.Join(s.Free(kept), s.Sync(), d.Trim(0)))
}
