//go:build linux && (amd64 || arm64) && !nogpu

package cdevice

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// link fills in libc and callbacks.
func link() (err error) {
	for name, address := range map[string]*uintptr{"calloc": &libc.calloc, "free": &libc.free} {
		if *address, err = purego.Dlsym(purego.RTLD_DEFAULT, name); err != nil {
			return fmt.Errorf("finding %s in the C library: %w", name, err)
		}
	}
	callbacks.ReleaseSchema = purego.NewCallback(releaseSchema)
	callbacks.ReleaseArray = purego.NewCallback(releaseArray)
	callbacks.DeleteTensor = purego.NewCallback(deleteTensor)
	callbacks.GetSchema = purego.NewCallback(getSchema)
	callbacks.GetNext = purego.NewCallback(getNext)
	callbacks.GetLastError = purego.NewCallback(getLastError)
	callbacks.ReleaseStream = purego.NewCallback(releaseStream)
	return nil
}

// invoke calls a C function, with no address of Go's memory.
func invoke(function uintptr, arguments ...uintptr) uintptr {
	result, _, _ := purego.SyscallN(function, arguments...)
	return result
}
