package delta

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

var runIntegers runner = func(r *kerneltest.Rig, cases []testCase) []outcome {
	_, table := putPages(r, cases)
	jobs := make([]IntegersJob, len(cases))
	for i, c := range cases {
		jobs[i] = IntegersJob{table.Add(int64(i)), kerneltest.Alloc[byte](r, c.values*int(c.width)), c.width}
	}
	backend.Run(r, Integers, jobs)
	got := make([]outcome, len(cases))
	for i, page := range kerneltest.Get(r, table, len(cases)) {
		if got[i].code = page.Code; page.Code == pages.OK {
			got[i].plain = backend.Read(r, jobs[i].Out, int(page.Values*jobs[i].Width))
		}
	}
	r.Finish()
	return got
}

// wander returns values whose deltas span a number of bits.
func wander[T int32 | int64](rng *rand.Rand, count, bits int) []T {
	values, value := make([]T, count), T(rng.Uint64())
	for i := range values {
		value += T(rng.Uint64()>>(64-bits)) - 5
		values[i] = value
	}
	return values
}

func integersOf[T int32 | int64](name string, shape testfile.Blocks, values ...T) testCase {
	return testCase{
		name: fmt.Sprintf("%s, %T in %v", name, T(0), shape), data: testfile.Delta(shape, values...),
		values: len(values), width: uint32(len(testfile.Plain(T(0)))), want: outcome{plain: testfile.Plain(values...)},
	}
}

func TestEveryBitWidth(t *testing.T) {
	rng := seeded()
	var cases []testCase
	for bits := range maxWidth + 1 {
		name := fmt.Sprint(bits, " bits")
		long := wander[int64](rng, 161+bits%2*bits, bits)
		// INT32 whose deltas were taken in 64 bits keeps the low half.
		narrowed := testCase{name: name + " as INT32", data: testfile.Delta(usual, long...), values: len(long), width: 4}
		for _, value := range long {
			narrowed.want.plain = append(narrowed.want.plain, testfile.Plain(int32(value))...)
		}
		cases = append(cases, narrowed, integersOf(name, usual, long...), integersOf(name, usual, wander[int32](rng, 161, bits)...))
	}
	runIntegers.checkEach(t, cases)
}

func TestEveryBlockShapeAndCount(t *testing.T) {
	rng := seeded()
	var cases []testCase
	for _, shape := range blockShapes {
		for _, count := range counts {
			cases = append(cases,
				integersOf("wandering", shape, wander[int32](rng, count, rng.IntN(33))...),
				integersOf("wandering", shape, wander[int64](rng, count, rng.IntN(65))...))
		}
	}
	runIntegers.checkEach(t, cases)
}

func TestOddButValidStreams(t *testing.T) {
	// The spec's second example, in its blocks of 8.
	example := integersOf[int32]("the spec's example", usual, 7, 5, 3, 1, 2, 3, 4, 5)
	example.data = []byte{8, 1, 8, 14, 3, 2, 0xc0, 0x3f}
	unpadded := integersOf[int64]("no padding", usual, 0, 0, 255)
	unpadded.data = header(128, 4, 3, 0, 8, 0, 0, 0, 0, 255)
	surplus := integersOf[int32]("a count of billions", usual, 0, 1, 2)
	surplus.data = header(128, 4, math.MaxInt32, 2, 0, 0xff, 0xff, 0xff)
	huge := integersOf[int32]("a block of a billion", usual, 0, 1, 1)
	huge.data = header(1<<30, 1, 3, 0, 8, 1, 0)
	runIntegers.checkEach(t, []testCase{
		example, unpadded, surplus, huge,
		{name: "no bytes and no values", width: 4},
		integersOf[int32]("extremes", usual, math.MinInt32, math.MaxInt32, math.MinInt32, 0, -1),
		integersOf[int64]("extremes", usual, math.MinInt64, math.MaxInt64, math.MinInt64, 0, -1),
	})
}

func TestMalformedStreams(t *testing.T) {
	var cases []testCase
	add := func(name string, code pages.Code, data []byte) {
		for _, width := range []uint32{4, 8} {
			cases = append(cases, testCase{data: data, values: 3, width: width}.failing(name, code))
		}
	}
	add("blocks of no values", pages.BadDelta, header(0, 4, 3))
	add("no miniblocks", pages.BadDelta, header(128, 0, 3))
	add("uneven miniblocks", pages.BadDelta, header(130, 4, 3))
	add("miniblocks of 4", pages.BadDelta, header(128, 32, 3))
	add("more miniblocks than values", pages.BadDelta, header(128, 1<<29, 3))
	add("a block size past 32 bits", pages.BadDelta, header(1<<32+128, 4, 3))
	add("a count past 32 bits", pages.BadDelta, header(128, 4, 1<<32+3))
	add("an endless varint", pages.BadDelta, bytes.Repeat([]byte{0x80}, 20))
	add("an endless least delta", pages.BadDelta, header(128, 4, 3, bytes.Repeat([]byte{0xff}, 20)...))
	add("a low count", pages.TooFewValues, header(128, 4, 2, 0, 0, 0, 0, 0))
	add("a count of 0", pages.TooFewValues, header(128, 4, 0))
	add("a miniblock past 2^32 bytes", pages.TooFewValues, header(1<<30, 1, 3, 0, 64, 1))
	add("width 65", pages.BadBitWidth, header(128, 4, 3, 0, 65, 0, 0, 0))
	whole := header(128, 4, 3, 0, 8, 0, 0, 0, 0, 255)
	for size := range whole {
		add(fmt.Sprint("cut to ", size), pages.TooFewValues, whole[:size])
	}
	runIntegers.checkEach(t, cases)
}

func TestRandomDamageToIntegers(t *testing.T) {
	rng := seeded()
	var sound []testCase
	for _, shape := range blockShapes[:5] {
		sound = append(sound,
			integersOf("wandering", shape, wander[int32](rng, 1100, 3)...),
			integersOf("wandering", shape, wander[int64](rng, 300, 40)...))
	}
	runIntegers.checkDamage(t, sound, pages.OK, pages.BadDelta, pages.BadBitWidth, pages.TooFewValues)
}
