package delta

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
	"github.com/pqgpu/parquet-gpu/pages"
)

var usual testfile.Blocks

var blockShapes = []testfile.Blocks{
	{Values: 128, Miniblocks: 4, UnusedWidth: 0xff},
	{Values: 256, Miniblocks: 1},
	{Values: 384, Miniblocks: 4, UnusedWidth: 7},
	{Values: 2048, Miniblocks: 8},
	{Values: 8, Miniblocks: 1},
	{Values: 2560, Miniblocks: 1},     // a miniblock spans tiles
	{Values: 40000, Miniblocks: 5000}, // a block's widths overflow the kernel's window
}

// counts are those around the sizes of a group, a miniblock, a block and a tile.
var counts = []int{0, 1, 2, 9, 33, 34, 129, 130, 1023, 1024, 1025, 1026, 3000}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// header returns a stream's header, whose first value is 0, and then some bytes.
func header(blockSize, miniblocks, count uint64, rest ...byte) (data []byte) {
	for _, field := range []uint64{blockSize, miniblocks, count, 0} {
		data = binary.AppendUvarint(data, field)
	}
	return append(data, rest...)
}

// outcome is all that a stage makes of a page. With a code, the rest is empty.
type outcome struct {
	code                        pages.Code
	plain                       []byte
	offsets, prefixes, suffixes []uint32
	bytes                       uint64
	consumed                    int
}

type testCase struct {
	name     string
	data     []byte
	values   int
	width    uint32
	prefixed bool
	want     outcome
}

func (c testCase) failing(name string, code pages.Code) testCase {
	c.name, c.want = name, outcome{code: code}
	return c
}

// runner decodes all cases in one launch.
type runner func(*kerneltest.Rig, []testCase) []outcome

func putPages(r *kerneltest.Rig, cases []testCase) (records []kernel.Page, table kernel.Ptr[kernel.Page]) {
	for i, c := range cases {
		data := kerneltest.PutSkewed(r, c.data, i%17)
		records = append(records, kernel.Page{Data: data, Size: uint32(len(c.data)), Values: uint32(c.values)})
	}
	return records, kerneltest.Put(r, records...)
}

func (run runner) check(t *testing.T, r *kerneltest.Rig, cases []testCase) {
	t.Helper()
	for i, got := range run(r, cases) {
		if c := cases[i]; !reflect.DeepEqual(got.tidy(), c.want.tidy()) {
			t.Errorf("%s, %d values:\n got %.200s\nwant %.200s", c.name, c.values, fmt.Sprint(got), fmt.Sprint(c.want))
		}
	}
}

// tidy makes empty slices nil.
func (o outcome) tidy() outcome {
	o.plain, o.prefixes = append([]byte(nil), o.plain...), append([]uint32(nil), o.prefixes...)
	return o
}

func (run runner) checkEach(t *testing.T, cases []testCase) {
	t.Helper()
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) { run.check(t, r, cases) })
}

// checkDamage damages pages at random, and compares the kernel with its sibling
// under a grid so small that each block meets many of them.
func (run runner) checkDamage(t *testing.T, sound []testCase, want ...pages.Code) {
	t.Helper()
	rng := seeded()
	cases := make([]testCase, 600)
	for i := range cases {
		c := sound[rng.IntN(len(sound))]
		c.name, c.data = fmt.Sprintf("%s, damage %d", c.name, i), slices.Clone(c.data)
		reach := min(len(c.data), 8<<rng.IntN(10)) // favours the headers
		c.data[rng.IntN(reach)] ^= byte(1 + rng.IntN(255))
		switch rng.IntN(8) {
		case 0:
			c.data = c.data[:rng.IntN(len(c.data))]
		case 1:
			c.values = rng.IntN(c.values + 2)
		}
		cases[i] = c
	}
	seen := map[pages.Code]bool{}
	for i, got := range run(kerneltest.New(t, backend.CPU()), cases) {
		cases[i].want, seen[got.code] = got, true
	}
	for _, code := range want {
		if !seen[code] {
			t.Errorf("no damage gave %v", code)
		}
	}
	kerneltest.Cap(t, 7)
	run.check(t, kerneltest.New(t, kerneltest.GPU(t)), cases)
}

func TestPageWithACodeIsSkipped(t *testing.T) {
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		want := kernel.Page{Size: 100, Values: 5, Code: pages.BadCompression}
		page := kerneltest.Put(r, want)
		backend.Run(r, Integers, []IntegersJob{{Page: page, Width: 4}})
		backend.Run(r, Lengths, []LengthsJob{{Page: page}})
		if got := kerneltest.Get(r, page, 1)[0]; got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
