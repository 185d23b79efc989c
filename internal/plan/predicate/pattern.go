package predicate

import (
	"fmt"
	regexp "regexp/syntax"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/automaton"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Pattern is a *like.Pattern or an *automaton.Automaton.
type Pattern interface{ Matches(text []byte) bool }

// expression is a text search in the form that can share an automaton with others of its kind.
type expression struct {
	*regexp.Regexp
	kind
}

type kind struct {
	bytewise bool
	word     bool // it is one stretch of text, so that any number of them have an automaton of about their size
}

// bindPattern binds a text search. If its matches share a prefix, a test for that goes with
// it, which statistics can answer.
func bindPattern(n *syntax.Node, path []string, t arrow.DataType, negated bool) (*Bound, error) {
	d := DomainOf(t)
	if d.Order != Bytewise {
		return nil, fmt.Errorf("values of type %s cannot be searched for text", t)
	}
	search, compile := &Test{Path: path, Domain: d, Values: Set{Lowest: true}, Unlike: negated}, compileLike
	if n.Op == syntax.Matches {
		compile = compileRegexp
	}
	prefix, err := compile(n, search)
	if err != nil || prefix == "" {
		return &Bound{Test: search}, err
	}
	prefixed := withPrefix(prefix)
	prefixed.Lowest = negated
	return &Bound{Any: negated, Operands: []*Bound{{Test: &Test{Path: path, Domain: d, Values: prefixed}}, {Test: search}}}, nil
}

func withPrefix(prefix string) Set { return union(interval{cut{key: prefix}, afterPrefix(prefix)}) }

func compileLike(n *syntax.Node, t *Test) (prefix string, err error) {
	var pattern *like.Pattern
	switch text := n.Values[0].Text; n.Op {
	case syntax.Contains:
		pattern, err = like.Literal("", text, "")
	case syntax.HasSuffix:
		pattern, err = like.Literal("", text)
	default:
		pattern, err = like.Compile(text, n.Escape, n.Op == syntax.ILike)
	}
	if err != nil {
		return "", err
	}
	t.Pattern, t.expression.word = pattern, pattern.IsWord()
	t.expression.Regexp, t.expression.bytewise = pattern.Expression()
	return pattern.Prefix, nil
}

func compileRegexp(n *syntax.Node, t *Test) (prefix string, _ error) {
	text := n.Values[0].Text
	re, err := regexp.Parse(text, regexp.Perl)
	if err != nil {
		return "", fmt.Errorf("%.200s", err.Error())
	}
	if t.Pattern, err = automaton.Compile(false, re); err != nil {
		return "", fmt.Errorf("the expression %.60q is too large: %w", text, err)
	}
	t.expression = expression{re, kind{word: re.Op == regexp.OpLiteral}}
	return automaton.Prefix(re), nil
}

// mergeSearches returns tests that together pass what any of some searches of one column and kind do, or
// that pass none of them. It is one test, unless that one's automaton would be too large.
func mergeSearches(tests []*Test) []*Test {
	if len(tests) == 1 {
		return tests
	}
	merged, all := new(*tests[0]), make([]*regexp.Regexp, len(tests))
	for i, t := range tests {
		all[i] = t.expression.Regexp
	}
	a, err := automaton.Compile(merged.expression.bytewise, all...)
	switch half := len(tests) / 2; {
	case err == nil:
		merged.Pattern, merged.expression.Regexp = a, &regexp.Regexp{Op: regexp.OpAlternate, Sub: all}
		return []*Test{merged}
	case merged.expression.word:
		return slices.Concat(mergeSearches(tests[:half]), mergeSearches(tests[half:]))
	}
	return tests
}
