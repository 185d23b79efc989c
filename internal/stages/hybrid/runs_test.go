package hybrid

import (
	"math/rand/v2"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// literal decodes up to count values a bit at a time, as Encodings.md describes.
func literal(data []byte, width, count int) (values []uint32) {
	bits := func(first, n int) (value uint32) {
		for i := range n {
			value |= uint32(data[(first+i)/8]>>((first+i)%8)&1) << i
		}
		return value
	}
	for at := 0; len(values) < count; {
		header := 0
		for i, more := 0, true; more; i, at = i+1, at+1 {
			if i == 5 || at >= len(data) {
				return values
			}
			header, more = header|int(data[at]&0x7f)<<(7*i), data[at] >= 0x80
		}
		if header%2 == 1 {
			for i := 0; i < header/2*8 && len(values) < count && 8*at+(i+1)*width <= 8*len(data); i++ {
				values = append(values, bits(8*at+i*width, width))
			}
			at += header / 2 * width
			continue
		}
		size := (width + 7) / 8
		if at+size > len(data) {
			return values
		}
		values = append(values, slices.Repeat([]uint32{bits(8*at, 8*size)}, min(header/2, count-len(values)))...)
		at += size
	}
	return values
}

// shape gives the next run: how many values it repeats, or else how many groups it packs.
type shape struct {
	name string
	next func(r *rand.Rand) (n int, packed bool)
}

var (
	packedAlike = shape{"packed runs of one size", func(*rand.Rand) (int, bool) { return 63, true }}
	shortRuns   = shape{"short runs", func(r *rand.Rand) (int, bool) {
		if r.IntN(2) == 0 {
			return 1 + r.IntN(2), true
		}
		return 8 + r.IntN(8), false
	}}
	unevenRuns = shape{"runs of uneven sizes", func(r *rand.Rand) (int, bool) { return 1 + r.IntN(20), r.IntN(2) == 0 }}
	longRuns   = shape{"long runs", func(r *rand.Rand) (int, bool) { return 2046 + r.IntN(5), false }}

	shapes = []shape{
		packedAlike, shortRuns, unevenRuns, longRuns,
		{"one packed run", func(*rand.Rand) (int, bool) { return 700, true }},
		{"runs of one value or none", func(r *rand.Rand) (int, bool) {
			if r.IntN(8) == 0 {
				return 0, r.IntN(2) == 0
			}
			return 1, false
		}},
		{"packed runs of one size but for a few", func(r *rand.Rand) (int, bool) {
			if r.IntN(6) == 0 {
				return r.IntN(300), r.IntN(2) == 0
			}
			return 32, true
		}},
	}
)

// stream returns runs of at least count values up to most, and the first count of those.
func (s shape) stream(r *rand.Rand, width, most, count int) (data []byte, values []uint32) {
	for len(values) < count {
		n, packed := s.next(r)
		run := slices.Repeat([]int{r.IntN(most + 1)}, n)
		if packed {
			run = make([]int, 8*n)
			for i := range run {
				run[i] = r.IntN(most + 1)
			}
			data = append(data, testfile.Packed(width, run...)...)
		} else {
			data = append(data, testfile.Run(width, append(run, 0)[0], n)...)
		}
		for _, value := range run {
			values = append(values, uint32(value))
		}
	}
	return data, values[:count]
}

// counts lie on both sides of a group, a warp, a block and a long run.
var counts = []int{1, 7, 8, 9, 31, 33, threads - 1, threads, threads + 1, 2049, 5000}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// damage returns data cut short, with a changed byte, or with a header that never ends.
func damage(r *rand.Rand, data []byte) []byte {
	data, at := slices.Clone(data), r.IntN(pick(r, len(data), min(len(data), 8)))
	switch r.IntN(4) {
	case 0:
		return data[:at]
	case 1:
		return slices.Insert(data, at, 0xff, 0xff, 0xff, 0xff, pick[byte](r, 0xff, 0x7f, 0x0f))
	}
	data[at] = byte(r.Uint32())
	return data
}
