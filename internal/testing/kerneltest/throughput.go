package kerneltest

import (
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
)

// launchesPerWait hides the time that a Wait takes behind that of the kernels.
const launchesPerWait = 16

// Throughput times a launch over many pages and over one, on the CPU and on the
// GPU, where many is gpuPages. Prepare puts that many pages on a rig, and returns
// a function that queues the launch, and the bytes that it handles.
func Throughput(b *testing.B, gpuPages int, prepare func(b *testing.B, r *Rig, pages int) (launch func(), bytes int)) {
	const cpuPages = 64
	measure := func(b *testing.B, device backend.Device, pages int) {
		r := New(b, device)
		launch, bytes := prepare(b, r, pages)
		launch()
		r.Finish()
		b.SetBytes(int64(bytes))
		b.ResetTimer()
		for i := range b.N {
			if launch(); (i+1)%launchesPerWait == 0 {
				r.Finish()
			}
		}
		r.Finish()
		b.StopTimer()
	}
	b.Run("cpu/many", func(b *testing.B) { measure(b, backend.CPU(), cpuPages) })
	b.Run("cpu/one", func(b *testing.B) { measure(b, backend.CPU(), 1) })
	b.Run("gpu/many", func(b *testing.B) { measure(b, GPU(b), gpuPages) })
	b.Run("gpu/one", func(b *testing.B) { measure(b, GPU(b), 1) })
}
