//go:build cgo && linux

// Libpqgpu is the C library that pqgpu.h describes. "make libpqgpu" builds it.
package main

// #include "fork.h"
import "C"

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"syscall"
	"unicode/utf8"
	"unsafe"

	"github.com/pqgpu/parquet-gpu/internal/arrays/cdevice"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
)

func main() {}

// guard makes every callback safe in a forked child.
var guard = sync.OnceValue(func() error {
	return cdevice.Wrap(func(callbacks *cdevice.Callbacks) {
		C.guard_callbacks((*C.struct_callbacks)(unsafe.Pointer(callbacks)))
	})
})

// call runs the work of one of the header's functions, and returns its code.
func call(message *C.char, messageSize C.size_t, work func() error) C.int {
	err := guard()
	if err == nil {
		err = parallel.Guard(work)
	}
	if message != nil && messageSize > 0 {
		var text string
		if err != nil {
			text = cdevice.Message(err)
		}
		write(text, message, uint64(messageSize))
	}
	return C.int(cdevice.Errno(err, syscall.EINVAL))
}

//export goSchema
func goSchema(column *C.struct_ArrowArray, out *C.struct_ArrowSchema, message *C.char, messageSize C.size_t) C.int {
	return call(message, messageSize, func() error {
		if out == nil {
			return errors.New("the schema to fill is a null pointer")
		}
		return cdevice.SchemaOf((*cdevice.Array)(unsafe.Pointer(column)), (*cdevice.Schema)(unsafe.Pointer(out)))
	})
}

//export goDataSize
func goDataSize(column *C.struct_ArrowArray, out *C.int64_t, message *C.char, messageSize C.size_t) C.int {
	return call(message, messageSize, func() error {
		if out == nil {
			return errors.New("the place for the size is a null pointer")
		}
		size, err := cdevice.DataSize((*cdevice.Array)(unsafe.Pointer(column)))
		*out = C.int64_t(size)
		return err
	})
}

//export goScan
func goScan(path *C.char, columns **C.char, columnCount C.size_t, options *C.struct_pqgpu_option, optionCount C.size_t,
	host C.int, out *C.struct_ArrowDeviceArrayStream, message *C.char, messageSize C.size_t,
) C.int {
	return call(message, messageSize, func() (err error) {
		if out == nil {
			return errors.New("the stream to fill is a null pointer")
		}
		s := scan{host: host != 0}
		if err := s.take(path, columns, columnCount, options, optionCount); err != nil {
			return err
		}
		return s.start(unsafe.Pointer(out))
	})
}

//export goCount
func goCount(path *C.char, options *C.struct_pqgpu_option, optionCount C.size_t, out *C.int64_t, message *C.char, messageSize C.size_t) C.int {
	return call(message, messageSize, func() error {
		if out == nil {
			return errors.New("the place for the count is a null pointer")
		}
		var s scan
		if err := s.take(path, nil, 0, options, optionCount); err != nil {
			return err
		}
		rows, err := s.count()
		*out = C.int64_t(rows)
		return err
	})
}

// take gives a scan the arguments of a call.
func (s *scan) take(path *C.char, columns **C.char, columnCount C.size_t, options *C.struct_pqgpu_option, optionCount C.size_t) error {
	if err := s.selectColumns(columns, columnCount); err != nil {
		return err
	}
	if err := eachOption(options, optionCount, s.set); err != nil || path == nil && s.isList {
		return err
	}
	first, err := text("the path", path)
	s.paths = slices.Insert(s.paths, 0, first)
	return err
}

func (s *scan) selectColumns(columns **C.char, count C.size_t) error {
	if columns == nil && count > 0 {
		return fmt.Errorf("the %d columns are a null pointer", count)
	}
	if columns != nil {
		s.columns = []string{}
	}
	for i, column := range unsafe.Slice(columns, count) {
		name, err := text(fmt.Sprintf("column %d", i), column)
		if err != nil {
			return err
		}
		s.columns = append(s.columns, name)
	}
	return nil
}

func eachOption(options *C.struct_pqgpu_option, count C.size_t, set func(name, value string) error) error {
	if options == nil && count > 0 {
		return fmt.Errorf("the %d options are a null pointer", count)
	}
	for i, option := range unsafe.Slice(options, count) {
		name, err := text(fmt.Sprintf("the name of option %d", i), option.name)
		if err != nil {
			return err
		}
		value, err := text(fmt.Sprintf("the value of option %q", name), option.value)
		if err != nil {
			return err
		}
		if err := set(name, value); err != nil {
			return err
		}
	}
	return nil
}

// text copies one of the caller's strings.
func text(what string, p *C.char) (string, error) {
	if p == nil {
		return "", fmt.Errorf("%s is a null pointer", what)
	}
	s := C.GoString(p)
	if !utf8.ValidString(s) {
		return "", fmt.Errorf("%s is not UTF-8: %q", what, s)
	}
	return s, nil
}

// write writes the whole characters of a text that fit, and a NUL.
func write(message string, buffer *C.char, size uint64) {
	message = strings.ToValidUTF8(message[:min(uint64(len(message)), size-1)], "") + "\x00"
	copy(unsafe.Slice((*byte)(unsafe.Pointer(buffer)), len(message)), message)
}
