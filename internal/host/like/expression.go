package like

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// IsWord reports whether the pattern has no % but at its ends.
func (p *Pattern) IsWord() bool {
	return len(slices.DeleteFunc(slices.Clone(p.Segments), func(s Segment) bool { return s.Length == 0 })) <= 1
}

// Expression returns a regular expression that has a match in the same texts, and whether each of its characters stands
// for a byte. It is nil if the pattern tells apart what an expression does not: bytes that are not UTF-8, and their number.
func (p *Pattern) Expression() (_ *syntax.Regexp, bytewise bool) {
	anything := &syntax.Regexp{Op: syntax.OpStar, Sub: []*syntax.Regexp{{Op: syntax.OpAnyChar}}}
	var parts []*syntax.Regexp
	for i, s := range p.Segments {
		if s.Length == 0 && len(p.Segments) > 1 {
			continue
		}
		if i == 0 {
			parts = append(parts, &syntax.Regexp{Op: syntax.OpBeginText})
		} else if parts != nil {
			parts = append(parts, anything)
		}
		own, ok := s.expressions()
		if parts = append(parts, own...); !ok {
			return nil, false
		}
		if i == len(p.Segments)-1 {
			parts = append(parts, &syntax.Regexp{Op: syntax.OpEndText})
		}
	}
	return &syntax.Regexp{Op: syntax.OpConcat, Sub: parts}, p.Segments[0].Literal != nil
}

func (s *Segment) expressions() (parts []*syntax.Regexp, ok bool) {
	if s.Literal != nil {
		text := &syntax.Regexp{Op: syntax.OpLiteral, Rune: make([]rune, len(s.Literal))}
		for i, b := range s.Literal {
			text.Rune[i] = rune(b)
		}
		return []*syntax.Regexp{text}, true
	}
	for _, equal := range s.characters {
		var all []rune
		for _, c := range equal {
			r, size := utf8.DecodeRuneInString(c)
			if all = append(all, r, r); r == utf8.RuneError || size < len(c) {
				return nil, false
			}
		}
		slices.Sort(all)
		parts = append(parts, &syntax.Regexp{Op: syntax.OpCharClass, Rune: all})
	}
	return parts, true
}
