package predicate

import (
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/like"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// bindPattern binds a text search. If its matches share a prefix, a test for that goes with
// it, which statistics can answer.
func bindPattern(n *syntax.Node, path []string, t arrow.DataType, negated bool) (*Bound, error) {
	d := DomainOf(t)
	if d.Order != Bytewise {
		return nil, fmt.Errorf("values of type %s cannot be searched for text", t)
	}
	pattern, err := patternOf(n)
	if err != nil {
		return nil, err
	}
	search := &Bound{Test: &Test{Path: path, Domain: d, Values: Set{Lowest: true}, Pattern: pattern, Unlike: negated}}
	if pattern.Prefix == "" {
		return search, nil
	}
	prefixed := withPrefix(pattern.Prefix)
	prefixed.Lowest = negated
	return &Bound{Any: negated, Operands: []*Bound{{Test: &Test{Path: path, Domain: d, Values: prefixed}}, search}}, nil
}

func withPrefix(prefix string) Set { return union(interval{cut{key: prefix}, afterPrefix(prefix)}) }

func patternOf(n *syntax.Node) (*like.Pattern, error) {
	switch text := n.Values[0].Text; n.Op {
	case syntax.Contains:
		return like.Literal("", text, "")
	case syntax.HasSuffix:
		return like.Literal("", text)
	default:
		return like.Compile(text, n.Escape, n.Op == syntax.ILike)
	}
}
