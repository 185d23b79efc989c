package streamsplit

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

func noise(size int) []byte {
	rng := rand.New(rand.NewPCG(1, uint64(size)))
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func TestEveryWidthAndOddCounts(t *testing.T) {
	kerneltest.Each(t, checkWidths)
}

func TestMoreJobsThanBlocks(t *testing.T) {
	kerneltest.Cap(t, 2)
	checkWidths(t, kerneltest.New(t, kerneltest.GPU(t)))
}

func checkWidths(t *testing.T, r *kerneltest.Rig) {
	var jobs []Job
	var want [][]byte
	for _, width := range []int{1, 2, 3, 4, 5, 8, 12, 16, 67} {
		for _, values := range []int{0, 1, 3, 4, 6, 1024, 1025, 4*threads + 7} {
			plain := noise(width * values)
			page := kerneltest.PutPage(r, testfile.ByteStreamSplit(width, plain), len(jobs)%17, values)
			jobs = append(jobs, Job{page, kerneltest.Alloc[byte](r, len(plain)), uint32(width)})
			want = append(want, plain)
		}
	}
	backend.Run(r, Join, jobs)
	for i, job := range jobs {
		page := kerneltest.Get(r, job.Page, 1)[0]
		if page.Code != pages.OK || !bytes.Equal(kerneltest.Get(r, job.Out, len(want[i])), want[i]) {
			t.Errorf("%d values of %d bytes come out wrong, with code %v", page.Values, job.Width, page.Code)
		}
	}
}

func TestSizeThatDisagreesWithTheValues(t *testing.T) {
	cases := []struct {
		page  kernel.Page
		width uint32
		want  pages.Code
	}{
		{kernel.Page{Size: 41, Values: 10}, 4, pages.BadValueSize},
		{kernel.Page{Size: 39, Values: 10}, 4, pages.BadValueSize},
		{kernel.Page{Size: 44, Values: 10}, 4, pages.BadValueSize},
		{kernel.Page{Size: 4, Values: 0}, 4, pages.BadValueSize},
		{kernel.Page{Size: 36, Values: 10}, 4, pages.TooFewValues},
		{kernel.Page{Size: 0, Values: 1}, 4, pages.TooFewValues},
		{kernel.Page{Size: 8, Values: 1<<29 + 1}, 8, pages.TooFewValues}, // Values*width wraps to Size
		{kernel.Page{Size: 40, Values: 10, Code: pages.BadCompression}, 4, pages.BadCompression},
	}
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		for _, c := range cases {
			// With no data and no output, touching either would fault.
			job := Job{Page: kerneltest.Put(r, c.page), Width: c.width}
			backend.Run(r, Join, []Job{job})
			if got := kerneltest.Get(r, job.Page, 1)[0].Code; got != c.want {
				t.Errorf("%+v, width %d: got %v, want %v", c.page, c.width, got, c.want)
			}
		}
	})
}
