package sanitize

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/hostcopy"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

var (
	number = arrow.PrimitiveTypes
	text   = arrow.BinaryTypes
)

// sanitized returns host data after a trip through Array, and whether buffer 1 was shared.
func sanitized(t *testing.T, q backend.Queue, host arrow.ArrayData) (_ arrow.Array, shared bool, _ error) {
	t.Helper()
	src := columntest.Must(hostcopy.UploadArray(q, array.MakeFromData(host)))
	a, err := Array(q, src)
	src.Block.Release()
	if err != nil {
		return nil, false, err
	}
	defer a.Block.Release()
	columntest.Promises(t, q, a)
	shared = len(a.Buffers) > 1 && a.Buffers[1] == src.Buffers[1]
	return columntest.Must(hostcopy.DownloadArray(q, a, nil)), shared, nil
}

func bytesOf[T arrow.FixedWidthType](values ...T) *memory.Buffer {
	return memory.NewBufferBytes(arrow.GetBytes(values))
}

// validity returns a bitmap of n bits, with a zero wherever null says so.
func validity(n int, null func(i int) bool) *memory.Buffer {
	bitmap := make([]byte, n/8+1)
	for i := range n {
		bitutil.SetBitTo(bitmap, i, !null(i))
	}
	return memory.NewBufferBytes(bitmap)
}

func structOf(valid *memory.Buffer, fields ...arrow.ArrayData) arrow.ArrayData {
	var described []arrow.Field
	for i, field := range fields {
		described = append(described, arrow.Field{Name: string(rune('a' + i)), Type: field.DataType()})
	}
	return array.NewData(arrow.StructOf(described...), fields[0].Len(), []*memory.Buffer{valid}, fields, -1, 0)
}

func TestFieldsGetTheNullsOfEveryStructAbove(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for _, n := range []int{1, 513, 1<<18 + 77} { // The last has two tiles.
			every := func(k int) *memory.Buffer { return validity(n, func(i int) bool { return i%k == 0 }) }
			leaf := func(valid *memory.Buffer) arrow.ArrayData {
				return array.NewData(number.Int8, n, []*memory.Buffer{valid, bytesOf(make([]int8, n)...)}, nil, -1, 0)
			}
			inner := structOf(every(3), leaf(nil), structOf(nil, leaf(every(5))))
			got, _, err := sanitized(t, q, structOf(nil, structOf(every(7), inner, leaf(every(2))), leaf(nil)))
			if err != nil {
				t.Fatal(err)
			}
			for path, periods := range map[string][]int{
				"a": {7}, "aa": {7, 3}, "aaa": {7, 3}, "aab": {7, 3}, "aaba": {7, 3, 5}, "ab": {7, 2}, "b": nil,
			} {
				checkNulls(t, got.Data(), path, periods)
			}
		}
	})
}

// checkNulls expects a null at each multiple of a period. It reads the bitmap itself, because
// arrow-go's accessors superimpose a struct's nulls.
func checkNulls(t *testing.T, data arrow.ArrayData, path string, periods []int) {
	t.Helper()
	for _, name := range path {
		data = data.Children()[name-'a']
	}
	for i := range data.Len() {
		want := false
		for _, k := range periods {
			want = want || i%k == 0
		}
		if got := data.NullN() > 0 && bitutil.BitIsNotSet(data.Buffers()[0].Bytes(), i); got != want {
			t.Fatalf("field %s of %d rows: whether row %d is null is %t", path, data.Len(), i, got)
		}
	}
}

func TestANullThatIsNotEmpty(t *testing.T) {
	const n = 1<<15 + 40 // two tiles
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for _, c := range []struct{ null, filled int }{{0, 0}, {n - 1, n - 1}, {n - 1, n - 2}, {31, 32}} {
			narrow, wide := make([]int32, n+1), make([]int64, n+1)
			for i := c.filled + 1; i <= n; i++ {
				narrow[i], wide[i] = 1, 1
			}
			valid, element := validity(n, func(i int) bool { return i == c.null }), columntest.FromJSON(number.Int8, "[1]").Data()
			for _, data := range []arrow.ArrayData{
				structOf(nil, array.NewData(text.LargeString, n, []*memory.Buffer{valid, bytesOf(wide...), bytesOf[uint8]('x')}, nil, 1, 0)),
				structOf(valid, array.NewData(arrow.ListOf(number.Int8), n, []*memory.Buffer{nil, bytesOf(narrow...)}, []arrow.ArrayData{element}, 0, 0)),
			} {
				_, _, err := sanitized(t, q, data)
				if refused := errors.Is(err, errors.ErrUnsupported) && strings.HasPrefix(err.Error(), `field "a": `); refused != (c.null == c.filled) || !refused && err != nil {
					t.Errorf("%s with %+v: got %v", data.DataType(), c, err)
				}
			}
		}
	})
}

func dictionaryOf(indices, values arrow.Array) arrow.ArrayData {
	return array.NewDictionaryArray(&arrow.DictionaryType{IndexType: indices.DataType(), ValueType: values.DataType()}, indices, values).Data()
}

func TestDictionariesAreSortedAsCuDFCompares(t *testing.T) {
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		for _, c := range []struct {
			t                     arrow.DataType
			values, want, indices string
		}{
			{text.String, `["é", "b", "", "ba", "b"]`, `["", "b", "ba", "é"]`, "[3, 1, 0, null, 2, 1]"},
			{text.LargeString, `["", "", "", "", ""]`, `[""]`, "[0, 0, 0, null, 0, 0]"},
			{text.LargeString, `["a", "b", "c", "d", "d"]`, `["a", "b", "c", "d"]`, "[0, 1, 2, null, 3, 3]"},
			{number.Int16, "[256, -1, 255, -256, -1]", "[-256, -1, 255, 256]", "[3, 1, 2, null, 0, 1]"},
			{number.Uint16, "[256, 65535, 255, 0, 1]", "[0, 1, 255, 256, 65535]", "[3, 4, 2, null, 0, 1]"},
			{&arrow.Decimal128Type{Precision: 30}, `["1e20", "-1e20", "1", "-1", "1"]`, `["-1e20", "-1", "1", "1e20"]`, "[3, 0, 2, null, 1, 2]"},
			{number.Float32, `["NaN", "-0", "+Inf", "0", "NaN"]`, `["-0", "+Inf", "NaN"]`, "[2, 0, 1, null, 0, 2]"},
			{number.Float64, `[2, -1, "NaN", -3, 0.5]`, `[-3, -1, 0.5, 2, "NaN"]`, "[3, 1, 4, null, 0, 2]"},
			{number.Int64, "[1, 2, 3, 4, 5]", "[1, 2, 3, 4, 5]", "[0, 1, 2, null, 3, 4]"},
		} {
			for _, index := range []arrow.DataType{number.Uint8, number.Int16, number.Int32, number.Int64} {
				indices := columntest.FromJSON(index, "[0, 1, 2, null, 3, 4]")
				a, shared, err := sanitized(t, q, dictionaryOf(indices, columntest.FromJSON(c.t, c.values)))
				if err != nil {
					t.Fatal(err)
				}
				got := a.(*array.Dictionary)
				if got.Dictionary().String() != columntest.FromJSON(c.t, c.want).String() ||
					!array.Equal(got.Indices(), columntest.FromJSON(index, c.indices)) || shared != (c.values == c.want) {
					t.Errorf("%s with %s indices: got %v, and shared is %t", c.values, index, got, shared)
				}
			}
		}
	})
}

func TestManyIndicesWithGarbageAtTheNulls(t *testing.T) {
	const n = 3<<15 + 5
	random, indices := rand.New(rand.NewPCG(1, 2)), make([]int32, n)
	for i := range indices {
		indices[i] = []int32{0, 1, 2, 3, -1, math.MaxInt32}[random.IntN(6)]
	}
	valid := validity(n, func(i int) bool { return uint32(indices[i]) > 2 })
	host := array.MakeFromData(array.NewData(number.Int32, n, []*memory.Buffer{valid, bytesOf(indices...)}, nil, -1, 0))
	data := dictionaryOf(host, columntest.FromJSON(text.String, `["z", "a", "z"]`))
	kerneltest.Cap(t, 2)
	columntest.EachQueue(t, func(t *testing.T, q backend.Queue) {
		got, _, err := sanitized(t, q, data)
		if err != nil {
			t.Fatal(err)
		}
		for i, old := range indices {
			if index := got.(*array.Dictionary).GetValueIndex(i); got.IsNull(i) != host.IsNull(i) || got.IsValid(i) && index != []int{1, 0, 1}[old] {
				t.Fatalf("index %d was %d, and is %d", i, old, index)
			}
		}
	})
}

func TestMoreElementsThanCuDFCounts(t *testing.T) {
	q := columntest.Must(backend.CPU().Queue(t.Context()))
	defer q.Close()
	if _, err := Array(q, &column.Array{Type: arrow.Null, Len: 1 << 31, Nulls: 1 << 31}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestADriverFailureLeaksNothing(t *testing.T) {
	words := dictionaryOf(columntest.FromJSON(number.Int8, "[0, null]"), columntest.FromJSON(text.String, `["b", "a"]`))
	host := array.MakeFromData(structOf(bytesOf[uint8](1), words, columntest.FromJSON(text.String, `["a", ""]`).Data()))
	columntest.FailEachCall(t, func(device backend.Device) error {
		a, err := backend.WithQueue(t.Context(), device, func(q backend.Queue) (*column.Array, error) {
			src, err := hostcopy.UploadArray(q, host)
			if err != nil {
				return nil, err
			}
			defer src.Block.Release()
			return Array(q, src)
		})
		if err == nil {
			a.Block.Release()
		}
		return err
	})
}
