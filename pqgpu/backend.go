package pqgpu

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/pqgpu/parquet-gpu/arrowdev"
)

// ErrNoGPU matches the error of a read that needs a GPU where there is none. Its
// text says why, and what to do.
var ErrNoGPU = arrowdev.ErrNoGPU

// Backend says where pages are decoded.
type Backend int

const (
	// Auto gives records from whichever is faster: small reads stay on the CPU, and
	// none waits for CUDA to start. That is started in the background once it pays; a
	// service can instead call [arrowdev.GPU] at its own start. The environment variable
	// PQGPU_BACKEND, if it is "gpu" or "cpu", overrides the choice. Device batches come
	// from the GPU.
	Auto Backend = iota
	// GPU decodes on the GPU, and is an error where there is none.
	GPU
	// CPU never touches CUDA.
	CPU
)

var backendNames = []string{Auto: "auto", GPU: "gpu", CPU: "cpu"}

// String returns "auto", "gpu" or "cpu".
func (b Backend) String() string {
	if b < 0 || int(b) >= len(backendNames) {
		return "backend " + strconv.Itoa(int(b))
	}
	return backendNames[b]
}

// MarshalText returns the backend's name.
func (b Backend) MarshalText() ([]byte, error) { return []byte(b.String()), nil }

// UnmarshalText parses a backend's name, for flags and configuration files.
func (b *Backend) UnmarshalText(text []byte) error {
	i := slices.Index(backendNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown backend %q: use auto, gpu or cpu", text)
	}
	*b = Backend(i)
	return nil
}
