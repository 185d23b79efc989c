package syntax

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	nameToken // in double quotes or backquotes
	stringToken
	numberToken
	symbolToken
)

type token struct {
	kind       tokenKind
	text       string // without quotes
	start, end int
}

// reserved words are names only in quotes.
var reserved = map[string]bool{
	"and": true, "or": true, "not": true, "in": true, "is": true, "null": true,
	"true": true, "false": true, "like": true, "between": true,
}

// An exponent has at most four digits, which keeps exact arithmetic small.
const digits = `[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,4})?`

var (
	numberStart = regexp.MustCompile(`^(` + digits + `|[+-](?i:inf(inity)?))`)
	number      = regexp.MustCompile(`^(` + digits + `|-?inf|nan)$`)
	symbolStart = regexp.MustCompile(`^(<=|>=|<>|!=|==|&&|->|\|\||[=<>(),.!≤≥≠\[\]])`)
	synonyms    = map[string]string{"<>": "!=", "==": "=", "≤": "<=", "≥": ">=", "≠": "!=", "&&": "and", "||": "or", "!": "not"}
)

// IsNumber reports whether a Number's text is well formed.
func IsNumber(text string) bool { return number.MatchString(text) }

// fail records the first error, and makes the rest of the text look empty.
func (p *parser) fail(at int, format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf("at character %d: %s", utf8.RuneCountInString(p.text[:at])+1, fmt.Sprintf(format, args...))
	}
	p.token = token{start: len(p.text), end: len(p.text)}
}

// next moves on by one token, and returns the one that it leaves.
func (p *parser) next() token {
	left := p.token
	rest := strings.TrimLeftFunc(p.text[left.end:], isBlank)
	start := len(p.text) - len(rest)
	first, _ := utf8.DecodeRuneInString(rest)
	take := func(kind tokenKind, text string) { p.token = token{kind, text, start, start + len(text)} }
	switch {
	case rest == "":
		take(endToken, "")
	case first == '\'':
		p.quoted(stringToken, start)
	case first == '"' || first == '`':
		p.quoted(nameToken, start)
	case wordLength(rest) > 0:
		take(wordToken, rest[:wordLength(rest)])
	case numberStart.MatchString(rest):
		take(numberToken, numberStart.FindString(rest))
		if after, _ := utf8.DecodeRuneInString(p.text[p.token.end:]); inWord(after) || strings.ContainsRune(".-:/", after) {
			p.fail(start, "malformed number; dates, times and text go in single quotes, as in '2024-03-01'")
		}
	case symbolStart.MatchString(rest):
		take(symbolToken, symbolStart.FindString(rest))
		if usual, ok := synonyms[p.token.text]; ok {
			p.token.text = usual
		}
	case unicode.In(first, unicode.Pi, unicode.Pf):
		p.fail(start, `%q is a curly quote; use ' around text and " around a column's name`, first)
	default:
		p.fail(start, "unexpected %q", first)
	}
	return left
}

// quoted reads up to a closing mark. A doubled mark stands for itself.
func (p *parser) quoted(kind tokenKind, start int) {
	mark := p.text[start : start+1]
	for end := start + 1; ; end++ {
		i := strings.Index(p.text[end:], mark)
		if i < 0 {
			p.fail(start, "this %s is never closed", mark)
			return
		}
		if end += i + 1; !strings.HasPrefix(p.text[end:], mark) {
			p.token = token{kind, strings.ReplaceAll(p.text[start+1:end-1], mark+mark, mark), start, end}
			return
		}
	}
}

// isBlank includes the byte order mark and the zero-width space of pasted text.
func isBlank(r rune) bool { return unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' }

func inWord(r rune) bool {
	return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}

// wordLength returns the bytes of the bare word that text starts with.
func wordLength(text string) int {
	if first, _ := utf8.DecodeRuneInString(text); unicode.IsDigit(first) {
		return 0
	}
	return len(text) - len(strings.TrimLeftFunc(text, inWord))
}
