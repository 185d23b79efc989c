//go:build linux && (amd64 || arm64) && !nogpu

package cuda

import (
	"fmt"
	"runtime"

	"github.com/ebitengine/purego"
)

// loadLibrary finds every declared function in the driver's library, which stays loaded for good.
func loadLibrary() error {
	runtime.LockOSThread() // The reason for a failure is kept by the thread.
	defer runtime.UnlockOSThread()
	library, err := purego.Dlopen("libcuda.so.1", purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("%w: no driver library (%w); install the NVIDIA driver, "+
			"or start the container with --gpus", ErrUnavailable, err)
	}
	for _, f := range functions {
		if f.address, err = purego.Dlsym(library, f.name); err != nil && !f.optional {
			return fmt.Errorf("%w: the driver lacks %s; install one for CUDA 12 or later",
				ErrUnavailable, f.name)
		}
	}
	return nil
}

// invoke calls the C function at address, which returns a CUresult.
//
//go:uintptrescapes
func invoke(address uintptr, args ...uintptr) result {
	r, _, _ := purego.SyscallN(address, args...)
	return result(r)
}
