// Package cuda calls the CUDA driver, which it loads at run time: a program needs no toolkit and
// no cgo to build, and no driver to start.
//
// It covers what the reader needs and no more: a [Device]'s primary context and memory pool,
// [Stream]s, [Event]s, pinned memory and the embedded kernels. Everything may be called from any
// goroutine. The calls are those of https://docs.nvidia.com/cuda/cuda-driver-api/.
package cuda

import "sync"

// A function is an entry point of the driver.
type function struct {
	name     string
	address  uintptr // set by loadLibrary
	optional bool
	queues   bool // see declareQueuing
}

// functions lists everything that loadLibrary must find.
var functions []*function

func declare(name string) *function {
	f := &function{name: name}
	functions = append(functions, f)
	return f
}

// declareOptional is declare for a call that no read needs, and whose address may stay 0.
func declareOptional(name string) *function {
	f := declare(name)
	f.optional = true
	return f
}

// declareQueuing is declare for a call that only queues work on a stream. The driver allows those
// while other streams are being captured, so they are spared the cost of [function.callRelaxed].
func declareQueuing(name string) *function {
	f := declare(name)
	f.queues = true
	return f
}

// The driver exports every past version of a call under a name of its own. These are the versions
// that cuda.h of CUDA 12.0 selects; later drivers keep them.
var (
	cuInit                    = declare("cuInit")
	cuDriverGetVersion        = declare("cuDriverGetVersion")
	cuGetErrorName            = declare("cuGetErrorName")
	cuDeviceGetCount          = declare("cuDeviceGetCount")
	cuDeviceGet               = declare("cuDeviceGet")
	cuDeviceGetName           = declare("cuDeviceGetName")
	cuDeviceGetAttribute      = declare("cuDeviceGetAttribute")
	cuDevicePrimaryCtxRetain  = declare("cuDevicePrimaryCtxRetain")
	cuDevicePrimaryCtxRelease = declare("cuDevicePrimaryCtxRelease_v2")
	cuCtxPushCurrent          = declare("cuCtxPushCurrent_v2")
	cuCtxPopCurrent           = declare("cuCtxPopCurrent_v2")
	cuCtxSynchronize          = declareOptional("cuCtxSynchronize")
	cuCtxRecordEvent          = declareOptional("cuCtxRecordEvent") // from CUDA 12.5

	cuModuleLoadData    = declare("cuModuleLoadData")
	cuModuleUnload      = declare("cuModuleUnload")
	cuModuleGetFunction = declare("cuModuleGetFunction")
	cuLaunchKernel      = declareQueuing("cuLaunchKernel")

	cuMemGetInfo            = declare("cuMemGetInfo_v2")
	cuMemHostAlloc          = declare("cuMemHostAlloc")
	cuMemFreeHost           = declare("cuMemFreeHost")
	cuMemPoolCreate         = declare("cuMemPoolCreate")
	cuMemPoolDestroy        = declare("cuMemPoolDestroy")
	cuMemPoolGetAttribute   = declare("cuMemPoolGetAttribute")
	cuMemPoolSetAttribute   = declare("cuMemPoolSetAttribute")
	cuMemPoolTrimTo         = declare("cuMemPoolTrimTo")
	cuMemAllocFromPoolAsync = declare("cuMemAllocFromPoolAsync")
	cuMemFreeAsync          = declare("cuMemFreeAsync")
	cuMemcpyHtoDAsync       = declareQueuing("cuMemcpyHtoDAsync_v2")
	cuMemcpyDtoHAsync       = declareQueuing("cuMemcpyDtoHAsync_v2")
	cuMemcpyDtoDAsync       = declareQueuing("cuMemcpyDtoDAsync_v2")
	cuMemsetD8Async         = declareQueuing("cuMemsetD8Async")

	cuStreamCreate      = declare("cuStreamCreate")
	cuStreamDestroy     = declare("cuStreamDestroy_v2")
	cuStreamSynchronize = declare("cuStreamSynchronize")
	cuStreamWaitEvent   = declareQueuing("cuStreamWaitEvent")

	cuStreamIsCapturing               = declare("cuStreamIsCapturing")
	cuThreadExchangeStreamCaptureMode = declare("cuThreadExchangeStreamCaptureMode")

	cuEventCreate      = declare("cuEventCreate")
	cuEventDestroy     = declare("cuEventDestroy_v2")
	cuEventRecord      = declareQueuing("cuEventRecord")
	cuEventQuery       = declare("cuEventQuery")
	cuEventSynchronize = declare("cuEventSynchronize")
	cuEventElapsedTime = declare("cuEventElapsedTime")
)

var loadLibraryOnce = sync.OnceValue(loadLibrary)

// call calls f on the current thread. A Go pointer must be converted to uintptr within the
// argument list: the directive then keeps its target alive, and off the stack, which can move.
//
//go:uintptrescapes
func (f *function) call(args ...uintptr) error {
	if r := invoke(f.address, args...); r != resultSuccess {
		return newDriverError(f, r)
	}
	return nil
}
