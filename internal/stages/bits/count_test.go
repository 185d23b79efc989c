package bits

import (
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// lengths end at and around bytes, words, vectors, blocks and tiles.
var lengths = []int64{0, 1, 7, 8, 9, 63, 64, 65, 127, 128, 129, 191, 192, 193, 511, 512, 513, 20011}

var longLengths = []int64{tileBits - 1, tileBits, tileBits + 1, 2*tileBits + 77}

func randomBytes(rng *rand.Rand, n int64) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

func bit(data []byte, i int64) byte { return data[i/8] >> (i % 8) & 1 }

// eachGrid runs a test on both backends, and again with fewer blocks than jobs.
func eachGrid(t *testing.T, test func(t *testing.T, r *kerneltest.Rig)) {
	kerneltest.Each(t, test)
	t.Run("capped grid", func(t *testing.T) {
		kerneltest.Cap(t, 3)
		test(t, kerneltest.New(t, kerneltest.GPU(t)))
	})
}

func TestCountIgnoresTheBitsAroundItsRange(t *testing.T) {
	type span struct{ offset, length int64 }
	var spans []span
	for _, length := range lengths {
		for _, offset := range []int64{0, 1, 7, 8, 61, 127} {
			spans = append(spans, span{offset, length})
		}
	}
	for i, length := range longLengths {
		spans = append(spans, span{int64(i), length})
	}
	eachGrid(t, func(t *testing.T, r *kerneltest.Rig) {
		rng := rand.New(rand.NewPCG(1, 1))
		ones, want := kerneltest.Zeros[uint64](r, len(spans)), make([]uint64, len(spans))
		var jobs []CountJob
		for i, s := range spans {
			data := randomBytes(rng, Size(s.offset+s.length))
			for at := range s.length {
				want[i] += uint64(bit(data, s.offset+at))
			}
			src := kerneltest.PutSkewed(r, data, i%17)
			jobs = AppendCountFrom(jobs, src, s.offset, s.length, ones.Add(int64(i)))
		}
		backend.Run(r, Count, jobs)
		for i, got := range kerneltest.Get(r, ones, len(spans)) {
			if got != want[i] {
				t.Errorf("%+v: %d ones, want %d", spans[i], got, want[i])
			}
		}
	})
}

func TestCountAddsToATotalPast32Bits(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		ones := kerneltest.Put[uint64](r, 1<<32-1)
		backend.Run(r, Count, AppendCount(nil, kerneltest.Put[byte](r, 0xff, 0xff), 11, ones))
		if got := kerneltest.Get(r, ones, 1)[0]; got != 1<<32+10 {
			t.Errorf("the total is %d, want %d", got, uint64(1<<32+10))
		}
	})
}

// benchmark runs a stage over size bytes of input, and as many of output, on
// both backends: one tile alone, and more than a GPU's L2 cache holds.
func benchmark[Job any](b *testing.B, stage kernel.Stage[Job], jobs func(dst, src kernel.Ptr[byte], size int64) []Job) {
	run := func(b *testing.B, device backend.Device, size int64) {
		r := kerneltest.New(b, device)
		src := kerneltest.Put(r, randomBytes(rand.New(rand.NewPCG(1, 1)), size)...)
		batch := jobs(kerneltest.Zeros[byte](r, int(size)), src, size)
		r.Finish()
		b.SetBytes(size)
		for b.Loop() {
			backend.Run(r, stage, batch)
			r.Finish()
		}
	}
	b.Run("cpu/tile", func(b *testing.B) { run(b, backend.CPU(), tileBits/8) })
	b.Run("cpu/16MiB", func(b *testing.B) { run(b, backend.CPU(), 16<<20) })
	b.Run("gpu/tile", func(b *testing.B) { run(b, kerneltest.GPU(b), tileBits/8) })
	b.Run("gpu/256MiB", func(b *testing.B) { run(b, kerneltest.GPU(b), 256<<20) })
}

func BenchmarkCount(b *testing.B) {
	benchmark(b, Count, func(dst, src kernel.Ptr[byte], size int64) []CountJob {
		return AppendCount(nil, src, 8*size, kernel.Ptr[uint64](dst))
	})
}
