package dataset

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// worthSkipping is the fewest stored bytes for which one range of rows becomes two.
// Each range has its own reads and batches.
const worthSkipping = 32 << 10

// narrow returns the rows of some spans that bloom filters and page indexes do not rule out.
func (p *Plan) narrow(ctx context.Context, spans []span) ([]plan.Range, error) {
	if p.Filter == nil || p.query.NoStatistics {
		ranges := make([]plan.Range, len(spans))
		for i, s := range spans {
			ranges[i] = s.whole()
		}
		return ranges, nil
	}
	var read atomic.Int64
	slots := make(chan struct{}, store.Requests)
	narrowed := make([][]plan.Range, len(spans))
	err := parallel.Waiting(ctx, len(spans), store.Requests, func(ctx context.Context, i int) (err error) {
		s := spans[i]
		narrowed[i], err = s.narrow(metered{s.Source.At(ctx), &read, slots})
		return s.Source.Blame(err)
	})
	if err != nil {
		return nil, err
	}
	skipped := Skipped{IndexBytes: read.Load()}
	for i, s := range spans {
		if skipped.Rows += s.to - s.from; len(narrowed[i]) == 0 {
			skipped.RowGroups++
		}
		for _, r := range narrowed[i] {
			skipped.Rows -= r.To - r.From
		}
	}
	p.skip(skipped)
	return slices.Concat(narrowed...), nil
}

// metered counts bytes, and bounds the reads of all row groups, each of which makes several.
type metered struct {
	io.ReaderAt
	bytes *atomic.Int64
	slots chan struct{}
}

func (m metered) ReadAt(data []byte, offset int64) (int, error) {
	m.slots <- struct{}{} // Those who hold one return when the context ends.
	defer func() { <-m.slots }()
	m.bytes.Add(int64(len(data)))
	return m.ReaderAt.ReadAt(data, offset)
}

func (s span) whole() plan.Range {
	return plan.Range{File: &s.File, RowGroup: s.rowGroup, From: s.from, To: s.to}
}

// narrow returns the parts of a span that may match, with their pages.
func (s span) narrow(file io.ReaderAt) ([]plan.Range, error) {
	rows, err := prune.Rows(s.rest, s.Footer, s.Tree, s.rowGroup, file)
	for i, r := range rows {
		rows[i] = prune.Range{From: max(r.From, s.from), To: min(r.To, s.to)}
	}
	rows = slices.DeleteFunc(rows, func(r prune.Range) bool { return r.From >= r.To })
	switch {
	case err != nil || len(rows) == 0:
		return nil, err
	case rows[0].To-rows[0].From == s.Footer.Rows(s.rowGroup):
		return []plan.Range{s.whole()}, nil
	}
	chunks, err := prune.Pages(s.Footer, s.rowGroup, s.Tree.Leaves, rows, file)
	if err != nil {
		return nil, err
	}
	var ranges []plan.Range
	for first, last := 0, 0; last < len(rows); last++ {
		if last+1 < len(rows) && !paysToSkip(chunks, last) {
			continue
		}
		r := s.whole()
		r.From, r.To, r.Runs = rows[first].From, rows[last].To, runs(chunks, first, last)
		ranges, first = append(ranges, r), last+1
	}
	return ranges, nil
}

// paysToSkip reports whether to leave out the rows after range i. The next range then
// reads the dictionaries again, any page that the two share, and a chunk that has no
// offset index from its start.
func paysToSkip(chunks []*prune.Chunk, i int) bool {
	var saved int64
	for _, c := range chunks {
		if c == nil {
			return false
		}
		saved += c.Runs[i+1].Offset - (c.Runs[i].Offset + c.Runs[i].Size) - c.Dictionary.Size
	}
	return saved >= worthSkipping
}

// runs returns each chunk's pages from one range to another.
func runs(chunks []*prune.Chunk, first, last int) []*plan.PageRun {
	runs := make([]*plan.PageRun, len(chunks))
	for i, c := range chunks {
		if c == nil {
			continue
		}
		from, to := &c.Runs[first], &c.Runs[last]
		runs[i] = &plan.PageRun{
			Bytes:    footer.Bytes{Offset: from.Offset, Size: to.End() - from.Offset},
			FirstRow: from.Rows.From, EndRow: to.Rows.To, Page: from.Page, Ordinal: from.Ordinal,
			Dictionary: c.Dictionary,
		}
	}
	return runs
}
