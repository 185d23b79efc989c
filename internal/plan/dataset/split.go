package dataset

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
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
	values store.Values
	ranges []splitRange
}

type splitRange struct{ rowGroup, from, to int64 }

// Splits cuts a plan, between row groups, into splits of at most size stored bytes or
// of one row group. It leaves bloom filters and page indexes to their readers.
func (d *Dataset) Splits(ctx context.Context, size int64, q *Query) (splits []*Split, err error) {
	p, err := d.Plan(ctx, q)
	if err != nil {
		return nil, err
	}
	shared, err := d.commonOf(p)
	if err != nil {
		return nil, err
	}
	var split *Split
	var last *input
	for _, s := range p.ranges {
		bytes, err := s.storedSize()
		if err != nil {
			return nil, err
		}
		if split == nil || bytes > size-split.Size {
			split, last = &Split{common: shared}, nil
			splits = append(splits, split)
		}
		if s.input != last {
			split.files, last = append(split.files, splitFile{Object: s.file.Object, values: s.file.values}), s.input
		}
		f := &split.files[len(split.files)-1]
		f.ranges, split.Size = append(f.ranges, splitRange{int64(s.rowGroup), s.from, s.to}), split.Size+bytes
	}
	return splits, nil
}

func (d *Dataset) commonOf(p *Plan) (_ *common, err error) {
	if d.split != nil {
		c := *d.split.common
		c.query = *p.query
		return &c, nil
	}
	q := p.query
	c := &common{output: p.Output, decoded: p.decoded, query: Query{
		Schema:  schema.Options{Int96Unit: q.Schema.Int96Unit, StoredCalendar: q.Schema.StoredCalendar},
		Filters: slices.Clip(q.Filters), NoStatistics: q.NoStatistics,
	}}
	for _, f := range p.partitions {
		c.keys = append(c.keys, f.Name)
	}
	if c.stored[0], err = schema.Marshal(p.Output); err == nil && p.decoded != p.Output {
		c.stored[1], err = schema.Marshal(p.decoded)
	}
	return c, err
}

func (s span) storedSize() (size int64, err error) {
	for _, leaf := range s.Tree.Leaves {
		chunk, err := s.Footer.Chunk(s.rowGroup, leaf)
		if err != nil {
			return 0, s.Source.Blame(err)
		}
		size += chunk.Size
	}
	return size, nil
}

// OpenSplit returns the dataset of a split's rows. It asks the store nothing.
func OpenSplit(s store.Store, split *Split, footers *footer.Many) (*Dataset, error) {
	if split == nil {
		return nil, errZeroSplit
	}
	d := &Dataset{store: s, footers: footers, split: split}
	for _, key := range split.keys {
		d.partitions = append(d.partitions, arrow.Field{Name: key})
	}
	for _, f := range split.files {
		d.add(f.Object, f.values)
	}
	return d, nil
}

var errZeroSplit = errors.New("the split is empty: it must come from Dataset.Splits")

func (d *Dataset) planSplit(ctx context.Context, noStatistics bool) (*Plan, error) {
	if err := d.open(ctx, d.files); err != nil {
		return nil, err
	}
	split, q := d.split, d.split.query
	q.NoStatistics = q.NoStatistics || noStatistics
	inputs, err := d.inputs(d.files, split.decoded, q.Schema)
	if err != nil {
		return nil, err
	}
	p := &Plan{Output: split.output, decoded: split.decoded}
	for i, in := range inputs {
		for _, r := range split.files[i].ranges {
			if r.rowGroup >= int64(in.Footer.NumRowGroups()) || r.from >= r.to || r.to > in.Footer.Rows(int(r.rowGroup)) {
				return nil, in.file.blame(fmt.Errorf("%w: row group %d has no rows [%d, %d)", store.ErrChanged, r.rowGroup, r.from, r.to))
			}
			p.ranges = append(p.ranges, span{in, int(r.rowGroup), r.from, r.to})
		}
	}
	return p, p.applyFilter(ctx, inputs, &q)
}
