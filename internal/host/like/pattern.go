// Package like compiles SQL's LIKE patterns, and matches them in time that is linear in the text.
//
// A pattern is segments with a % between each two. A segment has a fixed number of characters, so
// its first occurrence is always the best, and nothing is tried twice.
package like

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxSegment is the most bytes between two % signs.
const MaxSegment = 4096

// Pattern is compiled, and never changes.
type Pattern struct {
	// Segments has at least one. The first must start a text, and the last must end it. Only
	// those two may be empty.
	Segments []Segment
	// Prefix is bytes that every text that matches starts with.
	Prefix string
}

// anyCharacter stands for _ among the characters of a segment.
const anyCharacter = ""

// Compile reads a pattern. The escape is one character, or empty for none. If it ignores case,
// two characters are equal if their simple lower cases are.
func Compile(pattern, escape string, ignoreCase bool) (*Pattern, error) {
	if utf8.RuneCountInString(escape) > 1 {
		return nil, fmt.Errorf("the escape %q is not one character", escape)
	}
	segments, literal := [][]string{nil}, !ignoreCase
	for escaped := false; pattern != "" || escaped; {
		if pattern == "" {
			return nil, errors.New("the pattern ends with its escape character")
		}
		_, size := character([]byte(pattern[:min(len(pattern), utf8.UTFMax)]))
		c, last := pattern[:size], &segments[len(segments)-1]
		switch pattern = pattern[size:]; {
		case escaped:
			*last, escaped = append(*last, c), false
		case c == escape:
			escaped = true
		case c == "_":
			*last, literal = append(*last, anyCharacter), false
		case c != "%":
			*last = append(*last, c)
		case *last != nil || len(segments) == 1:
			segments = append(segments, nil)
		}
	}
	if literal {
		texts := make([]string, len(segments))
		for i := range segments {
			texts[i] = strings.Join(segments[i], "")
		}
		return Literal(texts...)
	}
	p := new(Pattern)
	for i := 0; !ignoreCase && i < len(segments[0]) && segments[0][i] != anyCharacter; i++ {
		p.Prefix += segments[0][i]
	}
	for _, characters := range segments {
		if max(len(characters), len(strings.Join(characters, ""))) > MaxSegment {
			return nil, errTooLong
		}
		p.Segments = append(p.Segments, newSegment(characters, ignoreCase))
	}
	return p, nil
}

var errTooLong = fmt.Errorf("the text to search for has over %d bytes in a row", MaxSegment)

// Literal returns the pattern of some texts, with a % between each two. It compares bytes.
func Literal(texts ...string) (*Pattern, error) {
	p := &Pattern{Prefix: texts[0]}
	for i, text := range texts {
		if len(text) > MaxSegment {
			return nil, errTooLong
		}
		if text == "" && i > 0 && i < len(texts)-1 {
			continue
		}
		bytes := make([]string, len(text))
		for i := range bytes {
			bytes[i] = text[i : i+1]
		}
		s := newSegment(bytes, false)
		s.Literal, s.characters = []byte(text), nil
		p.Segments = append(p.Segments, s)
	}
	return p, nil
}

// Matches reports whether the whole of a text matches.
func (p *Pattern) Matches(text []byte) bool {
	last := len(p.Segments) - 1
	at := p.Segments[0].Starts(text)
	for i := 1; i < last && at >= 0; i++ {
		text = text[at:]
		at = p.Segments[i].Find(text, 0, len(text))
	}
	if last == 0 || at < 0 {
		return at == len(text)
	}
	return p.Segments[last].Ends(text[at:])
}

// cases returns the characters that have the same lower case as one.
func cases(c string) []string {
	r, _ := utf8.DecodeRuneInString(c)
	if string(r) != c {
		return []string{c}
	}
	lower := unicode.ToLower(r)
	all := []string{string(lower)}
	for other := unicode.SimpleFold(lower); other != lower; other = unicode.SimpleFold(other) {
		if unicode.ToLower(other) == lower {
			all = append(all, string(other))
		}
	}
	if lower == 'i' { // This one has a lower case, and no simple folding.
		all = append(all, "İ")
	}
	return all
}
