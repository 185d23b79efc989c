package dataset

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// excerpt is some rows of a row group. Its input is nil until its file's footer is in use.
type excerpt struct {
	file *file // or nil outside a dataset
	*input
	rowGroup int
	place    int // in a shuffled order
	from, to int64
	rows     *rowset.Set // the only rows of those that it has, or nil
}

// Next returns the next rows to decode, as a plan.Ranges does. For a filter it reads bloom
// filters, page indexes and dictionaries. It repeats an error.
func (p *Plan) Next(ctx context.Context, rows int64) (ranges []plan.Range, _ error) {
	if len(p.excerpts) == 0 && p.drawing.hasMore() {
		p.excerpts = p.drawing.window()
		p.rowsSeen += float64(countOf(p.excerpts)) - reachOf(p.excerpts) // The gaps between its pieces are no part of p.rows.
	}
	for len(ranges) == 0 && len(p.excerpts)+len(p.unopened.files) > 0 && p.err == nil {
		var excerpts []excerpt
		if excerpts, p.err = p.nextExcerpts(ctx, rows); p.err == nil {
			ranges, p.err = p.narrow(ctx, excerpts)
		}
	}
	p.rowsKept += plan.Rows(ranges)
	p.expect(ranges)
	return ranges, p.err
}

// expect tells the read's Stats what the plan knows of its rows, once it has given some more ranges.
func (p *Plan) expect(ranges []plan.Range) {
	for i := range ranges {
		p.rowsGiven += float64(ranges[i].Count())
	}
	limit := p.Limit()
	if p.windows != nil {
		limit = p.windows.Limit
	}
	p.Stats.RowsPlanned.Store(int64(min(math.Round(p.rowsGiven+p.RowsLeft()), 1<<62)))
	p.Stats.Offset.Store(limit.Offset)
	p.Stats.Limit.Store(limit.Rows)
}

// RowsLeft takes the unopened files to be like the others, and a filter to rule out as much of
// the later rows as it has so far.
func (p *Plan) RowsLeft() float64 {
	rows := p.rows * (1 + p.unopened.bytes/max(p.unopened.opened, 1))
	return max(rows-p.rowsSeen, 0) * (p.rowsKept + 1) / (p.rowsSeen + 1)
}

func reachOf(excerpts []excerpt) (rows float64) {
	for _, s := range excerpts {
		rows += float64(s.to - s.from)
	}
	return rows
}

// mostExcerpts bounds the row groups whose indexes are read before any of them is decoded.
const mostExcerpts = 1 << 10

// nextExcerpts goes through excerpts of up to about so many rows, and leaves out what footers rule out and deleted rows.
func (p *Plan) nextExcerpts(ctx context.Context, rows int64) ([]excerpt, error) {
	excerpts, err := p.takeExcerpts(ctx, rows)
	if err != nil || p.sifted {
		return excerpts, err
	}
	excerpts = slices.DeleteFunc(excerpts, func(s excerpt) bool { return ctx.Err() == nil && p.rulesOut(s) })
	if ctx.Err() != nil || !p.deletesRows() {
		return excerpts, context.Cause(ctx)
	}
	return p.withoutDeleted(ctx, excerpts)
}

// takeExcerpts opens some more files, and returns their excerpts.
func (p *Plan) takeExcerpts(ctx context.Context, rows int64) ([]excerpt, error) {
	if len(p.excerpts) == 0 {
		if err := p.openMore(ctx); err != nil {
			return nil, err
		}
	}
	count, files, groups := p.nextFiles(rows)
	inputs, err := p.inputs(ctx, files, groups)
	if err != nil {
		return nil, err
	}
	excerpts := slices.Clone(p.excerpts[:count])
	for i := range excerpts {
		excerpts[i].input = cmp.Or(excerpts[i].input, inputs[excerpts[i].file])
		p.lastInput = excerpts[i].input
	}
	clear(p.excerpts[:count])
	p.excerpts = p.excerpts[count:]
	for _, s := range excerpts {
		if p.rowsSeen += float64(s.to - s.from); s.rowGroup >= s.Footer.NumRowGroups() || s.from >= s.to || s.to > s.Footer.Rows(s.rowGroup) {
			return nil, s.file.blame(fmt.Errorf("%w: row group %d has no rows [%d, %d)", store.ErrChanged, s.rowGroup, s.from, s.to))
		}
	}
	return excerpts, nil
}

// nextFiles returns how many excerpts to take for some rows, and the row groups of each file that those need
// from its footer. All of that fits in the bound on footers.
func (p *Plan) nextFiles(rows int64) (count int, files []*file, groups map[*file][]int) {
	groups, p.filesAtOnce = map[*file][]int{}, min(max(2*p.filesAtOnce, store.Requests), mostExcerpts)
	for size := int64(0); count < min(len(p.excerpts), mostExcerpts) && rows > 0 && size <= p.footers.bound/2; count++ {
		e := &p.excerpts[count]
		if rows -= e.count(); e.input != nil {
			continue
		}
		summary := e.file.summary.Load()
		if groups[e.file] == nil {
			if len(files) == p.filesAtOnce {
				break
			}
			if files = append(files, e.file); summary == nil {
				size += p.footers.Largest()
			}
		}
		if groups[e.file] = append(groups[e.file], e.rowGroup); summary != nil {
			size += summary.perGroup
		}
	}
	return count, files, groups
}

func (p *Plan) rulesOut(s excerpt) bool {
	if !s.ruledOut && (s.Filter == nil || p.query.NoStatistics || s.sieve.MayMatch(s.Footer, s.rowGroup)) {
		return false
	}
	p.Stats.RowGroupsSkipped.Add(1)
	p.Stats.RowsSkipped.Add(s.count())
	return true
}
