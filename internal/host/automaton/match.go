package automaton

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"
	"unsafe"
)

// Matches reports whether a text has a match.
func (a *Automaton) Matches(text []byte) bool {
	return bytes.Contains(text, a.Required) && a.finish(a.Start, text)
}

func (a *Automaton) finish(state uint32, text []byte) bool {
	state, _ = a.run(state, text, len(text))
	return a.Table[state+End] == a.Matched
}

// run takes the characters that start in a text's first few bytes, or fewer if those settle it. It returns the rest.
func (a *Automaton) run(state uint32, text []byte, size int) (_ uint32, rest []byte) {
	at := 0
	for table, matched := a.Table, a.Matched; at < size && state > matched; {
		class, width := uint32(a.Bytes[text[at]]), 1
		if class == Wide {
			var r rune
			r, width = utf8.DecodeRune(text[at:])
			class = a.classOf(r)
		}
		state, at = table[state+class], at+width
	}
	return state, text[at:]
}

func (a *Automaton) classOf(r rune) uint32 {
	ranges := a.Ranges
	for len(ranges) > 1 {
		if half := len(ranges) / 2; ranges[half]>>ClassBits <= uint32(r) {
			ranges = ranges[half:]
		} else {
			ranges = ranges[:half]
		}
	}
	return ranges[0] % MaxClasses
}

// A step waits for the load of the one before, so the CPU goes through several texts at once, a word of each at a time.
const lanes, word = 6, 8

type lane struct {
	rest   []byte
	state  uint32
	number int
}

// Each calls matches with the numbers of those of some texts that do, in any order.
func (a *Automaton) Each(count int, text func(int) []byte, matches func(int)) {
	var all [lanes]lane
	busy := 0
	for number := range count {
		own := text(number)
		if len(a.Required) > 0 && !bytes.Contains(own, a.Required) {
			continue
		}
		all[busy], busy = lane{own, a.Start, number}, busy+1
		for busy == lanes {
			a.advance(&all)
			for i := busy - 1; i >= 0; i-- {
				if l := &all[i]; len(l.rest) < word || l.state <= a.Matched {
					if a.finish(l.state, l.rest) {
						matches(l.number)
					}
					*l, busy = all[busy-1], busy-1
				}
			}
		}
	}
	for _, l := range all[:busy] {
		if a.finish(l.state, l.rest) {
			matches(l.number)
		}
	}
}

// advance takes some whole words of all lanes, if each has one.
func (a *Automaton) advance(all *[lanes]lane) {
	const most = 16 * word // after which it looks for texts that are settled
	size := most
	for i := range all {
		size = min(size, len(all[i].rest)/word*word)
	}
	var texts [lanes * most]byte
	var wide uint64
	if a.Bytes[0xff] == Wide {
		wide = 0x8080808080808080
	}
	plain := size
	for i := range all {
		own := all[i].rest[:plain]
		for at := 0; at < len(own); at += word {
			if binary.LittleEndian.Uint64(own[at:])&wide != 0 {
				plain = at
				break
			}
		}
		copy(texts[i*most:], own)
	}
	table, classes := unsafe.Pointer(unsafe.SliceData(a.Table)), &a.Bytes
	// The table has a column for every class, and only states in its entries.
	step := func(state uint32, b byte) uint32 {
		return *(*uint32)(unsafe.Add(table, 4*(uintptr(state)+uintptr(classes[b]))))
	}
	s0, s1, s2, s3, s4, s5 := all[0].state, all[1].state, all[2].state, all[3].state, all[4].state, all[5].state
	for at := range texts[:plain] {
		at &= most - 1
		s0, s1, s2 = step(s0, texts[at]), step(s1, texts[most+at]), step(s2, texts[2*most+at])
		s3, s4, s5 = step(s3, texts[3*most+at]), step(s4, texts[4*most+at]), step(s5, texts[5*most+at])
	}
	for i, state := range [lanes]uint32{s0, s1, s2, s3, s4, s5} {
		l := &all[i]
		if l.state, l.rest = state, l.rest[plain:]; plain < size && binary.LittleEndian.Uint64(l.rest)&wide != 0 {
			l.state, l.rest = a.run(l.state, l.rest, min(len(l.rest), 4*word))
		}
	}
}
