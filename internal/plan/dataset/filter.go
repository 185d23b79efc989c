package dataset

import (
	"context"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
)

// candidates returns the files whose paths do not rule them out. That is all of them
// if the query counts rows or row groups, which takes every footer.
func (d *Dataset) candidates(ctx context.Context, q *Query) (files []*file, _ error) {
	root := syntax.Handle(q.filter()).Root()
	if q.Filters == nil || q.RowGroups != nil || q.From != 0 || q.To != math.MaxInt64 || root.Depth > syntax.MaxDepth {
		return d.files, nil
	}
	partitions := arrow.NewSchema(d.partitions, nil)
	bound, err := predicate.Bind(filter.Predicate(syntax.HandleOf(d.weaken(root, false))), partitions)
	if err != nil {
		return nil, err
	}
	for _, f := range d.files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if _, may := prune.Constants(bound, d.scalars(f, partitions)); may {
			files = append(files, f)
		}
	}
	return files, nil
}

// weaken returns a filter of the partitions alone that keeps all that n does, or below
// an odd number of Nots, all that its negation does. The other types are not yet known.
func (d *Dataset) weaken(n *syntax.Node, negated bool) *syntax.Node {
	switch {
	case n.Op < syntax.Equal:
		weak := &syntax.Node{Op: n.Op, Depth: n.Depth}
		for _, operand := range n.Operands {
			weak.Operands = append(weak.Operands, d.weaken(operand, negated != (n.Op == syntax.Not)))
		}
		return weak
	case d.isPartition(n.Column) && !d.inFiles[n.Column]: // A folder may misspell what its files store.
		return n
	case negated:
		return &syntax.Node{Op: syntax.Or}
	}
	return &syntax.Node{Op: syntax.And}
}

// applyFilter drops the files and row groups that the footers rule out.
func (p *Plan) applyFilter(ctx context.Context, inputs []*input, q *Query) (err error) {
	if p.query = q; q.Filters == nil {
		return nil
	}
	if p.Filter, err = predicate.Bind(q.filter(), p.decoded); err != nil {
		return err
	}
	tests, settled := p.Filter.Tests(), p.decoded.Equal(p.Output)
	for _, in := range inputs {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if rest, may := prune.Constants(p.Filter, in.scalars(tests)); may {
			in.rest, settled = rest, settled && len(rest.Tests()) == 0
		} else {
			p.Skipped.Files++
		}
	}
	p.ranges = slices.DeleteFunc(p.ranges, func(s span) bool {
		if ctx.Err() != nil || s.rest != nil && (q.NoStatistics || prune.RowGroup(s.rest, s.Footer, s.Tree, s.rowGroup)) {
			return false
		}
		p.Skipped.RowGroups++
		p.Skipped.Rows += s.to - s.from
		return true
	})
	if settled { // Whole files match or do not.
		p.Filter = nil
	}
	return context.Cause(ctx)
}
