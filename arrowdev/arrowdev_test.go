package arrowdev

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func eachDevice(t *testing.T, test func(t *testing.T, device Device)) {
	columntest.Each(t, func(t *testing.T, device backend.Device) { test(t, deviceOf(device)) })
}

// tagged returns a record of one column, which has a child and a dictionary.
func tagged() arrow.RecordBatch {
	tags := arrow.ListOf(&arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int16, ValueType: arrow.BinaryTypes.String})
	schema := arrow.NewSchema([]arrow.Field{{Name: "tags", Type: tags, Nullable: true}}, nil)
	const rows = `[{"tags": ["red", "blue"]}, {"tags": null}, {"tags": ["red"]}]`
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	return columntest.Must(record, err)
}

func TestAccessorsDescribeANestedColumn(t *testing.T) {
	record := tagged()
	eachDevice(t, func(t *testing.T, device Device) {
		batch := columntest.Must(Upload(kerneltest.Context(t), device, record))
		defer batch.Release()
		list := batch.Column(0)
		indices := list.Child(0)
		for what, ok := range map[string]bool{
			"batch":      batch.NumRows() == 3 && batch.NumCols() == 1 && batch.Schema().Equal(record.Schema()),
			"device":     batch.Device() == device && indices.Device() == device && list.Buffer(1).Device() == device,
			"list":       list.Len() == 3 && list.NullN() == 1 && list.DataType().ID() == arrow.LIST,
			"list parts": list.NumBuffers() == 2 && list.NumChildren() == 1 && list.Dictionary() == nil,
			"validity":   indices.Buffer(0).Address() == 0 && indices.Buffer(0).Size() == 0,
			"indices":    indices.Buffer(1).Address() != 0 && indices.Buffer(1).Size() == 6,
			"dictionary": string(columntest.Must(indices.Dictionary().Buffer(2).ToHost(kerneltest.Context(t)))) == "redblue",
		} {
			if !ok {
				t.Errorf("wrong %s", what)
			}
		}
	})
}

func TestRetainedPartsOutliveTheirBatch(t *testing.T) {
	record := tagged()
	eachDevice(t, func(t *testing.T, device Device) {
		batch := columntest.Must(Upload(kerneltest.Context(t), device, record))
		batch.Retain()
		batch.Release()
		list := batch.Column(0)
		list.Retain()
		batch.Release()
		if host := columntest.Must(list.ToHost(kerneltest.Context(t), nil)); !array.Equal(host, record.Column(0)) {
			t.Errorf("got %v", host)
		}
		validity := list.Buffer(0)
		validity.Retain()
		list.Release()
		defer validity.Release()
		if got := columntest.Must(validity.ToHost(kerneltest.Context(t))); string(got) != "\x05" {
			t.Errorf("the validity is %08b", got)
		}
	})
}

func TestManyGoroutinesSliceOneBatch(t *testing.T) {
	const goroutines = 8
	record := columntest.Record(100)
	eachDevice(t, func(t *testing.T, device Device) {
		batch := columntest.Must(Upload(kerneltest.Context(t), device, record))
		defer batch.Release()
		var hosts [goroutines]arrow.RecordBatch
		var wg sync.WaitGroup
		for i := range int64(goroutines) {
			wg.Go(func() {
				slice := columntest.Must(batch.Slice(kerneltest.Context(t), i, 90+i))
				defer slice.Release()
				hosts[i] = columntest.Must(slice.ToHost(kerneltest.Context(t), nil))
			})
		}
		wg.Wait()
		for i := range int64(goroutines) {
			columntest.Equal(t, hosts[i], record.NewSlice(i, 90+i))
		}
	})
}

func TestACancelledContext(t *testing.T) {
	batch := columntest.Must(Upload(kerneltest.Context(t), CPU(), tagged()))
	defer batch.Release()
	ctx, cancel := context.WithCancel(kerneltest.Context(t))
	cancel()
	_, upload := Upload(ctx, CPU(), tagged())
	_, slice := batch.Slice(ctx, 0, 1)
	_, toHost := batch.ToHost(ctx, nil)
	for _, err := range []error{upload, slice, toHost} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	}
}

func TestAGPUThatIsNotThere(t *testing.T) {
	for _, ordinal := range []int{-1, 1 << 20} {
		if _, err := GPU(ordinal); !errors.Is(err, ErrNoGPU) {
			t.Errorf("GPU %d: got %v", ordinal, err)
		}
	}
	if CPU() != (Device{}) || CPU().Ordinal() != -1 || CPU().String() != "CPU" {
		t.Errorf("the CPU is %v, with ordinal %d", CPU(), CPU().Ordinal())
	}
}

func TestEveryListedGPUHoldsABatch(t *testing.T) {
	gpus, err := GPUs()
	if errors.Is(err, ErrNoGPU) {
		t.Skip(err)
	}
	if err != nil || len(gpus) == 0 || emulator.Active() && len(gpus) != 2 {
		t.Fatalf("got %v, %v", gpus, err)
	}
	for i, info := range gpus {
		device := columntest.Must(GPU(i))
		if info.Err != nil || info.Ordinal != i || device.Ordinal() != i || info.FreeMemory > info.TotalMemory ||
			info.FreeMemory == 0 || info.Name == "" || !strings.Contains(device.String(), info.Name) {
			t.Errorf("%v is listed as %+v", device, info)
		}
		batch := columntest.Must(Upload(kerneltest.Context(t), device, tagged()))
		slice := columntest.Must(batch.Slice(kerneltest.Context(t), 1, 3))
		columntest.Equal(t, columntest.Must(slice.ToHost(kerneltest.Context(t), nil)), tagged().NewSlice(1, 3))
		slice.Release()
		batch.Release()
	}
}

func TestHandlesShowNoFields(t *testing.T) {
	for _, handle := range []any{Device{}, Batch{}, Array{}, Buffer{}} {
		for field := range reflect.TypeOf(handle).Fields() {
			if field.IsExported() || field.Anonymous {
				t.Errorf("%T shows %s", handle, field.Name)
			}
		}
	}
}
