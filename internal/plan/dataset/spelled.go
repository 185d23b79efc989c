package dataset

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// withStringTests returns a query in which each comparison of a partition of strings with a
// value of another type, such as a date, has become a list of the strings that pass it.
func (d *Dataset) withStringTests(q *Query) *Query {
	rewritten := *q
	rewritten.Filters = slices.Clone(q.Filters)
	for i, f := range q.Filters {
		if root := syntax.Handle(f).Root(); root.Depth <= syntax.MaxDepth {
			rewritten.Filters[i] = filter.Predicate(syntax.HandleOf(d.stringTests(root)))
		}
	}
	return &rewritten
}

func (d *Dataset) stringTests(n *syntax.Node) *syntax.Node {
	if n.Op < syntax.Equal {
		rewritten := &syntax.Node{Op: n.Op, Depth: n.Depth}
		for _, operand := range n.Operands {
			rewritten.Operands = append(rewritten.Operands, d.stringTests(operand))
		}
		return rewritten
	}
	isStrings := func(f arrow.Field) bool { return f.Name == n.Column && f.Type.ID() == arrow.STRING }
	if n.Path != nil || !n.IsPlain() || d.inFiles[n.Column] || !slices.ContainsFunc(d.partitions, isStrings) ||
		!slices.ContainsFunc(n.Values, func(l syntax.Literal) bool { return l.Kind != syntax.String }) {
		return n
	}
	texts := map[string]bool{}
	for _, f := range d.files {
		if text := f.values[n.Column]; text != nil {
			texts[*text] = true
		}
	}
	passing, ok := predicate.Spelled(n, slices.Sorted(maps.Keys(texts)))
	switch {
	case !ok:
		return n // Binding it says what is wrong.
	case passing == nil: // An empty list would be false for a null too, and not unknown.
		return syntax.Handle(filter.Less(n.Column, "")).Root()
	}
	return syntax.Handle(filter.In(n.Column, passing...)).Root()
}
