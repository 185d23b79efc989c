package streamsplit

import (
	"fmt"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func BenchmarkJoin(b *testing.B) {
	for _, width := range []int{2, 4, 8, 16} {
		b.Run(fmt.Sprint(width, " bytes"), func(b *testing.B) {
			values := 1<<20/width - 1 // odd, so that the streams are not aligned
			data := noise(values * width)
			kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, count int) (func(), int) {
				jobs := make([]Job, count)
				for i := range jobs {
					jobs[i] = Job{kerneltest.PutPage(r, data, i%16, values), kerneltest.Alloc[byte](r, len(data)), uint32(width)}
				}
				return func() { backend.Run(r, Join, jobs) }, count * len(data)
			})
		})
	}
}
