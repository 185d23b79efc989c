package dataset

import (
	"context"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
)

// candidates returns the files whose paths do not rule them out. That is all of them
// if the query counts rows or row groups, which takes every footer.
func (d *Dataset) candidates(ctx context.Context, q *Query) (files []*file, _ error) {
	root := syntax.Handle(q.filter()).Root()
	if q.Filters == nil || q.countsRows() || root.Depth > syntax.MaxDepth {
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
	p.schema = p.query.batches(p.output)
	for _, s := range p.spans {
		p.rows += float64(s.to - s.from)
	}
	if p.query.Filters == nil {
		return nil
	}
	if p.Filter, err = predicate.Bind(p.query.filter(), p.decoded); err == nil {
		p.tested = arrow.NewSchema(p.Filter.Fields(p.decoded), nil)
	}
	return err
}

// fitFilter adds how the files of a fitting give the fields that the filter tests.
func (p *Plan) fitFilter(fit *fitting, f *footer.File) error {
	if p.Filter == nil {
		return nil
	}
	tree, origins, err := schema.Fit(f.Meta, p.tested.Fields(), p.query.Schema)
	if err == nil {
		fit.tested, fit.testedOrigins = plan.NewColumns(tree, fit.tree), origins
	}
	return err
}

// settle gives a file what is left of the filter once its constants are known.
func (p *Plan) settle(in *input, fit *fitting) error {
	if p.Filter == nil {
		return nil
	}
	target, values, err := p.target(in.file, p.tested, fit.testedOrigins)
	if err != nil {
		return err
	}
	for _, test := range p.Filter.Tests() {
		if name := strings.Join(test.Path, "."); values[name] == nil && lacks(target.Origins, test.Path) {
			values[name] = nil
		}
	}
	switch rest, may := prune.Constants(p.Filter, values); {
	case !may:
		in.ruledOut = true
		p.skip(Skipped{Files: 1})
	case rest.Tests() != nil:
		in.Filter = &plan.Filter{Bound: rest, Target: target, Columns: fit.tested}
	}
	return nil
}
