//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// reader gives some batches of tagged, and then whatever its end does.
type reader struct {
	device      Device
	batches     int
	end         func() (*Batch, error)
	reads, refs int
	current     *Batch
	err         error
}

func (r *reader) Schema() *arrow.Schema { return tagged().Schema() }
func (r *reader) Err() error            { return r.err }
func (r *reader) Retain()               { r.refs++ }

func (r *reader) Next() bool {
	r.drop()
	if r.reads++; r.reads <= r.batches {
		r.current, r.err = Upload(context.Background(), r.device, tagged())
	} else if r.end != nil {
		r.current, r.err = r.end()
	}
	return r.current != nil
}

func (r *reader) Release() {
	r.refs--
	r.drop()
}

func (r *reader) drop() {
	if r.current != nil {
		r.current.Release()
	}
	r.current = nil
}

type batchReader struct{ *reader }

func (r batchReader) Batch() *Batch { return r.current }

type recordReader struct{ *reader }

func (r recordReader) RecordBatch() arrow.RecordBatch {
	return columntest.Must(r.current.ToHost(context.Background(), nil))
}

func failWith(err error) func() (*Batch, error) {
	return func() (*Batch, error) { return nil, err }
}

func (r *reader) export(t *testing.T) *cdevice.Stream {
	t.Helper()
	if r.device == CPU() {
		return exportStream(t, recordReader{r})
	}
	return exportStream(t, batchReader{r})
}

func exportStream(t *testing.T, r Reader, options ...ExportOption) *cdevice.Stream {
	t.Helper()
	stream := new(cdevice.Stream)
	if err := ExportStream(r, unsafe.Pointer(stream), options...); err != nil {
		t.Fatal(err)
	}
	return stream
}

// get calls get_schema or get_next, and after a failure get_last_error.
func get[T any](stream *cdevice.Stream, function uintptr, out *T) (syscall.Errno, string) {
	code, _, _ := purego.SyscallN(function, uintptr(unsafe.Pointer(stream)), uintptr(unsafe.Pointer(out)))
	if int32(code) == 0 {
		return 0, ""
	}
	var lastError func(*cdevice.Stream) string
	purego.RegisterFunc(&lastError, stream.GetLastError)
	return syscall.Errno(int32(code)), lastError(stream)
}

func TestAStreamReadsOnDemandAndItsArraysOutliveIt(t *testing.T) {
	noExportsLeft(t)
	eachDevice(t, func(t *testing.T, device Device) {
		r := &reader{device: device, batches: 1}
		stream := r.export(t)
		var schema cdevice.Schema
		if code, text := get(stream, stream.GetSchema, &schema); code != 0 || r.reads != 0 {
			t.Fatalf("get_schema gave %v %q, after %d reads", code, text, r.reads)
		}
		var batch cdevice.DeviceArray
		if code, text := get(stream, stream.GetNext, &batch); code != 0 || batch.DeviceType != stream.DeviceType {
			t.Fatalf("get_next gave %v %q, and %+v", code, text, batch)
		}
		for range 2 {
			end := batch
			if code, _ := get(stream, stream.GetNext, &end); code != 0 || end.Array.Release != 0 {
				t.Errorf("the end is %v, and %+v", code, end)
			}
		}
		call(stream.Release, stream)
		if stream.Release != 0 || r.reads != 2 || r.refs != 0 {
			t.Errorf("after release: %+v", r)
		}
		if (*batch.Array.Children).NullCount != 1 || goString((*schema.Children).Name) != "tags" {
			t.Error("the results changed with the stream's release")
		}
		call(batch.Array.Release, &batch.Array)
		call(schema.Release, &schema)
	})
}

func TestAStreamsFailureHasACodeAndATextAndStays(t *testing.T) {
	noExportsLeft(t)
	for _, c := range []struct {
		end  func() (*Batch, error)
		code syscall.Errno
		text string
	}{
		{failWith(errors.New("page\x00 \xff7")), syscall.EIO, "page\uFFFD \uFFFD7"},
		{failWith(fmt.Errorf("cut short: %w", io.EOF)), syscall.EIO, "cut short"},
		{failWith(fmt.Errorf("batch 2: %w", cuda.ErrOutOfMemory)), syscall.ENOMEM, "batch 2"},
		{failWith(fmt.Errorf("LZO: %w", errors.ErrUnsupported)), syscall.ENOSYS, "LZO"},
		{failWith(&pages.UnsupportedError{Feature: "LZO"}), syscall.ENOSYS, "LZO"},
		{failWith(&pages.LimitError{Option: "WithLimits"}), syscall.EOVERFLOW, "WithLimits"},
		{failWith(fmt.Errorf("read: %w", syscall.ESTALE)), syscall.ESTALE, "read"},
		{failWith(context.Canceled), syscall.ECANCELED, "canceled"},
		{func() (*Batch, error) { panic("oops") }, syscall.EIO, "oops"},
		{func() (*Batch, error) { return Upload(kerneltest.Context(t), CPU(), columntest.Record(1)) }, syscall.EIO, "has the fields"},
	} {
		r := &reader{end: c.end}
		stream := r.export(t)
		for range 2 {
			var out cdevice.DeviceArray
			if code, text := get(stream, stream.GetNext, &out); code != c.code || !strings.Contains(text, c.text) || r.reads != 1 {
				t.Errorf("got %v %q after %d reads, want %v %q", code, text, r.reads, c.code, c.text)
			}
		}
		call(stream.Release, stream)
	}
}

func TestAGPUStreamRefusesACPUBatch(t *testing.T) {
	noExportsLeft(t)
	r := &reader{device: deviceOf(kerneltest.GPU(t)), end: func() (*Batch, error) { return Upload(kerneltest.Context(t), CPU(), tagged()) }}
	stream := r.export(t)
	defer call(stream.Release, stream)
	if code, text := get(stream, stream.GetNext, new(cdevice.DeviceArray)); code != syscall.EIO || !strings.Contains(text, "device") {
		t.Errorf("got %v %q", code, text)
	}
}

func TestAStreamAndNullPointers(t *testing.T) {
	noExportsLeft(t)
	r := &reader{}
	if err := ExportStream(recordReader{r}, nil); err == nil || r.refs != 0 {
		t.Errorf("got %v, and %d references", err, r.refs)
	}
	if err := ExportStream(r, unsafe.Pointer(new(cdevice.Stream))); err == nil || r.refs != 0 {
		t.Errorf("a reader of nothing: got %v, and %d references", err, r.refs)
	}
	stream := r.export(t)
	defer call(stream.Release, stream)
	for _, function := range []uintptr{stream.GetSchema, stream.GetNext} {
		if code, text := get[byte](stream, function, nil); code != syscall.EINVAL || !strings.Contains(text, "null") || r.reads != 0 {
			t.Errorf("got %v %q after %d reads", code, text, r.reads)
		}
	}
}

func TestACConsumerMovesAndReleasesOnItsOwnThreads(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		t.Skip(err)
	}
	library := filepath.Join(t.TempDir(), "consumer.so")
	cc := exec.Command("cc", "-shared", "-fPIC", "-pthread", "-I../cmd/libpqgpu", "-o", library, "testdata/consumer.c")
	if output, err := cc.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	var countRows func(*cdevice.Stream) int64
	purego.RegisterLibFunc(&countRows, columntest.Must(purego.Dlopen(library, purego.RTLD_NOW)), "count_rows")

	noExportsLeft(t)
	eachDevice(t, func(t *testing.T, device Device) {
		r := &reader{device: device, batches: 5}
		if rows := countRows(r.export(t)); rows != 15 || r.refs != 0 {
			t.Errorf("%d rows, and %d references", rows, r.refs)
		}
	})
}

func TestARecordsStreamCopiesNothing(t *testing.T) {
	noExportsLeft(t)
	record := tagged().NewSlice(1, 3)
	stream := exportStream(t, columntest.Must(array.NewRecordReader(record.Schema(), []arrow.RecordBatch{record})))
	defer call(stream.Release, stream)
	var out cdevice.DeviceArray
	if code, text := get(stream, stream.GetNext, &out); code != 0 {
		t.Fatal(text)
	}
	defer call(out.Array.Release, &out.Array)
	got, offsets := *out.Array.Children, record.Column(0).Data().Buffers()[1].Bytes()
	if out.DeviceType != cdevice.DeviceCPU || out.SyncEvent != nil || got.Offset != 1 || got.Length != 2 ||
		unsafe.Slice(got.Buffers, 2)[1] != uintptr(unsafe.Pointer(&offsets[0])) {
		t.Errorf("got %+v, with the column %+v", out, *got)
	}
}

func TestAStreamOfListViewsIsRefusedAtOnce(t *testing.T) {
	noExportsLeft(t)
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: arrow.ListViewOf(arrow.BinaryTypes.String)}}, nil)
	stream := cdevice.Stream{Release: 1}
	err := ExportStream(columntest.Must(array.NewRecordReader(schema, nil)), unsafe.Pointer(&stream))
	if !errors.Is(err, errors.ErrUnsupported) || stream.Release != 0 {
		t.Errorf("got %v, and %+v", err, stream)
	}
}
