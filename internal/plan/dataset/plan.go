package dataset

import (
	"context"
	"errors"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Query is what a read selects.
type Query struct {
	Schema    schema.Options
	RowGroups []int   // counted through all files, or nil for all
	From, To  int64   // rows of those, before any filter
	Indices   []int64 // likewise, or nil for all
	Filters   []filter.Predicate
	Limit     int64 // on the rows that pass

	NoStatistics bool // nothing is skipped by what a file says of its values
	Views        bool // batches have string and binary views, though the plan's schemas do not
}

// Everything is the query of a read with no options.
func Everything() Query {
	return Query{Schema: schema.Options{Int96Unit: arrow.Nanosecond}, To: math.MaxInt64, Limit: math.MaxInt64}
}

func (q *Query) filter() filter.Predicate { return filter.And(q.Filters...) }

// batches returns the schema of the batches, given that to which the files are read.
func (q *Query) batches(output *arrow.Schema) *arrow.Schema {
	if q.Views {
		return schema.WithViews(output)
	}
	return output
}

// decoded returns the options that add the filter's columns, if it needs any more.
func (q *Query) decoded() (_ schema.Options, more bool) {
	options := q.Schema
	if options.Columns != nil && q.Filters != nil {
		options.Also = predicate.Columns(q.filter())
	}
	return options, options.Also != nil
}

// Plan is the work of one read. It is a plan.Ranges.
type Plan struct {
	Filter *predicate.Bound // or nil

	output  *arrow.Schema // that the files are read to
	schema  *arrow.Schema // of the batches
	dataset *Dataset      // or nil for one file
	footers reading
	query   *Query        // as it was planned
	decoded *arrow.Schema // the output, and the filter's other fields
	tested  *arrow.Schema // the part of that which the filter tests

	spans    []span // those that Next has not reached
	fittings map[schema.Identity]*fitting
	err      error

	rows, rowsSeen, rowsKept float64 // of all spans, of those that Next has reached, and of its ranges

	mu      sync.Mutex
	skipped Skipped
}

// PlanFile plans a read of one file. The input's tree is that of the query's Schema.
func PlanFile(file plan.File, q *Query) (_ *Plan, err error) {
	p, in := &Plan{output: file.Tree.Arrow, query: q}, &input{File: file}
	p.decoded, p.spans = p.output, make([]span, in.Footer.NumRowGroups())
	if options, more := q.decoded(); more {
		tree, err := schema.Build(in.Footer.Meta, options)
		if err != nil {
			return nil, err
		}
		p.decoded = tree.Arrow
	}
	for group := range p.spans {
		p.spans[group] = span{input: in, rowGroup: group, to: in.Footer.Rows(group)}
	}
	if p.spans, err = q.selectSpans(p.spans, "file"); err != nil {
		return nil, err
	}
	if err := p.bind(); err != nil {
		return nil, err
	}
	fit := &fitting{tree: in.Tree}
	if q.Views {
		fit.tree, fit.origins = in.Tree.WithViews(in.Tree.Origins())
		in.Tree, in.Target = fit.tree, &schema.Target{Schema: p.schema, Origins: fit.origins}
	}
	if err := p.fitFilter(fit, in.Footer); err != nil {
		return nil, err
	}
	return p, p.settle(in, fit)
}

// Schema returns that of the batches.
func (p *Plan) Schema() *arrow.Schema { return p.schema }

// Limit returns how many of the rows that pass a filter the read wants. The plan has no others without one.
func (p *Plan) Limit() int64 { return p.query.Limit }

// UsesIndexes reports whether the read may believe offset indexes.
func (p *Plan) UsesIndexes() bool { return !p.query.NoStatistics }

// Plan plans a read within a memory limit. It opens only the files whose partitions may match.
func (d *Dataset) Plan(ctx context.Context, asked *Query, memory int64) (*Plan, error) {
	p := &Plan{dataset: d, footers: d.footers.within(memory)}
	if d.split != nil {
		return p, p.ofSplit(asked.NoStatistics)
	}
	p.query = d.withStringTests(asked)
	files, unbound := d.candidates(ctx, p.query) // The filter may yet fit the types that files store.
	sample := files
	if len(files) == 0 {
		sample = d.files[:1]
	}
	typed, err := d.typedBy(ctx, p.footers, sample)
	switch {
	case err != nil:
		return nil, err
	case typed != d:
		return typed.Plan(ctx, asked, memory)
	case unbound != nil:
		return nil, unbound
	}
	p.skipped.Files = int64(len(d.files) - len(files))
	err = p.shape(ctx, sample)
	if errors.As(err, new(unknownError)) && len(sample) < len(d.files) { // Another file may have it.
		err = p.shape(ctx, d.files)
	}
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		for group, rows := range f.summary.Load().rows {
			p.spans = append(p.spans, span{file: f, rowGroup: group, to: rows})
		}
	}
	if p.spans, err = p.query.selectSpans(p.spans, "dataset"); err != nil {
		return nil, err
	}
	return p, p.bind()
}

// Schema returns the schema of a read with no options.
func (d *Dataset) Schema(ctx context.Context) (*arrow.Schema, error) {
	if d.split != nil {
		return d.split.query.batches(d.split.output), nil
	}
	p, err := d.Plan(ctx, new(Everything()), math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return p.output, nil
}

// shape gives a plan the schemas of some files.
func (p *Plan) shape(ctx context.Context, files []*file) error {
	layouts, err := p.footers.layouts(ctx, files)
	if err != nil {
		return err
	}
	d, q := p.dataset, p.query
	if p.output, err = d.schemaOf(layouts, q.Schema); err != nil {
		return err
	}
	p.decoded = p.output
	if options, more := q.decoded(); more {
		p.decoded, err = d.schemaOf(layouts, options)
	} else if q.Filters != nil && q.Schema.Columns == nil { // Only to see that some file has each name.
		options.Columns, options.Also, options.Dictionaries = []string{}, predicate.Columns(q.filter()), nil
		_, err = d.schemaOf(layouts, options)
	}
	if err != nil {
		return err
	}
	if q.Schema.Columns == nil && !schema.HasRespellings(p.decoded.Fields()) {
		return nil
	}
	return layouts.checkCase(d.stored(p.decoded.Fields()))
}
