package like

import (
	"bytes"
	"maps"
	"math/bits"
	"slices"
	"unicode/utf8"
)

// Segment is characters that must follow one another, as the masks of the shift-and algorithm.
// Its state has a bit for each of them, which says that the text so far ends with the segment up
// to there. The last character has the top bit of the last word.
type Segment struct {
	Length int
	// Masks has a row of words for each kind of character, with the bits of the places that
	// accept it: 256 rows for those of one byte, one for any other, and one for each of Wide.
	Masks []uint32
	Wide  []uint32 // the keys of the longer characters that the segment has, ascending
	// Literal is the segment's bytes, if each is a character that stands for itself.
	Literal []byte

	characters [][]string // for each place, those that it accepts
}

// OtherRow is the row of the characters of several bytes that a segment does not have.
const OtherRow = 256

// Words returns the size of the state, and of a row of masks.
func (s *Segment) Words() int { return (s.Length + 31) / 32 }

func newSegment(characters []string, ignoreCase bool) Segment {
	s, places := Segment{Length: len(characters)}, map[uint32][]int{}
	words := s.Words()
	anyRow := make([]uint32, words)
	for i, c := range characters {
		place, equal := 32*words-s.Length+i, []string{c}
		if c == anyCharacter {
			anyRow[place/32] |= 1 << (place % 32)
			s.characters = append(s.characters, equal)
			continue
		} else if ignoreCase {
			equal = cases(c)
		}
		s.characters = append(s.characters, equal)
		for _, c := range equal {
			key, _ := character([]byte(c))
			places[key] = append(places[key], place)
		}
	}
	s.Wide = slices.DeleteFunc(slices.Sorted(maps.Keys(places)), func(key uint32) bool { return key < OtherRow })
	s.Masks = slices.Repeat(anyRow, OtherRow+1+len(s.Wide))
	for key, places := range places {
		for _, place := range places {
			s.Masks[s.row(key)*words+place/32] |= 1 << (place % 32)
		}
	}
	return s
}

// character returns the first character of a text: its bytes as a big-endian number, and how many
// they are. A lead byte takes the continuation bytes that it announces, as far as they are there.
// Any other byte stands alone, so text that is not UTF-8 has characters too.
func character(text []byte) (key uint32, size int) {
	announced := min(bits.LeadingZeros8(^text[0]), utf8.UTFMax, len(text))
	for key, size = uint32(text[0]), 1; size < announced && !utf8.RuneStart(text[size]); size++ {
		key = key<<8 | uint32(text[size])
	}
	return key, size
}

func (s *Segment) row(key uint32) int {
	if key < OtherRow {
		return int(key)
	}
	if i, found := slices.BinarySearch(s.Wide, key); found {
		return OtherRow + 1 + i
	}
	return OtherRow
}

// reach returns how far before a byte to start, to see any occurrence that goes on to there. The
// first few bytes may be the end of a character, and be misread.
func (s *Segment) reach() int { return s.Length * utf8.UTFMax }

// scan goes through the characters that start in text[from:to]. It returns the end of the first
// occurrence that ends after a number of bytes, or -1.
func (s *Segment) scan(text []byte, from, to, after int) int {
	var small [2]uint32
	words, first := s.Words(), uint32(1)<<(-s.Length&31)
	state := slices.Grow(small[:0], words)[:words]
	for at, active := from, 1; at < to; {
		if masks, word := s.Masks[:utf8.RuneSelf], state[0]; words == 1 {
			for ; at < to && text[at] < utf8.RuneSelf; at++ {
				if word = (word<<1 | first) & masks[text[at]]; word >= 1<<31 && at >= after {
					return at + 1
				}
			}
			if state[0] = word; at == to {
				break
			}
		}
		key, size := character(text[at:])
		masks, carry, top := s.Masks[s.row(key)*words:], first, 0
		for i := range min(active+1, words) { // The words above those are zeros, and stay so.
			if state[i], carry = (state[i]<<1|carry)&masks[i], state[i]>>31; state[i] != 0 {
				top = i
			}
		}
		if at, active = at+size, top+1; state[words-1] >= 1<<31 && at > after {
			return at
		}
	}
	return -1
}

// Find returns the end of the first occurrence whose last character has a byte in text[from:to], or -1.
func (s *Segment) Find(text []byte, from, to int) int {
	if s.Literal == nil {
		return s.scan(text, max(from-s.reach(), 0), to, from)
	}
	start := max(from-s.Length+1, 0)
	if i := bytes.Index(text[start:to], s.Literal); i >= 0 {
		return start + i + s.Length
	}
	return -1
}

// Starts returns the end of the occurrence that a text starts with, or -1.
func (s *Segment) Starts(text []byte) (end int) {
	if s.Literal != nil && bytes.HasPrefix(text, s.Literal) {
		return s.Length
	}
	words := s.Words()
	for place := 32*words - s.Length; place < 32*words; place++ {
		if end == len(text) || s.Literal != nil {
			return -1
		}
		key, size := character(text[end:])
		if end += size; s.Masks[s.row(key)*words+place/32]>>(place%32)&1 == 0 {
			return -1
		}
	}
	return end
}

// Ends reports whether a text ends with an occurrence.
func (s *Segment) Ends(text []byte) bool {
	if s.Literal != nil || s.Length == 0 {
		return bytes.HasSuffix(text, s.Literal)
	}
	return s.Find(text, len(text)-1, len(text)) >= 0
}
