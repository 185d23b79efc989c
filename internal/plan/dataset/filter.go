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
	case d.isOnlyInFolders(n.Column):
		return n
	case negated:
		return &syntax.Node{Op: syntax.Or}
	}
	return &syntax.Node{Op: syntax.And}
}

// isOnlyInFolders reports whether a name is a partition's that no file is known to store. A
// folder may misspell what its files store.
func (d *Dataset) isOnlyInFolders(name string) bool { return d.isPartition(name) && !d.inFiles[name] }

// bind completes a plan that has its schemas and its spans.
func (p *Plan) bind() (err error) {
	for _, s := range p.spans {
		p.rows += float64(s.to - s.from)
	}
	if p.query.Filters == nil {
		return nil
	}
	if p.bound, err = predicate.Bind(p.query.filter(), p.decoded); err != nil {
		return err
	}
	d := p.dataset
	testsRows := func(t *predicate.Test) bool { return d == nil || d.IsSplit() || !d.isOnlyInFolders(t.Path[0]) }
	if slices.ContainsFunc(p.bound.Tests(), testsRows) || !p.decoded.Equal(p.Output) { // Otherwise whole files match or do not.
		p.Filter = p.bound
	}
	return nil
}

// settle sets what is left of the filter once a file's constants are known.
func (p *Plan) settle(in *input) {
	if p.bound == nil {
		return
	}
	if rest, may := prune.Constants(p.bound, in.scalars(p.bound.Tests())); may {
		in.rest = rest
	} else {
		p.skip(Skipped{Files: 1})
	}
}
