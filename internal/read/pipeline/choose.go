package pipeline

import (
	"fmt"
	"os"
	"sync"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// The stored bytes from which a read to the host gains by a GPU that has started,
// and from which it is worth starting one. That takes about 300 ms.
const (
	worthUsing    = 8 << 20
	worthStarting = 256 << 20
)

// starting has an entry for each GPU that Auto has tried to start.
var starting sync.Map

// Use sets the config's devices for the backend "auto", "gpu" or "cpu", and returns
// the one in force. For records, PQGPU_BACKEND replaces "auto". Device batches need
// a GPU.
func (c *Config) Use(name string, ordinal int) (string, error) {
	from := ""
	if override := os.Getenv("PQGPU_BACKEND"); override != "" && name == "auto" && c.Records {
		name, from = override, "PQGPU_BACKEND: "
	}
	switch {
	case name == "cpu":
		c.Device = Only(backend.CPU())
	case name == "auto" && c.Records:
		c.Device, c.FallBack = Auto(ordinal), true
	case name == "auto", name == "gpu":
		gpu, err := backend.GPU(ordinal)
		c.Device = Only(gpu)
		return "gpu", err
	default:
		return "", fmt.Errorf("%sunknown backend %q: use auto, gpu or cpu", from, name)
	}
	return name, nil
}

// Only returns a Config.Device that always chooses one device.
func Only(device backend.Device) func(int64) backend.Device {
	return func(int64) backend.Device { return device }
}

// Auto returns a Config.Device that never waits for CUDA. A large read starts it
// in the background, and uses the CPU until it is ready, or if there is no GPU.
func Auto(ordinal int) func(bytes int64) backend.Device {
	return func(bytes int64) backend.Device {
		if gpu := backend.Started(ordinal); gpu != nil && bytes >= worthUsing {
			return gpu
		}
		if bytes >= worthStarting {
			if _, tried := starting.LoadOrStore(ordinal, true); !tried {
				go backend.GPU(ordinal) //nolint:errcheck // Without a GPU, Started stays nil.
			}
		}
		return backend.CPU()
	}
}
