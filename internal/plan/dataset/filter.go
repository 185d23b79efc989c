package dataset

import (
	"context"
	"strconv"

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
	if q.Filters == nil || len(d.partitions) == 0 || q.countsRows() || root.Depth > syntax.MaxDepth {
		return d.files, nil
	}
	partitions := arrow.NewSchema(d.partitions, nil)
	bound, err := predicate.Bind(filter.Predicate(syntax.HandleOf(d.weaken(root, false))), partitions)
	if err != nil {
		return nil, err
	}
	type parsed struct {
		value []byte
		ok    bool
	}
	known := map[*string]parsed{} // The files of a partition share their values.
	for _, f := range d.files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		_, may := prune.Constants(bound, func(path []string) ([]byte, bool) {
			text, ok := f.partitionText(path[0], q.Schema.Matching)
			if _, seen := known[text]; !seen && text != nil {
				value, _, err := f.partitionValue(partitions.Field(partitions.FieldIndices(path[0])[0]), q.Schema.Matching)
				known[text] = parsed{value, err == nil} // If the file needs the value, its read says what is wrong.
			}
			return known[text].value, ok && (text == nil || known[text].ok)
		})
		if may {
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
	case n.Path == nil && n.IsPlain() && n.Op != syntax.Exists && d.isOnlyInFolders(n.Column):
		return n
	case negated:
		return &syntax.Node{Op: syntax.Or}
	}
	return &syntax.Node{Op: syntax.And}
}

// isOnlyInFolders reports whether a name is a partition's that no file is known to store. A
// folder may misspell what its files store.
func (d *Dataset) isOnlyInFolders(name string) bool { return d.isPartition(name) && !d.inFiles[name] }

// bind completes a plan that has its schemas.
func (p *Plan) bind() (err error) {
	q := p.query
	if err := p.bindPaths(); err != nil || q.Filters == nil {
		return err
	}
	decoded := schema.WithoutViews(q.withoutPaths(p.decoded)) // A filter sees a VARIANT's values of any type.
	if p.Filter, err = predicate.Bind(q.filter(), decoded); err == nil {
		fields := p.Filter.Fields(decoded)
		p.tested, p.testedNames = arrow.NewSchema(fields, nil), namesOf(fields)
	}
	return err
}

// namesOf returns text that differs for any two parts of one schema.
func namesOf(fields []arrow.Field) (names string) {
	for _, f := range fields {
		names += strconv.Quote(f.Name) + "(" + namesOf(schema.Children(schema.Storage(f.Type))) + ")"
	}
	return names
}

// skipByNotes leaves out the files whose footers are in the cache, and of which that rules out every row group.
// A look-up so spends nothing else on them.
func (p *Plan) skipByNotes(files []*file) (left []*file) {
	q := p.query
	if p.Filter == nil || q.NoStatistics || q.countsRows() || q.rearranges() {
		return files
	}
	var groups, rows int64
	for _, f := range files {
		if read := p.footers.kept(f); p.mayMatch(f, read) {
			left = append(left, f)
		} else {
			groups, rows = groups+f.summary.Load().groups, rows+read.NumRows()
		}
	}
	p.Stats.RowGroupsSkipped.Add(groups)
	p.Stats.RowsSkipped.Add(rows)
	return left
}

func (p *Plan) mayMatch(f *file, read *footer.File) bool {
	summary := f.summary.Load()
	if read == nil || read.Notes == nil || summary == nil || summary.empty {
		return true
	}
	fit, err := p.fittedOf(summary.identity, f.mapping, read)
	if err != nil { // Its read reports that.
		return true
	}
	for group := range summary.rows {
		if p.sieveOf(fit).MayMatch(read, group) {
			return true
		}
	}
	return false
}

func (p *Plan) looseOf(fit *fitted) *predicate.Bound {
	if fit.loose == nil {
		fit.loose = prune.Loosen(p.Filter, fit.tested.Tree)
	}
	return fit.loose
}

func (p *Plan) sieveOf(fit *fitted) *prune.Sieve {
	if fit.sieve == nil {
		fit.sieve = prune.NewSieve(p.looseOf(fit), fit.tested.Tree)
	}
	return fit.sieve
}

// settle gives a file what is left of the filter once its constants are known.
func (p *Plan) settle(in *input, fit *fitted) error {
	if p.Filter == nil {
		return nil
	}
	target, err := p.target(in, p.tested, fit.testedOrigins)
	if err != nil {
		return err
	}
	switch rest, may := prune.Constants(p.Filter, target.Constant); {
	case !may:
		in.ruledOut = true
		p.Stats.FilesSkipped.Add(1)
	case rest.Tests() != nil:
		in.Filter = &plan.Filter{Bound: rest, Loose: p.looseOf(fit), Target: target, Columns: fit.tested}
		if in.sieve = p.sieveOf(fit); rest != p.Filter {
			in.Filter.Loose = prune.Loosen(rest, fit.tested.Tree)
			in.sieve = prune.NewSieve(in.Filter.Loose, fit.tested.Tree)
		}
	}
	return nil
}
