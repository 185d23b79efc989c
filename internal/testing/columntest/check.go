package columntest

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/emulator"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// Each runs a test on the CPU and then on the GPU, and checks that it leaks nothing.
func Each(t *testing.T, test func(t *testing.T, device backend.Device)) {
	t.Helper()
	t.Run("cpu", func(t *testing.T) { test(t, watch(t, backend.CPU())) })
	t.Run("gpu", func(t *testing.T) { test(t, watch(t, kerneltest.GPU(t))) })
}

// watch fails a test if it leaves anything behind.
func watch(t *testing.T, device backend.Device) backend.Device {
	type usage struct {
		driver         emulator.Counts
		mapped, faults int
	}
	measure := func() usage {
		if err := backend.Drain(device); err != nil {
			t.Error(err)
		}
		return usage{emulator.Live(), kernel.Mapped(), emulator.Faults()}
	}
	before := measure()
	t.Cleanup(func() {
		if after := measure(); after != before {
			t.Errorf("a leak or a kernel fault: %+v before, %+v after", before, after)
		}
	})
	return device
}

// FailEachCall runs work on the emulator again and again, with a failure at each
// driver call in turn. Work must check any result that it gets, and release it.
func FailEachCall(t *testing.T, work func(device backend.Device) error) {
	t.Helper()
	if !emulator.Active() {
		t.Skip("only the emulator can fail a driver call (`make test` runs it)")
	}
	device := watch(t, kerneltest.GPU(t))
	defer emulator.FailCall(0)
	failures := 0
	for n := 1; ; n++ {
		start := emulator.Calls()
		emulator.FailCall(n)
		err := work(device)
		if emulator.Calls()-start < n {
			if err != nil || failures == 0 {
				t.Errorf("%d failures were reported, and the run without one gave %v", failures, err)
			}
			return
		}
		if err != nil {
			failures++
		}
	}
}

// Equal fails the test unless two records have the same schema and values.
func Equal(t *testing.T, got, want arrow.RecordBatch) {
	t.Helper()
	if !got.Schema().Equal(want.Schema()) || !got.Schema().Metadata().Equal(want.Schema().Metadata()) {
		t.Fatalf("got %v\nwant %v", got.Schema(), want.Schema())
	}
	if got.NumRows() != want.NumRows() {
		t.Fatalf("%d rows, want %d", got.NumRows(), want.NumRows())
	}
	for i, a := range got.Columns() {
		if !array.Equal(a, want.Column(i)) {
			t.Errorf("%d rows of %s: the values differ", got.NumRows(), a.DataType())
		}
	}
}

// Promises fails the test unless arrays, and all below them, are laid out as
// column.Array says.
func Promises(t *testing.T, q backend.Queue, arrays ...*column.Array) {
	t.Helper()
	for _, a := range arrays {
		storage := column.Storage(a.Type)
		nulls := int64(0)
		if storage.ID() == arrow.NULL {
			nulls = a.Len
		} else if a.Buffers[0].Data != 0 {
			nulls = a.Len - checkBitmap(t, q, a, a.Buffers[0])
		}
		if a.Nulls != nulls {
			t.Errorf("%s: the null count is %d, want %d", a.Type, a.Nulls, nulls)
		}
		if storage.ID() == arrow.BOOL {
			checkBitmap(t, q, a, a.Buffers[1])
		}
		if _, ok := storage.(arrow.OffsetsDataType); ok {
			checkOffsets(t, q, a, int64(storage.Layout().Buffers[1].ByteWidth))
		}
		Promises(t, q, a.Children...)
		if a.Dictionary != nil {
			Promises(t, q, a.Dictionary)
		}
	}
}

func checkBitmap(t *testing.T, q backend.Queue, a *column.Array, bitmap column.Buffer) (ones int64) {
	t.Helper()
	padded := read(t, q, bitmap.Data, (a.Len+511)/512*64)
	if bitmap.Address(a.Device)%64 != 0 || bitmap.Size != (a.Len+7)/8 {
		t.Errorf("%s: a bitmap of %d bits has %d bytes at %#x", a.Type, a.Len, bitmap.Size, bitmap.Address(a.Device))
	}
	for i := range 8 * len(padded) {
		if bitutil.BitIsSet(padded, i) {
			if ones++; int64(i) >= a.Len {
				t.Fatalf("%s: bit %d is set in a bitmap of %d bits", a.Type, i, a.Len)
			}
		}
	}
	return ones
}

func checkOffsets(t *testing.T, q backend.Queue, a *column.Array, width int64) {
	t.Helper()
	offset := func(i int64) int64 {
		data := read(t, q, a.Buffers[1].Data.Add(i*width), width)
		return int64(binary.LittleEndian.Uint64(append(data, 0, 0, 0, 0)))
	}
	extent := a.Buffers[len(a.Buffers)-1].Size
	if len(a.Children) > 0 {
		extent = a.Children[0].Len
	}
	if first, last := offset(0), offset(a.Len); first != 0 || last != extent || a.Buffers[1].Size != (a.Len+1)*width {
		t.Errorf("%s: %d bytes of offsets run from %d to %d, over %d elements", a.Type, a.Buffers[1].Size, first, last, extent)
	}
}

func read(t *testing.T, q backend.Queue, src kernel.Ptr[byte], size int64) []byte {
	t.Helper()
	data := backend.Read(q, src, int(size))
	if err := q.Wait(); err != nil {
		t.Fatal(err)
	}
	return data
}

// Must returns a result, and panics on an error, which fails the test.
func Must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

// EachQueue is Each for a test that needs only a queue.
func EachQueue(t *testing.T, test func(t *testing.T, q backend.Queue)) {
	t.Helper()
	Each(t, func(t *testing.T, device backend.Device) {
		q := Must(device.Queue(kerneltest.Context(t)))
		defer q.Close()
		test(t, q)
	})
}

// Holds fails the test unless a batch keeps its Promises and has a record's values.
func Holds(t *testing.T, q backend.Queue, batch *column.Batch, want arrow.RecordBatch) {
	t.Helper()
	Promises(t, q, batch.Columns...)
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	got := Must(hostcopy.Download(q, batch, mem))
	defer got.Release()
	Equal(t, got, want)
}

// FromJSON returns the array that a JSON list spells.
func FromJSON(t arrow.DataType, json string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(json))
	return Must(a, err)
}
