package arrowdev

import (
	"cmp"
	"fmt"
	"io"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/host/noteof"
)

// ExportOption is an option of [Batch.Export], [Array.Export] and [ExportStream].
type ExportOption func(*exportSettings)

type exportSettings struct{ cdevice.Options }

func applyExport(options []ExportOption) cdevice.Options {
	var s exportSettings
	for _, option := range options {
		option(&s)
	}
	return s.Options
}

// WithCuDFTypes exports arrays as cuDF needs them, at any depth. By default they are
// exported as they are. These types get another name for the same buffers:
//
//	binary, large binary          string, large string
//	map                           list of structs
//	time32                        int32, in the time's unit
//	time64                        duration
//	date64                        timestamp in milliseconds
//	unsigned dictionary indices   signed ones, if they reach the whole dictionary
//
// The fields of a nullable struct become nullable, and are null wherever it is. A
// dictionary's values are sorted, on the host, and lose their repeats; its indices
// are rewritten to match. Those buffers are new, and the rest are shared.
//
// A fixed-size binary, a large or fixed-size list, a float16, a decimal256, an
// interval, a dictionary that holds nulls, booleans or nested values, a null list or
// string that is not empty, or an array of 2^31 elements or more gives an error that
// names the field and matches [errors.ErrUnsupported].
func WithCuDFTypes() ExportOption {
	return func(s *exportSettings) { s.CuDF = true }
}

// Export hands the batch to another library, without a copy, through the
// [C Device data interface]. It fills the struct ArrowDeviceArray at array with a
// struct array of the columns, and the struct ArrowSchema at schema, unless that
// is nil, with its type.
//
// The consumer must release both, and may do so from any thread and after the
// batch has been released. After an error there is nothing to release.
//
// On a GPU, sync_event points to a CUevent. After the array's release its memory stays until all work
// queued in the device's primary context is done, so the consumer's kernels may still be running. The release
// does not wait for that, unless 1 GiB is pending or the driver is older than CUDA 12.5. A CUDA callback
// must not do it, and it invalidates a graph capture that any thread has under way on the device.
//
// Exporting needs no cgo, but it does need linux/amd64 or linux/arm64 and a build
// without the nogpu tag. Elsewhere the error matches [errors.ErrUnsupported].
//
// [C Device data interface]: https://arrow.apache.org/docs/format/CDeviceDataInterface.html
func (b *Batch) Export(array, schema unsafe.Pointer, options ...ExportOption) error {
	return cdevice.Export(cdevice.OfBatch(b.inner()), applyExport(options), (*cdevice.DeviceArray)(array), (*cdevice.Schema)(schema))
}

// Export is [Batch.Export] for one array.
func (a *Array) Export(array, schema unsafe.Pointer, options ...ExportOption) error {
	return cdevice.Export(cdevice.OfArray(a.inner()), applyExport(options), (*cdevice.DeviceArray)(array), (*cdevice.Schema)(schema))
}

// Reader is what the two kinds of reader in package pqgpu have in common. For its
// current item it also has one of these methods:
//
//	Batch() *Batch                  // on a device
//	RecordBatch() arrow.RecordBatch // on the host, as in any array.RecordReader
type Reader interface {
	Schema() *arrow.Schema
	Next() bool
	Err() error
	Retain()
	Release()
}

// ExportStream fills the struct ArrowDeviceArrayStream at stream with what a reader
// gives, without a copy. Its device type is CPU for records, and for batches CUDA or, if the
// reader has a method Device() Device, what that says. It
// calls Next as the consumer asks, and exports each item as [Batch.Export] does.
//
// The stream retains the reader until the consumer releases it, so release your own
// reference, and keep the reader's file open. Arrays and schemas outlive the stream.
//
// A failed get_next ends the stream, and get_last_error has the error's text. The
// code is ENOMEM if the GPU ran out of memory, ENODEV after a sticky CUDA error,
// ENOSYS for an unsupported feature, EOVERFLOW for a limit, ECANCELED if the read's
// context has ended, a system call's own code, or EIO for damage and anything else.
func ExportStream(reader Reader, stream unsafe.Pointer, options ...ExportOption) error {
	var source cdevice.Source
	batch, record := func() *column.Batch { return nil }, func() arrow.RecordBatch { return nil }
	switch r := reader.(type) {
	case interface{ Batch() *Batch }:
		source.DeviceType, batch = cdevice.DeviceCUDA, func() *column.Batch { return r.Batch().inner() }
		if on, ok := r.(interface{ Device() Device }); ok && on.Device() == CPU() {
			source.DeviceType = cdevice.DeviceCPU
		}
	case interface{ RecordBatch() arrow.RecordBatch }:
		source.DeviceType, record = cdevice.DeviceCPU, r.RecordBatch
	default:
		return fmt.Errorf("%T gives neither batches nor records", reader)
	}
	source.Schema, source.Close = reader.Schema(), reader.Release
	source.Next = func() (*column.Batch, arrow.RecordBatch, error) {
		if !reader.Next() {
			return nil, nil, cmp.Or(noteof.Error(reader.Err()), io.EOF)
		}
		return batch(), record(), nil
	}
	if err := cdevice.ExportStream(source, applyExport(options), (*cdevice.Stream)(stream)); err != nil {
		return err
	}
	reader.Retain()
	return nil
}
