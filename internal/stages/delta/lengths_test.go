package delta

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

func lengthsJob(r *kerneltest.Rig, page kernel.Ptr[kernel.Page], values int, prefixed bool) LengthsJob {
	job := LengthsJob{Page: page, Offsets: kerneltest.Alloc[uint32](r, values+1)}
	if prefixed {
		job.Prefixes, job.Suffixes = kerneltest.Alloc[uint32](r, values), kerneltest.Alloc[uint32](r, values+1)
	}
	return job
}

var runLengths runner = func(r *kerneltest.Rig, cases []testCase) []outcome {
	before, table := putPages(r, cases)
	jobs := make([]LengthsJob, len(cases))
	for i, c := range cases {
		jobs[i] = lengthsJob(r, table.Add(int64(i)), c.values, c.prefixed)
		jobs[i].Width = c.width
	}
	backend.Run(r, Lengths, jobs)
	got := make([]outcome, len(cases))
	for i, page := range kerneltest.Get(r, table, len(cases)) {
		if got[i].code = page.Code; page.Code != pages.OK {
			continue
		}
		job, values := jobs[i], cases[i].values
		got[i] = outcome{offsets: backend.Read(r, job.Offsets, values+1), bytes: page.Bytes, consumed: -1}
		if consumed := before[i].Size - page.Size; page.Data == before[i].Data.Add(int64(consumed)) {
			got[i].consumed = int(consumed)
		}
		if job.Prefixes != 0 {
			got[i].prefixes, got[i].suffixes = backend.Read(r, job.Prefixes, values), backend.Read(r, job.Suffixes, values+1)
		}
	}
	r.Finish()
	return got
}

// lengthsOf returns a page with the first values of some lengths, and what it
// gives if they are sound. Without prefixes, it is DELTA_LENGTH_BYTE_ARRAY.
func lengthsOf(shape testfile.Blocks, prefixes, suffixes []int32, values, chars int) testCase {
	c := testCase{values: values, prefixed: prefixes != nil, want: outcome{offsets: []uint32{0}}}
	c.name = fmt.Sprintf("prefixed: %t, in %v", c.prefixed, shape)
	if c.prefixed {
		c.data, c.want.suffixes = testfile.Delta(shape, prefixes...), []uint32{0}
	}
	c.data = append(c.data, testfile.Delta(shape, suffixes...)...)
	if values > 0 {
		c.want.consumed = len(c.data)
	}
	c.data = append(c.data, strings.Repeat("x", chars)...)
	for i, suffix := range suffixes[:values] {
		c.want.bytes += uint64(suffix)
		if c.prefixed {
			c.want.bytes += uint64(prefixes[i])
			c.want.prefixes = append(c.want.prefixes, uint32(prefixes[i]))
			c.want.suffixes = append(c.want.suffixes, c.want.suffixes[i]+uint32(suffix))
		}
		c.want.offsets = append(c.want.offsets, uint32(c.want.bytes))
	}
	return c
}

// randomLengths returns a page of each encoding, whose streams hold count values.
func randomLengths(rng *rand.Rand, shape testfile.Blocks, count, values int) []testCase {
	prefixes, suffixes := make([]int32, count), make([]int32, count)
	var length, chars int32
	for i := range count {
		prefixes[i], suffixes[i] = rng.Int32N(length+1), rng.Int32N(12)
		length, chars = prefixes[i]+suffixes[i], chars+suffixes[i]
	}
	return []testCase{
		lengthsOf(shape, nil, suffixes, values, int(chars)),
		lengthsOf(shape, prefixes, suffixes, values, int(chars)),
	}
}

func TestLengthsInEveryBlockShapeAndCount(t *testing.T) {
	rng := seeded()
	cases := []testCase{{name: "no bytes and no values", want: outcome{offsets: []uint32{0}}}}
	for _, shape := range blockShapes {
		for _, count := range counts {
			cases = append(cases, randomLengths(rng, shape, count, count)...)
		}
	}
	runLengths.checkEach(t, cases)
}

func TestStreamsThatHoldMoreThanThePageDeclares(t *testing.T) {
	rng := seeded()
	cases := []testCase{
		testCase{data: header(128, 4, math.MaxInt32, make([]byte, 5000)...), values: 3}.
			failing("a count of billions", pages.TooFewValues),
		{
			name: "a count of billions in one miniblock", data: header(1<<31-8, 1, 1<<31-8, 0, 0), values: 2,
			want: outcome{offsets: []uint32{0, 0, 0}, consumed: 14},
		},
	}
	for _, values := range counts {
		cases = append(cases, randomLengths(rng, usual, 3100, values)...)
	}
	runLengths.checkEach(t, cases)
}

func TestValuesThatTotalOver4GiB(t *testing.T) {
	const length, count = 1 << 20, 4100
	prefixes, suffixes := slices.Repeat([]int32{length}, count), make([]int32, count)
	prefixes[0], suffixes[0] = 0, length
	c := lengthsOf(usual, prefixes, suffixes, count, length)
	c.width = length
	runLengths.checkEach(t, []testCase{c})
}

func TestBadLengths(t *testing.T) {
	const count = 1100
	var cases []testCase
	for _, at := range []int{0, 1, 1023, 1024, count - 1} {
		// Every value has 3 bytes and shares none, but for the one at fault.
		add := func(prefix, suffix int32, width uint32, code pages.Code) {
			prefixes, suffixes := make([]int32, count), slices.Repeat([]int32{3}, count)
			prefixes[count-1] = -1 // A later fault must not win.
			prefixes[at], suffixes[at] = prefix, suffix
			for _, prefixes := range [][]int32{prefixes, nil} {
				if prefixes != nil || prefix == 0 {
					c := lengthsOf(usual, prefixes, suffixes, count, 3*count)
					c.width = width
					cases = append(cases, c.failing(fmt.Sprintf("%s, %d+%d at %d", c.name, prefix, suffix, at), code))
				}
			}
		}
		add(0, -1, 0, pages.NegativeLength)
		add(0, math.MinInt32, 0, pages.NegativeLength)
		add(-1, 3, 0, pages.NegativeLength)
		add(0, math.MaxInt32, 0, pages.LengthPastEnd)
		add(0, int32(3*(count-at)+1), 0, pages.LengthPastEnd)
		add(int32(3*min(at, 1)+1), 3, 0, pages.BadDelta)
		add(math.MaxInt32, math.MaxInt32, 0, pages.BadDelta)
		add(0, 2, 3, pages.BadValueSize)
	}
	wrapping := lengthsOf(usual, nil, []int32{math.MaxInt32, math.MaxInt32, 2}, 3, 10)
	runLengths.checkEach(t, append(cases, wrapping.failing("a sum that wraps to 0", pages.LengthPastEnd)))
}

func TestRandomDamageToLengths(t *testing.T) {
	rng := seeded()
	var sound []testCase
	for _, shape := range blockShapes[:5] {
		sound = slices.Concat(sound, randomLengths(rng, shape, 60, 60), randomLengths(rng, shape, 1100, 1100))
	}
	runLengths.checkDamage(t, sound,
		pages.OK, pages.BadDelta, pages.BadBitWidth, pages.TooFewValues, pages.NegativeLength, pages.LengthPastEnd)
}
