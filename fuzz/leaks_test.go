package fuzz

import (
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// What exists in the emulator when the backend's pools are empty, and as they now are.
var drained, pooled emulator.Counts

// watchLeaks fails a test if it leaves anything behind.
// Refilling the pools takes longer than most executions, so they are emptied only when
// something has grown, to tell their growth from a leak.
func watchLeaks(t *testing.T) {
	if emulator.Active() && emulator.Live() != pooled {
		drained = drain(t)
		fillPools(t)
	}
	mapped := kernel.Mapped()
	t.Cleanup(func() {
		if n := kernel.Mapped() - mapped; n != 0 {
			t.Errorf("%d buffers leak on the CPU", n)
		}
		if emulator.Live() == pooled {
			return
		}
		if left := drain(t); left != drained {
			t.Errorf("leak on the GPU: %+v before, %+v after", drained, left)
		}
	})
}

func drain(t *testing.T) emulator.Counts {
	if err := backend.Drain(gpu); err != nil {
		t.Fatal(err)
	}
	return emulator.Live()
}

// fillPools reads until the pools stop growing.
func fillPools(t *testing.T) {
	const mostReads = 100 // A leak never stops.
	data := testfile.Column(testfile.Required("n", types.Int32), testfile.PlainPage[int32](1)).Bytes()
	for range mostReads {
		pooled = emulator.Live()
		if _, err := compare(kerneltest.Context(t), data, 0); err != nil {
			t.Fatal(err)
		}
		if emulator.Live() == pooled {
			return
		}
	}
	t.Fatalf("every read leaks on the GPU: %+v", pooled)
}
