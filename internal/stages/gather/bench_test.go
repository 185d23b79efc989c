package gather

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

// These count the bytes written, and Validate those read.

const benchValues = 1 << 15

// throughput times a stage over pages, each of which add puts on the device.
func throughput[Job any](b *testing.B, stage kernel.Stage[Job], bytesPerPage int, add func(r *kerneltest.Rig, jobs []Job, skew int) []Job) {
	kerneltest.Throughput(b, max(256<<20/bytesPerPage, 512), func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
		var jobs []Job
		for i := range n {
			jobs = add(r, jobs, i%16)
		}
		return func() { backend.Run(r, stage, jobs) }, n * bytesPerPage
	})
}

func BenchmarkLengths(b *testing.B) {
	p := spreads[1].page(rand.New(rand.NewPCG(9, 9)), benchValues, 5000)
	entries := page{entries: p.entries}.sums(len(p.entries), 0)
	throughput(b, Lengths, 4*benchValues, func(r *kerneltest.Rig, jobs []LengthsJob, _ int) []LengthsJob {
		job := lengthsJob(r, entries, p.indices)
		job.Totals, job.PartCount = 0, 0 // It times whole pages.
		return append(jobs, job)
	})
}

func BenchmarkEnds(b *testing.B) {
	for _, nulls := range []float64{0, 0.1} {
		b.Run(fmt.Sprint(100*nulls, "% nulls"), func(b *testing.B) {
			random := rand.New(rand.NewPCG(10, 10))
			sums := spreads[1].page(random, benchValues, 0).sums(benchValues, 0)
			throughput(b, Ends, 4*benchValues, func(r *kerneltest.Rig, jobs []EndsJob, _ int) []EndsJob {
				span, _, _ := part{slots: benchValues, nulls: nulls}.put(r, random)
				return AppendEnds(jobs, EndsJob{Span: span, Offsets: kerneltest.Put(r, sums...), Out: kerneltest.Alloc[byte](r, 4*len(sums))})
			})
		})
	}
}

func BenchmarkChars(b *testing.B) {
	for _, s := range []spread{spreads[1], spreads[3], {"long", func(r *rand.Rand) int { return r.IntN(4000) }}} {
		for _, dictionary := range []int{0, 1000} {
			b.Run(fmt.Sprintf("%s/dictionary of %d", s.name, dictionary), func(b *testing.B) {
				p := s.page(rand.New(rand.NewPCG(11, 11)), benchValues, dictionary)
				sums := p.sums(benchValues, 0)
				count, _ := slices.BinarySearch(sums[:benchValues], 1<<20)
				if dictionary == 0 {
					p.entries = p.entries[:count]
				}
				throughput(b, Chars, int(sums[count]), func(r *kerneltest.Rig, jobs []CharsJob, skew int) []CharsJob {
					return AppendChars(jobs, CharsJob{Source: p.put(r, storage{gap: 4}, skew), Strings: p.strings(r, 0, count, skew)})
				})
			})
		}
	}
}

func BenchmarkValidate(b *testing.B) {
	for name, text := range map[string]string{"ASCII": "a string of plain letters only", "mixed": "São Paulo, 京都 and Zürich"} {
		b.Run(name, func(b *testing.B) {
			values := slices.Repeat([][]byte{[]byte(text)}, benchValues)
			throughput(b, Validate, len(text)*benchValues, func(r *kerneltest.Rig, jobs []ValidateJob, skew int) []ValidateJob {
				return append(jobs, validateJob(r, values, skew))
			})
		})
	}
}
