package dataset

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
)

// input is a file as one read sees it.
type input struct {
	plan.File
	name     string
	file     *file        // or nil outside a dataset
	ruledOut bool         // by its constants
	sieve    *prune.Sieve // of its Filter, if it has one

	deleted *deletions // while it has excerpts left, once they have been asked for
}

// fitting is how all files of one schema give the fields of a read, and those that its filter tests.
type fitting struct {
	tree                   *schema.Tree
	tested                 *plan.Columns
	origins, testedOrigins []schema.Origin // the first is nil if batches are as the tree has them
}

// fittingKey is the same for files that have the same fitting.
type fittingKey struct {
	schema.Identity
	mapping *schema.Mapping
	tested  string // the names of those fields
}

// fitted is a fitting, with what one read has made of it.
type fitted struct {
	*fitting
	target *schema.Target // of the last file. Files that have the same share it, and so may share a batch.
	// These are of the whole filter, once they are needed.
	loose *predicate.Bound
	sieve *prune.Sieve
}

// mostFittings bounds those that a plan keeps. Most datasets need one, and some one for each file.
func (p *Plan) mostFittings() int {
	const least, perField = 8, 1 << 10
	return max(int(p.footers.bound/perField)/(p.fitted.NumFields()+1), least)
}

// inputs returns how each of some files gives the plan's batches. Their footers have at least the row groups
// that a map lists, or all if that is nil.
func (p *Plan) inputs(ctx context.Context, files []*file, groups map[*file][]int) (map[*file]*input, error) {
	if len(files) == 0 {
		return nil, nil
	}
	inputs, footers := make(map[*file]*input, len(files)), make([]*footer.File, len(files))
	err := parallel.Waiting(ctx, len(files), p.footers.readers(len(files)), func(ctx context.Context, i int) (err error) {
		footers[i], err = p.footers.withRowGroups(ctx, files[i], groups[files[i]])
		return err
	})
	for i := 0; i < len(files) && err == nil; i++ {
		f := files[i]
		if inputs[f], err = p.input(f, footers[i]); err != nil {
			err = f.blame(err)
		}
	}
	return inputs, err
}

func (p *Plan) input(f *file, read *footer.File) (in *input, err error) {
	if p.lastInput != nil && p.lastInput.file == f { // It goes on, with the deleted rows that it has asked for.
		in = new(*p.lastInput)
		in.Footer = read
		return in, nil
	}
	in = &input{name: f.Name, file: f, File: plan.File{Source: p.dataset.source(f), Footer: read}}
	if read.NumRows() == 0 { // It has no excerpts, so its types do not matter.
		return in, nil
	}
	fit, err := p.fittedOf(f.summary.Load().identity, f.mapping, read)
	if err != nil {
		return nil, err
	}
	return in, p.complete(in, fit)
}

// fittedOf returns the fitting of a footer, which has some identity.
func (p *Plan) fittedOf(identity schema.Identity, mapping *schema.Mapping, read *footer.File) (*fitted, error) {
	key := fittingKey{identity, mapping, p.testedNames}
	if p.lastFitted != nil && p.lastKey == key {
		return p.lastFitted, nil
	}
	if p.fittings[key] == nil {
		if p.fittings == nil || len(p.fittings) >= p.mostFittings() {
			p.fittings = map[fittingKey]*fitted{}
		}
		fit, err := p.kept.get(key, func() (*fitting, error) { return p.fit(read, mapping) })
		if err != nil {
			return nil, err
		}
		p.fittings[key] = &fitted{fitting: fit}
	}
	p.lastKey, p.lastFitted = key, p.fittings[key]
	return p.lastFitted, nil
}

// fit returns a file's fitting.
func (p *Plan) fit(f *footer.File, mapping *schema.Mapping) (fit *fitting, err error) {
	selected := p.selected
	switch fit = (&fitting{tree: selected}); {
	case selected == nil:
		fit.tree, fit.origins, err = p.fitFields(f, mapping, p.fitted)
	case selected.Arrow != p.schema:
		fit.tree, fit.origins, err = p.withPaths(f, mapping, selected, p.query.withGeneratedOrigins(selected.Origins(), p.fitted))
	}
	if err != nil {
		return nil, err
	}
	if p.schema != p.fitted {
		fit.tree, fit.origins = fit.tree.WithViews(fit.origins, p.schema.Fields())
	}
	if p.Filter != nil {
		tree, origins, err := p.fitFields(f, mapping, p.tested)
		if err != nil {
			return nil, err
		}
		fit.tested, fit.testedOrigins = plan.NewColumns(tree, fit.tree), origins
	}
	return fit, nil
}

func (p *Plan) fitFields(f *footer.File, mapping *schema.Mapping, s *arrow.Schema) (*schema.Tree, []schema.Origin, error) {
	stored := p.storedPart(s).Fields()
	options := p.query.Schema
	options.Mapping = mapping
	tree, origins, err := schema.Fit(f.Meta, stored, options, p.query.Given.defaultOf)
	if err != nil {
		return nil, nil, err
	}
	return p.withPaths(f, mapping, tree, p.query.withGeneratedOrigins(origins, s))
}

// withGeneratedOrigins returns the origins of all of a schema's fields, given those of the stored ones.
func (q *Query) withGeneratedOrigins(stored []schema.Origin, s *arrow.Schema) []schema.Origin {
	all := make([]schema.Origin, s.NumFields())
	for i := range all {
		if f := s.Field(i); q.generates(f.Name) {
			all[i] = schema.Origin{Field: f, Node: -1, Position: f.Name == q.Positions}
		} else {
			all[i], stored = stored[0], stored[1:]
		}
	}
	return all
}

// complete gives an input its tree, its target and what is left of the filter.
func (p *Plan) complete(in *input, fit *fitted) (err error) {
	if in.Tree = fit.tree; fit.origins != nil {
		if in.Target, err = p.target(in, p.schema, fit.origins); err != nil {
			return err
		}
		sameValue := func(a, b schema.Origin) bool {
			return (a.Value == nil) == (b.Value == nil) && bytes.Equal(a.Value, b.Value)
		}
		if fit.target != nil && slices.EqualFunc(in.Target.Origins, fit.target.Origins, sameValue) {
			in.Target = fit.target
		}
		fit.target = in.Target
	}
	return p.settle(in, fit)
}

// target adds a file's own constants to the origins that it shares with others.
func (p *Plan) target(in *input, s *arrow.Schema, shared []schema.Origin) (*schema.Target, error) {
	origins := shared
	for i := range shared {
		if shared[i].Node >= 0 || shared[i].Position {
			continue
		}
		value, ok, err := p.constant(in, shared[i].Field)
		if err != nil {
			return nil, err
		}
		if ok {
			if &origins[0] == &shared[0] {
				origins = slices.Clone(shared)
			}
			origins[i].Value = value
		}
		if err := origins[i].CheckRequired(origins[i].Field.Name); err != nil {
			return nil, err
		}
	}
	return &schema.Target{Schema: s, Origins: origins}, nil
}

// constant returns the value, or nil for a null, that a file has for a field which it does not store.
func (p *Plan) constant(in *input, field arrow.Field) (value []byte, ok bool, _ error) {
	switch {
	case p.query.pathIndex(field.Name) >= 0:
		return nil, false, nil
	case p.query.generates(field.Name):
		return append([]byte{}, strings.ToValidUTF8(in.name, "\uFFFD")...), true, nil
	case in.file == nil:
		return nil, false, nil
	}
	return in.file.partitionValue(field, p.query.Schema.Matching)
}
