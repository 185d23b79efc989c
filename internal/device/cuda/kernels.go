package cuda

import (
	"bytes"
	_ "embed"
	"fmt"
	"sync"
	"unsafe"
)

// fatbin holds every kernel for every supported GPU. "make kernels" builds it.
//
//go:embed kernels.fatbin
var fatbin []byte

// alignedFatbin is a copy on the heap: the driver reads the image as words, and the linker does not
// align embedded files.
var alignedFatbin = sync.OnceValue(func() []byte { return bytes.Clone(fatbin) })

func (d *Device) loadModule() error {
	var module uintptr
	err := d.call(cuModuleLoadData, uintptr(unsafe.Pointer(&module)),
		uintptr(unsafe.Pointer(unsafe.SliceData(alignedFatbin()))))
	if err == nil {
		d.module = module
	}
	return err
}

// kernel returns the CUfunction with the given name.
func (d *Device) kernel(name string) (uintptr, error) {
	if known, ok := d.kernels.Load(name); ok {
		return known.(uintptr), nil
	}
	var kernel uintptr
	cName := append([]byte(name), 0)
	err := d.call(cuModuleGetFunction, uintptr(unsafe.Pointer(&kernel)), d.module,
		uintptr(unsafe.Pointer(&cName[0])))
	if err != nil {
		return 0, err
	}
	d.kernels.Store(name, kernel)
	return kernel, nil
}

// launchParams is a kernel's arguments, led by the array of pointers to them that the driver takes.
type launchParams struct {
	pointers [2]unsafe.Pointer
	jobs     uint64
	count    uint32
}

// Launch queues the named kernel on a one-dimensional grid of blocks, of threads threads each. A
// grid of no blocks does nothing. Every kernel is declared as
//
//	extern "C" __global__ void name(const Job* jobs, uint32_t count)
//
// A fault in the kernel may be reported by any later call.
func (s *Stream) Launch(name string, blocks, threads int, jobs uint64, count uint32) error {
	if blocks == 0 {
		return nil
	}
	// The driver takes 32 bits, and would run a different grid from the one asked for.
	if int(int32(blocks)) != blocks || int(int32(threads)) != threads {
		return fmt.Errorf("kernel %s: %d blocks of %d threads are too many", name, blocks, threads)
	}
	kernel, err := s.device.kernel(name)
	if err == nil {
		p := &launchParams{jobs: jobs, count: count}
		p.pointers = [2]unsafe.Pointer{unsafe.Pointer(&p.jobs), unsafe.Pointer(&p.count)}
		const dynamicSharedBytes, extra = 0, 0
		err = s.call(cuLaunchKernel, kernel, uintptr(blocks), 1, 1, uintptr(threads), 1, 1,
			dynamicSharedBytes, s.handle, uintptr(unsafe.Pointer(p)), extra)
	}
	if err != nil {
		return fmt.Errorf("kernel %s: %w", name, err)
	}
	return nil
}
