//go:build linux && (amd64 || arm64) && !nogpu

package cdevice

import (
	"fmt"

	"github.com/ebitengine/purego"
)

// link fills in libc and callbacks.
func link() error {
	for name, function := range map[string]any{"calloc": &libc.calloc, "free": &libc.free} {
		address, err := purego.Dlsym(purego.RTLD_DEFAULT, name)
		if err != nil {
			return fmt.Errorf("finding %s in the C library: %w", name, err)
		}
		purego.RegisterFunc(function, address)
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

// invoke calls a C function with the address of some C memory.
func invoke(function, address uintptr) { purego.SyscallN(function, address) }
