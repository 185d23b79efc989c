package zstd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	klauspost "github.com/klauspost/compress/zstd"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/format/hostcodec"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

type sample struct {
	name string
	src  []byte
	size int
	want []byte // nil if src must be rejected
}

func valid(name string, src, want []byte) sample {
	return sample{name, src, len(want), append([]byte{}, want...)}
}

func invalid(name string, src []byte, size int) sample { return sample{name, src, size, nil} }

func (f *frame) valid(name string) sample   { return valid(name, f.bytes(), f.plain) }
func (f *frame) invalid(name string) sample { return invalid(name, f.bytes(), len(f.plain)) }

// judged returns a sample that expects whatever the CPU makes of some bytes.
func judged(name string, src []byte, size int) sample {
	want := make([]byte, size)
	if hostcodec.Decompress(compress.Codecs.Zstd, want, src) != nil {
		want = nil
	}
	return sample{name, src, size, want}
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

func check(t *testing.T, samples []sample) {
	t.Run("cpu", func(t *testing.T) {
		for _, s := range samples {
			if got := judged(s.name, s.src, s.size).want; (got == nil) != (s.want == nil) {
				t.Errorf("%s: accepted is %v", s.name, got != nil)
			} else if !bytes.Equal(got, s.want) {
				t.Errorf("%s: wrong bytes", s.name)
			}
		}
	})
	t.Run("gpu", func(t *testing.T) { checkKernels(t, kerneltest.New(t, kerneltest.GPU(t)), samples) })
	t.Run("gpu split", func(t *testing.T) {
		kerneltest.Check(t, backend.Checks{Isolate: true, SplitFrom: 1})
		checkKernels(t, kerneltest.New(t, kerneltest.GPU(t)), samples)
	})
}

func checkKernels(t *testing.T, r *kerneltest.Rig, samples []sample) {
	record := kernel.Page{Data: 1, Size: 2, Values: 3, Bytes: 4}
	jobs := make([]Job, len(samples))
	for i, s := range samples {
		jobs[i] = newJob(r, kerneltest.Put(r, record), s, i%16)
	}
	Run(r, jobs)
	for i, s := range samples {
		want := record
		if s.want == nil {
			want.Code = pages.BadCompression
		}
		if page := kerneltest.Get(r, jobs[i].Page, 1)[0]; page != want {
			t.Errorf("%s: page is %+v, want %+v", s.name, page, want)
		} else if s.want != nil {
			// The rig fills an allocation's last vector up with zeros.
			padded := append(bytes.Clone(s.want), make([]byte, -s.size&15)...)
			if !bytes.Equal(kerneltest.Get(r, jobs[i].Dst, len(padded)), padded) {
				t.Errorf("%s: wrong bytes", s.name)
			}
		}
	}
}

func newJob(r *kerneltest.Rig, page kernel.Ptr[kernel.Page], s sample, skew int) Job {
	return Job{
		Page:    page,
		Src:     kerneltest.PutSkewed(r, s.src, skew),
		Dst:     kerneltest.Alloc[byte](r, s.size),
		Scratch: kerneltest.Alloc[byte](r, int(ScratchSize(r.Checks(), int64(len(s.src)), int64(s.size)))),
		SrcSize: uint32(len(s.src)),
		DstSize: uint32(s.size),
	}
}

func encoder(t testing.TB, level klauspost.EncoderLevel, checksum bool) func([]byte) []byte {
	e, err := klauspost.NewWriter(nil, klauspost.WithEncoderLevel(level), klauspost.WithEncoderCRC(checksum),
		klauspost.WithEncoderConcurrency(1), klauspost.WithZeroFrames(true),
		klauspost.WithAllLitEntropyCompression(true))
	if err != nil {
		t.Fatal(err)
	}
	return func(data []byte) []byte { return e.EncodeAll(data, nil) }
}

// shapes makes size bytes like those of a column's pages.
var shapes = []struct {
	name string
	make func(rng *rand.Rand, size int) []byte
}{
	{"text", text},
	{"times", times64},
	{"skewed", func(rng *rand.Rand, size int) []byte { return noise(rng, size, 256) }},
	{"zeros", func(_ *rand.Rand, size int) []byte { return make([]byte, size) }},
}

// text is PLAIN strings of words, some of which are far more common than others.
func text(rng *rand.Rand, size int) (data []byte) {
	words := make([][]byte, 5000)
	for i := range words {
		words[i] = append(noise(rng, 2+rng.IntN(9), 26), ' ')
	}
	zipf := rand.NewZipf(rng, 1.1, 1, uint64(len(words)-1))
	for len(data) < size {
		var value []byte
		for range 3 + rng.IntN(9) {
			value = append(value, words[zipf.Uint64()]...)
		}
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
	}
	return data[:size]
}

func times64(rng *rand.Rand, size int) (data []byte) {
	for now := uint64(17e14); len(data) < size; now += rng.Uint64N(2000) {
		data = binary.LittleEndian.AppendUint64(data, now)
	}
	return data[:size]
}
