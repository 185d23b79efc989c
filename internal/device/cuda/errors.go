package cuda

import (
	"errors"
	"fmt"
	"strings"
	"unsafe"
)

var (
	// ErrUnavailable matches errors that mean that there is no GPU to use.
	ErrUnavailable = errors.New("no usable CUDA GPU")

	// ErrOutOfMemory matches errors that mean that device or pinned memory ran out.
	ErrOutOfMemory = errors.New("out of GPU memory")

	errStreamClosed = errors.New("cuda: the stream is closed")
)

// A result is the driver's CUresult.
type result uint32

const (
	resultSuccess             result = 0
	resultOutOfMemory         result = 2
	resultStubLibrary         result = 34
	resultDeviceUnavailable   result = 46
	resultNoDevice            result = 100
	resultInvalidImage        result = 200
	resultNoBinaryForGPU      result = 209
	resultInvalidPTX          result = 218
	resultJITCompilerNotFound result = 221
	resultUnsupportedPTX      result = 222
	resultJITDisabled         result = 223
	resultNotSupported        result = 801
	resultDriverMismatch      result = 803

	// The results that are about stream capture run from one of these to the other.
	resultCaptureUnsupported result = 900
	resultCaptureWrongThread result = 908
)

// A driverError is a failed call to the driver.
type driverError struct {
	call   string
	result result
	name   string // of the result
}

func newDriverError(f *function, r result) error {
	err := &driverError{call: strings.TrimSuffix(f.name, "_v2"), result: r}
	var name *byte
	if invoke(cuGetErrorName.address, uintptr(r), uintptr(unsafe.Pointer(&name))) == resultSuccess {
		err.name = goString(name)
	} else {
		err.name = fmt.Sprintf("CUDA error %d", r)
	}
	return err
}

func (e *driverError) Error() string {
	text := e.call + ": " + e.name
	if e.result.sticky() {
		text += "; " + ErrContextLost.Error() + ", perhaps to another library's kernel, until the process restarts"
	}
	return text
}

func (e *driverError) Is(target error) bool {
	return target == ErrOutOfMemory && e.result == resultOutOfMemory ||
		target == ErrContextLost && e.result.sticky()
}

// resultOf returns the driver's result in err, or success if it holds none.
func resultOf(err error) result {
	if e, ok := errors.AsType[*driverError](err); ok {
		return e.result
	}
	return resultSuccess
}

// goString copies a C string.
func goString(s *byte) string {
	n := 0
	for *(*byte)(unsafe.Add(unsafe.Pointer(s), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(s, n))
}
