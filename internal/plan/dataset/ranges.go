package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// span is some rows of a row group. Its input is nil until its file's footer is in use.
type span struct {
	file *file // or nil outside a dataset
	*input
	rowGroup int
	from, to int64
	indices  []int64 // the only rows of those that it has, or nil
}

// Skipped counts what a filter ruled out, and what that cost.
type Skipped struct {
	Files, RowGroups, Rows int64
	ByDictionary           int64 // of the row groups
	IndexBytes             int64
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
	s.ByDictionary += more.ByDictionary
}

// Next returns the next rows to decode, as a plan.Ranges does. For a filter it reads bloom
// filters, page indexes and dictionaries. It repeats an error.
func (p *Plan) Next(ctx context.Context) (ranges []plan.Range, _ error) {
	for len(ranges) == 0 && len(p.spans) > 0 && p.err == nil {
		var spans []span
		if spans, p.err = p.nextSpans(ctx); p.err == nil {
			ranges, p.err = p.narrow(ctx, spans)
		}
	}
	p.rowsKept += plan.Rows(ranges)
	return ranges, p.err
}

// RowsLeft takes a filter to rule out as much of the later rows as it has so far.
func (p *Plan) RowsLeft() float64 {
	return max(p.rows-p.rowsSeen, 0) * (p.rowsKept + 1) / (p.rowsSeen + 1)
}

// mostSpans bounds the row groups whose indexes are read before any of them is decoded.
const mostSpans = 1 << 10

// nextSpans opens some more files, and returns those of their spans that the footers do not rule out.
func (p *Plan) nextSpans(ctx context.Context) ([]span, error) {
	var files []*file
	count := 0
	for ; count < min(len(p.spans), mostSpans); count++ {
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
	return slices.DeleteFunc(spans, func(s span) bool { return ctx.Err() == nil && p.rulesOut(s) }), context.Cause(ctx)
}

func (p *Plan) rulesOut(s span) bool {
	if f := s.Filter; !s.ruledOut && (f == nil || p.query.NoStatistics || prune.RowGroup(f.Bound, s.Footer, f.Tree, s.rowGroup)) {
		return false
	}
	p.skip(Skipped{RowGroups: 1, Rows: s.rows()})
	return true
}
