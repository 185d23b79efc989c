package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// shapeByFile gives a plan of one file its schemas.
func (p *Plan) shapeByFile(file *plan.File) (err error) {
	q := p.query
	if _, err := q.choose(cmp.Or(q.Given.Schema, file.Tree.Arrow)); err != nil {
		return err
	}
	p.output, p.decoded, err = q.schemas(func(options schema.Options) (_ *arrow.Schema, err error) {
		if q.Given.Schema != nil {
			return schema.Project(q.Given.Schema, options)
		}
		tree := file.Tree
		if !options.AreDefault() {
			if tree, err = schema.Build(file.Footer.Meta, options); err != nil {
				return nil, err
			}
		}
		if options.Also == nil { // The last such is of the batches.
			p.selected = tree
		}
		return tree.Arrow, nil
	})
	return err
}

// shapeFor gives a plan its query and its schemas, and returns the files whose partitions may match.
func (p *Plan) shapeFor(ctx context.Context, q *Query) ([]*file, error) {
	switch d := p.dataset; {
	case q.Given.Schema != nil:
		return p.shapeAs(ctx, q, q.Given.Schema)
	case d.logged != nil:
		return p.shapeAs(ctx, d.withStringTests(q), d.logged)
	}
	return p.shapeByFiles(ctx, q)
}

// shapeAs takes the schema that a caller or a log has declared.
func (p *Plan) shapeAs(ctx context.Context, q *Query, declared *arrow.Schema) (_ []*file, err error) {
	p.query = q
	err = p.reuse(&p.footers.shapes, "", func() (err error) {
		if _, err = q.choose(declared); err == nil {
			p.output, p.decoded, err = q.schemas(func(options schema.Options) (*arrow.Schema, error) { return schema.Project(declared, options) })
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	typed := p.dataset.typedAs(schema.WithoutViews(p.decoded), q)
	files, err := typed.candidates(ctx, q)
	if p.Stats.CacheHits.Store(p.footers.begin(files)); err != nil || len(files) == len(typed.files) || typed.declared {
		return files, err
	}
	// A folder may misspell what its files store, so see if one of them does.
	sample, options := sampleOf(files, typed.files)[0], q.Schema
	read, err := p.footers.get(ctx, sample)
	if err != nil {
		return nil, err
	}
	options.Mapping = sample.mapping
	_, origins, unfit := schema.Fit(read.Meta, typed.partitions, options, nil)
	for i, key := range typed.partitions {
		typed.inFiles[key.Name] = unfit != nil || origins[i].Node >= 0
	}
	return typed.candidates(ctx, q)
}

// sampleOf returns the files that may match, or else any one.
func sampleOf(candidates, all []*file) []*file {
	if len(candidates) == 0 {
		return all[:min(len(all), 1)]
	}
	return candidates
}

// shapeByFiles takes the schema of the files that may match. If that is not enough for the query, it
// takes that of all.
func (p *Plan) shapeByFiles(ctx context.Context, q *Query) ([]*file, error) {
	d := p.dataset
	p.query = d.withStringTests(q)
	files, unbound := d.candidates(ctx, p.query) // The filter may yet fit the types that files store.
	p.Stats.CacheHits.Store(p.footers.begin(files))
	files, err := p.footers.forLimit(ctx, q, files)
	if err != nil {
		return nil, err
	}
	sample := sampleOf(files, d.files)
	if err := p.footers.summarize(ctx, sample); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(sample, func(f *file) bool { return !f.summary.Load().empty }) {
		sample = d.files // Files of no rows may have any types.
	}
	typed, err := d.typedBy(ctx, p.footers, sample)
	switch {
	case err != nil:
		return nil, err
	case typed != d:
		p.dataset = typed
		return p.shapeByFiles(ctx, q)
	case unbound != nil:
		return nil, unbound
	}
	layouts, err := p.footers.layouts(ctx, sample)
	if err != nil {
		return nil, err
	}
	key := fmt.Sprint(orders(layouts.files), orders(layouts.empty), d.inFiles)
	return files, p.reuse(&p.footers.shapes, key, func() error { return p.shapeBySample(ctx, sample) })
}

func orders(files []*file) (all []int) {
	for _, f := range files {
		all = append(all, f.order)
	}
	return all
}

func (p *Plan) shapeBySample(ctx context.Context, sample []*file) error {
	d := p.dataset
	choice, err := p.chooseAmong(ctx, sample)
	if err != nil && len(sample) < len(d.files) {
		choice, err = p.chooseAmong(ctx, d.files)
	}
	if err != nil {
		return err
	}
	if choice.Counted != nil {
		sample = d.files
		p.query.withoutWideInt96(choice.Counted)
	}
	err = p.shapeBy(ctx, sample)
	if errors.As(err, new(*schema.UnknownError)) && len(sample) < len(d.files) { // Another file may have it.
		err = p.shapeBy(ctx, d.files)
	}
	return err
}

// chooseAmong has the query name its columns from among those of some files, whose others may conflict.
func (p *Plan) chooseAmong(ctx context.Context, files []*file) (Choice, error) {
	q := p.query
	if q.Choose == nil {
		return Choice{}, nil
	}
	layouts, err := p.footers.layouts(ctx, files)
	if err != nil {
		return Choice{}, err
	}
	all, err := p.dataset.schemaOf(layouts, schema.Options{Int96Unit: q.Schema.Int96Unit}, schema.MergeNames)
	if err != nil {
		return Choice{}, err
	}
	return q.choose(all)
}

// shapeBy gives a plan the schemas of some files.
func (p *Plan) shapeBy(ctx context.Context, files []*file) error {
	layouts, err := p.footers.layouts(ctx, files)
	if err != nil {
		return err
	}
	d, q := p.dataset, p.query
	build := func(options schema.Options) (*arrow.Schema, error) { return d.schemaOf(layouts, options, schema.Merge) }
	p.output, p.decoded, err = q.schemas(build)
	if err == nil && q.Filters != nil && q.Schema.Columns == nil { // Only to see that some file has each name.
		_, err = build(schema.Options{Columns: []string{}, Also: q.stored(predicate.Columns(q.filter()))})
		err = inFilter(err)
	}
	if err != nil {
		return err
	}
	if q.Schema.Columns == nil && !schema.HasRespellings(p.decoded.Fields()) {
		return nil
	}
	return layouts.checkCase(d.stored(p.decoded.Fields()))
}
