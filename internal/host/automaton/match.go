package automaton

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"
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

// A step waits for the load of the one before, so the CPU goes through several texts at once.
const (
	lanes = 8
	word  = 8
	// stretch is the bytes after which it looks for texts that are settled.
	stretch = 32 * word
	// All lanes stop when one ends, so a shorter text goes alone, as does a shorter end of one.
	shortText, shortEnd = 16 * word, 2 * word
)

type lane struct {
	rest   []byte
	state  uint32
	number int
}

// Each calls matches with the numbers of those of some texts that do, in any order.
func (a *Automaton) Each(count int, text func(int) []byte, matches func(int)) {
	staged := new(abreast)
	busy := make([]lane, 0, lanes)
	work := func(least int) {
		for len(busy) >= least {
			a.advance(busy, staged)
			for i := len(busy) - 1; i >= 0; i-- {
				if l := &busy[i]; len(l.rest) < shortEnd || l.state <= a.Matched {
					if a.finish(l.state, l.rest) {
						matches(l.number)
					}
					*l, busy = busy[len(busy)-1], busy[:len(busy)-1]
				}
			}
		}
	}
	for number := range count {
		switch own := text(number); {
		case len(a.Required) > 0 && !bytes.Contains(own, a.Required):
		case len(own) >= shortText:
			busy = append(busy, lane{own, a.Start, number})
			work(lanes)
		case a.finish(a.Start, own):
			matches(number)
		}
	}
	work(1)
}

// advance takes some whole words of all busy lanes, if each has one.
func (a *Automaton) advance(busy []lane, staged *abreast) {
	size := stretch
	for i := range busy {
		size = min(size, len(busy[i].rest)/word*word)
	}
	plain := size
	if a.Bytes[0xff] == Wide {
		for i := range busy {
			plain = asciiWords(busy[i].rest[:plain])
		}
	}
	for i := range busy {
		staged.states[i] = busy[i].state
		copy(staged.bytes[i][:], busy[i].rest[:plain])
	}
	steps(a.Table, &a.Bytes, staged, plain)
	for i := range busy {
		l := &busy[i]
		if l.state, l.rest = staged.states[i], l.rest[plain:]; plain < size && asciiWords(l.rest[:word]) == 0 {
			l.state, l.rest = a.run(l.state, l.rest, min(len(l.rest), 4*word))
		}
	}
}

// asciiWords returns the bytes of the words of ASCII that a text of whole words starts with.
func asciiWords(text []byte) int {
	const high = 0x8080808080808080
	size, load := len(text), func(text []byte) uint64 { return binary.LittleEndian.Uint64(text) }
	for len(text) >= 4*word && (load(text)|load(text[word:])|load(text[2*word:])|load(text[3*word:]))&high == 0 {
		text = text[4*word:]
	}
	for len(text) >= word && load(text)&high == 0 {
		text = text[word:]
	}
	return size - len(text)
}

// abreast has the next bytes of all lanes in one place, which spares a register for each.
// No byte in it is ever Wide, so an idle lane can step through what it had before.
type abreast struct {
	bytes  [lanes][stretch]byte
	states [lanes]uint32
}

// steps is plainSteps, or the same in assembly.
var steps = plainSteps

// plainSteps takes some bytes of each lane.
func plainSteps(table []uint32, classes *[256]uint16, staged *abreast, size int) {
	for at := range size {
		for i := range lanes {
			staged.states[i] = table[staged.states[i]+uint32(classes[staged.bytes[i][at]])]
		}
	}
}
