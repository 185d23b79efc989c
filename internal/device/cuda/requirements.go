package cuda

import (
	"errors"
	"fmt"
	"unsafe"
)

// This file says what a driver and a GPU need to run our kernels, and what to do where they lack it.

// A version is a CUDA release, or a compute capability.
type version struct{ major, minor int32 }

func (v version) String() string { return fmt.Sprintf("%d.%d", v.major, v.minor) }

func (v version) before(w version) bool {
	return v.major < w.major || v.major == w.major && v.minor < w.minor
}

// What the fatbin needs. Its machine code loads on any driver of the compiler's major release, but
// its PTX, which serves GPUs that it has no machine code for, only on one as new as the compiler.
var (
	oldestGPU       = version{7, 5}
	oldestDriver    = version{12, 0}
	oldestPTXDriver = version{12, 9}
)

// checkVersions comes before the context, which costs time and device memory.
func (d *Device) checkVersions() error {
	var number int32
	if err := cuDriverGetVersion.call(uintptr(unsafe.Pointer(&number))); err != nil {
		return err
	}
	d.driver = version{number / 1000, number % 1000 / 10}
	switch {
	case d.capability.before(oldestGPU):
		return fmt.Errorf("%w: device %d (%s) has compute capability %v; use a GPU of %v or later",
			ErrUnavailable, d.ordinal, d.name, d.capability, oldestGPU)
	case d.driver.before(oldestDriver):
		return fmt.Errorf("%w: the driver is for CUDA %v; install one for CUDA %v or later",
			ErrUnavailable, d.driver, oldestDriver)
	}
	return nil
}

// startAdvice returns the cure for a driver that does not start.
func startAdvice(err error) string {
	switch resultOf(err) {
	case resultStubLibrary:
		return "libcuda.so.1 is the toolkit's stub; take its folder off LD_LIBRARY_PATH"
	case resultDriverMismatch:
		return "libcuda.so.1 and the kernel module differ in version; reboot if the driver was upgraded"
	}
	return "check it with nvidia-smi"
}

// explainOpen tells a device that cannot serve us from one that failed.
func (d *Device) explainOpen(err error) error {
	needsPTX := fmt.Sprintf("the driver must compile the kernels from PTX for compute capability %v, and ", d.capability)
	var advice string
	switch r := resultOf(err); {
	case errors.Is(err, ErrUnavailable):
		return err
	case r.sticky():
		return fmt.Errorf("%w: device %d does not open (%w)", ErrUnavailable, d.ordinal, err)
	case r == resultUnsupportedPTX:
		advice = needsPTX + fmt.Sprintf("is for CUDA %v; install one for CUDA %v or later", d.driver, oldestPTXDriver)
	case r == resultJITCompilerNotFound:
		advice = needsPTX + "lacks its compiler; install libnvidia-ptxjitcompiler, or mount it in the container"
	case r == resultJITDisabled:
		advice = needsPTX + "is told not to; unset CUDA_DISABLE_PTX_JIT"
	case r == resultInvalidImage, r == resultNoBinaryForGPU, r == resultInvalidPTX:
		advice = fmt.Sprintf("the driver, for CUDA %v, cannot load the kernels for compute capability %v; "+
			"install a later one", d.driver, d.capability)
	case r == resultNotSupported:
		advice = "it has no stream-ordered memory pools, as some virtual GPUs have not; use another GPU"
	case r == resultDeviceUnavailable:
		advice = "it is reserved for another process; check its compute mode with nvidia-smi"
	default:
		return fmt.Errorf("opening GPU %d: %w", d.ordinal, err)
	}
	return fmt.Errorf("%w: device %d does not open (%w); %s", ErrUnavailable, d.ordinal, err, advice)
}
