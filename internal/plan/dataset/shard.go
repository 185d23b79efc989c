package dataset

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
)

// rearranges reports whether a query must know all of its excerpts before it gives the first.
func (q *Query) rearranges() bool { return q.Seed != nil || q.Shards > 1 || q.Multiple > 0 }

// countsPassingRows reports whether a query's shards are cut after its filter.
func (q *Query) countsPassingRows() bool { return q.Window != nil || q.Multiple > 0 }

// ErrTooManyRows says that their number does not fit in 64 bits.
var ErrTooManyRows = errors.New("the files claim too many rows to count")

// rearrange shuffles the plan's excerpts, and keeps those of its shard. First it leaves out all that
// it can without decoding, so that shards are equal in what remains.
func (p *Plan) rearrange(ctx context.Context) error {
	q := p.query
	if !q.rearranges() {
		return nil
	}
	if q.Seed != nil && q.Window == nil { // before any are left out, so that the order does not depend on statistics
		for place, i := range permutation(len(p.excerpts), *q.Seed) {
			p.excerpts[i].place = place
		}
	}
	if p.Filter != nil || p.deletesRows() {
		if err := p.sift(ctx); err != nil {
			return err
		}
	}
	slices.SortStableFunc(p.excerpts, func(a, b excerpt) int { return cmp.Compare(a.place, b.place) })
	if p.AwaitsFilter() {
		return nil
	}
	return p.cut(ctx)
}

// AwaitsFilter reports whether the plan needs a call to Arrange. Until then its ranges are those of all shards.
func (p *Plan) AwaitsFilter() bool { return p.Filter != nil && p.query.countsPassingRows() }

// Arrange takes the plan's own ranges with only the rows that pass its filter. The plan then starts again with those, and has no filter.
func (p *Plan) Arrange(ctx context.Context, passing plan.Ranges) error {
	var kept []excerpt
	var alone *input
	if len(p.excerpts) > 0 && p.dataset == nil {
		alone = new(*p.excerpts[0].input)
		alone.Filter = nil
	}
	for {
		ranges, err := passing.Next(ctx, plan.All)
		if err != nil {
			return err
		} else if len(ranges) == 0 {
			break
		}
		for _, r := range ranges {
			s := excerpt{input: alone, rowGroup: r.RowGroup, from: r.From, rows: new(rowset.Set)}
			if alone == nil {
				s.file = p.dataset.files[r.File.Source.Order]
			}
			// How the step has cut a row group depends on the device.
			if last := len(kept) - 1; last < 0 || kept[last].file != s.file || kept[last].rowGroup != s.rowGroup {
				kept = append(kept, s)
			}
			kept[len(kept)-1].add(r.Rows, r.From, r.To)
		}
	}
	p.excerpts, p.Filter, p.testedNames, p.lastInput, p.rowsKept = kept, nil, "", nil, 0
	p.rowsGiven = float64(p.Stats.RowsRejected.Load()) // which Stats takes off again
	return p.cut(ctx)
}

// countOf returns the rows of some excerpts, or a negative number if they are too many.
func countOf(excerpts []excerpt) (rows int64) {
	for i := 0; i < len(excerpts) && rows >= 0; i++ {
		rows += excerpts[i].count()
	}
	return rows
}

// cut leaves the plan with the rows of its shard.
func (p *Plan) cut(ctx context.Context) error {
	q, all := p.query, countOf(p.excerpts)
	if all < 0 {
		return ErrTooManyRows
	}
	shard := plan.Limit{Offset: part(all, q.Shard, q.Shards)}
	shard.Rows = part(all, q.Shard+1, q.Shards) - shard.Offset
	whole := func(rows int64) int64 { return rows - rows%max(q.Multiple, 1) }
	if q.Multiple > 0 {
		shard.Rows = whole(all / q.Shards)
	}
	p.arranged, p.limit, p.rowsSeen = true, p.Limit(), 0
	if q.countsPassingRows() {
		p.limit.Offset = min(q.Offset, shard.Rows)
		p.limit.Rows = whole(min(q.Limit, shard.Rows-p.limit.Offset))
	}
	if q.Window != nil {
		return p.drawWindows(ctx, all, shard)
	}
	p.rows = float64(shard.Rows)
	for i := range p.excerpts {
		s := &p.excerpts[i]
		s.from, s.to = shard.Cut(s.rows, s.from, s.to)
	}
	p.excerpts = withRows(p.excerpts)
	return nil
}

// sift takes all excerpts through their footers and their deleted rows, and lets go of the footers.
func (p *Plan) sift(ctx context.Context) error {
	var kept []excerpt
	for len(p.excerpts) > 0 {
		excerpts, err := p.nextExcerpts(ctx, math.MaxInt64)
		if err != nil {
			return err
		}
		for _, s := range excerpts {
			if s.file != nil {
				s.input = nil
			}
			kept = append(kept, s)
		}
	}
	p.excerpts, p.sifted = kept, true
	return nil
}

// permutation must be the same in every version, since runs resume by it. So it takes only the
// generator from the standard library.
func permutation(n int, seed uint64) []int {
	order, random := make([]int, n), rand.NewPCG(seed, 0)
	for i := range order {
		order[i] = i
	}
	for i := n - 1; i > 0; i-- {
		j, _ := bits.Mul64(random.Uint64(), uint64(i+1))
		order[i], order[j] = order[j], order[i]
	}
	return order
}

// part returns where the i-th of n equal parts of some rows starts. The first ones get any left over.
func part(rows, i, n int64) int64 { return rows/n*i + min(rows%n, i) }
