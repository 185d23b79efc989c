// Package filter evaluates a filter to a bitmap. Its inputs are complete arrays, whose offsets
// and indices have been checked.
package filter

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

const (
	threads = 256
	// Tile is the most rows in a job. It is a multiple of 64.
	Tile = 1 << 13
)

// Match evaluates a filter to a bitmap.
var Match = kernel.Stage[MatchJob]{Kernel: "filter_match", Threads: threads, Host: match}

// A filter is a table of tests, each of which sends a row on to an earlier one,
// so it needs no stack however it nests. The first two places are the outcomes.
const (
	Reject = 0
	Accept = 1
)

// Kind says how a value becomes a key, as in predicate.Order.
type Kind uint32

// The kinds. Those before Wide have keys of up to 64 bits.
const (
	Bit      Kind = 0
	Some     Kind = 1 // a list has an element whose bit is set in Data. With Keys, its last such has one there too.
	Length   Kind = 2 // of a list, as a Signed of 8 bytes
	Unsigned Kind = 3
	Signed   Kind = 4
	Float    Kind = 5
	Wide     Kind = 6 // a signed integer of over 8 bytes
	Bytewise Kind = 7
)

// Test sends a row one way or the other, by how many edges are at or below its key.
type Test struct {
	Data       kernel.Ptr[byte]
	Offsets    kernel.Ptr[byte]   // of strings or lists, or nil
	Indices    kernel.Ptr[byte]   // from rows to a dictionary's entries, or nil
	Edges      kernel.Ptr[uint64] // ascending keys, or from Wide on Count+1 offsets into Keys
	Keys       kernel.Ptr[byte]
	Size       uint64 // of Data
	Entries    uint64 // in Data
	Infinity   uint64 // a Float's bits
	Count      uint32 // of edges
	Width      uint32 // of a value or a list, or with Offsets of an offset
	IndexWidth uint32
	Kind       Kind
	Even, Odd  uint32 // the next test
}

// MatchJob is rows [From, To), where From is a multiple of Tile.
type MatchJob struct {
	Tests    kernel.Ptr[Test]
	Mask     kernel.Ptr[uint32] // out: the batch's bitmap, in whole words
	First    uint32             // the test to start from
	From, To uint32
}

// match takes 32 rows at a time through the tests, as the kernel's warps do.
func match(job *MatchJob) {
	tests := make([]test, job.First+1)
	for i, t := range job.Tests.Slice(len(tests)) {
		tests[i] = t.open(int(job.To))
	}
	waiting := make([]uint32, max(len(tests), Accept+1)) // the rows at each test
	mask := job.Mask.Slice((int(job.To) + 31) / 32)
	for row := int(job.From); row < int(job.To); row += 32 {
		clear(waiting)
		waiting[job.First] = 1<<min(int(job.To)-row, 32) - 1
		for i := job.First; i > Accept; i-- {
			odd := tests[i].odd(row, waiting[i])
			waiting[tests[i].Odd] |= odd
			waiting[tests[i].Even] |= waiting[i] &^ odd
		}
		mask[row/32] = waiting[Accept]
	}
}

// test is a Test on the CPU.
type test struct {
	Test
	data, offsets, indices, keys []byte
	edges                        []uint64
	wide                         [32]byte
}

func (t Test) open(rows int) test {
	opened := test{
		Test: t, data: t.Data.Slice(int(t.Size)), edges: t.Edges.Slice(int(t.Count)),
		offsets: t.Offsets.Slice(int(t.Entries+1) * int(t.Width)), indices: t.Indices.Slice(rows * int(t.IndexWidth)),
	}
	if t.Kind == Some {
		opened.keys = t.Keys.Slice(int(t.Size))
	} else if t.Kind >= Wide {
		opened.edges = t.Edges.Slice(int(t.Count) + 1)
		opened.keys = t.Keys.Slice(int(opened.edges[t.Count]))
	}
	return opened
}

// odd returns those of some rows of a word that go on to t.Odd.
func (t *test) odd(first int, rows uint32) (odd uint32) {
	if rows != 0 && t.Kind == Bit && t.indices == nil {
		var word [4]byte
		copy(word[:], t.data[first/8:])
		return rows & binary.LittleEndian.Uint32(word[:])
	}
	if count := bits.Len32(rows); bits.OnesCount32(rows) > count/4 { // A pass over all is faster than finding each.
		if odd, ok := t.oddAmong(first, count); ok {
			return rows & odd
		}
	}
	for ; rows != 0; rows &= rows - 1 {
		lane := bits.TrailingZeros32(rows)
		entry := first + lane
		if t.indices != nil {
			entry = int(load(t.indices, entry, t.IndexWidth))
		}
		odd |= uint32(t.rank(entry)&1) << lane
	}
	return odd
}

// oddAmong is odd for the first few rows of a word, if the test is of a kind that needs no search.
func (t *test) oddAmong(first, count int) (odd uint32, ok bool) {
	switch {
	case t.Kind == Bit && t.IndexWidth == 4:
		for i, entry := range kernel.As[uint32](t.indices)[first:][:count] {
			if int(entry/8) < len(t.data) { // The index of a null may be anything.
				odd |= uint32(t.data[entry/8]>>(entry%8)&1) << i
			}
		}
		return odd, true
	case t.indices != nil || t.Count == 0 || t.Count > 2 || t.Kind != Signed && t.Kind != Unsigned:
		return 0, false
	case t.Width == 1:
		return inRange[uint8](t, first, count), true
	case t.Width == 2:
		return inRange[uint16](t, first, count), true
	case t.Width == 4:
		return inRange[uint32](t, first, count), true
	}
	return inRange[uint64](t, first, count), true
}

// wordInRange marks those of 32 integers, of 4 or 8 bytes each, that are at most last more than low. It is nil
// where the processor has no vector instructions for that.
var wordInRange func(values []byte, low, last uint64) uint32

// inRange marks the integers from a test's first edge up to its second, or to the end.
func inRange[T uint8 | uint16 | uint32 | uint64](t *test, first, count int) (odd uint32) {
	low, end := T(t.edges[0]), T(0)
	if t.Count == 2 {
		end = T(t.edges[1])
	}
	last := end - 1 - low
	if t.Kind == Signed {
		low ^= ^(^T(0) >> 1)
	}
	values := kernel.As[T](t.data)[first:][:count]
	if count == 32 && t.Width >= 4 && wordInRange != nil {
		return wordInRange(kernel.Bytes(values), uint64(low), uint64(last))
	}
	for i := len(values) - 1; i >= 0; i-- {
		_, above := bits.Sub64(uint64(last), uint64(values[i]-low), 0)
		odd = odd<<1 | uint32(above^1)
	}
	return odd
}

// rank returns the number of edges at or below an entry's key, or for Bit and Some a bit.
func (t *test) rank(entry int) int {
	if t.Kind == Bit {
		return int(t.data[entry/8] >> (entry % 8) & 1)
	}
	if t.Kind == Some {
		return t.some(entry)
	}
	var number uint64
	var text []byte
	if t.Kind < Wide {
		number = t.number(entry)
	} else {
		text = t.text(entry)
	}
	low := 0
	for high := int(t.Count); low < high; {
		middle := (low + high) >> 1
		if t.Kind < Wide && t.edges[middle] <= number ||
			t.Kind >= Wide && bytes.Compare(t.keys[t.edges[middle]:t.edges[middle+1]], text) <= 0 {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}

// start returns where a list's elements do.
func (t *test) start(entry int) uint64 {
	if t.offsets == nil {
		return uint64(entry) * uint64(t.Width)
	}
	return load(t.offsets, entry, t.Width)
}

func (t *test) some(entry int) int {
	for start, end := t.start(entry), t.start(entry+1); end > start; end = (end - 1) &^ 7 {
		if own := t.data[(end-1)/8] << (7 - (end-1)%8); own != 0 {
			last := end - 1 - uint64(bits.LeadingZeros8(own))
			if last < start || t.keys != nil && t.keys[last/8]>>(last%8)&1 == 0 {
				return 0
			}
			return 1
		}
	}
	return 0
}

func (t *test) number(entry int) uint64 {
	if t.Kind == Length {
		return t.start(entry+1) - t.start(entry) + 1<<63
	}
	value, sign := load(t.data, entry, t.Width), uint64(1)<<(8*t.Width-1)
	switch magnitude := value &^ sign; {
	case t.Kind == Unsigned:
		return value
	case t.Kind == Signed:
		return value ^ sign
	case magnitude > t.Infinity:
		return sign | (sign - 1)
	case value&sign != 0:
		return sign - magnitude
	default:
		return sign + magnitude
	}
}

func (t *test) text(entry int) []byte {
	if t.offsets != nil {
		return t.data[load(t.offsets, entry, t.Width):load(t.offsets, entry+1, t.Width)]
	}
	value := t.data[entry*int(t.Width):][:t.Width]
	if t.Kind == Bytewise {
		return value
	}
	if len(value) == 16 {
		binary.BigEndian.PutUint64(t.wide[:], binary.LittleEndian.Uint64(value[8:])^1<<63)
		binary.BigEndian.PutUint64(t.wide[8:], binary.LittleEndian.Uint64(value))
		return t.wide[:16]
	}
	for i, b := range value {
		t.wide[len(value)-1-i] = b
	}
	t.wide[0] ^= 0x80
	return t.wide[:len(value)]
}

// load returns element i of an array of unsigned integers.
func load(data []byte, i int, width uint32) uint64 {
	switch width {
	case 1:
		return uint64(data[i])
	case 2:
		return uint64(binary.LittleEndian.Uint16(data[2*i:]))
	case 4:
		return uint64(binary.LittleEndian.Uint32(data[4*i:]))
	}
	return binary.LittleEndian.Uint64(data[8*i:])
}
