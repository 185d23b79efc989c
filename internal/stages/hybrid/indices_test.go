package hybrid

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

type indicesCase struct {
	name     string
	data     []byte
	count    int
	entries  uint32
	booleans bool
	code     pages.Code
	want     []uint32 // if the code is OK
}

func checkIndices(t *testing.T, cases []indicesCase) {
	kerneltest.EachAndSplit(t, []int64{3001}, func(t *testing.T, r *kerneltest.Rig) {
		jobs := make([]IndicesJob, len(cases))
		for i, c := range cases {
			jobs[i] = IndicesJob{
				Page: kerneltest.PutPage(r, c.data, i%17, c.count), Out: kerneltest.Alloc[uint32](r, c.count),
				Entries: c.entries, Booleans: c.booleans,
			}
			const nulls = 4000 // The host does not know how many values a page has.
			job := &jobs[i]
			if job.PartCount, job.PartSize = Split(r, int64(c.count+i%2*nulls)); job.PartCount > 0 {
				job.Marks = kerneltest.Alloc[Mark](r, int(job.PartCount))
			}
		}
		RunIndices(r, jobs)
		for i, c := range cases {
			if code := kerneltest.Get(r, jobs[i].Page, 1)[0].Code; code != c.code {
				t.Errorf("%s: got %v, want %v", c.name, code, c.code)
			} else if code == pages.OK && !slices.Equal(kerneltest.Get(r, jobs[i].Out, c.count), c.want) {
				t.Errorf("%s: the values differ", c.name)
			}
		}
	})
}

func soundIndices(r *rand.Rand, s shape, width, count int) indicesCase {
	data, values := s.stream(r, width, min(1<<width-1, 1<<31-2), count)
	return indicesCase{
		name: fmt.Sprintf("%d values of %d bits in %s", count, width, s.name),
		data: append([]byte{byte(width)}, data...), count: count, entries: slices.Max(values) + 1, want: values,
	}
}

func TestIndicesOfEveryWidthInEveryShapeOfRuns(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var cases []indicesCase
	for _, s := range shapes {
		for width := range maxWidth + 1 {
			cases = append(cases, soundIndices(r, s, width, counts[len(cases)%len(counts)]))
		}
	}
	cases = append(cases, soundIndices(r, packedAlike, 3, 504*(threads+3)))                                // more runs than a block guesses at once
	cases = append(cases, soundIndices(r, unevenRuns, 1, 40_000), soundIndices(r, unevenRuns, 15, 30_000)) // more than a walk finds
	checkIndices(t, cases)
}

func TestRunHeadersMayBePadded(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	c := indicesCase{data: []byte{8}, entries: 256}
	for range 3000 {
		values := make([]int, 8*r.IntN(4))
		for i := range values {
			values[i] = r.IntN(256)
			c.want = append(c.want, uint32(values[i]))
		}
		run := testfile.Packed(8, values...)
		c.data = slices.Concat(c.data, []byte{run[0] | 0x80}, slices.Repeat([]byte{0x80}, r.IntN(4)), []byte{0}, run[1:])
	}
	c.count = len(c.want)
	checkIndices(t, []indicesCase{c})
}

func TestOddAndDamagedIndices(t *testing.T) {
	of := func(width byte, runs ...[]byte) []byte { return append([]byte{width}, slices.Concat(runs...)...) }
	run, packed := testfile.Run, testfile.Packed
	checkIndices(t, []indicesCase{
		{name: "no values in no bytes"},
		{name: "no width", count: 1, entries: 1, code: pages.TooFewValues},
		{name: "width 33", data: of(33, run(33, 0, 1)), count: 1, entries: 1, code: pages.BadBitWidth},
		{name: "last run without padding", data: of(8, packed(8, 1, 2)[:3]), count: 2, entries: 3, want: []uint32{1, 2}},
		{name: "last value cut off", data: of(9, packed(9, 1, 2)[:3]), count: 2, entries: 3, code: pages.TooFewValues},
		{name: "high values in the padding", data: of(3, packed(3, 1, 7, 7)), count: 1, entries: 2, want: []uint32{1}},
		{name: "high value in a run of none", data: of(3, run(3, 7, 0), run(3, 1, 1)), count: 1, entries: 2, want: []uint32{1}},
		{name: "run of 2^33 values", data: of(1, run(1, 1, 1<<33)), count: 2, entries: 2, want: []uint32{1, 1}},
		{name: "repeated value wider than its width", data: of(1, run(8, 2, 1)), count: 1, entries: 2, code: pages.IndexOutOfRange},
		{name: "index 2^32-1", data: of(32, run(32, 1<<32-1, 1)), count: 1, entries: 5, code: pages.IndexOutOfRange},
		{name: "empty dictionary", data: of(0, run(0, 0, 1)), count: 1, code: pages.IndexOutOfRange},
		{name: "high index before the end", data: of(2, run(2, 3, 1)), count: 2, entries: 3, code: pages.IndexOutOfRange},
		{name: "booleans", data: testfile.Prefixed(packed(1, 1, 0, 1)), count: 3, booleans: true, want: []uint32{1, 0, 1}},
		{name: "boolean of 2", data: testfile.Prefixed(run(1, 2, 1)), count: 1, booleans: true, code: pages.ValueOutOfRange},
		{name: "booleans past the page", data: testfile.Prefixed(run(1, 1, 1))[:5], count: 1, booleans: true, code: pages.TooFewValues},
		{name: "booleans without a size", data: []byte{0, 0, 0}, count: 1, booleans: true, code: pages.TooFewValues},
	})
}

func TestRandomDamageToIndices(t *testing.T) {
	r, seen := rand.New(rand.NewPCG(2, 2)), map[pages.Code]bool{}
	cases := make([]indicesCase, 150)
	for i := range cases {
		width := r.IntN(maxWidth + 1)
		c := soundIndices(r, pick(r, shapes...), width, pick(r, counts[:10]...))
		c.data = append(c.data[:1:1], damage(r, c.data[1:])...)
		switch c.want = literal(c.data[1:], width, c.count); {
		case len(c.want) > 0 && slices.Max(c.want) >= c.entries:
			c.code = pages.IndexOutOfRange
		case len(c.want) < c.count:
			c.code = pages.TooFewValues
		}
		cases[i], seen[c.code] = c, true
	}
	if len(seen) != 3 {
		t.Fatalf("the damage gives only %v", seen)
	}
	checkIndices(t, cases)
}

func BenchmarkIndices(b *testing.B) {
	const count = 1 << 17
	for _, s := range []shape{packedAlike, shortRuns, unevenRuns, longRuns} {
		for _, width := range []int{3, 14} {
			b.Run(fmt.Sprintf("%s/%d bits", s.name, width), func(b *testing.B) {
				c := soundIndices(rand.New(rand.NewPCG(3, 3)), s, width, count)
				kerneltest.Throughput(b, 1024, func(_ *testing.B, r *kerneltest.Rig, n int) (func(), int) {
					jobs := make([]IndicesJob, n)
					for i := range jobs {
						jobs[i] = IndicesJob{Page: kerneltest.PutPage(r, c.data, i%16, count), Out: kerneltest.Alloc[uint32](r, count), Entries: c.entries}
					}
					return func() { backend.Run(r, Indices, jobs) }, n * 4 * count
				})
			})
		}
	}
}
