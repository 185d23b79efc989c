//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev_test

import (
	"context"
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/arrowdev"
	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

func ExampleBatch_Use() {
	batch := orders()
	defer batch.Release()
	const stream = 0 // or any CUstream of the primary context

	check(batch.Use(stream, func() error {
		ids := batch.Column(0)
		return launchSum(stream, ids.Buffer(1).Address(), ids.Len())
	}))
	// Output: summing 8 values
}

func ExampleExportStream() {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	check(err)
	defer file.Close()
	var stream cdevice.Stream // with cgo, a C.struct_ArrowDeviceArrayStream

	reader, err := file.Records(ctx) // or file.Batches, for a stream in GPU memory
	check(err)
	defer reader.Release()
	check(arrowdev.ExportStream(reader, unsafe.Pointer(&stream), arrowdev.WithCuDFTypes()))

	fmt.Println(countRows(&stream), "rows")
	// Output: 8 rows
}

// orders returns the sample's first batch, on a GPU if there is one.
func orders() *arrowdev.Batch {
	ctx := context.Background()
	file, err := pqgpu.Open(ctx, "../testdata/sample.parquet")
	check(err)
	defer file.Close()
	reader, err := file.Records(ctx)
	check(err)
	defer reader.Release()
	reader.Next()
	check(reader.Err())
	device, _ := arrowdev.GPU(0) // The zero Device is the CPU.
	batch, err := arrowdev.Upload(ctx, device, reader.RecordBatch())
	check(err)
	return batch
}

// launchSum stands for a call to cuLaunchKernel. Package pqcu has a real one.
func launchSum(stream, values uintptr, count int64) error {
	_, err := fmt.Println("summing", count, "values")
	return err
}

// countRows stands for a consumer in C.
func countRows(stream *cdevice.Stream) (rows int64) {
	defer func() { purego.SyscallN(stream.Release, uintptr(unsafe.Pointer(stream))) }()
	for {
		batch := new(cdevice.DeviceArray)
		purego.SyscallN(stream.GetNext, uintptr(unsafe.Pointer(stream)), uintptr(unsafe.Pointer(batch)))
		if batch.Array.Release == 0 {
			return rows
		}
		rows += batch.Array.Length
		purego.SyscallN(batch.Array.Release, uintptr(unsafe.Pointer(batch)))
	}
}
