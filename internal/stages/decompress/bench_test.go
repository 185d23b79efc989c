package decompress

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

func BenchmarkGenerated(b *testing.B) {
	run := func(name string, codec compress.Compression, encoder int, shape func(*rand.Rand, int) []byte, mib int) {
		b.Run(fmt.Sprintf("%v/%s/%dMiB", codec, name, mib), func(b *testing.B) {
			data := shape(rand.New(rand.NewPCG(1, 1)), mib<<20)
			benchmark(b, codec, []sample{{src: encoders[codec][encoder](data), size: len(data)}})
		})
	}
	for _, mib := range []int{1, 3, 64} {
		for _, codec := range codecs {
			for _, shape := range shapes {
				run(shape.name, codec, 0, shape.make, mib)
			}
		}
		run("unsplittable", snappyCodec, 2, text, mib) // klauspost's encoder matches across the whole page.
	}
}

// BenchmarkFile takes the pages of the Parquet file that PQGPU_BENCH_FILE names.
// If PQGPU_NVCOMP names libnvcomp.so, version 5, it measures that too.
func BenchmarkFile(b *testing.B) {
	path := os.Getenv("PQGPU_BENCH_FILE")
	if path == "" {
		b.Skip("skipped: PQGPU_BENCH_FILE names no file")
	}
	for codec, samples := range filePages(b, path) {
		if HasKernel(codec) {
			b.Run(codec.String(), func(b *testing.B) {
				benchmark(b, codec, samples)
				compare(b, codec, samples)
			})
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filePages(b *testing.B, path string) map[compress.Compression][]sample {
	data, err := os.ReadFile(path)
	must(b, err)
	file, err := footer.Read(bytes.NewReader(data), int64(len(data)), limit.Limits{FooterSize: 1 << 30, Depth: 100}, nil)
	must(b, err)
	tree, err := schema.Build(file.Meta, schema.Options{})
	must(b, err)
	samples := map[compress.Compression][]sample{}
	for rowGroup := range file.NumRowGroups() {
		for _, leaf := range tree.Leaves {
			chunk, err := file.Chunk(rowGroup, leaf)
			must(b, err)
			found, err := pages.NewScanner(chunk.Chunk, false).Feed(nil, data[chunk.Offset:][:chunk.Size])
			must(b, err)
			for _, page := range found {
				if levels := page.RepSize + page.DefSize; page.Compressed {
					s := sample{src: data[page.Body:][levels:page.StoredSize], size: int(page.DecodedSize - levels)}
					samples[chunk.Codec] = append(samples[chunk.Codec], s)
				}
			}
		}
	}
	return samples
}

// benchmark measures bytes of output, on all cores or the whole GPU, and then the
// latency of the largest page alone.
func benchmark(b *testing.B, codec compress.Compression, samples []sample) {
	largest := slices.MaxFunc(samples, func(x, y sample) int { return cmp.Compare(x.size, y.size) })
	b.Run("cpu", func(b *testing.B) { measure(b, backend.CPU(), codec, repeated(samples, 64<<20)) })
	onGPU := func(suffix string, splitFrom int64) {
		kerneltest.Check(b, backend.Checks{Isolate: true, SplitFrom: splitFrom})
		b.Run("gpu"+suffix, func(b *testing.B) { measure(b, kerneltest.GPU(b), codec, repeated(samples, gpuFill)) })
		b.Run("gpu-one-page"+suffix, func(b *testing.B) { measure(b, kerneltest.GPU(b), codec, []sample{largest}) })
	}
	onGPU("", 0)
	if codec == snappyCodec || codec == compress.Codecs.Zstd { // These show whether the right pages are split.
		onGPU("-whole", math.MaxInt64)
		onGPU("-split", 1)
	}
}

// compare measures nvCOMP on all pages, and both on the page nearest to 1 MiB.
func compare(b *testing.B, codec compress.Compression, samples []sample) {
	distance := func(s sample) int { return max(s.size-1<<20, 1<<20-s.size) }
	usual := []sample{slices.MinFunc(samples, func(x, y sample) int { return cmp.Compare(distance(x), distance(y)) })}
	b.Run("gpu-usual-page", func(b *testing.B) { measure(b, kerneltest.GPU(b), codec, usual) })
	b.Run("nvcomp", func(b *testing.B) { measureNvcomp(b, codec, repeated(samples, gpuFill)) })
	b.Run("nvcomp-usual-page", func(b *testing.B) { measureNvcomp(b, codec, usual) })
}

// gpuFill is enough output to fill a GPU.
const gpuFill = 1 << 30

func outputSize(samples []sample) (total int) {
	for _, s := range samples {
		total += s.size
	}
	return total
}

// repeated returns enough copies of the samples to exceed so much output.
func repeated(samples []sample, size int) []sample {
	return slices.Repeat(samples, 1+size/outputSize(samples))
}

func measure(b *testing.B, device backend.Device, codec compress.Compression, samples []sample) {
	r := kerneltest.New(b, device)
	records := kerneltest.Zeros[kernel.Page](r, len(samples))
	jobs := make([]Job, len(samples))
	for i, s := range samples {
		jobs[i] = Job{
			Page:    records.Add(int64(i)),
			Src:     kerneltest.Put(r, s.src...),
			Dst:     kerneltest.Alloc[byte](r, s.size),
			Scratch: s.scratch(r, codec),
			SrcSize: uint32(len(s.src)),
			DstSize: uint32(s.size),
		}
	}
	run := func() {
		Run(r, codec, jobs, 0)
		r.Finish()
	}
	run()
	b.SetBytes(int64(outputSize(samples)))
	for b.Loop() {
		run()
	}
	for i, record := range kerneltest.Get(r, records, len(jobs)) {
		if record.Code != 0 {
			b.Fatalf("page %d: %v", i, record.Code)
		}
	}
}
