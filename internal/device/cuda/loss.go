package cuda

import "errors"

// ErrContextLost matches CUDA's sticky errors, after which all work in the device's primary
// context fails until the process ends. Every library in the process shares that context, so the
// fault need not be ours.
var ErrContextLost = errors.New("the GPU's context is lost")

// sticky reports whether a result means that the context cannot be used again. The driver's header
// says so of most, in its comments on CUresult.
func (r result) sticky() bool {
	switch r {
	case 214, // ECC_UNCORRECTABLE
		220, // NVLINK_UNCORRECTABLE
		226, // CONTAINED
		700, // ILLEGAL_ADDRESS
		702, // LAUNCH_TIMEOUT
		709, // CONTEXT_IS_DESTROYED, as by cudaDeviceReset
		710, // ASSERT
		714, // HARDWARE_STACK_ERROR
		715, // ILLEGAL_INSTRUCTION
		716, // MISALIGNED_ADDRESS
		717, // INVALID_ADDRESS_SPACE
		718, // INVALID_PC
		719, // LAUNCH_FAILED
		721, // TENSOR_MEMORY_LEAK
		810, // MPS_CLIENT_TERMINATED
		911: // EXTERNAL_DEVICE
		return true
	}
	return false
}

// Lost reports whether any call on the device has returned an error that matches
// [ErrContextLost]. It does not call the driver.
func (d *Device) Lost() bool { return d.lost.Load() }

// ForgetLoss is for the emulator, which unlike a GPU can bring a context back.
func (d *Device) ForgetLoss() { d.lost.Store(false) }

// noteLoss sees the result of each call on the device.
func (d *Device) noteLoss(err error) {
	if err != nil && errors.Is(err, ErrContextLost) {
		d.lost.Store(true)
	}
}
