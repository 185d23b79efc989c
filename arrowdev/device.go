package arrowdev

import (
	"fmt"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column/handle"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// ErrNoGPU matches errors that mean that there is no GPU to use. Their text says
// why, and what to do.
var ErrNoGPU = cuda.ErrUnavailable

// Device is the CPU or one GPU. The zero value is the CPU, and devices can be
// compared with ==.
type Device handle.Device

// CPU returns the device whose memory is the host's.
func CPU() Device { return Device{} }

// GPU returns the CUDA device with an ordinal, counted from 0. It uses the
// device's primary context, so its pointers are valid in the CUDA runtime, cuDF,
// CuPy and PyTorch. The first call starts CUDA and loads the kernels, so that no
// read has to.
func GPU(ordinal int) (Device, error) {
	device, err := backend.GPU(ordinal)
	if err != nil {
		return Device{}, err
	}
	return deviceOf(device), nil
}

func deviceOf(device backend.Device) Device { return Device(handle.OfDevice(device)) }

func (d Device) backend() backend.Device { return handle.Device(d).Backend() }

// Ordinal returns a GPU's ordinal, or -1 for the CPU.
func (d Device) Ordinal() int {
	if gpu, ok := backend.CUDA(d.backend()); ok {
		return gpu.Ordinal()
	}
	return -1
}

// String returns "CPU", or a GPU's ordinal and name.
func (d Device) String() string {
	if gpu, ok := backend.CUDA(d.backend()); ok {
		return fmt.Sprintf("GPU %d (%s)", gpu.Ordinal(), gpu.Name())
	}
	return "CPU"
}

// GPUInfo describes a GPU.
type GPUInfo struct {
	Ordinal     int
	Name        string
	TotalMemory int64 // in bytes
	FreeMemory  int64
	// Err, if not nil, is why the GPU cannot be used. Only Ordinal is then set.
	Err error
}

// GPUs opens and describes every GPU. If there are none, the error matches
// [ErrNoGPU].
func GPUs() ([]GPUInfo, error) {
	count, err := cuda.Count()
	if err != nil {
		return nil, err
	}
	gpus := make([]GPUInfo, count)
	for ordinal := range gpus {
		gpus[ordinal] = describe(ordinal)
	}
	return gpus, nil
}

func describe(ordinal int) GPUInfo {
	gpu, err := cuda.Open(ordinal)
	if err != nil {
		return GPUInfo{Ordinal: ordinal, Err: err}
	}
	free, total, err := gpu.Memory()
	if err != nil {
		return GPUInfo{Ordinal: ordinal, Err: err}
	}
	return GPUInfo{Ordinal: ordinal, Name: gpu.Name(), TotalMemory: total, FreeMemory: free}
}
