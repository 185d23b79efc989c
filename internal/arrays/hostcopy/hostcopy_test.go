package hostcopy_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/arrays/slice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
)

func TestEveryTypeSurvivesUploadAndDownload(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for _, rows := range []int{0, 1, 64, 513} {
			record := columntest.Record(rows)
			for _, host := range []arrow.RecordBatch{record, record.NewSlice(int64(rows/3), int64(rows/2))} {
				batch := columntest.Must(hostcopy.Upload(q, host))
				columntest.Holds(t, q, batch, host)
				batch.Block.Release()
			}
		}
	})
}

func TestUploadEmptyStringsWithoutBuffers(t *testing.T) {
	host := array.MakeFromData(array.NewData(arrow.BinaryTypes.String, 0, make([]*memory.Buffer, 3), nil, 0, 0))
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		a := columntest.Must(hostcopy.UploadArray(q, host))
		defer a.Block.Release()
		columntest.Promises(t, q, a)
	})
}

// withData is an array that arrow-go has not checked.
type withData struct {
	arrow.Array
	data arrow.ArrayData
}

func (a withData) Data() arrow.ArrayData { return a.data }
func (a withData) Len() int              { return a.data.Len() }

func TestUploadRefusesMalformedArrays(t *testing.T) {
	ints := func(values ...int32) *memory.Buffer { return memory.NewBufferBytes(arrow.GetBytes(values)) }
	data := func(t arrow.DataType, length int, buffers ...*memory.Buffer) *array.Data {
		return array.NewData(t, length, buffers, nil, 0, 0)
	}
	number, text := arrow.PrimitiveTypes.Int32, arrow.BinaryTypes.String
	child := []arrow.ArrayData{data(number, 1, nil, ints(7))}
	for want, bad := range map[string]arrow.ArrayData{
		"has 4 bytes, and needs 8":    data(number, 2, nil, ints(1)),
		"has 4 bytes, and needs 5":    data(arrow.FixedWidthTypes.Boolean, 33, nil, ints(1)),
		"has 4 bytes, and needs 9":    data(text, 1, nil, ints(0, 9), ints(1)),
		"is 1, which is below 3":      data(text, 2, nil, ints(0, 3, 1), ints(1)),
		"is -1, which is below 0":     data(text, 1, nil, ints(-1, 3), ints(1)),
		"points outside":              data(arrow.BinaryTypes.StringView, 1, nil, ints(13, 0, 0, 4), ints(1, 2, 3, 4)),
		"has no dictionary":           data(&arrow.DictionaryType{IndexType: number, ValueType: text}, 1, nil, ints(0)),
		"has 1 elements, and needs 2": array.NewData(arrow.ListOf(number), 1, []*memory.Buffer{nil, ints(0, 2)}, child, 0, 0),
	} {
		_, err := hostcopy.UploadArray(columntest.Must(backend.CPU().Queue(t.Context())), withData{data: bad})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestUploadNamesAColumnOfListViews(t *testing.T) {
	views := columntest.FromJSON(arrow.ListViewOf(arrow.BinaryTypes.String), `[["a"]]`)
	schema := arrow.NewSchema([]arrow.Field{{Name: "note", Type: views.DataType()}}, nil)
	_, err := hostcopy.Upload(columntest.Must(backend.CPU().Queue(t.Context())), array.NewRecordBatch(schema, []arrow.Array{views}, 1))
	if !errors.Is(err, errors.ErrUnsupported) || !strings.Contains(err.Error(), `"note"`) {
		t.Errorf("got %v", err)
	}
}

func TestDownloadSharesArrowBuffersAndOutlivesTheBlock(t *testing.T) {
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	q := columntest.Must(backend.CPU().Queue(t.Context()))
	plan := backend.Plan{Allocator: mem}
	var values kernel.Ptr[int32]
	backend.Reserve(&plan, &values, 3)
	a := &column.Array{Type: arrow.PrimitiveTypes.Int32, Len: 3, Block: columntest.Must(plan.Commit(q))}
	a.Buffers = []column.Buffer{{}, {Data: kernel.Ptr[byte](values), Size: 12}}
	backend.Write(q, values, []int32{4, 5, 6})
	first := values.Get()

	host := columntest.Must(hostcopy.DownloadArray(q, a, mem)).(*array.Int32)
	defer host.Release()
	a.Block.Release()
	if &host.Int32Values()[0] != first || host.Data().Buffers()[1].Len() != 12 {
		t.Error("the buffer was copied, or keeps its padding")
	}
	if !slices.Equal(host.Int32Values(), []int32{4, 5, 6}) {
		t.Errorf("got %v", host)
	}
}

func TestADriverFailureAtAnyCallLeaksNothing(t *testing.T) {
	host := columntest.FromJSON(arrow.ListOf(arrow.BinaryTypes.String), `[["a"], null, ["bc", null], []]`)
	mem := memory.NewCheckedAllocator(memory.NewGoAllocator())
	defer mem.AssertSize(t, 0)
	columntest.FailEachCall(t, func(device backend.Device) error {
		got, err := backend.WithQueue(t.Context(), device, func(q backend.Queue) (arrow.Array, error) {
			whole, err := hostcopy.UploadArray(q, host)
			if err != nil {
				return nil, err
			}
			defer whole.Block.Release()
			part, err := slice.Array(q, whole, 1, 3)
			if err != nil {
				return nil, err
			}
			defer part.Block.Release()
			return hostcopy.DownloadArray(q, part, mem)
		})
		if err != nil {
			return err
		}
		defer got.Release()
		if !array.Equal(got, array.NewSlice(host, 1, 3)) {
			t.Errorf("got %v and no error", got)
		}
		return nil
	})
}
