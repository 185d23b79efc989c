// Package gather moves measured values into their final Arrow buffers. The
// measuring stages have checked every index and length that it follows.
package gather

import (
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const threads = 256

// Source says where a page's values are. Value i is entry Indices[i], or without
// indices entry i. Entry e is either fixed:
//
//	Width bytes at Data + e*Width
//
// or, with offsets, a string:
//
//	Offsets[e+1] - Offsets[e] bytes at Data + (Offsets[e] - Base) + (e+1)*Gap
type Source struct {
	Data    kernel.Ptr[byte]
	Offsets kernel.Ptr[uint32]
	Indices kernel.Ptr[uint32]
	Size    uint64 // of Data
	Entries uint32
	Width   uint32
	Base    uint32
	Gap     uint32 // 4 where a length precedes each string
}

// source is a Source on the CPU, from some value on.
type source struct {
	data             []byte
	offsets, indices []uint32
	first            int
	width, gap       int
	base             uint32
}

func (s *Source) open(first, count int) source {
	opened := source{
		data: s.Data.Slice(int(s.Size)), offsets: s.Offsets.Slice(int(s.Entries) + 1),
		first: first, width: int(s.Width), gap: int(s.Gap), base: s.Base,
	}
	if s.Indices != 0 {
		opened.indices = s.Indices.Add(int64(first)).Slice(count)
	}
	return opened
}

func (s *source) entry(i int) int {
	if s.indices != nil {
		return int(s.indices[i])
	}
	return s.first + i
}

// value returns a value's bytes, with the rest of the data as spare capacity.
func (s *source) value(i int) []byte {
	e := s.entry(i)
	if s.offsets == nil {
		return s.data[e*s.width:][:s.width]
	}
	return s.data[s.start(e):][:s.offsets[e+1]-s.offsets[e]]
}

// start returns where a string entry's bytes are in the data.
func (s *source) start(e int) int { return int(s.offsets[e]-s.base) + (e+1)*s.gap }

// Span pairs some of a page's values with slots of an array. A slot takes the
// next value if its bit is set, and is otherwise null.
type Span struct {
	Present  kernel.Ptr[uint32] // the array's bitmap, or nil if each slot has a value
	First    uint64             // the slot at which the page's part of the array starts
	From, To uint64             // the slots of this job
	Value    uint32             // the first value of the page's part
}

// tiles cuts the slots from First to To, so that a large page fills the device.
func (s Span) tiles(yield func(Span) bool) {
	const tile = 1 << 15
	end := s.To
	for s.From = s.First; s.From < end; s.From = s.To {
		if s.To = min(s.From+tile, end); !yield(s) {
			return
		}
	}
}

// values returns the job's first value, and how many it has.
func (s *Span) values() (first, count int) {
	return int(s.Value) + s.count(s.First, s.From), s.count(s.From, s.To)
}

func (s *Span) count(from, to uint64) (n int) {
	if s.Present == 0 || from == to {
		return int(to - from)
	}
	words := s.bitmap()[from/32 : (to+31)/32]
	for _, word := range words {
		n += bits.OnesCount32(word)
	}
	n -= bits.OnesCount32(words[0] & (1<<(from%32) - 1))
	return n - bits.OnesCount32(words[len(words)-1]>>((to-1)%32)>>1)
}

func (s *Span) bitmap() bitmap { return s.Present.Slice(int(s.To+31) / 32) }

type bitmap []uint32

// bit returns 1 if a slot has a value, and otherwise 0.
func (b bitmap) bit(slot uint64) int {
	if b == nil {
		return 1
	}
	return int(b[slot/32] >> (slot % 32) & 1)
}
