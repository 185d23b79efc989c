package gather

import (
	"bytes"
	"math/rand/v2"

	"github.com/pqgpu/parquet-gpu/internal/testing/kerneltest"
	"github.com/pqgpu/parquet-gpu/internal/testing/testfile"
)

// slotsPerJob and bytesPerJob are where a page's part is cut into jobs.
const slotsPerJob, bytesPerJob = 1 << 15, 128 << 10

// untouched fills the bytes of an output that belong to other pages.
const untouched = 0x5a

// page is values as slices, for the tests to follow by hand.
type page struct {
	entries [][]byte
	indices []uint32 // or nil
}

func (p page) entry(value int) int {
	if p.indices == nil {
		return value
	}
	return int(p.indices[value])
}

func (p page) value(i int) []byte { return p.entries[p.entry(i)] }

// newPage returns count values, which are indices into a dictionary unless that has no entries.
func newPage(r *rand.Rand, count, dictionary int, entry func() []byte) (p page) {
	entries := count
	if dictionary > 0 {
		entries, p.indices = dictionary, make([]uint32, count)
		for i := range p.indices {
			p.indices[i] = r.Uint32N(uint32(dictionary))
		}
	}
	for range entries {
		p.entries = append(p.entries, entry())
	}
	return p
}

// storage says how entries lie in a page's data.
type storage struct {
	width int    // or 0 for strings
	gap   uint32 // 4 or 0
	base  uint32
}

func (p page) put(r *kerneltest.Rig, s storage, skew int) Source {
	var data []byte
	offsets := []uint32{s.base}
	for i, entry := range p.entries {
		if offsets = append(offsets, offsets[i]+uint32(len(entry))); s.gap > 0 {
			entry = testfile.Prefixed(entry)
		}
		data = append(data, entry...)
	}
	source := Source{
		Data: kerneltest.PutSkewed(r, data, skew), Size: uint64(len(data)),
		Entries: uint32(len(p.entries)), Width: uint32(s.width), Base: s.base, Gap: s.gap,
	}
	if s.width == 0 {
		source.Offsets = kerneltest.Put(r, offsets...)
	}
	if p.indices != nil {
		source.Indices = kerneltest.Put(r, p.indices...)
	}
	return source
}

// part is a page's slots in an array.
type part struct {
	first, slots int
	value        int     // the page's values before the part
	nulls        float64 // the chance of one; at 0 there is no bitmap
}

var parts = []part{
	{0, 1, 0, 0}, {0, 1, 0, 1}, {3, 29, 5, 0}, {31, 2, 1, 0.5}, {32, threads, 0, 0.02},
	{45, threads*4 + 1, 3, 0}, {70, 700, 9, 0.97}, {1, 300, 0, 1},
}

// longParts are cut into several jobs, and fill more than one tile of bitmap words.
var longParts = []part{{37, slotsPerJob + 1, 2, 0}, {37, slotsPerJob + 70, 2, 0.4}}

// put returns the part's span, each slot's value or -1, and where the values end.
// The bits around the part are set, as other pages may have done.
func (p part) put(r *kerneltest.Rig, random *rand.Rand) (span Span, values []int, end int) {
	span, end = Span{First: uint64(p.first), To: uint64(p.first + p.slots), Value: uint32(p.value)}, p.value
	words := make([]uint32, (span.To+31)/32)
	for slot := range 32 * len(words) {
		inside := slot >= p.first && slot < p.first+p.slots
		if inside && random.Float64() < p.nulls {
			values = append(values, -1)
			continue
		}
		if words[slot/32] |= 1 << (slot % 32); inside {
			values, end = append(values, end), end+1
		}
	}
	if p.nulls > 0 {
		span.Present = kerneltest.Put(r, words...)
	}
	return span, values, end
}

func noise(r *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func filler(size int) []byte { return bytes.Repeat([]byte{untouched}, size) }
