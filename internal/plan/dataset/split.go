package dataset

import (
	"context"
	"errors"
	"iter"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Split is some row groups of a plan, with all that it takes to read them elsewhere.
type Split struct {
	*common
	Size  int64 // stored bytes of the selected columns
	files []splitFile
}

// common is what the splits of one plan share.
type common struct {
	output, decoded *arrow.Schema
	stored          [2][]byte // those two in IPC form; the second is empty if they are the same
	query           Query     // without what the schemas and the ranges have settled
	keys            []string  // of the partitions
}

type splitFile struct {
	store.Object
	values  store.Values
	mapping *schema.Mapping // or nil
	ranges  []splitRange
}

type splitRange struct {
	rowGroup, from, to int64
	runs               []int64 // the edges of the only rows of those that it has, or nil
}

// Splits cuts a plan, between row groups, into splits of at most size stored bytes or
// of one row group. An offset or a limit in the rows that pass a filter takes one split for all. It leaves
// bloom filters and page indexes to their readers.
func (d *Dataset) Splits(ctx context.Context, size int64, q *Query) (splits []*Split, err error) {
	if q.countsPassingRows() {
		return nil, errors.New("splits neither shuffle rows nor have batches: use pqgpu.WithShard to part such a read")
	}
	p, err := d.Plan(ctx, q, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	shared, err := p.common()
	if err != nil {
		return nil, err
	}
	var split *Split
	var last *file
	for s, err := range p.rowGroups(ctx) {
		if err != nil {
			return nil, err
		}
		bytes, err := storedSize(&s)
		if err != nil {
			return nil, err
		}
		if split == nil || bytes > size-split.Size && shared.query.Limit == math.MaxInt64 && shared.query.Offset == 0 {
			split, last = &Split{common: shared}, nil
			splits = append(splits, split)
		}
		if f := d.files[s.File.Source.Order]; f != last {
			split.files, last = append(split.files, splitFile{Object: f.Object, values: f.values, mapping: f.mapping}), f
		}
		f := &split.files[len(split.files)-1]
		r := splitRange{rowGroup: int64(s.RowGroup), from: s.From, to: s.To}
		if s.Rows != nil {
			r.runs = s.Rows.Runs(s.From, s.To)
		}
		f.ranges, split.Size = append(f.ranges, r), split.Size+bytes
	}
	return splits, nil
}

// rowGroups yields the plan's ranges as splits have them. With a filter the limit is the split's to apply.
func (p *Plan) rowGroups(ctx context.Context) iter.Seq2[plan.Range, error] {
	var source plan.Ranges = p
	if p.forSplits = true; p.Filter == nil || p.query.Limit == 0 {
		source = p.Limit().Of(p)
	}
	return func(yield func(plan.Range, error) bool) {
		for {
			ranges, err := source.Next(ctx, plan.All)
			if err != nil {
				yield(plan.Range{}, err)
			}
			if err != nil || len(ranges) == 0 {
				return
			}
			for _, r := range ranges {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

func (p *Plan) common() (_ *common, err error) {
	d := p.dataset
	if d.split != nil {
		c := *d.split.common
		c.query = *p.query
		return &c, nil
	}
	q := p.query
	c := &common{output: p.output, decoded: p.decoded, keys: d.Keys(), query: Query{
		Schema: schema.Options{Int96Unit: q.Schema.Int96Unit, Int96Units: q.Schema.Int96Units, StoredCalendar: q.Schema.StoredCalendar, Matching: q.Schema.Matching},
		Given:  Given{Defaults: q.Given.Defaults}, Positions: q.Positions, FileNames: q.FileNames, Paths: q.Paths, StrictPaths: q.StrictPaths,
		Filters: slices.Clip(q.Filters), NoStatistics: q.NoStatistics, Views: q.Views, Limit: math.MaxInt64,
	}}
	if q.Filters != nil {
		c.query.Offset, c.query.Limit = q.Offset, q.Limit
	}
	if c.stored[0], err = schema.Marshal(p.output); err == nil && p.decoded != p.output {
		c.stored[1], err = schema.Marshal(p.decoded)
	}
	return c, err
}

func storedSize(r *plan.Range) (size int64, err error) {
	chunks, err := r.Chunks()
	for i := range chunks {
		size += chunks[i].Size
	}
	return size, err
}

// OpenSplit returns the dataset of a split's rows. It asks the store nothing.
func OpenSplit(s store.Store, split *Split, reading *Footers) (*Dataset, error) {
	if split == nil {
		return nil, errZeroSplit
	}
	d := &Dataset{store: s, link: store.LinkTo(s), footers: newFooters(reading), split: split}
	for _, key := range split.keys {
		d.partitions = append(d.partitions, arrow.Field{Name: key})
	}
	for i, f := range split.files {
		d.files = append(d.files, &file{Object: f.Object, order: i, values: f.values, mapping: f.mapping})
	}
	return d, nil
}

var errZeroSplit = errors.New("the split is empty: it must come from Dataset.Splits")

// ofSplit completes the plan of a split's dataset.
func (p *Plan) ofSplit(noStatistics bool) error {
	split := p.dataset.split
	p.shape, p.query = &shape{output: split.output, decoded: split.decoded}, new(split.query)
	p.finishShape()
	p.Stats.CacheHits.Store(p.footers.begin(p.dataset.files))
	p.query.NoStatistics = p.query.NoStatistics || noStatistics
	for i, f := range p.dataset.files {
		for _, r := range split.files[i].ranges {
			s := excerpt{file: f, rowGroup: int(min(r.rowGroup, math.MaxInt32)), from: r.from, to: r.to}
			if r.runs != nil {
				s.rows = rowset.FromRuns(r.runs)
			}
			p.excerpts, p.rows = append(p.excerpts, s), p.rows+float64(s.to-s.from)
		}
	}
	return p.bind()
}
