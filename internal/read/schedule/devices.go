package schedule

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/cuda"
)

// The stored bytes from which a read to the host gains by a GPU that has started,
// and from which it is worth starting one. That takes about 300 ms.
const (
	worthUsing    = 8 << 20
	worthStarting = 256 << 20
)

// starting has an entry for each GPU that a read has tried to start in the background.
var starting sync.Map

// Devices says where a read's page groups run. The zero value is the CPU.
type Devices struct {
	gpu     backend.Device // or nil, unless the read demands it
	auto    bool
	ordinal int
}

// Only returns the choice of one device.
func Only(device backend.Device) Devices {
	if device.IsGPU() {
		return Devices{gpu: device}
	}
	return Devices{}
}

// Choose returns the devices for the backend "auto", "gpu" or "cpu". For host records,
// PQGPU_BACKEND replaces "auto". Device batches need a GPU.
func Choose(name string, ordinal int, records bool) (Devices, error) {
	from := ""
	if override := os.Getenv("PQGPU_BACKEND"); override != "" && name == "auto" && records {
		name, from = override, "PQGPU_BACKEND: "
	}
	switch {
	case name == "cpu":
		return Devices{}, nil
	case name == "auto" && records:
		return Devices{auto: true, ordinal: ordinal}, nil
	case name == "auto", name == "gpu":
		gpu, err := backend.GPU(ordinal)
		return Devices{gpu: gpu}, err
	}
	return Devices{}, fmt.Errorf("%sunknown backend %q: use auto, gpu or cpu", from, name)
}

// DemandsGPU reports whether all pages are decoded on a GPU.
func (d Devices) DemandsGPU() bool { return d.gpu != nil }

// deviceFor returns the device for the next rows of a read of so many stored bytes. It never
// waits for CUDA: a large read starts that in the background, and uses the CPU meanwhile.
func (d Devices) deviceFor(bytes int64) backend.Device {
	if d.gpu != nil {
		return d.gpu
	}
	if gpu := backend.Started(d.ordinal); d.auto && gpu != nil && bytes >= worthUsing && !d.hasLostGPU() {
		return gpu
	}
	if d.auto && bytes >= worthStarting {
		if _, tried := starting.LoadOrStore(d.ordinal, true); !tried {
			go backend.GPU(d.ordinal) //nolint:errcheck // Without a GPU, Started stays nil.
		}
	}
	return backend.CPU()
}

// hasLostGPU reports whether the GPU that the read might have used has had a sticky error.
func (d Devices) hasLostGPU() bool {
	device, ok := backend.CUDA(backend.Started(d.ordinal))
	return d.auto && ok && device.Lost()
}

// fallsBack reports whether the CPU takes over after an error.
func (d Devices) fallsBack(err error) bool {
	return d.auto && (errors.Is(err, cuda.ErrOutOfMemory) || errors.Is(err, cuda.ErrContextLost))
}
