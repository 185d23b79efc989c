package randomfilter

import (
	"math/rand/v2"
	"strings"
)

// letters have several cases and widths, or are not UTF-8: cut short, overlong, a surrogate, and out of range.
var letters = []string{
	"a", "a", "b", "b", "c", " ", "\n", "1", "_", "k", "K", "\u212a", "é", "É", "日", "😀", "\ufffd",
	"\xff", "\x80", "\xc3", "\xe6\x97", "\xf0\x9f\x98", "\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80",
}

// Text returns so many of the characters that an Expression is about.
func Text(r *rand.Rand, length int) (text []byte) {
	among := []int{4, 11, 17, len(letters)}[r.IntN(4)]
	for range length {
		text = append(text, letters[r.IntN(among)]...)
	}
	return text
}

// Expression returns a small regular expression.
func Expression(r *rand.Rand) string {
	return []string{"", "", "(?i)", "(?s)", "(?m)"}[r.IntN(5)] + sequence(r, 2)
}

func sequence(r *rand.Rand, depth int) string {
	atoms := []string{".", `\w`, `\W`, `\d`, `\s`, `\pL`, `\PL`, `[^a]`, `[a-c]`, `[é-日]`, `^`, `$`, `\b`, `\B`, `\A`, `\z`}
	var text strings.Builder
	for range 1 + r.IntN(4) {
		switch kind := r.IntN(8); {
		case kind == 0 && depth > 0:
			text.WriteString("(" + sequence(r, depth-1) + "|" + sequence(r, 0) + ")")
		case kind < 4:
			text.WriteString("(?:" + atoms[r.IntN(len(atoms))] + ")")
		default:
			text.WriteString(letters[r.IntN(17)])
		}
		text.WriteString([]string{"*", "+", "?", "{2}", "{1,2}", "*?", "", "", "", "", "", "", "", ""}[r.IntN(14)])
	}
	return text.String()
}
