package dataset

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Query is what a read selects.
type Query struct {
	Schema    schema.Options
	RowGroups []int // counted through all files, or nil for all
	From, To  int64 // rows of those, before any filter
	Filters   []filter.Predicate

	NoStatistics bool // nothing is skipped by what a file says of its values
}

// Everything is the query of a read with no options.
func Everything() Query {
	return Query{Schema: schema.Options{Int96Unit: arrow.Nanosecond}, To: math.MaxInt64}
}

func (q *Query) filter() filter.Predicate { return filter.And(q.Filters...) }

// decoded returns the options that add the filter's columns, if it needs any more.
func (q *Query) decoded() (_ schema.Options, more bool) {
	options := q.Schema
	if options.Columns != nil && q.Filters != nil {
		options.Also = predicate.Columns(q.filter())
	}
	return options, options.Also != nil
}

// Plan is the work of one read.
type Plan struct {
	Output  *arrow.Schema
	Filter  *predicate.Bound // of the decoded batches, or nil if they are the output
	Skipped Skipped

	query      *Query // as it was planned
	decoded    *arrow.Schema
	partitions []arrow.Field
	ranges     []span
}

// Skipped counts what a filter ruled out, and what that cost.
type Skipped struct {
	Files, RowGroups, Rows int64
	IndexBytes             int64
}

// span is some rows of a row group.
type span struct {
	*input
	rowGroup int
	from, to int64
}

// PlanFile plans a read of one file. The input's tree is that of the query's Schema.
func PlanFile(ctx context.Context, file plan.File, q *Query) (_ *Plan, err error) {
	p, in := &Plan{Output: file.Tree.Arrow}, &input{File: file}
	if options, more := q.decoded(); more {
		if in.Tree, err = schema.Build(in.Footer.Meta, options); err != nil {
			return nil, err
		}
	}
	p.decoded = in.Tree.Arrow
	if p.ranges, err = q.spans([]*input{in}, "file"); err != nil {
		return nil, err
	}
	return p, p.applyFilter(ctx, []*input{in}, q)
}

// Plan plans a read. It opens only the files whose partitions may match.
func (d *Dataset) Plan(ctx context.Context, asked *Query) (*Plan, error) {
	if d.split != nil {
		return d.planSplit(ctx, asked.NoStatistics)
	}
	q := d.withStringTests(asked)
	files, unbound := d.candidates(ctx, q) // The filter may yet fit the types that files store.
	sample := files
	if len(files) == 0 {
		sample = d.files[:1]
	}
	if err := d.open(ctx, sample); err != nil {
		return nil, err
	}
	if typed := d.typedBy(sample); typed != d {
		return typed.Plan(ctx, asked)
	}
	if unbound != nil {
		return nil, unbound
	}
	p := &Plan{Skipped: Skipped{Files: int64(len(d.files) - len(files))}, partitions: d.partitions}
	err := d.shape(ctx, p, sample, q)
	if errors.As(err, new(unknownError)) && len(sample) < len(d.files) { // Another file may have it.
		err = d.shape(ctx, p, d.files, q)
	}
	if err != nil {
		return nil, err
	}
	inputs, err := d.inputs(files, p.decoded, q.Schema)
	if err != nil {
		return nil, err
	}
	if p.ranges, err = q.spans(inputs, "dataset"); err != nil {
		return nil, err
	}
	return p, p.applyFilter(ctx, inputs, q)
}

// Schema returns the schema of a read with no options.
func (d *Dataset) Schema(ctx context.Context) (*arrow.Schema, error) {
	if d.split != nil {
		return d.split.output, nil
	}
	if err := d.open(ctx, d.files); err != nil {
		return nil, err
	}
	var p Plan
	err := d.typedBy(d.files).shape(ctx, &p, d.files, new(Everything()))
	return p.Output, err
}

// shape opens some files, and gives a plan their schemas.
func (d *Dataset) shape(ctx context.Context, p *Plan, files []*file, q *Query) (err error) {
	if err := d.open(ctx, files); err != nil {
		return err
	}
	files = layouts(files)
	if p.Output, err = d.schemaOf(files, q.Schema); err != nil {
		return err
	}
	p.decoded = p.Output
	if options, more := q.decoded(); more {
		p.decoded, err = d.schemaOf(files, options)
	} else if q.Filters != nil && q.Schema.Columns == nil { // Only to see that some file has each name.
		options.Columns, options.Also, options.Dictionaries = []string{}, predicate.Columns(q.filter()), nil
		_, err = d.schemaOf(files, options)
	}
	if err != nil {
		return err
	}
	return checkCase(files, d.stored(p.decoded.Fields()))
}

// spans returns the selected rows of each row group that has some.
func (q *Query) spans(inputs []*input, whole string) (spans []span, err error) {
	if q.From < 0 || q.To < q.From {
		return nil, fmt.Errorf("rows [%d, %d) are not a range", q.From, q.To)
	}
	for _, in := range inputs {
		spans = slices.Grow(spans, in.Footer.NumRowGroups())
		for group := range in.Footer.NumRowGroups() {
			spans = append(spans, span{in, group, 0, in.Footer.Rows(group)})
		}
	}
	if q.RowGroups != nil {
		all, groups := spans, slices.Sorted(slices.Values(q.RowGroups))
		spans = nil
		for i, group := range groups {
			if group < 0 || group >= len(all) {
				return nil, fmt.Errorf("there is no row group %d: the %s has %d", group, whole, len(all))
			}
			if i > 0 && group == groups[i-1] {
				return nil, fmt.Errorf("row group %d is selected twice", group)
			}
			spans = append(spans, all[group])
		}
	}
	from, to := q.From, q.To
	for i := range spans {
		rows := spans[i].to
		spans[i].from, spans[i].to = from, min(to, rows)
		from, to = max(from-rows, 0), max(to-rows, 0)
	}
	return slices.DeleteFunc(spans, func(s span) bool { return s.from >= s.to }), nil
}
