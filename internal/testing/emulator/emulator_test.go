package emulator_test

import (
	"errors"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

const unknown = "CUDA_ERROR_UNKNOWN"

func TestLiveCountsEachKind(t *testing.T) {
	r := newRig(t, 1)
	before := emulator.Live()
	addr, addrErr := r.stream.Alloc(100)
	pinned, pinnedErr := r.device.AllocPinned(1)
	event, eventErr := r.device.NewEvent()
	stream, streamErr := r.device.NewStream()
	r.must(errors.Join(addrErr, pinnedErr, eventErr, streamErr))

	want := before
	want.Allocations++
	want.Bytes += 100
	want.Pinned++
	want.Events++
	want.Streams++
	if got := emulator.Live(); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	r.must(errors.Join(r.stream.Free(addr), r.device.FreePinned(pinned), event.Close(), stream.Close()))
	if got := emulator.Live(); got != before {
		t.Errorf("after freeing: got %+v, want %+v", got, before)
	}
}

func TestFailCallFailsOnlyThatCall(t *testing.T) {
	r := newRig(t, 0)
	before := emulator.Calls()
	emulator.FailCall(2)
	r.must(r.stream.Sync())
	r.mustFail(r.stream.Sync(), unknown)
	r.must(r.stream.Sync())
	if got := emulator.Calls() - before; got != 3 {
		t.Errorf("counted %d calls, want 3", got)
	}

	emulator.FailCall(1)
	emulator.FailCall(0)
	r.must(r.stream.Sync())
}

func TestFailedCallsLeakNothing(t *testing.T) {
	r := newRig(t, 0)
	before := emulator.Live()
	emulator.FailCall(1)
	_, err := r.stream.Alloc(1)
	r.mustFail(err, unknown)

	addr, err := r.stream.Alloc(1)
	r.must(err)
	emulator.FailCall(1)
	r.mustFail(r.stream.Free(addr), unknown)
	if got := emulator.Live(); got != before {
		t.Errorf("got %+v, want %+v", got, before)
	}
}

func TestLimitMemoryToTheByte(t *testing.T) {
	r := newRig(t, 0)
	emulator.LimitMemory(1000)
	defer emulator.LimitMemory(0)
	r.alloc(600)
	if free, total, err := r.device.Memory(); free != 400 || total != 1000 || err != nil {
		t.Errorf("%d of %d bytes are free, error %v; want 400 of 1000", free, total, err)
	}
	if _, err := r.stream.Alloc(401); !errors.Is(err, cuda.ErrOutOfMemory) {
		t.Errorf("got %v, want ErrOutOfMemory", err)
	}
	r.alloc(400)
}
