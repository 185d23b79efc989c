package emulator_test

import (
	"errors"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
)

func TestAPinnedCopyHappensWhenItIsWaitedFor(t *testing.T) {
	r := newRig(t, 0)
	pinned, pinnedErr := r.device.AllocPinned(16)
	uploads, streamErr := r.device.NewStream()
	first, firstErr := r.device.NewEvent()
	r.must(errors.Join(pinnedErr, streamErr, firstErr))
	defer func() { r.must(errors.Join(first.Close(), uploads.Close(), r.device.FreePinned(pinned))) }()
	clear(pinned)

	for name, test := range map[string]struct {
		wait func() error
		want [2]uint64
	}{
		"another stream":        {r.stream.Sync, [2]uint64{poisonWord, poisonWord}},
		"its stream":            {uploads.Sync, [2]uint64{0, 0}},
		"an event":              {first.Sync, [2]uint64{0, poisonWord}},
		"an event, in a stream": {func() error { return r.stream.Wait(first) }, [2]uint64{0, poisonWord}},
	} {
		addr := r.alloc(16)
		r.must(errors.Join(uploads.Upload(addr, pinned[:8]), uploads.Record(first), uploads.Upload(addr+8, pinned[8:])))
		r.must(test.wait())
		if got := [2]uint64(r.words(addr, 2)); got != test.want {
			t.Errorf("after waiting for %s: got %#x, want %#x", name, got, test.want)
		}
		r.must(uploads.Sync())
	}
}

func TestMemoryCannotBeFreedBeforeItsCopy(t *testing.T) {
	r := newRig(t, 0)
	pinned, pinnedErr := r.device.AllocPinned(16)
	uploads, streamErr := r.device.NewStream()
	addr, addrErr := r.stream.Alloc(16)
	r.must(errors.Join(pinnedErr, streamErr, addrErr))
	before := emulator.Faults()

	r.must(uploads.Upload(addr+15, pinned[15:]))
	r.mustFail(r.stream.Free(addr), illegal)
	r.mustFail(r.device.FreePinned(pinned), illegal)
	if got := emulator.Faults() - before; got != 2 {
		t.Errorf("counted %d faults, want 2", got)
	}
	r.must(errors.Join(uploads.Sync(), r.stream.Free(addr), r.device.FreePinned(pinned), uploads.Close()))
}
