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
			{arrow.ListOf(p.Int8), "[[null]]", "null"}, {arrow.ListOf(p.Int8), "[null]", "null"}, {p.Date32, "[1]", "not date32"},
			{arrow.ListOf(arrow.ListOf(p.Int8)), "[]", "not of lists"},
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
