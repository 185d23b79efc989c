package dataset

import (
	"cmp"
	"context"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Plan is the work of one read. It is a plan.Ranges.
type Plan struct {
	Filter *predicate.Bound // or nil
	Stats  *plan.Stats      // of the whole read

	dataset *Dataset // or nil for one file
	footers reading
	query   *Query // as it was planned
	*shape
	tested      *arrow.Schema // the fields that the filter tests, without views
	testedNames string
	paths       *predicate.Bound // as predicate.BindPaths gives them, or nil

	arranged bool          // its rows have been counted, and cut to those of its shard
	limit    plan.Limit    // if so
	windows  *plan.Windows // or nil
	drawing  *drawing      // of those

	excerpts    []excerpt // those that Next has not reached
	unopened    unopened
	forSplits   bool // bloom filters, page indexes and dictionaries are left to their readers
	sifted      bool // the excerpts have only rows that no footer rules out and that are not deleted
	fittings    map[fittingKey]*fitted
	lastKey     fittingKey
	lastFitted  *fitted // of that, or nil
	lastInput   *input  // of the last excerpt that Next has reached
	filesAtOnce int     // that Next may open
	err         error

	rows, rowsSeen, rowsKept float64 // of all excerpts, of those that Next has reached, and of its ranges
	rowsGiven                float64 // that those ranges have, without the gaps between
}

// PlanFile plans a read of one file, whose tree is that of a read with no options.
func PlanFile(ctx context.Context, file plan.File, name string, shapes *Shapes, asked *Query) (*Plan, error) {
	q, err := asked.checked()
	if err != nil {
		return nil, err
	}
	p, in := &Plan{query: q, Stats: cmp.Or(q.Stats, new(plan.Stats))}, &input{File: file, name: name}
	if err := p.reuse(shapes, "", func() error { return p.shapeByFile(&file) }); err != nil {
		return nil, err
	}
	p.excerpts = make([]excerpt, 0, in.Footer.NumRowGroups())
	for group := range in.Footer.NumRowGroups() {
		p.excerpts = append(p.excerpts, excerpt{input: in, rowGroup: group, to: in.Footer.Rows(group)})
	}
	if err := p.selectExcerpts("file"); err != nil {
		return nil, err
	}
	if err := p.bind(); err != nil {
		return nil, err
	}
	if q.Given.Schema != nil { // One schema serves many files, so say which does not fit it.
		in.Source = new(*in.Source)
		in.Source.Name = name
	}
	fit, err := p.fittedOf(schema.Identity{}, nil, in.Footer)
	if err == nil {
		err = p.complete(in, fit)
	}
	if err != nil {
		return nil, in.Source.Blame(err)
	}
	return p, p.rearrange(ctx)
}

// Schema returns that of the batches.
func (p *Plan) Schema() *arrow.Schema { return p.schema }

// Limit returns which of the rows that pass the filter the read wants. Next gives them all.
func (p *Plan) Limit() plan.Limit {
	if p.arranged {
		return p.limit
	}
	return plan.Limit{Offset: p.query.Offset, Rows: p.query.Limit}
}

// Windows returns how the rows are to be mixed, or nil.
func (p *Plan) Windows() *plan.Windows { return p.windows }

// UsesIndexes reports whether the read may believe offset indexes.
func (p *Plan) UsesIndexes() bool { return !p.query.NoStatistics }

// Plan plans a read within a memory limit. It opens only the files whose partitions may match,
// and with a caller's or a table's schema none until it gets to them, unless the query counts rows or rearranges them.
func (d *Dataset) Plan(ctx context.Context, asked *Query, memory int64) (*Plan, error) {
	p := &Plan{dataset: d, footers: d.within(memory), Stats: cmp.Or(asked.Stats, new(plan.Stats))}
	if d.split != nil && !asked.selectsAll() {
		return nil, errors.New("a split's columns, types, rows and filter are settled: give those options to Dataset.Splits")
	} else if d.split != nil {
		return p, p.ofSplit(asked.NoStatistics)
	}
	q, err := asked.checked()
	if err != nil {
		return nil, err
	}
	files, err := p.shapeFor(ctx, q)
	if err == nil {
		err = p.bind()
	}
	if err == nil {
		files, err = p.skipByLogs(files)
	}
	if err != nil {
		return nil, err
	}
	if q.Filters != nil {
		p.Stats.FilesSkipped.Store(int64(len(d.files) - len(files)))
	}
	files = p.skipByNotes(files)
	if declared := q.Given.Schema != nil || d.logged != nil; declared && !q.countsRows() && !q.rearranges() {
		p.unopened = newUnopened(files)
		return p, nil
	}
	if err := p.footers.summarize(ctx, files); err != nil {
		return nil, err
	}
	for _, f := range files {
		p.excerpts = f.appendExcerpts(p.excerpts, nil)
	}
	if err := p.selectExcerpts("dataset"); err != nil {
		return nil, err
	}
	return p, p.rearrange(ctx)
}

// Schema returns the schema of a read with no options.
func (d *Dataset) Schema(ctx context.Context) (*arrow.Schema, error) {
	p, err := d.Plan(ctx, new(Everything()), math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return p.schema, nil
}
