package delta

import (
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// The benchmarks count the bytes that a stage writes.
const benchPages, benchValues = 2048, 20_000

func BenchmarkIntegers(b *testing.B) {
	rng := seeded()
	for _, c := range []testCase{
		integersOf("5 bits", usual, wander[int32](rng, benchValues, 5)...),
		integersOf("20 bits", testfile.Blocks{Values: 256, Miniblocks: 4}, wander[int64](rng, benchValues, 20)...),
		integersOf("64 bits", testfile.Blocks{Values: 2048, Miniblocks: 8}, wander[int64](rng, benchValues, 64)...),
	} {
		b.Run(strings.Split(c.name, " in ")[0], func(b *testing.B) {
			kerneltest.Throughput(b, benchPages, func(_ *testing.B, r *kerneltest.Rig, count int) (func(), int) {
				jobs, size := make([]IntegersJob, count), len(c.want.plain)
				for i := range jobs {
					jobs[i] = IntegersJob{kerneltest.PutPage(r, c.data, i%16, c.values), kerneltest.Alloc[byte](r, size), c.width}
				}
				return func() { backend.Run(r, Integers, jobs) }, count * size
			})
		})
	}
}

func BenchmarkLengths(b *testing.B) {
	for i, c := range randomLengths(seeded(), usual, benchValues, benchValues) {
		b.Run([]string{"DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"}[i], func(b *testing.B) {
			kerneltest.Throughput(b, benchPages, func(_ *testing.B, r *kerneltest.Rig, count int) (func(), int) {
				records, table := putPages(r, slices.Repeat([]testCase{c}, count))
				jobs := make([]LengthsJob, count)
				for i := range jobs {
					jobs[i] = lengthsJob(r, table.Add(int64(i)), c.values, c.prefixed)
				}
				return func() {
					backend.Write(r, table, records) // The stage moves each page's Data.
					backend.Run(r, Lengths, jobs)
				}, count * 4 * (len(c.want.offsets) + len(c.want.prefixes) + len(c.want.suffixes))
			})
		})
	}
}

func BenchmarkExpand(b *testing.B) {
	rng := seeded()
	for _, c := range []struct {
		name   string
		values []string
	}{
		{"sorted keys", sortedKeys(rng, "customer/", benchValues)},
		{"long stem", sortedKeys(rng, letters(rng, 70), benchValues)},
		{"staircase", staircase(rng, 1500)},
		{"huge among short", hugeAmongShort(rng, benchValues, 1<<20)},
	} {
		b.Run(c.name, func(b *testing.B) {
			data, size := testfile.DeltaByteArray(usual, c.values...), len(strings.Join(c.values, ""))
			kerneltest.Throughput(b, 512, func(_ *testing.B, r *kerneltest.Rig, count int) (func(), int) {
				var jobs []ExpandJob
				for range count {
					job := measured(r, data, len(c.values))
					job.Out = kerneltest.Alloc[byte](r, size)
					jobs = AppendExpand(jobs, r, job)
				}
				return func() { backend.Run(r, Expand, jobs) }, count * size
			})
		})
	}
}
