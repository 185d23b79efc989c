package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// functions has the name of each, and those of its kin in other dialects.
var functions = [][]string{
	{"starts_with", "prefix", "has_prefix"},
	{"ends_with", "suffix", "has_suffix"},
	{"contains", "instr", "strpos"},
	{"regexp_matches", "regexp", "regexp_like", "rlike", "matches"},
	{"list_contains", "array_contains", "list_has"},
	{"len", "length", "array_length", "size", "cardinality"},
	{"exists", "any", "any_match", "list_filter"},
}

// call reads a function that is a test, if one comes next.
func (p *parser) call() *Node {
	for _, op := range []Op{HasPrefix, HasSuffix, Contains, Matches} {
		if p.acceptBefore(symbols[op], "(") {
			return p.arguments(func() *Node { return &Node{Op: op, Values: []Literal{{String, p.bytes()}}} })
		}
	}
	switch {
	case p.acceptBefore("list_contains", "("):
		return p.arguments(func() *Node { return Some(p.comparison(Equal)) })
	case p.acceptBefore("exists", "("):
		return p.arguments(p.lambda)
	}
	return nil
}

// arguments reads a reference, and a second argument that gives the test of it.
func (p *parser) arguments(second func() *Node) *Node {
	p.require("(")
	defer p.require(")")
	r := p.reference()
	p.require(",")
	return r.in(second())
}

func (p *parser) lambda() *Node {
	if p.token.kind != wordToken || reserved[strings.ToLower(p.token.text)] || !p.isBefore(p.token.text, "->") {
		p.expected("a name for the element and a test of it, as in x -> x > 1")
	}
	defer func(outer string) { p.variable = outer }(p.variable)
	p.variable = p.next().text
	p.require("->")
	n := Some(p.disjunction())
	n.Variable = p.variable
	return n
}

// unknownFunction fails at a word before a parenthesis.
func (p *parser) unknownFunction() {
	const longest = 40 // A distance takes the product of two lengths.
	word := strings.ToLower(p.token.text[:min(len(p.token.text), longest)])
	distance := func(names []string) int {
		least := len(word) + longest
		for _, name := range names {
			least = min(least, levenshtein.ComputeDistance(word, name))
		}
		return least
	}
	if nearest := slices.MinFunc(functions, func(a, b []string) int { return cmp.Compare(distance(a), distance(b)) })[0]; nearest != word {
		p.fail(p.token.start, "there is no function %.40q; the nearest is %s", p.token.text, nearest)
	} else {
		p.fail(p.token.start, "expected a column's name, found the function %s", word)
	}
}
