package automaton

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/pqgpu/parquet-gpu/internal/testing/randomfilter"
)

func compile(expressions ...string) (*Automaton, error) {
	var parsed []*syntax.Regexp
	for _, text := range expressions {
		re, err := syntax.Parse(text, syntax.Perl)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed, re)
	}
	return Compile(false, parsed...)
}

func check(t *testing.T, expressions []string, texts [][]byte) (matches int) {
	t.Helper()
	a, err := compile(expressions...)
	if err != nil {
		t.Fatalf("%.200q: %v", expressions, err)
	}
	oracle, together := regexp.MustCompile("(?:"+strings.Join(expressions, ")|(?:")+")"), make([]bool, len(texts))
	a.Each(len(texts), func(i int) []byte { return texts[i] }, func(i int) { together[i] = true })
	for i, text := range texts {
		want := oracle.Match(text)
		if alone := a.Matches(text); alone != want || together[i] != want {
			t.Fatalf("%.200q on %q gives %v alone and %v among others", expressions, text, alone, together[i])
		} else if want {
			matches++
		}
	}
	return matches
}

func TestRandomExpressionsAgreeWithRegexp(t *testing.T) {
	r, matches, refused := rand.New(rand.NewPCG(1, 1)), 0, 0
	const expressions, each = 2000, 40
	for i := range expressions {
		texts := make([][]byte, each)
		for k := range texts {
			texts[k] = randomfilter.Text(r, r.IntN(1<<r.IntN(10)))
		}
		some := []string{randomfilter.Expression(r), randomfilter.Expression(r)}[:1+i%5/4]
		if _, err := compile(some...); errors.Is(err, ErrTooLarge) && refused < expressions/500 {
			refused++
			continue
		}
		matches += check(t, some, texts)
	}
	if all := expressions * each; matches < all/10 || matches > all*9/10 {
		t.Errorf("%d of %d texts match, so one answer is hardly tested", matches, all)
	}
}

func TestTheAssemblyTakesThePlainSteps(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 4))
	a, err := compile(`\d[a-m]{3}[n-z]+\d`)
	if err != nil {
		t.Fatal(err)
	}
	for size := range stretch + 1 {
		var got abreast
		for i := range lanes {
			got.states[i] = a.Matched * uint32(r.IntN(len(a.Table)/int(a.Matched)))
			for at := range stretch {
				got.bytes[i][at] = "1az "[r.IntN(4)]
			}
		}
		want := got
		steps(a.Table, &a.Bytes, &got, size)
		if plainSteps(a.Table, &a.Bytes, &want, size); got != want {
			t.Fatalf("%d bytes give the states %v, want %v", size, got.states, want.states)
		}
	}
}

func words(r *rand.Rand, count int) (all []string) {
	for range count {
		word := make([]byte, 4+r.IntN(8))
		for i := range word {
			word[i] = 'a' + byte(r.IntN(26))
		}
		all = append(all, string(word))
	}
	return all
}

func TestTenThousandWords(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	list := words(r, 10_000)
	var texts [][]byte
	for i := range 12 {
		texts = append(texts, []byte(strings.Join(slices.Concat(words(r, 3), list[i:i+i%2]), " ")))
	}
	for _, expressions := range [][]string{list, {`(?i)\b(` + strings.Join(list, "|") + `)\b`}} {
		if matches := check(t, expressions, texts); matches < len(texts)/2 || matches == len(texts) {
			t.Errorf("%d of %d texts match", matches, len(texts))
		}
	}
}

func TestUsualExpressionsAreSmall(t *testing.T) {
	for _, expression := range []string{
		`[\w.+-]+@[\w-]+\.[a-z]{2,6}`, `\b\d{1,3}(\.\d{1,3}){3}\b`, `(?i)https?://[^/]+/api/v\d+/`, `\pL{5}\d`, `error.{0,20}timeout`,
		`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, `(?s)a.*b.*c.*d.*e`, `^.{1000}$`, `\w{200}`, `(a+)+$`,
		`error.{0,200}timeout`, `(?i)select.{1,100}from`, `<a .{0,40}href`, `https?://\S{1,200}\.exe`,
		`\b[A-Z0-9._%+-]{1,64}@[A-Z0-9.-]{1,255}\.[A-Z]{2,6}\b`, `(?i)aws.{0,20}['"][0-9a-zA-Z/+]{40}['"]`,
	} {
		if a, err := compile(expression); err != nil || a.Size() > 4<<20 {
			t.Errorf("%s: %v, or it is large", expression, err)
		}
	}
}

func TestAGapCountsFromAnyStart(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 5))
	texts := make([][]byte, 2000)
	for i := range texts {
		for range r.IntN(12) {
			texts[i] = append(texts[i], []string{"ab", "a", "b", "ba", "c", "\n", " ", strings.Repeat("x", r.IntN(40))}[r.IntN(8)]...)
		}
	}
	for _, expression := range []string{`ab.{0,35}ba`, `ab.{3,40}c$`, `\ba[^c]{1,50}c\b`, `a.{0,30}b.{0,30}c`, `(ab|c)\S{2,45}?bb`, `^.*a.{0,40}cc`, `cb(a(b(a)?)?)?c`} {
		if matches := check(t, []string{expression}, texts); matches < 10 || matches > len(texts)/2 {
			t.Errorf("%s: %d texts match", expression, matches)
		}
	}
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	for _, expression := range []string{`a.{30}b`, `^.*a.{30}$`, `(\pL|\pN|x).{900}[\pL\pS]{900}y`, `(a?){1000}(b.?){1000}c`} {
		if _, err := compile(expression); !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: %v", expression, err)
		}
	}
}

func BenchmarkEach(b *testing.B) {
	r := rand.New(rand.NewPCG(1, 3))
	var texts [][]byte
	size := 0
	for range 1000 {
		texts = append(texts, []byte(strings.Join(words(r, r.IntN(700)), " ")))
		size += len(texts[len(texts)-1])
	}
	list := slices.DeleteFunc(words(r, 16_000), func(word string) bool { return len(word) < 7 })
	for name, expressions := range map[string][]string{"digits": {`\d+[.,]\d`}, "10 words": list[:10], "10,000 words": list} {
		b.Run(name+"/compile", func(b *testing.B) {
			for b.Loop() {
				_, _ = compile(expressions...)
			}
		})
		b.Run(name, func(b *testing.B) {
			a, _ := compile(expressions...)
			b.SetBytes(int64(size))
			for b.Loop() {
				a.Each(len(texts), func(i int) []byte { return texts[i] }, func(int) {})
			}
		})
	}
}

func TestRandomGapsAgreeWithRegexp(t *testing.T) {
	r, matches := rand.New(rand.NewPCG(1, 6)), 0
	const expressions, each = 1500, 60
	pick := func(all ...string) string { return all[r.IntN(len(all))] }
	for range expressions {
		expression := pick("", "", "^", `\b`, "(?i)", "(?m)^")
		for range 1 + r.IntN(3) {
			least := r.IntN(3)
			expression += pick("a", "ab", "(b|c)", "(?:ab)?", "c+") + pick(".", "a", "[ab]", "[^c]", `\w`, "(?:ab)") +
				fmt.Sprintf("{%d,%d}", least, least+r.IntN(6)) + pick("", "?")
		}
		texts := make([][]byte, each)
		for i := range texts {
			for range r.IntN(24) {
				texts[i] = append(texts[i], pick("a", "a", "b", "c", "A", " ", "\n", "é")...)
			}
		}
		matches += check(t, []string{expression + pick("c", "ba", "$", `\b`, "c$", "|cc")}, texts)
	}
	if all := expressions * each; matches < all/10 || matches > all*9/10 {
		t.Errorf("%d of %d texts match, so one answer is hardly tested", matches, all)
	}
}
