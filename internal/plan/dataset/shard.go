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
)

// rearranges reports whether a query must know all of its excerpts before it gives the first.
func (q *Query) rearranges() bool { return q.Seed != nil || q.Shards > 1 }

// rearrange shuffles the plan's excerpts, and keeps those of its shard. First it leaves out all that
// it can without decoding, so that shards are equal in what remains.
func (p *Plan) rearrange(ctx context.Context) error {
	q := p.query
	if !q.rearranges() {
		return nil
	}
	if q.Seed != nil { // before any are left out, so that the order does not depend on statistics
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
	var all int64
	for _, s := range p.excerpts {
		if all += s.count(); all < 0 {
			return errors.New("the files claim too many rows to count")
		}
	}
	from, to := part(all, q.Shard, q.Shards), part(all, q.Shard+1, q.Shards)
	shard := plan.Limit{Offset: from, Rows: to - from}
	for i := range p.excerpts {
		s := &p.excerpts[i]
		s.from, s.to = shard.Cut(s.rows, s.from, s.to)
	}
	p.excerpts, p.rows, p.rowsSeen = withRows(p.excerpts), float64(to-from), 0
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
