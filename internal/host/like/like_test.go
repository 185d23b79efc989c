package like

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
)

func TestPatternsAgreeWithRegularExpressions(t *testing.T) {
	r, letters := rand.New(rand.NewPCG(1, 1)), []string{"a", "a", "a", "b", "A", "k", "K", "é", "É", "i", "İ", "ı", "😀", "\n"}
	word := func(n int, from []string) (s string) {
		for range n {
			s += from[r.IntN(len(from))]
		}
		return s
	}
	matched := 0
	for i := range 20_000 {
		some, ignoreCase := letters[:1+r.IntN(len(letters))], i%2 == 0
		pattern := word(r.IntN(6), append([]string{"%", "_"}, some...))
		text := word(r.IntN(8), some)
		if i%50 < 2 { // Several words of state.
			pattern, text = "%"+word(30+r.IntN(70), []string{"a", "_"})+pattern, word(100, some[:1])+text
		}
		expression, subject := strings.NewReplacer("%", ".*", "_", ".").Replace(pattern), text
		if ignoreCase {
			expression, subject = strings.ToLower(expression), strings.ToLower(subject)
		}
		want := regexp.MustCompile("(?s)^" + expression + "$").MatchString(subject)
		p, err := Compile(pattern, "", ignoreCase)
		if err != nil || p.Matches([]byte(text)) != want || want && !strings.HasPrefix(text, p.Prefix) {
			t.Fatalf("%q like %q, ignoring case %v: want %v; %v", text, pattern, ignoreCase, want, err)
		}
		if want {
			matched++
		}
	}
	if matched < 1000 {
		t.Errorf("only %d matched", matched)
	}
}

func TestEveryCharacterIsACaseOfItsLowerCase(t *testing.T) {
	for r := range rune(unicode.MaxRune) {
		if lower := unicode.ToLower(r); lower != r && !slices.Contains(cases(string(lower)), string(r)) {
			t.Errorf("%q lacks %q", lower, r)
		}
	}
}

func TestEscapes(t *testing.T) {
	for _, c := range []struct{ pattern, escape, yes, no string }{
		{`100\%`, `\`, "100%", "1000"}, {`\_%`, `\`, "_a", "aa"}, {`a\\_`, `\`, `a\b`, "ab"}, {`a\%`, "", `a\b`, "a%"},
		{"é%%", "é", "%a", "éa"}, {"%%a", "%", "%a", "ba"}, {"_", "", "\xff", "\x80\x80"}, {"_", "", "\xe2\x82", "\xe2a"},
	} {
		if p, err := Compile(c.pattern, c.escape, false); err != nil || !p.Matches([]byte(c.yes)) || p.Matches([]byte(c.no)) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	for _, c := range [][2]string{{"a!", "!"}, {"a", "!!"}, {strings.Repeat("_", MaxSegment+1), ""}, {strings.Repeat("a", MaxSegment+1), ""}} {
		if _, err := Compile(c[0], c[1], false); err == nil {
			t.Errorf("%.20q with the escape %q compiles", c[0], c[1])
		}
	}
}
