package decompress

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// The kernel's sizes, around which the tests place their tokens.
const (
	tileSize    = 16 * threads
	batchLength = 64 * threads
)

type sample struct {
	name string
	src  []byte
	size int
	want []byte // nil if src must be rejected
}

func (s sample) scratch(r *kerneltest.Rig, codec compress.Compression) kernel.Ptr[byte] {
	size := ScratchSize(r.Checks(), codec, int64(len(s.src)), int64(s.size))
	if size == 0 {
		return 0
	}
	return kerneltest.Alloc[byte](r, int(size))
}

func valid(name string, src, want []byte) sample {
	return sample{name, src, len(want), append([]byte{}, want...)}
}

func spelled(name string, rng *rand.Rand, codec compress.Compression, sequences ...sequence) sample {
	src, _ := spell(rng, codec, sequences)
	return valid(name, src, expand(sequences))
}

// eachCodec checks the samples that a function makes, on both backends.
func eachCodec(t *testing.T, samples func(*rand.Rand, compress.Compression) []sample) {
	for _, codec := range codecs {
		t.Run(codec.String(), func(t *testing.T) {
			check(t, codec, samples(rand.New(rand.NewPCG(1, uint64(codec))), codec))
		})
	}
}

func check(t *testing.T, codec compress.Compression, samples []sample) {
	checkAnd(t, codec, samples, func(*testing.T, *kerneltest.Rig, sample, Job) {})
}

// checkAnd also has a function inspect each job that ran on the GPU.
func checkAnd(t *testing.T, codec compress.Compression, samples []sample, inspect func(*testing.T, *kerneltest.Rig, sample, Job)) {
	const guard = 16
	kerneltest.Each(t, func(t *testing.T, r *kerneltest.Rig) {
		record := kernel.Page{Data: 1, Size: 2, Values: 3, Bytes: 4}
		jobs := make([]Job, len(samples))
		for i, s := range samples {
			jobs[i] = Job{
				Page:    kerneltest.Put(r, record),
				Src:     kerneltest.PutSkewed(r, s.src, i%16),
				Dst:     kerneltest.Put(r, bytes.Repeat([]byte{0xa5}, (s.size+guard-1)/guard*guard)...),
				Scratch: s.scratch(r, codec),
				SrcSize: uint32(len(s.src)),
				DstSize: uint32(s.size),
			}
		}
		Run(r, codec, slices.Clone(jobs), 0)
		for i, s := range samples {
			want := record
			if s.want == nil {
				want.Code = pages.BadCompression
			}
			got := kerneltest.Get(r, jobs[i].Dst, (s.size+guard-1)/guard*guard)
			if page := kerneltest.Get(r, jobs[i].Page, 1)[0]; page != want {
				t.Errorf("%s: page is %+v, want %+v", s.name, page, want)
			} else if s.want != nil && !bytes.Equal(got[:s.size], s.want) {
				t.Errorf("%s: wrong bytes", s.name)
			}
			if bytes.Count(got[s.size:], []byte{0xa5}) != len(got)-s.size {
				t.Errorf("%s: wrote past the output's end", s.name)
			}
			if r.Device().IsGPU() {
				inspect(t, r, s, jobs[i])
			}
		}
	})
}

func encoded(rng *rand.Rand, codec compress.Compression, sizes ...int) (samples []sample) {
	for _, shape := range shapes {
		for _, size := range sizes {
			data := shape.make(rng, size)[:size]
			for i, encode := range encoders[codec] {
				name := fmt.Sprintf("%d bytes of %s from encoder %d", size, shape.name, i)
				samples = append(samples, valid(name, encode(data), data))
			}
		}
	}
	return samples
}

func TestEncoders(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) []sample {
		return encoded(rng, codec, 0, 1, 17, 4097, 100_001)
	})
}

func TestMorePagesThanBlocks(t *testing.T) {
	kerneltest.Cap(t, 2)
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) []sample {
		samples := encoded(rng, codec, 3000)
		for _, s := range samples {
			samples = append(samples, sample{s.name + ", cut", s.src[:len(s.src)-1], s.size, nil})
		}
		return samples
	})
}

func TestSequencesThatNoEncoderWrites(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for _, c := range []struct {
			name                         string
			size, literal, match, offset int
		}{
			{"shortest tokens", 40_000, 1, 1, 100},
			{"matches only", 40_000, 0, 8, 2000},
			{"overlaps", 80_000, 2, 70, 5},
			{"full batches", 150_000, 0, 4500, 9000},
			{"far offsets", 150_000, 40, 64, 1 << 20},
			{"literals across tiles", 150_000, 3000, 8, 1 << 20},
			{"long and short", 200_000, 9000, 9000, 700},
		} {
			sequences := randomSequences(rng, codec, c.size, c.literal, c.match, c.offset)
			samples = append(samples, spelled(c.name, rng, codec, sequences...))
		}
		return samples
	})
}

func TestMostElementsInATile(t *testing.T) {
	want := noise(rand.New(rand.NewPCG(1, 1)), 1<<14-1)
	src := []byte{0xff, 0x7f}
	for _, b := range want {
		src = append(src, 0, b)
	}
	check(t, snappyCodec, slices.Repeat([]sample{valid("literals of one byte", src, want)}, 16))
}

func TestTokensAcrossTheEndOfATile(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for length := tileSize - 90; length < tileSize; length++ {
			samples = append(samples, spelled(fmt.Sprint("literal of ", length), rng, codec,
				sequence{noise(rng, 1), 1, 4}, sequence{noise(rng, length), 3000, 600},
				sequence{noise(rng, 16), 2, 19}, sequence{literal: noise(rng, 5)}))
		}
		return samples
	})
}

func TestOutputAroundAFullBatch(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for extra := range 5 {
			sequences := slices.Repeat([]sequence{{nil, 3, 64}}, batchLength/64)
			sequences[0] = sequence{noise(rng, 10+extra), 3, 52}
			samples = append(samples, spelled(fmt.Sprint(extra-2, " bytes over"), rng, codec, sequences...))
		}
		return samples
	})
}

func TestLiteralsThatLookLikeTokens(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for _, b := range []byte{0x00, 0x01, 0x0f, 0xf0, 0xfc, 0xff} {
			sequences := slices.Repeat([]sequence{{bytes.Repeat([]byte{b}, 300), 7, 9}}, 30)
			samples = append(samples, spelled(fmt.Sprintf("%#x", b), rng, codec, sequences...))
		}
		return samples
	})
}

func TestBadOffsetsAndSizes(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for _, literal := range []int{0, 10, 3000, 20_000} {
			for _, length := range []int{4, 5000} {
				name := fmt.Sprintf("literal of %d and match of %d: ", literal, length)
				for _, offset := range []int{0, literal + 1, 1<<16 - 1, 1 << 31, 1<<32 - 1} {
					src, size := spell(rng, codec, []sequence{{noise(rng, literal), offset, length}})
					samples = append(samples, sample{fmt.Sprint(name, "offset ", offset), src, size, nil})
				}
				s := spelled(name+"farthest offset", rng, codec, sequence{noise(rng, literal+1), literal + 1, length})
				samples = append(samples, s,
					sample{name + "output too small", s.src, s.size - 1, nil},
					sample{name + "output too large", s.src, s.size + 1, nil},
					sample{name + "cut", s.src[:len(s.src)-1], s.size, nil},
					sample{name + "a literal too many", append(slices.Clone(s.src), 0x10, 'x'), s.size, nil})
			}
		}
		return append(samples, valid("no input, no output", nil, nil), sample{"no input", nil, 1, nil})
	})
}

func TestSnappyPreamblesAndLengths(t *testing.T) {
	const padding = "\x81\x80\x80\x80\x80\x80\x80\x80\x80"
	check(t, snappyCodec, []sample{
		valid("preamble of ten bytes", []byte(padding+"\x00\x00a"), []byte("a")),
		{"preamble of eleven bytes", []byte(padding + "\x80\x00\x00a"), 1, nil},
		{"preamble above 2^64", []byte(padding + "\x02\x00a"), 1, nil},
		{"preamble above 2^32", []byte("\x81\x80\x80\x80\x10\x00a"), 1, nil},
		{"preamble without an end", []byte("\x80"), 0, nil},
		{"preamble that holds the low bits only", []byte("\x01\x00a\xfe\x01\x00\xfe\x01\x00"), 129, nil},
		{"more output than the preamble says", []byte("\x04\x00a\x01\x01"), 4, nil},
		{"less output than the preamble says", []byte("\x06\x00a\x01\x01"), 6, nil},
		{"literal of 2^32 bytes", []byte("\x01\xfc\xff\xff\xff\xff\x00a"), 1, nil},
		{"literal whose size wraps to 0", []byte("\x01\x00a\xfc\xfa\xff\xff\xff"), 1, nil},
		{"S2's repeat", []byte("\x09\x00a\x01\x01\x01\x00"), 9, nil},
	})
}

func TestLZ4EndsAndLengths(t *testing.T) {
	endless := bytes.Repeat([]byte{255}, 3*tileSize)
	check(t, lz4Codec, []sample{
		valid("empty last literal", []byte("\x10a\x01\x00\x00"), []byte("aaaaa")),
		valid("ends with a match", []byte("\x10a\x01\x00"), []byte("aaaaa")),
		{"last token has a match length", []byte("\x11a"), 1, nil},
		{"half an offset", []byte("\x10a\x01"), 5, nil},
		{"literal length without an end", endless, 100, nil},
		{"match length without an end", append([]byte("\x1fa\x01\x00"), endless...), 100, nil},
		{"match length that is missing", []byte("\x1fa\x01\x00"), 20, nil},
	})
}

func TestRandomDamage(t *testing.T) {
	eachCodec(t, func(rng *rand.Rand, codec compress.Compression) (samples []sample) {
		for i := range 300 {
			size := []int{30, 300, 300, 3000, 20_000}[i%5]
			src, size := spell(rng, codec, randomSequences(rng, codec, size, 1<<rng.IntN(7), 1<<rng.IntN(9), size))
			samples = append(samples, damaged(fmt.Sprint("stream ", i), rng, codec, src, size))
		}
		demandBothOutcomes(t, samples)
		return samples
	})
}

// damaged flips a bit or two of src, and expects what the host's decoder makes of that.
func damaged(name string, rng *rand.Rand, codec compress.Compression, src []byte, size int) sample {
	for range 1 + rng.IntN(2) {
		src[rng.IntN(len(src))] ^= 1 << rng.IntN(8)
	}
	s := sample{name, src, size, make([]byte, size)}
	if hostcodec.Decompress(codec, s.want, src) != nil {
		s.want = nil
	}
	return s
}

func demandBothOutcomes(t *testing.T, samples []sample) {
	accepted := 0
	for _, s := range samples {
		if s.want != nil {
			accepted++
		}
	}
	if accepted < len(samples)/10 || accepted > len(samples)*9/10 {
		t.Fatalf("%d of %d damaged streams are valid, so one outcome is hardly tested", accepted, len(samples))
	}
}

func TestCodecWithoutAKernel(t *testing.T) {
	if HasKernel(compress.Codecs.Brotli) || !HasKernel(snappyCodec) || !HasKernel(lz4Codec) {
		t.Error("HasKernel must hold for Snappy and LZ4_RAW, and not for Brotli")
	}
}
