//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev

import (
	"runtime"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/ebitengine/purego"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// noExportsLeft fails a test that ends with a struct still to be released.
func noExportsLeft(t *testing.T) {
	before := cdevice.Live()
	t.Cleanup(func() {
		if left := cdevice.Live() - before; left != 0 {
			t.Errorf("%d exported structs were not released", left)
		}
	})
}

// call calls a C function pointer as a consumer does.
func call[T any](function uintptr, self *T) { purego.SyscallN(function, uintptr(unsafe.Pointer(self))) }

func goString(s *byte) string {
	n := 0
	for unsafe.Slice(s, n+1)[n] != 0 {
		n++
	}
	return string(unsafe.Slice(s, n))
}

func export(t *testing.T, batch *Batch) (*cdevice.DeviceArray, *cdevice.Schema) {
	t.Helper()
	out, schema := new(cdevice.DeviceArray), new(cdevice.Schema)
	if err := batch.Export(unsafe.Pointer(out), unsafe.Pointer(schema)); err != nil {
		t.Fatal(err)
	}
	return out, schema
}

func checkExported(t *testing.T, got *cdevice.Array, want *Array) {
	t.Helper()
	var addresses []uintptr
	for i := range want.NumBuffers() {
		addresses = append(addresses, want.Buffer(i).Address())
	}
	if schema.IsView(want.DataType()) { // The last buffer has the sizes of the data buffers, on the host.
		last := &unsafe.Slice(got.Buffers, got.NumBuffers)[got.NumBuffers-1]
		for i, size := range unsafe.Slice(*(**int64)(unsafe.Pointer(last)), got.NumBuffers-3) {
			if size != want.Buffer(2+i).Size() {
				t.Errorf("data buffer %d is said to have %d bytes", i, size)
			}
		}
		addresses = append(addresses, *last)
	}
	if got.Length != want.Len() || got.NullCount != want.NullN() || got.Offset != 0 || got.Release == 0 ||
		got.Buffers == nil || !slices.Equal(unsafe.Slice(got.Buffers, got.NumBuffers), addresses) ||
		got.NumChildren != int64(want.NumChildren()) || (got.Dictionary == nil) != (want.Dictionary() == nil) {
		t.Fatalf("%s is exported as %+v", want.DataType(), *got)
	}
	for i, child := range unsafe.Slice(got.Children, got.NumChildren) {
		checkExported(t, child, want.Child(i))
	}
	if got.Dictionary != nil {
		checkExported(t, got.Dictionary, want.Dictionary())
	}
}

func TestExportPointsToTheBatchsOwnBuffers(t *testing.T) {
	noExportsLeft(t)
	eachDevice(t, func(t *testing.T, device Device) {
		batch := columntest.Must(Upload(kerneltest.Context(t), device, columntest.Record(20)))
		defer batch.Release()
		out, schema := export(t, batch)
		root := &out.Array
		if root.Length != 20 || root.NullCount != 0 || root.NumBuffers != 1 || *root.Buffers != 0 ||
			root.NumChildren != int64(batch.NumCols()) || out.DeviceID != int64(device.Ordinal()) {
			t.Fatalf("got %+v", *out)
		}
		for i, child := range unsafe.Slice(root.Children, root.NumChildren) {
			checkExported(t, child, batch.Column(i))
		}
		if device == CPU() && (out.DeviceType != cdevice.DeviceCPU || out.SyncEvent != nil) {
			t.Errorf("got %+v", *out)
		}
		if device != CPU() && (out.DeviceType != cdevice.DeviceCUDA || !isEvent(*out.SyncEvent)) {
			t.Errorf("got %+v", *out)
		}
		call(root.Release, root)
		call(schema.Release, schema)
		if root.Release != 0 || schema.Release != 0 {
			t.Error("a released struct is not marked so")
		}
	})
}

// isEvent waits for a handle on GPU 0 through the driver, as a consumer would.
func isEvent(handle uintptr) bool {
	driver := columntest.Must(purego.Dlopen("libcuda.so.1", purego.RTLD_NOW))
	cu := func(name string) uintptr { return columntest.Must(purego.Dlsym(driver, name)) }
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	context := new(uintptr)
	call(cu("cuDevicePrimaryCtxRetain"), context)
	defer purego.SyscallN(cu("cuDevicePrimaryCtxRelease_v2"), 0)
	purego.SyscallN(cu("cuCtxPushCurrent_v2"), *context)
	defer call(cu("cuCtxPopCurrent_v2"), context)
	result, _, _ := purego.SyscallN(cu("cuEventSynchronize"), handle)
	return uint32(result) == 0
}

func TestAMovedDictionaryAloneKeepsItsMemory(t *testing.T) {
	noExportsLeft(t)
	eachDevice(t, func(t *testing.T, device Device) {
		batch := columntest.Must(Upload(kerneltest.Context(t), device, tagged()))
		text := batch.Column(0).Child(0).Dictionary().Buffer(2)
		out, schema := export(t, batch)
		batch.Release()

		dictionary, field := (*(*out.Array.Children).Children).Dictionary, *schema.Children
		movedDictionary, movedField := *dictionary, *field
		dictionary.Release, field.Release = 0, 0
		call(out.Array.Release, &out.Array)
		call(schema.Release, schema)
		runtime.GC()

		if got := columntest.Must(text.ToHost(kerneltest.Context(t))); string(got) != "redblue" {
			t.Errorf("the dictionary holds %q", got)
		}
		if name, item := goString(movedField.Name), goString((*movedField.Children).Dictionary.Format); name != "tags" || item != "u" {
			t.Errorf("the field is %q, of %q", name, item)
		}
		call(movedDictionary.Release, &movedDictionary)
		call(movedField.Release, &movedField)
	})
}

func TestAChildWithTheConsumersOwnCallback(t *testing.T) {
	noExportsLeft(t)
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), tagged()))
	defer batch.Release()
	out, schema := export(t, batch)
	call(schema.Release, schema)

	child, calls := *out.Array.Children, 0
	original := child.Release
	child.Release = purego.NewCallback(func(a *cdevice.Array) {
		calls++
		call(original, a)
	})
	call(out.Array.Release, &out.Array)
	if calls != 1 {
		t.Errorf("the callback ran %d times", calls)
	}
}

// oneField returns an empty batch.
func oneField(t *testing.T, field arrow.Field) *Batch {
	record := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{field}, nil)).NewRecordBatch()
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), record))
	t.Cleanup(batch.Release)
	return batch
}

func TestAnExtensionReplacesStaleMetadata(t *testing.T) {
	noExportsLeft(t)
	stale := arrow.NewMetadata([]string{"ARROW:extension:name", "k"}, []string{"old", "\x00"})
	out, schema := export(t, oneField(t, arrow.Field{Name: "id", Type: extensions.NewUUIDType(), Metadata: stale}))
	defer call(out.Array.Release, &out.Array)
	defer call(schema.Release, schema)

	const want = "\x03\x00\x00\x00" + "\x01\x00\x00\x00k" + "\x01\x00\x00\x00\x00" +
		"\x14\x00\x00\x00ARROW:extension:name" + "\x0a\x00\x00\x00arrow.uuid" +
		"\x18\x00\x00\x00ARROW:extension:metadata" + "\x00\x00\x00\x00"
	field := *schema.Children
	if got := unsafe.String(field.Metadata, len(want)); got != want || goString(field.Format) != "w:16" || field.Flags != 0 {
		t.Errorf("got format %q, flags %d and metadata %q", goString(field.Format), field.Flags, got)
	}
	if schema.Metadata != nil {
		t.Error("a schema without metadata has a pointer to some")
	}
}

func TestFieldsThatCCannotDescribe(t *testing.T) {
	noExportsLeft(t)
	for want, field := range map[string]arrow.Field{
		`"a\x00b"`:    {Name: "a\x00b", Type: arrow.Null},
		`"\xff"`:      {Name: "s", Type: arrow.StructOf(arrow.Field{Name: "\xff", Type: arrow.Null})},
		`"tss:U\x00"`: {Name: "t", Type: &arrow.TimestampType{TimeZone: "U\x00"}},
		"time32[ns]":  {Name: "t", Type: &arrow.Time32Type{Unit: arrow.Nanosecond}},
	} {
		var out cdevice.DeviceArray
		var schema cdevice.Schema
		err := oneField(t, field).Export(unsafe.Pointer(&out), unsafe.Pointer(&schema))
		if err == nil || !strings.Contains(err.Error(), want) || out.Array.Release != 0 || schema.Release != 0 {
			t.Errorf("got %v, want an error that has %s, and nothing to release", err, want)
		}
	}
	if oneField(t, arrow.Field{Type: arrow.Null}).Export(nil, nil) == nil {
		t.Error("a nil pointer: no error")
	}
}

func TestADriverFailureDuringExportLeaksNothing(t *testing.T) {
	noExportsLeft(t)
	columntest.FailEachCall(t, func(device backend.Device) error {
		a, err := UploadArray(kerneltest.Context(t), deviceOf(device), tagged().Column(0))
		if err != nil {
			return err
		}
		defer a.Release()
		var out cdevice.DeviceArray
		if err := a.Export(unsafe.Pointer(&out), nil); err != nil {
			return err
		}
		checkExported(t, &out.Array, a)
		call(out.Array.Release, &out.Array)
		return nil
	})
}
