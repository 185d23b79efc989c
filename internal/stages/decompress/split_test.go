package decompress

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
)

func splitEveryPage(t *testing.T) *rand.Rand {
	kerneltest.Check(t, backend.Checks{Isolate: true, SplitFrom: 1})
	return rand.New(rand.NewPCG(2, 2))
}

var (
	unparsed  = Progress{}
	uncut     = Progress{Parsed: 1}
	dependent = Progress{Parsed: 1, Cut: 1}
	decoded   = Progress{Parsed: 1, Cut: 1, Decoded: 1}
)

// checkSplit is check, and also demands that the split got so far with every page.
func checkSplit(t *testing.T, want Progress, samples ...sample) {
	checkAnd(t, snappyCodec, samples, func(t *testing.T, r *kerneltest.Rig, s sample, job Job) {
		if got := kerneltest.Get(r, kernel.Ptr[Progress](job.Scratch), 1)[0]; got != want {
			t.Errorf("%s: progress is %+v, want %+v", s.name, got, want)
		}
	})
}

func fromGolang(name string, data []byte) sample { return valid(name, snappy.Encode(nil, data), data) }

func TestSplitsWhatGolangWrites(t *testing.T) {
	rng := splitEveryPage(t)
	var samples []sample
	for _, shape := range shapes {
		for _, size := range []int{1, partSize, 2*partSize + 1} {
			samples = append(samples, fromGolang(fmt.Sprint(size, " bytes of ", shape.name), shape.make(rng, size)[:size]))
		}
	}
	checkSplit(t, decoded, samples...)
}

// The file is pyarrow.compress(data, "snappy"), which calls Google's C++ encoder.
func TestSplitsWhatArrowWrites(t *testing.T) {
	splitEveryPage(t)
	src, err := os.ReadFile("testdata/squares.snappy")
	must(t, err)
	var data []byte
	for i := range 6000 {
		data = fmt.Appendf(data, "the square of this number ends in %d\n", i*i%1009)
	}
	checkSplit(t, decoded, valid("squares", src, data))
}

func TestSplitsALargePageAmongSmallOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	large := fromGolang("large", bytes.Repeat(text(rng, 900), splitSize/900+1))
	samples := append(encoded(rng, snappyCodec, 300), large)
	checkAnd(t, snappyCodec, samples, func(t *testing.T, r *kerneltest.Rig, s sample, job Job) {
		if s.name == large.name && kerneltest.Get(r, kernel.Ptr[Progress](job.Scratch), 1)[0] != decoded {
			t.Error("the large page was decoded whole")
		}
	})
}

func TestWhichPagesAreSplit(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		name                       string
		src, dst, total, following int64
		want                       bool
	}{
		{"large and alone", mib, 3 * mib, 3 * mib, 0, true},
		{"of the usual size", mib / 2, mib + 9000, 2 * mib, 0, false},
		{"not compressed", 3*mib + 150, 3 * mib, 3 * mib, 0, false},
		{"early in a read", mib, 3 * mib, 3 * mib, 500 * mib, false},
		{"a giant early in a read", 20 * mib, 64 * mib, 64 * mib, 9000 * mib, true},
		{"one of many", mib, 3 * mib, 1000 * mib, 0, false},
		{"a giant among many", 20 * mib, 64 * mib, 1000 * mib, 0, true},
	} {
		if got := shouldSplit(backend.Checks{}, c.src, c.dst, c.total, c.following); got != c.want {
			t.Errorf("%s: split is %v", c.name, got)
		}
	}
}

// Wrong guesses cost only time, so no other test would notice them.
func TestGuessesHoldForText(t *testing.T) {
	s := fromGolang("text", text(splitEveryPage(t), 6*partSize))
	checkAnd(t, snappyCodec, []sample{s}, func(t *testing.T, r *kerneltest.Rig, s sample, job Job) {
		marks := kernel.Ptr[Mark](kernel.Ptr[Progress](job.Scratch).Add(1))
		second := kernel.Ptr[Stretch](marks.Add(partCount(int64(s.size)))).Add(1)
		guesses := kerneltest.Get(r, second, (len(s.src)-1)/stretchSize)
		for i, guess := range guesses[1:] {
			if guess.Entry != guesses[i].Exit {
				t.Errorf("%+v does not follow %+v", guess, guesses[i])
			}
		}
	})
}

// independent spells parts whose matches stay within them.
func independent(rng *rand.Rand, parts, literal, match int) (sequences []sequence) {
	for range parts {
		part := randomSequences(rng, snappyCodec, partSize-literal-match-40, literal, match, partSize)
		sequences = append(append(sequences, part...), sequence{literal: noise(rng, partSize-len(expand(part)))})
	}
	return sequences
}

func TestSplitsWhatMisleadsTheGuesses(t *testing.T) {
	kerneltest.Cap(t, 2)
	rng := splitEveryPage(t)
	samples := []sample{
		spelled("shortest tokens", rng, snappyCodec, independent(rng, 2, 1, 4)...),
		spelled("literals as long as the run-up", rng, snappyCodec, independent(rng, 2, 900, 8)...),
		spelled("literals longer than a stretch", rng, snappyCodec, independent(rng, 3, 3*stretchSize, 8)...),
	}
	for _, b := range []byte{0x00, 0x02, 0xf0, 0xf4, 0xfc, 0xff} {
		sequences := slices.Repeat([]sequence{{bytes.Repeat([]byte{b}, 1015), 7, 9}}, partSize/1024+9)
		samples = append(samples, spelled(fmt.Sprintf("literals of %#x", b), rng, snappyCodec, sequences...))
	}
	checkSplit(t, decoded, samples...)
}

func TestInputsThatEndAroundAStretch(t *testing.T) {
	rng := splitEveryPage(t)
	var samples []sample
	for extra := range 20 {
		sequences := []sequence{{noise(rng, stretchSize-25+extra), 5, 9}, {noise(rng, 2), 1, 4}}
		samples = append(samples, spelled(fmt.Sprint(extra, " more bytes"), rng, snappyCodec, sequences...))
	}
	checkSplit(t, decoded, samples...)
}

func TestMoreStretchesThanThreads(t *testing.T) {
	splitEveryPage(t)
	const size = (threads + 9) * stretchSize / 6
	src := binary.AppendUvarint(nil, size)
	want := make([]byte, size)
	for i := range want { // Six bytes are the most that one byte of output can take.
		want[i] = byte(i % 251)
		src = append(src, 63<<2, 0, 0, 0, 0, want[i])
	}
	checkSplit(t, decoded, valid("widest literals", src, want))
}

func TestPartsThatAreNotIndependent(t *testing.T) {
	rng := splitEveryPage(t)
	data := text(rng, 2*partSize)
	t.Run("token across a boundary", func(t *testing.T) {
		checkSplit(t, uncut,
			spelled("literal", rng, snappyCodec, sequence{literal: noise(rng, 3*partSize)}),
			spelled("match", rng, snappyCodec, sequence{noise(rng, partSize-1), 1, 2}),
			valid("klauspost's encoder", s2.EncodeSnappyBetter(nil, data), data))
	})
	t.Run("match into an earlier part", func(t *testing.T) {
		first := independent(rng, 1, 20, 20)
		checkSplit(t, dependent,
			spelled("at the start", rng, snappyCodec, slices.Concat(first, []sequence{{nil, 1, 4}})...),
			spelled("later", rng, snappyCodec, slices.Concat(first, []sequence{{noise(rng, 9000), 9001, 4}})...))
	})
}

func TestSplitPagesOfTheWrongLength(t *testing.T) {
	rng := splitEveryPage(t)
	s := fromGolang("", text(rng, partSize+9000))
	const endless = "\xfc\xff\xff\xff\xff"
	checkSplit(t, unparsed,
		sample{"no input", nil, 1, nil},
		sample{"another preamble", s.src, s.size + 1, nil},
		sample{"cut", s.src[:len(s.src)-1], s.size, nil},
		sample{"cut at a stretch", s.src[:2*stretchSize], s.size, nil},
		sample{"a literal too many", slices.Concat(s.src, []byte{0, 'x'}), s.size, nil},
		sample{"parts too many", slices.Concat(s.src, bytes.Repeat([]byte{0xfe, 1, 0}, 9000)), s.size, nil},
		sample{"literal of 2^32 bytes", slices.Concat(s.src, []byte(endless)), s.size, nil})
}

func TestRandomDamageToSplitPages(t *testing.T) {
	rng := splitEveryPage(t)
	var samples []sample
	for i := range 40 {
		sequences := append(independent(rng, 1, 4<<rng.IntN(5), 64), sequence{noise(rng, 900), 300, 900})
		src, size := spell(rng, snappyCodec, sequences)
		samples = append(samples, damaged(fmt.Sprint("stream ", i), rng, snappyCodec, src, size))
	}
	demandBothOutcomes(t, samples)
	check(t, snappyCodec, samples)
}
