//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev_test

import (
	"errors"
	"syscall"
	"testing"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Clean-up that hangs or spins shows as the test's timeout.
func TestTheContextIsLostAtEachCallOfAReadAndItsHandOffs(t *testing.T) {
	file := columntest.Must(pqgpu.Open(kerneltest.Context(t), "../testdata/sample.parquet"))
	defer file.Close()
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		gpu, _ := backend.CUDA(device)
		if gpu == nil || !emulator.Active() {
			t.Skip("only the emulator can lose a context and get it back")
		}
		kerneltest.Check(t, backend.Checks{}) // With isolated buffers most calls would be allocations.
		for calls, lost := 0, true; lost; calls++ {
			emulator.LoseContext(gpu, calls)
			err := readAndHandOff(t, file)
			arrowdev.FinishUses()
			lost = gpu.Lost()
			emulator.RestoreContext(gpu)
			// There is no error if only clean-up met the loss.
			if err != nil && (!lost || !errors.Is(err, cuda.ErrContextLost) || cdevice.Errno(err, 0) != syscall.ENODEV) ||
				err == nil && calls == 0 {
				t.Fatalf("after %d calls: got %v, and Lost is %t", calls, err, lost)
			}
		}
	})
}

func readAndHandOff(t *testing.T, file *pqgpu.File) error {
	reader, err := file.Batches(kerneltest.Context(t))
	if err != nil {
		return err
	}
	defer reader.Release()
	for reader.Next() {
		batch := reader.Batch()
		record, err := batch.ToHost(kerneltest.Context(t), nil)
		if err != nil {
			return err
		}
		record.Release()
		var out cdevice.DeviceArray
		if err := batch.Export(unsafe.Pointer(&out), nil); err != nil {
			return err
		}
		purego.SyscallN(out.Array.Release, uintptr(unsafe.Pointer(&out)))
		if err := batch.Use(0, func() error { return nil }); err != nil {
			return err
		}
	}
	return reader.Err()
}
