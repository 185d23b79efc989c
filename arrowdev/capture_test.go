//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev_test

import (
	"strings"
	"testing"
	"time"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/host/recycle"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// duringCapture runs work while this thread captures a stream of GPU 0 in the global
// mode, as PyTorch does, and fails the test if that invalidates the capture.
func duringCapture(t *testing.T, work func(captured uintptr)) {
	t.Helper()
	gpu, _ := backend.CUDA(kerneltest.GPU(t))
	stream := columntest.Must(gpu.NewStream())
	defer stream.Close()
	var begin func(stream uintptr, mode int32) int32
	var end func(stream uintptr, graph *uintptr) int32
	var destroy func(graph uintptr) int32
	driver := columntest.Must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW))
	purego.RegisterLibFunc(&begin, driver, "cuStreamBeginCapture_v2")
	purego.RegisterLibFunc(&end, driver, "cuStreamEndCapture")
	purego.RegisterLibFunc(&destroy, driver, "cuGraphDestroy")

	check(gpu.Do(func() error {
		const global = 0
		if result := begin(stream.Handle(), global); result != 0 {
			t.Fatalf("the capture began with CUDA error %d", result)
		}
		defer func() {
			var graph uintptr
			if result := end(stream.Handle(), &graph); result != 0 || destroy(graph) != 0 {
				t.Errorf("the capture ended with CUDA error %d", result)
			}
		}()
		work(stream.Handle())
		return nil
	}))
}

func TestACaptureOutlivesAReadAndThePoolsTrim(t *testing.T) {
	gpu, _ := backend.CUDA(kerneltest.GPU(t))
	other := columntest.Must(gpu.NewStream())
	defer other.Close()
	file := columntest.Must(pqgpu.Open(kerneltest.Context(t), "../testdata/sample.parquet"))
	defer file.Close()
	var out cdevice.DeviceArray
	duringCapture(t, func(uintptr) {
		reader := columntest.Must(file.Batches(kerneltest.Context(t)))
		for reader.Next() {
			batch := reader.Batch()
			columntest.Must(batch.ToHost(kerneltest.Context(t), nil)).Release()
			columntest.Must(batch.Slice(kerneltest.Context(t), 1, 3)).Release()
			check(batch.Use(other.Handle(), func() error { return nil }))
			if batch.Export(nil, nil) == nil { // One that fails has no consumer to wait for.
				t.Error("a nil pointer: no error")
			}
			if out.Array.Release == 0 {
				check(batch.Export(unsafe.Pointer(&out), nil))
			}
		}
		check(reader.Err())
		reader.Release()
		if !testing.Short() {
			time.Sleep(2*recycle.Period + time.Second)
		}
	})
	purego.SyscallN(out.Array.Release, uintptr(unsafe.Pointer(&out)))
}

func TestUseRefusesACapturedStream(t *testing.T) {
	kerneltest.GPU(t)
	batch := columntest.Must(arrowdev.Upload(kerneltest.Context(t), columntest.Must(arrowdev.GPU(0)), columntest.Record(1)))
	defer batch.Release()
	duringCapture(t, func(captured uintptr) {
		err := batch.Use(captured, func() error {
			t.Error("the launch ran")
			return nil
		})
		if err == nil || !strings.Contains(err.Error(), "being captured") {
			t.Errorf("got %v", err)
		}
	})
}
