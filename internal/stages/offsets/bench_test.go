package offsets

import (
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// BenchmarkPlain scans pages of 1 MiB, as many as 1.8 GB of comments make. Each
// has memory of its own, and one of a few dozen contents.
func BenchmarkPlain(b *testing.B) {
	for _, name := range []string{"comments", "empty", "look-alikes", "zeros", "uneven", "3 KB"} {
		b.Run(name, func(b *testing.B) {
			rng, contents := seeded(), make([]testCase, 31)
			for i := range contents {
				contents[i] = valid(name, i%16, fill(rng, shapes[name], 1<<20))
			}
			kerneltest.Throughput(b, 1696, func(b *testing.B, r *kerneltest.Rig, count int) (func(), int) {
				jobs, size := make([]Job, count), 0
				for i := range jobs {
					c := contents[i%len(contents)]
					jobs[i], size = c.job(r), size+len(c.data)
				}
				b.Cleanup(func() {
					if page := kerneltest.Get(r, jobs[0].Page, 1)[0]; page.Code != pages.OK || page.Bytes != contents[0].want.bytes {
						b.Errorf("the first page ends up as %+v", page)
					}
				})
				return func() { Run(r, jobs) }, size
			})
		})
	}
}
