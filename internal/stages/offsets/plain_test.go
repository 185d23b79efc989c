package offsets

import (
	"encoding/binary"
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

// tileSize is that of tile.cuh.
const tileSize = 32 * 132

// following is how many bytes a read has left to upload: enough that pages of 1 MiB stay whole.
const following = 1 << 30

// shape makes one value of some kind.
type shape func(*rand.Rand) string

var prose = strings.Repeat("slyly final requests nag along the pending deposits. ", 1000)

func text(least, most int) shape {
	return func(rng *rand.Rand) string { return prose[rng.IntN(64):][:least+rng.IntN(most-least+1)] }
}

func mix(shapes ...shape) shape {
	return func(rng *rand.Rand) string { return shapes[rng.IntN(len(shapes))](rng) }
}

// lookAlike makes values that are chains of lengths themselves.
func lookAlike(rng *rand.Rand) string {
	value := prose[:rng.IntN(4)]
	for range 1 + rng.IntN(12) {
		value += string(testfile.Plain(prose[:rng.IntN(6)]))
	}
	return value
}

func zeros(rng *rand.Rand) string { return string(make([]byte, rng.IntN(200))) }

var shapes = map[string]shape{
	"comments":     text(19, 78),
	"empty":        text(0, 0),
	"tiny":         text(0, 2),
	"mostly empty": mix(text(0, 0), text(0, 0), text(0, 0), text(1, 40)),
	"around 256":   text(254, 258),
	"3 KB":         text(2000, 4000),
	"over a tile":  text(tileSize-8, 3*tileSize),
	"uneven":       mix(text(0, 9), text(0, 9), text(0, 90), text(100, 600)),
	"look-alikes":  lookAlike,
	"few alike":    mix(text(19, 78), text(19, 78), text(19, 78), text(19, 78), lookAlike),
	"zeros":        zeros,
}

// fill returns values that take at least size bytes of a page.
func fill(rng *rand.Rand, shape shape, size int) (values []string) {
	for size > 0 {
		value := shape(rng)
		values, size = append(values, value), size-prefixSize-len(value)
	}
	return values
}

type outcome struct {
	code    pages.Code
	bytes   uint64
	offsets []uint32
}

type testCase struct {
	name         string
	data         []byte
	skew, values int
	want         outcome
}

func valid(name string, skew int, values []string) testCase {
	c := testCase{name, testfile.Plain(values...), skew, len(values), outcome{offsets: []uint32{0}}}
	for _, value := range values {
		c.want.bytes += uint64(len(value))
		c.want.offsets = append(c.want.offsets, uint32(c.want.bytes))
	}
	return c
}

// damaged returns the ways to break a valid page at one value.
func damaged(c testCase, value int) (cases []testCase) {
	at := int(c.want.offsets[value]) + prefixSize*value
	add := func(how string, code pages.Code, data []byte) {
		name := fmt.Sprintf("%s, value %d %s", c.name, value, how)
		cases = append(cases, testCase{name, data, c.skew, c.values, outcome{code: code}})
	}
	for _, length := range []int{-1, math.MinInt32, math.MaxInt32, len(c.data) - at - prefixSize + 1} {
		data, code := slices.Clone(c.data), pages.LengthPastEnd
		binary.LittleEndian.PutUint32(data[at:], uint32(length))
		if length < 0 {
			code = pages.NegativeLength
		}
		add(fmt.Sprint("of length ", length), code, data)
	}
	add("missing", pages.TooFewValues, c.data[:at])
	add("with 1 byte", pages.TruncatedPrefix, c.data[:at+1])
	add("with 3 bytes", pages.TruncatedPrefix, c.data[:at+3])
	return cases
}

func (c testCase) job(r *kerneltest.Rig) Job {
	job := Job{Page: kerneltest.PutPage(r, c.data, c.skew, c.values), Offsets: kerneltest.Alloc[uint32](r, c.values+1)}
	levels := int64(c.values % 3 * 200) // The host does not know how much of a page they take.
	if job.SegmentCount, job.SegmentSize = Split(r, int64(len(c.data))+levels, int64(c.values), following); job.SegmentCount > 0 {
		job.Segments = kerneltest.Alloc[Segment](r, int(job.SegmentCount))
	}
	return job
}

// run measures all cases in one launch.
func run(r *kerneltest.Rig, cases []testCase) []outcome {
	jobs, records := make([]Job, len(cases)), make([][]kernel.Page, len(cases))
	for i, c := range cases {
		jobs[i] = c.job(r)
		records[i] = backend.Read(r, jobs[i].Page, 1)
	}
	Run(r, jobs)
	r.Finish()
	got := make([]outcome, len(cases))
	for i, c := range cases {
		if got[i].code = records[i][0].Code; got[i].code == pages.OK {
			got[i].bytes, got[i].offsets = records[i][0].Bytes, backend.Read(r, jobs[i].Offsets, c.values+1)
		}
	}
	r.Finish()
	return got
}

func check(t *testing.T, r *kerneltest.Rig, cases []testCase) {
	t.Helper()
	for i, got := range run(r, cases) {
		c := cases[i]
		if same := slices.Equal(got.offsets, c.want.offsets); !same || got.code != c.want.code || got.bytes != c.want.bytes {
			t.Errorf("%s, skew %d: got %v and %d bytes, want %v and %d; offsets equal: %t",
				c.name, c.skew, got.code, got.bytes, c.want.code, c.want.bytes, same)
		}
	}
}

func checkEach(t *testing.T, cases []testCase) {
	t.Helper()
	kerneltest.EachAndSplit(t, []int64{101, 2*tileSize + 7}, func(t *testing.T, r *kerneltest.Rig) { check(t, r, cases) })
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

func TestEveryShapeAtEverySkew(t *testing.T) {
	var cases []testCase
	for name, shape := range shapes {
		rng := seeded()
		for skew := range 16 {
			cases = append(cases, valid(name, skew, nil), valid(name, skew, fill(rng, shape, 1+100*skew*skew)))
		}
	}
	checkEach(t, cases)
}

func TestShapeChangesWithinAPage(t *testing.T) {
	rng := seeded()
	values := slices.Concat(
		fill(rng, lookAlike, 2*tileSize), fill(rng, text(19, 78), 40*tileSize),
		[]string{strings.Repeat("x", 70_000), strings.Repeat("\x00", 70_001)},
		fill(rng, text(0, 0), 2*tileSize), []string{"a"}, fill(rng, text(0, 0), 2*tileSize),
	)
	checkEach(t, []testCase{valid("changing", 5, values)})
}

func TestTrailingBytesAreIgnored(t *testing.T) {
	var cases []testCase
	for _, size := range []int{0, 100, tileSize + 100} {
		for _, tail := range []string{"\xff", "\xff\xff\xff\xff", prose[:tileSize], string(make([]byte, 2*tileSize))} {
			c := valid(fmt.Sprintf("%d bytes, then %.4q", size, tail), 3, fill(seeded(), text(19, 78), size))
			c.data = append(c.data, tail...)
			cases = append(cases, c)
		}
	}
	checkEach(t, cases)
}

func TestBadLengthsInSmallAndLargePages(t *testing.T) {
	var cases []testCase
	for name, shape := range shapes {
		for skew, size := range []int{500, 3 * tileSize} {
			c := valid(name, 7*skew, fill(seeded(), shape, size))
			cases = slices.Concat(cases, damaged(c, 0), damaged(c, c.values/2), damaged(c, c.values-1))
		}
	}
	checkEach(t, cases)
}

func TestPrefixAtTheEdgeOfATile(t *testing.T) {
	var cases []testCase
	for name, lead := range map[string]int{"short strings": tileSize - 200, "one string": 0} {
		for _, edge := range []int{tileSize, 2 * tileSize} {
			for at := edge - 5; at <= edge+1; at++ {
				values, skew := fill(seeded(), text(19, 78), lead), at%16
				values = append(values, prose[:at-skew-len(testfile.Plain(values...))-prefixSize])
				c := valid(fmt.Sprintf("%s up to %d", name, at), skew, append(values, "on the edge", "after"))
				cases = append(append(cases, c), damaged(c, len(values))...)
			}
		}
	}
	checkEach(t, cases)
}

func TestGroupsThatLeaveWarpsIdleOrExceedTheGrid(t *testing.T) {
	c := valid("comments", 9, fill(seeded(), text(19, 78), 2*tileSize))
	cases := slices.Concat([]testCase{c}, damaged(c, 100), []testCase{c, c}, damaged(c, 3)[:1])
	for _, limit := range []int{0, 1} {
		kerneltest.Cap(t, limit)
		for _, count := range []int{1, 2, 3, 5, len(cases)} {
			checkEach(t, cases[:count])
		}
	}
}

func TestPageWithACodeIsSkipped(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		want := kernel.Page{Size: 100, Values: 5, Code: pages.BadCompression}
		page := kerneltest.Put(r, want)
		backend.Run(r, Plain, []Job{{Page: page}})
		if got := kerneltest.Get(r, page, 1)[0]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestKernelMatchesSiblingOnRandomDamage(t *testing.T) {
	gpu := kerneltest.New(t, kerneltest.GPU(t))
	var cases []testCase
	for name, shape := range shapes {
		rng := seeded()
		for i := range 40 {
			c := valid(fmt.Sprint(name, " ", i), rng.IntN(16), fill(rng, shape, 1+rng.IntN(3*tileSize)))
			for range 1 + rng.IntN(3) {
				value := rng.IntN(c.values)
				c.data[int(c.want.offsets[value])+prefixSize*value+rng.IntN(prefixSize)] ^= 1 << rng.IntN(8)
			}
			c.data, c.values = c.data[:len(c.data)-rng.IntN(3)], 1+rng.IntN(c.values+1)
			cases = append(cases, c)
		}
	}
	for i, want := range run(kerneltest.New(t, backend.CPU()), cases) {
		cases[i].want = want
	}
	check(t, gpu, cases)
}
