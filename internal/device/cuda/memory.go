package cuda

import (
	"fmt"
	"math"
	"structs"
	"unsafe"
)

// Values of CUmemPool_attribute.
const (
	poolReuseAllowInternalDependencies = 3
	poolReleaseThreshold               = 4
	poolUsedMemCurrent                 = 7
	poolUsedMemHigh                    = 8
)

const (
	allocationTypePinned = 1 // CU_MEM_ALLOCATION_TYPE_PINNED: never migrates
	locationTypeDevice   = 1 // CU_MEM_LOCATION_TYPE_DEVICE
	hostAllocPortable    = 1 // CU_MEMHOSTALLOC_PORTABLE: pinned for every device
)

// poolProps is CUmemPoolProps.
type poolProps struct {
	_              structs.HostLayout
	allocationType uint32
	_              uint32 // handle types
	locationType   uint32
	locationID     int32
	_              [9]uint64
}

// createPool gives the device a pool of our own, so that its settings affect no other library.
//
// Peers get no access to it. With cuMemPoolSetAccess the driver would map all that the pool ever
// holds into each peer, and an allocation could fail for the sake of a GPU that nobody uses.
func (d *Device) createPool() error {
	props := poolProps{
		allocationType: allocationTypePinned,
		locationType:   locationTypeDevice,
		locationID:     int32(d.ordinal),
	}
	var pool uintptr
	err := d.call(cuMemPoolCreate, uintptr(unsafe.Pointer(&pool)), uintptr(unsafe.Pointer(&props)))
	if err != nil {
		return err
	}
	d.pool = pool
	// By default a pool returns its free memory to the system at every synchronisation.
	if err := setPoolAttribute(d, poolReleaseThreshold, uint64(math.MaxUint64)); err != nil {
		return err
	}
	// By default it may make one stream wait for another in order to reuse a block.
	return setPoolAttribute(d, poolReuseAllowInternalDependencies, int32(0))
}

func setPoolAttribute[T int32 | uint64](d *Device, attribute uintptr, value T) error {
	return d.call(cuMemPoolSetAttribute, d.pool, attribute, uintptr(unsafe.Pointer(&value)))
}

func (d *Device) poolBytes(attribute uintptr) (n int64, err error) {
	err = d.call(cuMemPoolGetAttribute, d.pool, attribute, uintptr(unsafe.Pointer(&n)))
	return n, err
}

// Memory returns the device's free and total bytes. What the pool keeps for reuse is not free.
func (d *Device) Memory() (free, total int64, err error) {
	err = d.call(cuMemGetInfo, uintptr(unsafe.Pointer(&free)), uintptr(unsafe.Pointer(&total)))
	return free, total, err
}

// PoolUsage returns the bytes that are allocated from the pool, and the most that were at once
// since the last call.
func (d *Device) PoolUsage() (used, peak int64, err error) {
	if used, err = d.poolBytes(poolUsedMemCurrent); err != nil {
		return 0, 0, err
	}
	if peak, err = d.poolBytes(poolUsedMemHigh); err != nil {
		return 0, 0, err
	}
	if err = setPoolAttribute(d, poolUsedMemHigh, uint64(0)); err != nil {
		return 0, 0, err
	}
	// After a reset the driver's mark may stay at 0 until the next allocation.
	return used, max(used, peak), nil
}

// Trim returns unused memory to the system, until the pool has about keep bytes. Memory counts as
// unused once the host has waited for the stream that freed it.
func (d *Device) Trim(keep int64) error { return d.call(cuMemPoolTrimTo, d.pool, uintptr(keep)) }

// AllocPinned returns n bytes of page-locked host memory, not zeroed, which any device can copy
// without the host's help. The garbage collector does not free it: [Device.FreePinned] does.
func (d *Device) AllocPinned(n int) ([]byte, error) {
	if n == 0 {
		return nil, nil
	}
	var p *byte
	err := d.call(cuMemHostAlloc, uintptr(unsafe.Pointer(&p)), uintptr(n), hostAllocPortable)
	if err != nil {
		return nil, fmt.Errorf("pinning %d bytes: %w", n, err)
	}
	return unsafe.Slice(p, n), nil
}

// FreePinned frees memory from [Device.AllocPinned]. The slice must start where that one did.
func (d *Device) FreePinned(b []byte) error {
	if cap(b) == 0 {
		return nil
	}
	return d.call(cuMemFreeHost, uintptr(unsafe.Pointer(unsafe.SliceData(b))))
}

// Alloc returns the address of n bytes from the device's pool, not zeroed and aligned to 256
// bytes, for work queued on s from now on. Another stream must first wait for an event of s. No
// bytes have the address 0.
func (s *Stream) Alloc(n int64) (uint64, error) {
	if n == 0 {
		return 0, nil
	}
	var addr uint64
	err := s.call(cuMemAllocFromPoolAsync, uintptr(unsafe.Pointer(&addr)), uintptr(n),
		s.device.pool, s.handle)
	if err != nil {
		return 0, fmt.Errorf("allocating %d bytes on GPU %d: %w", n, s.device.ordinal, err)
	}
	return addr, nil
}

// Free returns memory to the pool once the work queued on s is done. Any stream of the device may
// have allocated it.
func (s *Stream) Free(addr uint64) error {
	if addr == 0 {
		return nil
	}
	return s.call(cuMemFreeAsync, uintptr(addr), s.handle)
}
