package gather

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/pages"
)

// spread is a distribution of lengths.
type spread struct {
	name   string
	length func(r *rand.Rand) int
}

func rarely(oneIn, long, short int) func(*rand.Rand) int {
	return func(r *rand.Rand) int {
		if r.IntN(oneIn) == 0 {
			return r.IntN(long + 1)
		}
		return r.IntN(short + 1)
	}
}

var spreads = []spread{
	{"one byte", func(*rand.Rand) int { return 1 }},
	{"short", func(r *rand.Rand) int { return r.IntN(40) }},
	{"mostly empty", rarely(50, 20, 0)},
	{"skewed", rarely(200, 20_000, 8)},
}

func (s spread) page(r *rand.Rand, count, dictionary int) page {
	return newPage(r, count, dictionary, func() []byte { return noise(r, s.length(r)) })
}

// sums returns the running sums of the lengths of a page's values, from a base.
func (p page) sums(count int, base uint32) []uint32 {
	sums := []uint32{base}
	for i := range count {
		sums = append(sums, sums[i]+uint32(len(p.value(i))))
	}
	return sums
}

// nearWrap makes a page's offsets wrap inside a part.
const nearWrap = 1<<32 - 100

// strings puts the part of values [from, to), whose bytes go skew bytes into an output.
func (p page) strings(r *kerneltest.Rig, from, to, skew int) Strings {
	sums := p.sums(to, nearWrap)
	size := sums[to] - sums[from]
	return Strings{
		Offsets: kerneltest.Put(r, sums...), Out: kerneltest.Put(r, filler(skew+int(size)+1)...).Add(int64(skew)),
		Value: uint32(from), Count: uint32(to - from), Size: size,
	}
}

func lengthsJob(r *kerneltest.Rig, entries, indices []uint32) LengthsJob {
	job := LengthsJob{
		Page:       kerneltest.Put(r, kernel.Page{Values: uint32(len(indices))}),
		Dictionary: kerneltest.Put(r, kernel.Page{Values: uint32(len(entries) - 1)}),
		Indices:    kerneltest.Put(r, indices...), Entries: kerneltest.Put(r, entries...), Offsets: kerneltest.Alloc[uint32](r, len(indices)+1),
	}
	nulls := len(indices) % 2 * 1500 // The host does not know how many values a page has.
	if job.PartCount, job.PartSize = SplitLengths(r, int64(len(indices)+nulls)); job.PartCount > 0 {
		job.Totals = kerneltest.Alloc[uint64](r, int(job.PartCount))
	}
	return job
}

func TestLengthsOfIndexedStringsWrapButTheirTotalDoesNot(t *testing.T) {
	entries := []uint32{0, 0, 1, 40, 1<<31 - 1}
	kerneltest.EachAndSplit(t, []int64{17, 4 * threads}, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(5, 5))
		var jobs []LengthsJob
		var all [][]uint32
		for _, count := range []int{0, 1, 3, 4, 5, 4*threads - 1, 4 * threads, 4*threads + 1, 5000} {
			indices := newPage(random, count, len(entries)-1, func() []byte { return nil }).indices
			jobs, all = append(jobs, lengthsJob(r, entries, indices)), append(all, indices)
		}
		damaged := lengthsJob(r, entries, []uint32{1 << 30})
		damaged.Dictionary = kerneltest.Put(r, kernel.Page{Code: pages.LengthPastEnd})
		RunLengths(r, append(jobs, damaged))
		for i, indices := range all {
			want, total := []uint32{0}, uint64(0)
			for _, index := range indices {
				total += uint64(entries[index+1] - entries[index])
				want = append(want, uint32(total))
			}
			if got := kerneltest.Get(r, jobs[i].Page, 1)[0].Bytes; got != total || !slices.Equal(kerneltest.Get(r, jobs[i].Offsets, len(want)), want) {
				t.Errorf("%d values: %d bytes, want %d, or the offsets differ", len(indices), got, total)
			}
		}
	})
}

func TestEndsWithNullsInBothWidths(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(6, 6))
		for _, width := range []int{4, 8} {
			for _, p := range slices.Concat(parts, longParts) {
				span, values, end := p.put(r, random)
				page, start := spreads[1].page(random, end, 20), uint64(p.first)<<(4*width-3)
				want := filler((p.first + p.slots + 2) * width)
				job := EndsJob{Span: span, Offsets: kerneltest.Put(r, page.sums(end, nearWrap)...), Out: kerneltest.Put(r, want...), Start: start, Large: width == 8}
				backend.Run(r, Ends, AppendEnds(nil, job))
				if p.first == 0 {
					clear(want[:width])
				}
				for i, value := range values {
					if value >= 0 {
						start += uint64(len(page.value(value)))
					}
					copy(want[(p.first+i+1)*width:][:width], binary.LittleEndian.AppendUint64(nil, start))
				}
				if !bytes.Equal(kerneltest.Get(r, job.Out, len(want)), want) {
					t.Errorf("%+v in %d bytes: the offsets differ", p, width)
				}
			}
		}
	})
}

func checkChars(t *testing.T, r *kerneltest.Rig, name string, p page, from, to, skew int) {
	t.Helper()
	job := CharsJob{Source: p.put(r, storage{gap: uint32(skew % 2 * 4)}, skew*7%16), Strings: p.strings(r, from, to, skew)}
	backend.Run(r, Chars, AppendChars(nil, job))
	want := filler(skew)
	for i := from; i < to; i++ {
		want = append(want, p.value(i)...)
	}
	want = append(want, untouched)
	if !bytes.Equal(kerneltest.Get(r, job.Strings.Out.Add(int64(-skew)), len(want)), want) {
		t.Errorf("%s, values [%d, %d), skew %d, dictionary %t: the bytes differ", name, from, to, skew, p.indices != nil)
	}
}

func TestCharsOfSkewedLengthsAtEverySkew(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(7, 7))
		for _, s := range spreads {
			for skew := range 17 {
				from, count := random.IntN(4), []int{1, 2, 17, 600}[random.IntN(4)]
				checkChars(t, r, s.name, s.page(random, from+count, random.IntN(2)*300), from, from+count, skew)
			}
		}
	})
}

func TestCharsAtTheEdgeOfAJob(t *testing.T) {
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		random := rand.New(rand.NewPCG(8, 8))
		for skew, lengths := range [][]int{
			{bytesPerJob}, {bytesPerJob + 1}, {bytesPerJob - 1, 2}, {0, bytesPerJob, 0, 0, 1, 0}, {5, 3 * bytesPerJob, 5},
		} {
			var p page
			for _, length := range lengths {
				p.entries = append(p.entries, noise(random, length))
			}
			checkChars(t, r, "long strings", p, 0, len(lengths), skew)
		}
	})
}

func validateJob(r *kerneltest.Rig, values [][]byte, skew int) ValidateJob {
	p := page{entries: append([][]byte{[]byte("\xff before the part")}, values...)}
	job := ValidateJob{Strings: p.strings(r, 1, len(p.entries), 0), Status: kerneltest.Zeros[pages.Code](r, 1)}
	// The neighbours' bytes would complete a character that is cut off at either end.
	text := slices.Concat([]byte{0xc3}, slices.Concat(values...), []byte{0x80, 0x80, 0x80})
	job.Strings.Out = kerneltest.PutSkewed(r, text, skew).Add(1)
	return job
}

func TestValidateAgreesWithEachStringCheckedAlone(t *testing.T) {
	pieces := []string{
		"\x7f", "\u0080", "\u07ff", "\u0800", "\ud7ff", "\ue000", "\uffff", "\U00010000", "\U0010ffff",
		"\x80", "\xc0\x80", "\xc1\xbf", "\xc3", "\xc3\xa9\x80", "\xe0\x9f\xbf", "\xed\xa0\x80", "\xe2\x82", "\xe2a\x82",
		"\xf0\x8f\xbf\xbf", "\xf4\x90\x80\x80", "\xf5\x80\x80\x80", "\xf0\x9f\x98", "\xf0\x9f\x98\x80\x80", "\xff",
	}
	var cases [][][]byte
	for _, piece := range pieces {
		for i, before := range []int{0, 15, threads - 1, 16*threads - 2} {
			text := []byte(strings.Repeat("a", before) + piece + "é"[:i%2*2])
			cases = append(cases, [][]byte{text}, [][]byte{text[:before+1], nil, text[before+1:]})
		}
	}
	kerneltest.EachAndCapped(t, func(t *testing.T, r *kerneltest.Rig) {
		jobs := make([]ValidateJob, len(cases))
		for i, values := range cases {
			jobs[i] = validateJob(r, values, i%17)
		}
		backend.Run(r, Validate, jobs)
		for i, values := range cases {
			want := pages.OK
			if slices.ContainsFunc(values, func(value []byte) bool { return !utf8.Valid(value) }) {
				want = pages.InvalidUTF8
			}
			if got := kerneltest.Get(r, jobs[i].Status, 1)[0]; got != want {
				t.Errorf("%q in %d strings, case %d: got %v, want %v", pieces[i/8], len(values), i, got, want)
			}
		}
	})
}
