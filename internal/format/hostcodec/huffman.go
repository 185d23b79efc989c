package hostcodec

import "math/bits"

const (
	longestCode = 15
	tableBits   = 11
)

// entry says what a code of DEFLATE stands for.
//
//	| value: 16 bits | kind: 4 | the code's bits: 4 | 2 unused | those with the extra bits after them: 6 |
type entry uint32

// The kinds. An entry of none is bits that mean nothing, or with 0 a code that the table is too short for.
const (
	isLiteral entry = 1 << (12 + iota)
	isNumber        // a length or a distance: the value plus the extra bits
	isEnd
	isNothing
)

func (e entry) size() uint     { return uint(e & 63) }
func (e entry) codeSize() uint { return uint(e >> 8 & 15) }

// number returns a length or a distance, given the bits that start with its code.
func (e entry) number(in uint64) int { return int(e>>16) + int(in&(1<<e.size()-1)>>e.codeSize()) }

func number(base, extraBits int) entry { return entry(base<<16|extraBits) | isNumber }

// The symbols of the three alphabets (RFC 1951, 3.2.5 and 3.2.7).
var literalSymbols, distanceSymbols, lengthSymbols = func() (literals [288]entry, distances [32]entry, lengths [19]entry) {
	for i := range 256 {
		literals[i] = entry(i<<16) | isLiteral
	}
	for i, base := 0, 3; i < 28; i++ {
		extra := max(i/4-1, 0)
		literals[257+i], base = number(base, extra), base+1<<extra
	}
	literals[256], literals[285], literals[286], literals[287] = isEnd, number(258, 0), isNothing, isNothing
	for i, base := 0, 1; i < 30; i++ {
		extra := max(i/2-1, 0)
		distances[i], base = number(base, extra), base+1<<extra
	}
	distances[30], distances[31] = isNothing, isNothing
	copy(lengths[:], literals[:16])
	lengths[16], lengths[17], lengths[18] = number(3, 2)|isEnd, number(3, 3), number(11, 7)
	return literals, distances, lengths
}()

// huffman is a canonical code (RFC 1951, 3.2.2).
type huffman struct {
	table  [1 << tableBits]entry
	sorted [288]entry // by their codes
	counts [longestCode + 1]int
}

// build reports whether the code of some lengths is complete, or empty, or a single one of one bit.
func (h *huffman) build(lengths []uint8, symbols []entry) bool {
	h.counts = [longestCode + 1]int{}
	for _, length := range lengths {
		h.counts[length&longestCode]++
	}
	var next [longestCode + 1]int
	space, count := 0, 0
	for length := 1; length <= longestCode; length++ {
		next[length], count, space = count, count+h.counts[length], space+h.counts[length]<<(longestCode-length)
	}
	if space != 1<<longestCode && count != 0 && (count != 1 || h.counts[1] != 1) {
		return false
	}
	for i, length := range lengths {
		if length != 0 {
			h.sorted[next[length]] = symbols[i] + entry(length)<<8 + entry(length)
			next[length]++
		}
	}
	// The table for each length is that for the one before, twice, and its own codes.
	h.table[0] = 0
	for length, code, sorted := 1, 0, h.sorted[:]; length <= tableBits; length, code = length+1, 2*code {
		copy(h.table[1<<(length-1):], h.table[:1<<(length-1)])
		for _, e := range sorted[:h.counts[length]] {
			h.table[bits.Reverse16(uint16(code))>>(16-length)], code = e, code+1
		}
		sorted = sorted[h.counts[length]:]
	}
	return true
}

// long returns the entry for some bits, without the table.
func (h *huffman) long(in uint64) entry {
	for length, code, before := 1, 0, 0; length <= longestCode; length, in = length+1, in>>1 {
		if code = 2*code + int(in&1); code < h.counts[length] {
			return h.sorted[before+code]
		}
		code, before = code-h.counts[length], before+h.counts[length]
	}
	return isNothing
}
