package dataset

import (
	"context"

	"github.com/pqgpu/parquet-gpu/internal/plan"
)

// unopened is the files of a plan whose footers it has not asked for, and that so have no excerpts yet.
type unopened struct {
	files         []*file
	bytes, opened float64 // of those, and of the ones before them
	step          int     // how many were opened last
}

func newUnopened(files []*file) unopened {
	u := unopened{files: files}
	for _, f := range files {
		u.bytes += float64(f.Size)
	}
	return u
}

// openMore gives the plan the excerpts of its next files: of one at first, so that the first batch
// comes soon, and then of more and more.
func (p *Plan) openMore(ctx context.Context) error {
	const growth = 4
	u := &p.unopened
	u.step = min(max(growth*u.step, 1), p.footers.atOnce(), len(u.files))
	inputs, err := p.inputs(ctx, u.files[:u.step], nil)
	if err != nil {
		return err
	}
	for _, f := range u.files[:u.step] {
		p.excerpts = f.appendExcerpts(p.excerpts, inputs[f])
		p.rows, u.bytes, u.opened = p.rows+float64(inputs[f].Footer.NumRows()), u.bytes-float64(f.Size), u.opened+float64(f.Size)
	}
	u.files, p.excerpts = u.files[u.step:], withRows(p.excerpts)
	return nil
}

// appendExcerpts appends all row groups of a file that has its summary.
func (f *file) appendExcerpts(excerpts []excerpt, in *input) []excerpt {
	for group, rows := range f.summary.Load().rows {
		excerpts = append(excerpts, excerpt{file: f, input: in, rowGroup: group, to: rows})
	}
	return excerpts
}

// FirstFiles is how many of a store's files a read with a limit opens in any case. They cost one round trip
// together, and give a small dataset the schema that it has without a limit.
const FirstFiles = 16

// forLimit returns the first few of a store's files, as many as have all the rows that a query wants.
func (r reading) forLimit(ctx context.Context, q *Query, files []*file) ([]*file, error) {
	const growth = 8
	if r.link == nil || q.Limit > plan.All-1-q.Offset || q.Filters != nil || q.Deleted != nil || q.countsRows() || q.rearranges() {
		return files, nil
	}
	for count := FirstFiles; count < len(files); count *= growth {
		if err := r.summarize(ctx, files[:count]); err != nil {
			return nil, err
		}
		lacking := q.Offset + q.Limit
		for _, f := range files[:count] {
			for _, rows := range f.summary.Load().rows {
				lacking -= min(rows, lacking)
			}
		}
		if lacking == 0 {
			return files[:count], nil
		}
	}
	return files, nil
}
