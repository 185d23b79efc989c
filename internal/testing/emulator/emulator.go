// Package emulator gives tests control of the emulated CUDA driver. The product never imports it.
//
// "make emulator" compiles the kernels with the host's C++ compiler, and links them with the code
// in the driver folder into build/emulator/libcuda.so.1. With that folder on LD_LIBRARY_PATH, the
// GPU backend runs on two emulated devices.
//
// The emulator fills fresh device, pinned and shared memory with [Poison]. It fails a launch, with
// a line on standard error that names the kernel, block and thread, for:
//   - an access outside an allocation or a variable, by even a byte, or on the other device;
//   - a misaligned access;
//   - a deadlock, or threads that wait at different barriers;
//   - signed overflow, division by zero, or a shift by a type's width or more.
//
// A copy to or from pinned memory happens only when something waits for it, and freeing its memory
// before then fails. Kernels run as soon as they are queued, one thread at a time, so the emulator
// shows nothing about speed, races in a kernel, or a missing wait for one.
//
// A stream can be captured, as far as to show which calls would invalidate the capture.
//
// The controls act on the whole process, so tests that use them must not run in parallel. Where
// the emulator is not [Active] they do nothing, and return zeros.
package emulator

import (
	"structs"
	"sync"
)

// Poison is the value of every byte that nothing has written yet.
const Poison = 0xcd

// Counts are the things that exist in the driver, on both devices together.
type Counts struct {
	_ structs.HostLayout

	Allocations int64 // of device memory
	Bytes       int64 // in those allocations
	Pinned      int64 // allocations of pinned memory
	Events      int64
	Streams     int64

	// An open device holds one of each of these for good.
	Contexts, Modules, Pools int64
}

// controls are the functions of driver/controls.cc.
type controls struct {
	live        func(*Counts)
	calls       func() int64
	faults      func() int64
	failCall    func(int64)
	limitMemory func(int64)

	setVersions    func(driver, capability int64)
	loseContext    func(ordinal, after int64)
	restoreContext func(ordinal int64)
}

// loaded returns nil unless the driver is the emulator.
var loaded = sync.OnceValue(loadControls)

// Active reports whether this process's CUDA driver is the emulator.
func Active() bool { return loaded() != nil }

// Live returns what exists now. Compare it before and after the code under test to find a leak.
func Live() Counts {
	var counts Counts
	if Active() {
		loaded().live(&counts)
	}
	return counts
}

// Calls returns the number of driver calls so far. It leaves out those that cannot fail: pushing
// and popping a context, exchanging the capture mode, and naming an error.
func Calls() int {
	if !Active() {
		return 0
	}
	return int(loaded().calls())
}

// Faults returns the number of launches that a kernel has failed, and of frees that came before
// their copy. It tells a bug from an injected failure where a test expects an error.
func Faults() int {
	if !Active() {
		return 0
	}
	return int(loaded().faults())
}

// FailCall makes the n-th driver call from now, counted from 1, fail with CUDA_ERROR_UNKNOWN. The
// call does nothing, except that one which frees or destroys still does so. FailCall(0) cancels a
// failure that has not happened yet.
func FailCall(n int) {
	if Active() {
		loaded().failCall(int64(n))
	}
}

// Device is a *cuda.Device. That package's own tests import this one.
type Device interface {
	Ordinal() int
	ForgetLoss()
}

// LoseContext lets so many more driver calls pass, and then acts as a kernel's fault does on a GPU:
// the device's waiting copies never happen, and every call in its context fails with
// CUDA_ERROR_ILLEGAL_ADDRESS. A call that frees or destroys still does so, for the sake of [Live].
func LoseContext(device Device, after int) {
	if Active() {
		loaded().loseContext(int64(device.Ordinal()), int64(after))
	}
}

// RestoreContext undoes LoseContext, in the driver and in the device, for the tests that follow.
// No call on the device may be under way.
func RestoreContext(device Device) {
	if Active() {
		loaded().restoreContext(int64(device.Ordinal()))
		device.ForgetLoss()
	}
}

// SetVersions sets what the driver and its devices say that they are: 11080 is a driver for CUDA
// 11.8, and 70 is compute capability 7.0. A 0 restores the default, which is 12.0 or 7.5.
func SetVersions(driver, capability int) {
	if Active() {
		loaded().setVersions(int64(driver), int64(capability))
	}
}

// LimitMemory sets each device's total memory. LimitMemory(0) restores the default of 16 GiB.
func LimitMemory(bytes int64) {
	if Active() {
		loaded().limitMemory(bytes)
	}
}
