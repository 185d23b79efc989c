package zstd

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	klauspost "github.com/klauspost/compress/zstd"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

var damageSeeds = flag.Uint64("damage-seeds", 1, "how many batches TestRandomDamage tries")

func TestKlauspostAtEveryLevel(t *testing.T) {
	rng := seeded(1)
	var samples []sample
	for level := klauspost.SpeedFastest; level <= klauspost.SpeedBestCompression; level++ {
		encode := encoder(t, level, level%2 == 0)
		for i, shape := range shapes {
			for _, size := range []int{0, 1, 100, 5001, 20_000 + 120_000*max(0, 2-(i+int(level))%4)} {
				data := shape.make(rng, size)
				samples = append(samples, valid(fmt.Sprint(size, " bytes of ", shape.name, " at ", level), encode(data), data))
			}
		}
	}
	check(t, samples)
}

// libzstdSamples returns the frames that testdata/make.py wrote.
func libzstdSamples(t *testing.T) (samples []sample) {
	paths, _ := filepath.Glob("testdata/*.zst")
	if len(paths) == 0 {
		t.Fatal("no frames in testdata")
	}
	var want []byte
	for row := range 3000 {
		want = fmt.Appendf(want, "https://example.org/%d/item-%x?page=%d&lang=en\n", row*row%97, row*row*row%251, row%7)
	}
	for _, path := range paths {
		src, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		samples = append(samples, valid(path, src, want))
	}
	return samples
}

func TestLibzstd(t *testing.T) { check(t, libzstdSamples(t)) }

func TestFormsThatEncodersSeldomWrite(t *testing.T) {

	var samples []sample
	for name, s := range map[string]style{
		"tiny blocks":      {blocks: 150, sequences: 2, literals: 3, match: 1, alphabet: 3},
		"small blocks":     {blocks: 20, sequences: 70, literals: 20, match: 40, alphabet: 100},
		"literals only":    {blocks: 8, literals: 9000, alphabet: 256},
		"runs of literals": {blocks: 10, sequences: 30, literals: 100, match: 10, alphabet: 1},
		"dense":            {blocks: 2, sequences: 9000, literals: 1, match: 1, alphabet: 20},
		"long and short":   {blocks: 2, sequences: 50, literals: 2500, match: 2500, alphabet: 60},
	} {
		for seed := range 3 {
			rng := seeded(uint64(seed))
			samples = append(samples, newFrame(rng).fill(s).valid(fmt.Sprint(name, " ", seed)))
		}
	}
	check(t, samples)
}

func TestBlocksAtTheirLimits(t *testing.T) {
	rng := seeded(3)
	start := func() *frame { return newFrame(rng).raw(noise(rng, 9, 256)) }
	densest := times(maxBlockSize/minMatch, sequence{0, 1, minMatch})
	letters := func(n int) []byte { return noise(rng, n, 4) }
	check(t, []sample{
		start().compressed(nil, densest...).compressed(nil, densest...).valid("more sequences than scratch holds"),
		start().compressed(nil, append(densest, densest[0])...).invalid("a sequence too many"),
		start().compressed(nil, sequence{0, 12, maxBlockSize}).valid("longest match"),
		start().compressed(nil, sequence{0, 12, maxBlockSize + 1}).invalid("match too long"),
		start().compressed(letters(1), sequence{0, 12, maxBlockSize}).invalid("last literal too many"),
		start().compressed(times(maxBlockSize, byte(7))).valid("most literals"),
		start().compressed(times(maxBlockSize+1, byte(7))).invalid("too many literals"),
		start().run(1, maxBlockSize+1).invalid("run too long"),
		start().compressed(letters(65_537), sequence{65_535, 5, 3}, sequence{1, 6, 3}, sequence{1, 7, 3}).valid("literals pass 2^16"),
		start().compressed(letters(2), sequence{0, 12, 65_533}, sequence{1, 6, 3}, sequence{1, 7, 3}).valid("matches pass 2^16"),
		start().compressed(letters(40_001), sequence{1, 5, 3}, sequence{40_000, 9, 40_000}, sequence{0, 1, 3}).valid("batch ends in a literal"),
		start().compressed(letters(3), sequence{4, 5, 3}).invalid("more literals used than given"),
	})
}

func TestOffsetsAtTheirLimits(t *testing.T) {
	rng := seeded(4)
	var samples []sample
	for _, match := range []int{3, 900} {
		with := func(size, offset int) *frame {
			f := newFrame(rng).raw(noise(rng, size/2, 256)).raw(noise(rng, size/2, 256))
			return f.compressed([]byte("abc")[:1+match%2*2], sequence{1, offset + 3, match})
		}
		near, far, second := with(2000, 1024), with(2000, 1025), with(10, 12)
		samples = append(samples,
			with(10, 11).valid("to the frame's start"),
			with(10, 12).invalid("before the frame's start"),
			with(10, 1<<31-4).invalid("largest offset"),
			valid("across the window", near.withHeader(0, 0), near.plain),
			invalid("beyond the window", far.withHeader(0, 0), len(far.plain)),
			invalid("into the frame before", append(near.bytes(), second.bytes()...), len(near.plain)+len(second.plain)))
	}
	countdown := times(40, sequence{0, 3, 3})
	f := newFrame(rng).compressed(noise(rng, 70, 256), sequence{70, 63, 3})
	check(t, append(samples, f.compressed(nil, countdown...).compressed(nil, countdown...).valid("repeat less 1, down to 1")))
}

func TestFrameHeaders(t *testing.T) {
	f := newFrame(seeded(5)).raw([]byte("abc"))
	whole, skippable := f.withHeader(0, 0), []byte{0x5f, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 1, 2}
	samples := []sample{
		valid("no input", nil, nil),
		invalid("no input for some output", nil, 1),
		valid("only a skippable frame", skippable, nil),
		valid("many frames", slices.Repeat(slices.Concat(skippable, whole, skippable), 20), slices.Repeat(f.plain, 20)),
		invalid("skippable frame of 4 GiB", slices.Concat(whole, skippable[:4], times(4, byte(255))), 3),
		valid("single segment", f.withHeader(0x20, 3), f.plain),
		invalid("content size too small", f.withHeader(0x20, 2), 3),
		invalid("content size too large", f.withHeader(0x20, 4), 3),
		invalid("content size right in its low half", f.withHeader(0xc0, 0, 3, 0, 0, 0, 1, 0, 0, 0), 3),
		valid("content size of all ones", f.withHeader(append([]byte{0xc0, 0}, times(8, byte(255))...)...), f.plain),
		valid("largest window", f.withHeader(0, 21<<3), f.plain),
		invalid("window too large", f.withHeader(0, 21<<3+1), 3),
		invalid("dictionary", f.withHeader(1, 0, 9), 3),
		invalid("reserved bit", f.withHeader(8, 0), 3),
		valid("unused bit", f.withHeader(16, 0), f.plain),
		invalid("output too small", whole, 2),
		invalid("output too large", whole, 4),
	}
	for _, next := range [][]byte{skippable, f.withHeader(0xc3, 0, 0, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0)} {
		for n := 1; n < len(next); n++ {
			samples = append(samples, invalid(fmt.Sprintf("then %x", next[:n]), slices.Concat(whole, next[:n]), 3))
		}
	}
	check(t, samples)
}

func TestTablesOfTheFrameBefore(t *testing.T) {
	rng := seeded(6)
	var samples []sample
	for len(samples) < 20 {
		add := func(f *frame) *frame { return f.compressed([]byte("abcabcabc"), sequence{3, 5, 4}) }
		first, second := add(newFrame(rng)), newFrame(rng)
		if len(samples)%2 == 0 {
			second.huffman = first.huffman
		} else {
			second.tables = first.tables
		}
		if s := judged("alone", add(second).bytes(), len(second.plain)); s.want == nil {
			samples = append(samples, invalid(fmt.Sprint(len(samples)), append(first.bytes(), s.src...), 2*s.size))
		}
	}
	check(t, samples)
}

func TestChecksums(t *testing.T) {
	rng, encode := seeded(7), encoder(t, klauspost.SpeedFastest, true)
	var samples []sample
	for size := 1; size < 40_000; size += 1 + size/40*size/2 {
		first, second := noise(rng, size%11, 256), noise(rng, size, 256)
		src := append(encode(first), encode(second)...)
		wrong := slices.Clone(src)
		wrong[len(wrong)-1-size%4] ^= 1
		samples = append(samples, valid(fmt.Sprint(size), src, append(first, second...)),
			invalid(fmt.Sprint(size, ", wrong"), wrong, len(first)+size))
	}
	check(t, samples)
}

func TestMorePagesThanBlocks(t *testing.T) {
	kerneltest.Cap(t, 2)
	check(t, damaged(t, seeded(8), 100))
}

func TestRandomDamage(t *testing.T) {
	for seed := range *damageSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { check(t, damaged(t, seeded(100+seed), 600)) })
	}
}

// damaged returns small pages, in which most bytes are headers and tables.
func damaged(t *testing.T, rng *rand.Rand, count int) (samples []sample) {
	encode := encoder(t, klauspost.SpeedDefault, false)
	accepted := 0
	for len(samples) < count {
		s := newFrame(rng).fill(style{1 + rng.IntN(4), 1 << rng.IntN(7), 1 << rng.IntN(6), 1 << rng.IntN(8), 1 << rng.IntN(9)}).valid("")
		if rng.IntN(5) == 0 {
			data := shapes[rng.IntN(3)].make(rng, 1+rng.IntN(3000))
			s = valid("", encode(data), data)
		}
		for range 10 {
			src := damage(rng, slices.Clone(s.src))
			mutant := judged(fmt.Sprintf("%d bytes from %x", s.size, src), src, s.size)
			if samples = append(samples, mutant); mutant.want != nil {
				accepted++
			}
		}
	}
	if accepted < count/50 || accepted > count*9/10 {
		t.Fatalf("%d of %d damaged pages are valid, so one outcome is hardly tested", accepted, count)
	}
	return samples
}

func damage(rng *rand.Rand, src []byte) []byte {
	for again := true; again; again = rng.IntN(4) == 0 {
		switch at := rng.IntN(1 + rng.IntN(len(src))); rng.IntN(8) {
		case 0:
			src[at] = byte(rng.Uint32())
		case 1:
			src[at] = byte(rng.IntN(3) - 1)
		case 2:
			copy(src[at:], src[at+1:])
		default:
			src[rng.IntN(len(src))] ^= 1 << rng.IntN(8)
		}
	}
	return src
}

func BenchmarkGenerated(b *testing.B) {
	const size = 1 << 20
	for _, shape := range shapes {
		s := sample{src: encoder(b, klauspost.SpeedDefault, false)(shape.make(seeded(1), size)), size: size}
		b.Run(shape.name+"/cpu", func(b *testing.B) {
			b.SetBytes(size)
			for b.Loop() {
				judged("", s.src, size)
			}
		})
		b.Run(shape.name+"/gpu", func(b *testing.B) { measure(b, times(1024, s)) })
		b.Run(shape.name+"/gpu-one-page", func(b *testing.B) { measure(b, times(1, s)) })
	}
}

func measure(b *testing.B, samples []sample) {
	r := kerneltest.New(b, kerneltest.GPU(b))
	record := kerneltest.Zeros[kernel.Page](r, 1)
	var jobs []Job
	for _, s := range samples {
		jobs = append(jobs, newJob(r, record, s, 0))
	}
	r.Finish()
	b.SetBytes(int64(len(samples) * samples[0].size))
	for b.Loop() {
		Run(r, jobs)
		r.Finish()
	}
	if code := kerneltest.Get(r, record, 1)[0].Code; code != 0 {
		b.Fatal(code)
	}
}
