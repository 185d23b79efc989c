//go:build linux && (amd64 || arm64) && !nogpu

package arrowdev

import (
	"fmt"
	"strings"
	"testing"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func TestTensorsShareNumbersAndListsOfOneLength(t *testing.T) {
	p := arrow.PrimitiveTypes
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		noExportsLeft(t)
		for _, test := range []struct {
			arrow.DataType
			json, want string // shape, strides, code and bits, or words of an error
		}{
			{p.Uint8, "[1,2,3]", "[3] [1] 1 8"}, {p.Int64, "[]", "[0] [1] 0 64"}, {arrow.ListOf(p.Float32), "[[1,2],[3,4],[5,6]]", "[3 2] [2 1] 2 32"},
			{arrow.LargeListOf(p.Int16), "[[1],[2]]", "[2 1] [1 1] 0 16"}, {arrow.ListOf(p.Int8), "[[],[]]", "[2 0] [1 1] 0 8"},
			{arrow.FixedSizeListOf(2, p.Float64), "[[1,2]]", "[1 2] [2 1] 2 64"},
			{arrow.ListOf(p.Int8), "[[1],[2,3,4]]", "unequal"}, {arrow.LargeListOf(p.Int8), "[[1],[]]", "unequal"}, {p.Int8, "[null]", "null"},
			{arrow.ListOf(p.Int8), "[[null]]", "null"}, {arrow.ListOf(p.Int8), "[null]", "null"}, {p.Date32, "[1]", "[1] [1] 0 32"},
			{arrow.ListOf(arrow.BinaryTypes.String), "[]", "not utf8"},
		} {
			host, _, err := array.FromJSON(memory.DefaultAllocator, test.DataType, strings.NewReader(test.json))
			a := columntest.Must(UploadArray(kerneltest.Context(t), deviceOf(device), columntest.Must(host, err)))
			values := a
			if a.NumChildren() > 0 {
				values = a.Child(0)
			}
			address := values.Buffer(1).Address()
			exported, err := a.ExportDLPack()
			a.Release()
			got := fmt.Sprint(err)
			if tensor := (*cdevice.Tensor)(exported); err == nil {
				got = fmt.Sprint(unsafe.Slice(tensor.Shape, tensor.Dimensions), unsafe.Slice(tensor.Strides, tensor.Dimensions), tensor.Code, tensor.Bits)
				if tensor.Data != address || (tensor.DeviceType == cdevice.DeviceCUDA) != device.IsGPU() || unsafe.Sizeof(*tensor) != 80 {
					t.Errorf("%v: %+v", test.DataType, tensor)
				}
				call(tensor.Deleter, tensor)
			}
			if !strings.Contains(got, test.want) {
				t.Errorf("%s of %v: got %s, want %s", test.json, test.DataType, got, test.want)
			}
		}
	})
}

// contents returns a tensor's type, shape and elements.
func contents(t *testing.T, tensor *Tensor, err error) string {
	if err != nil {
		return err.Error()
	}
	defer tensor.Release()
	data, elements := columntest.Must(tensor.Buffer().ToHost(t.Context())), tensor.DataType()
	if elements.ID() == arrow.BOOL {
		elements = arrow.PrimitiveTypes.Uint8
	}
	count := len(data) / elements.(arrow.FixedWidthDataType).Bytes()
	return fmt.Sprint(tensor.DataType(), tensor.Shape(), array.MakeFromData(array.NewData(elements, count, []*memory.Buffer{nil, memory.NewBufferBytes(data)}, nil, 0, 0)))
}

func TestTensorsOfAllThatHoldsNumbers(t *testing.T) {
	p, other := arrow.PrimitiveTypes, arrow.FixedWidthTypes
	tokens, pairs := arrow.ListOf(p.Int32), arrow.FixedSizeListOf(2, p.Int8)
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		for _, test := range []struct {
			arrow.DataType
			json    string
			options TensorOptions
			want    string
		}{
			{other.Boolean, "[true,null,false]", TensorOptions{Fill: new(1.0)}, "bool [3] [1 1 0]"},
			{other.Boolean, "[true]", TensorOptions{Fill: new(-1.0)}, "bool [1] [1]"},
			{p.Int8, "[-3,null]", TensorOptions{Fill: new(-1.0), Type: p.Int64}, "int64 [2] [-3 -1]"},
			{p.Uint32, "[4294967295]", TensorOptions{Type: p.Int64}, "int64 [1] [4294967295]"},
			{p.Uint64, `["18446744073709551615"]`, TensorOptions{Type: p.Float32}, "float32 [1] [1.8446744e+19]"},
			{other.Float16, `[-1.5,65504,null]`, TensorOptions{Type: p.Float64, Fill: new(0.5)}, "float64 [3] [-1.5 65504 0.5]"},
			{other.Timestamp_ms, "[1000,null]", TensorOptions{Fill: new(0.0)}, "int64 [2] [1000 0]"},
			{&arrow.Decimal128Type{Precision: 38, Scale: 2}, `["-1.25","-184467440737095516.16","1e30"]`, TensorOptions{}, "[-1.25 -1.8446744073709552e+17 1e+30]"},
			{&arrow.Decimal256Type{Precision: 70, Scale: 1}, `["-0.5"]`, TensorOptions{}, "float64 [1] [-0.5]"},
			{&arrow.Decimal32Type{Precision: 5, Scale: 1}, `["-0.5"]`, TensorOptions{Type: p.Float32}, "float32 [1] [-0.5]"},
			{tokens, "[[1,2,3],[],[4]]", TensorOptions{Length: 2}, "int32 [3 2] [1 2 0 0 4 0]"},
			{tokens, "[[1,null,3],null]", TensorOptions{Length: Longest, Fill: new(9.0)}, "int32 [2 3] [1 9 3 9 9 9]"},
			{tokens, "[[1,null,3],null,[4]]", TensorOptions{Length: Longest, Mask: true}, "bool [3 3] [1 0 1 0 0 0 1 0 0]"},
			{tokens, "[null,[1,2]]", TensorOptions{Fill: new(7.0)}, "int32 [2 2] [7 7 1 2]"},
			{tokens, "[[1,2,3],[],[4]]", TensorOptions{Offsets: true}, "int32 [4] [0 3 3 4]"},
			{arrow.FixedSizeListOf(2, pairs), "[[[1,2],[3,4]]]", TensorOptions{}, "int8 [1 2 2] [1 2 3 4]"},
			{arrow.LargeListOf(pairs), "[[[1,2]],[[3,4],null]]", TensorOptions{Length: 2, Fill: new(0.0)}, "int8 [2 2 2] [1 2 0 0 3 4 0 0]"},
			{arrow.ListOf(tokens), "[[[1],[2]],[[3],[4]]]", TensorOptions{Matrix: true}, "int32 [2 2] [1 2 3 4]"},
			{arrow.ListOf(tokens), "[[[1],[2,3]]]", TensorOptions{Length: 2}, "unequal lengths, from 1 to 2"},
			{p.Int64, "[1]", TensorOptions{Type: p.Int32}, "cannot hold every value of int64"},
			{p.Uint8, "[null]", TensorOptions{Fill: new(-1.0)}, "cannot be filled with -1"},
			{p.Int8, "[1]", TensorOptions{Length: 3}, "is no list"},
			{tokens, "[[1]]", TensorOptions{Length: 1 << 60}, "too large"},
		} {
			a := columntest.Must(UploadArray(kerneltest.Context(t), deviceOf(device), columntest.FromJSON(test.DataType, test.json)))
			tensor, err := a.Tensor(kerneltest.Context(t), test.options)
			a.Release()
			if got := contents(t, tensor, err); !strings.Contains(got, test.want) {
				t.Errorf("%s of %v: got %s, want %s", test.json, test.DataType, got, test.want)
			}
		}
	})
}

func TestAMatrixAndAFixedShape(t *testing.T) {
	p := arrow.PrimitiveTypes
	shaped := arrow.NewMetadata([]string{"ARROW:extension:name", "ARROW:extension:metadata"}, []string{"arrow.fixed_shape_tensor", `{"shape":[1,2,3],"permutation":[2,0,1]}`})
	schema := arrow.NewSchema([]arrow.Field{
		{Name: "f", Type: p.Float32, Nullable: true}, {Name: "b", Type: arrow.FixedWidthTypes.Boolean}, {Name: "i", Type: p.Int32},
		{Name: "t", Type: arrow.FixedSizeListOf(6, p.Int8), Metadata: shaped},
	}, nil)
	const rows = 2000 // Their elements take several jobs.
	pair := `{"f":null,"b":true,"i":-7,"t":[1,2,3,4,5,6]},{"f":0.5,"b":false,"i":8,"t":[0,0,0,0,0,9]}`
	record, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader("["+strings.Repeat(pair+",", rows/2-1)+pair+"]"))
	columntest.Each(t, func(t *testing.T, device backend.Device) {
		ctx := kerneltest.Context(t)
		b := columntest.Must(Upload(ctx, deviceOf(device), columntest.Must(record, err)))
		defer b.Release()
		for columns, want := range map[string][2]string{
			"f b t": {"float32 [2000 8]", "-1 1 1 2 3 4 5 6 0.5 0 0 0 0 0 0 9"}, "i b": {"int64 [2000 2]", "-7 1 8 0"}, "f i": {"float64 [2000 2]", "-1 -7 0.5 8"},
		} {
			tensor, err := b.Tensor(ctx, TensorOptions{Fill: new(-1.0)}, strings.Fields(columns)...)
			if got := contents(t, tensor, err); got != want[0]+" ["+strings.Repeat(want[1]+" ", rows/2-1)+want[1]+"]" {
				t.Errorf("%s: got %.100s, want %s", columns, got, want)
			}
		}
		tensor := columntest.Must(b.Tensor(ctx, TensorOptions{}, "t"))
		defer tensor.Release()
		if got := fmt.Sprint(tensor.Shape(), tensor.Strides()); got != "[2000 3 1 2] [6 1 6 3]" || tensor.Buffer().Address() != b.Column(3).Child(0).Buffer(1).Address() {
			t.Errorf("the shape and strides are %s, or it is a copy", got)
		}
	})
}
