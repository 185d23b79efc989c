package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// span is some rows of a row group. Its input is nil until its file's footer is in use.
type span struct {
	file *file // or nil outside a dataset
	*input
	rowGroup int
	place    int // in a shuffled order
	from, to int64
	rows     *rowset.Set // the only rows of those that it has, or nil
}

// Skipped counts what a plan has left out, and what that cost.
type Skipped struct {
	Files, RowGroups, Rows int64
	ByDictionary           int64 // of the row groups
	IndexBytes             int64
	Deleted                int64 // rows, which are not among Rows
}

// Skipped returns what has been ruled out so far. Any goroutine may call it.
func (p *Plan) Skipped() Skipped {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.skipped
}

func (p *Plan) skip(more Skipped) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := &p.skipped
	s.Files, s.RowGroups, s.Rows, s.IndexBytes = s.Files+more.Files, s.RowGroups+more.RowGroups, s.Rows+more.Rows, s.IndexBytes+more.IndexBytes
	s.ByDictionary, s.Deleted = s.ByDictionary+more.ByDictionary, s.Deleted+more.Deleted
}

// Next returns the next rows to decode, as a plan.Ranges does. For a filter it reads bloom
// filters, page indexes and dictionaries. It repeats an error.
func (p *Plan) Next(ctx context.Context) (ranges []plan.Range, _ error) {
	for len(ranges) == 0 && p.hasMore() && p.err == nil {
		var spans []span
		if spans, p.err = p.nextSpans(ctx); p.err == nil {
			ranges, p.err = p.narrow(ctx, spans)
		}
	}
	p.rowsKept += plan.Rows(ranges)
	return ranges, p.err
}

func (p *Plan) hasMore() bool { return len(p.spans)+len(p.unopened.files) > 0 && p.wanted.left > 0 }

// RowsLeft takes the unopened files to be like the others, and a filter to rule out as much of
// the later rows as it has so far.
func (p *Plan) RowsLeft() float64 {
	rows := p.rows * (1 + p.unopened.bytes/max(p.unopened.opened, 1))
	return min(max(rows-p.rowsSeen, 0)*(p.rowsKept+1)/(p.rowsSeen+1), float64(p.wanted.left))
}

// mostSpans bounds the row groups whose indexes are read before any of them is decoded.
const mostSpans = 1 << 10

// nextSpans returns some more of the spans that may have rows of the read.
func (p *Plan) nextSpans(ctx context.Context) ([]span, error) {
	spans, err := p.nextCandidates(ctx, p.wanted.end())
	if err != nil {
		return nil, err
	}
	return p.wanted.cut(spans), nil
}

// nextCandidates goes through spans of up to about so many rows, and leaves out what footers rule out and deleted rows.
func (p *Plan) nextCandidates(ctx context.Context, rows int64) ([]span, error) {
	spans, err := p.takeSpans(ctx, rows)
	if err != nil || p.sifted {
		return spans, err
	}
	spans = slices.DeleteFunc(spans, func(s span) bool { return ctx.Err() == nil && p.rulesOut(s) })
	if ctx.Err() != nil || !p.deletesRows() {
		return spans, context.Cause(ctx)
	}
	return p.withoutDeleted(ctx, spans)
}

// takeSpans opens some more files, and returns their spans.
func (p *Plan) takeSpans(ctx context.Context, rows int64) ([]span, error) {
	if len(p.spans) == 0 {
		if err := p.openMore(ctx); err != nil {
			return nil, err
		}
	}
	var files []*file
	count := 0
	for ; count < min(len(p.spans), mostSpans) && rows > 0; count++ {
		rows -= p.spans[count].count()
		if s := p.spans[count]; s.input == nil && (count == 0 || s.file != p.spans[count-1].file) {
			if len(files) == p.footers.atOnce() {
				break
			}
			files = append(files, s.file)
		}
	}
	inputs, err := p.inputs(ctx, files)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(p.spans) && (i < count || inputs[p.spans[i].file] != nil); i++ {
		p.spans[i].input = cmp.Or(p.spans[i].input, inputs[p.spans[i].file])
	}
	spans := slices.Clone(p.spans[:count])
	clear(p.spans[:count])
	p.spans = p.spans[count:]
	for _, s := range spans {
		if p.rowsSeen += float64(s.to - s.from); s.rowGroup >= s.Footer.NumRowGroups() || s.from >= s.to || s.to > s.Footer.Rows(s.rowGroup) {
			return nil, s.file.blame(fmt.Errorf("%w: row group %d has no rows [%d, %d)", store.ErrChanged, s.rowGroup, s.from, s.to))
		}
	}
	return spans, nil
}

func (p *Plan) rulesOut(s span) bool {
	if f := s.Filter; !s.ruledOut && (f == nil || p.query.NoStatistics || prune.RowGroup(f.Bound, s.Footer, f.Tree, s.rowGroup)) {
		return false
	}
	p.skip(Skipped{RowGroups: 1, Rows: s.count()})
	return true
}
