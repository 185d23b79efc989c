//go:build cgo && linux

package main

// #include "fork.h"
import "C"

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/arrays/tensor"
	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

//export goTensor
func goTensor(columns **C.struct_ArrowArray, columnCount C.size_t, options *C.struct_pqgpu_option, optionCount C.size_t,
	out *unsafe.Pointer, message *C.char, messageSize C.size_t,
) C.int {
	return call(message, messageSize, func() error {
		if out == nil || columns == nil {
			return errors.New("the columns or the place for the tensor are a null pointer")
		}
		// As a pointer, what was there before would be shown to the garbage collector.
		result := (*uintptr)(unsafe.Pointer(out))
		*result = 0
		var o cdevice.TensorOptions
		if err := eachOption(options, optionCount, func(name, value string) error { return set(tensorSetters, &o, name, value) }); err != nil {
			return err
		}
		t, err := cdevice.TensorOf(o, unsafe.Slice((**cdevice.Array)(unsafe.Pointer(columns)), columnCount)...)
		*result = uintptr(unsafe.Pointer(t))
		return err
	})
}

// tensorSetters holds the options that pqgpu.h lists for pqgpu_tensor.
var tensorSetters = map[string]func(o *cdevice.TensorOptions, value string) error{
	"type": func(o *cdevice.TensorOptions, value string) error {
		if o.Type = elementTypes[value]; o.Type == nil {
			return fmt.Errorf("%q is none of %s", value, strings.Join(slices.Sorted(maps.Keys(elementTypes)), ", "))
		}
		return nil
	},
	"fill": func(o *cdevice.TensorOptions, value string) error {
		fill, err := strconv.ParseFloat(value, 64)
		if whole, notWhole := strconv.ParseInt(value, 10, 64); err != nil || notWhole == nil && (fill >= 1<<63 || int64(fill) != whole) {
			return fmt.Errorf("%q is not a number that a float64 holds", value)
		}
		o.Fill = &fill
		return nil
	},
	"length": func(o *cdevice.TensorOptions, value string) (err error) {
		if o.Length, err = number[int64](value); value == "longest" {
			o.Length = tensor.Longest
		} else if err != nil || o.Length == 0 {
			return fmt.Errorf("%q is neither a positive number nor longest", value)
		}
		return nil
	},
	"matrix":  when(true, func(o *cdevice.TensorOptions) { o.Matrix = true }),
	"mask":    when(true, func(o *cdevice.TensorOptions) { o.Mask = true }),
	"offsets": when(true, func(o *cdevice.TensorOptions) { o.Offsets = true }),
	"copy": func(o *cdevice.TensorOptions, value string) error {
		o.Copy = new(false)
		return when(true, func(o *cdevice.TensorOptions) { *o.Copy = true })(o, value)
	},
	"device": func(o *cdevice.TensorOptions, value string) error {
		if o.Device = backend.CPU(); value == "cpu" {
			return nil
		}
		ordinal, err := number[int](value)
		if err == nil {
			o.Device, err = backend.GPU(ordinal)
		}
		return err
	},
}

var elementTypes = func() map[string]arrow.DataType {
	p, types := arrow.PrimitiveTypes, map[string]arrow.DataType{}
	for _, t := range []arrow.DataType{
		p.Int8, p.Int16, p.Int32, p.Int64, p.Uint8, p.Uint16, p.Uint32, p.Uint64, p.Float32, p.Float64,
		arrow.FixedWidthTypes.Float16, arrow.FixedWidthTypes.Boolean,
	} {
		types[t.Name()] = t
	}
	return types
}()

//export goToHost
func goToHost(column, out *C.struct_ArrowArray, schema *C.struct_ArrowSchema, message *C.char, messageSize C.size_t) C.int {
	return call(message, messageSize, func() error {
		if out == nil {
			return errors.New("the array to fill is a null pointer")
		}
		return cdevice.ToHost((*cdevice.Array)(unsafe.Pointer(column)), (*cdevice.Array)(unsafe.Pointer(out)), (*cdevice.Schema)(unsafe.Pointer(schema)))
	})
}
