package dataset

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/pqgpu/parquet-gpu/internal/host/shuffle"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
)

// strata is how many places a window is drawn from. More would mix better, and read more pages for only a part of their rows.
const strata = 64

// drawing chooses the rows of each shuffle window. Runs resume by it, so it must stay the same in every version.
//
// Row groups are cut into pieces of at most a 64th of a window, and the pieces, in file order, into 64 strata. The strata
// take turns to give one of theirs at random. So each window has about its share of every part of sorted data.
type drawing struct {
	excerpts   []excerpt
	firsts     []int64 // the number of each excerpt's first piece, and of all pieces
	seed       uint64
	windowRows int64
	left       int64 // the rows that the plan has yet to give

	progress
	start progress // at the plan's first window
}

// progress is how far a drawing has come.
type progress struct {
	turn int64
	rest piece // what is left of the last one drawn
}

// piece is an excerpt's rows of ranks [from, to).
type piece struct {
	excerpt  int
	from, to int64
}

// drawWindows has the plan give a window at a time, of a shard's rows. Those that the query's offset and limit leave nothing of are left out.
func (p *Plan) drawWindows(ctx context.Context, all int64, shard plan.Limit) error {
	q := p.query
	largest := max(ceilDiv(all, q.Shards), 1) // All ranks must cut the same pieces.
	size := ceilDiv(largest, ceilDiv(largest, *q.Window))
	d := &drawing{excerpts: p.excerpts, firsts: []int64{0}, seed: *q.Seed, windowRows: size}
	for i := range d.excerpts {
		d.firsts = append(d.firsts, d.firsts[i]+ceilDiv(d.excerpts[i].count(), ceilDiv(size, strata)))
	}
	p.windows = &plan.Windows{
		Rows: size, Left: min(ceilDiv(p.limit.Offset+p.limit.Rows, size)*size, shard.Rows), Seed: shuffle.Key(d.seed, -1, q.Shard),
		Limit: plan.Limit{Rows: p.limit.Offset + p.limit.Rows},
	}
	behind := p.windows.Skip(p.limit.Offset)
	if d.left = p.windows.Left; d.left > 0 {
		d.skip(ctx, shard.Offset+behind)
	}
	d.start = d.progress
	p.drawing, p.excerpts, p.limit, p.rows = d, nil, plan.NoLimit, float64(d.left)
	return context.Cause(ctx)
}

// Rewind has a plan with windows go on after the first few of the rows that it is to give, whatever ranges it
// has given. It returns the windows that are left. No call to Next may be running.
func (p *Plan) Rewind(ctx context.Context, rows int64) *plan.Windows {
	windows, d := *p.windows, p.drawing
	d.progress = d.start
	d.skip(ctx, windows.Skip(rows))
	d.left, p.excerpts, p.err = windows.Left, nil, nil
	p.rows, p.rowsSeen, p.rowsKept = float64(d.left), 0, 0
	return &windows
}

// skip passes over some rows, unless a context ends first.
func (d *drawing) skip(ctx context.Context, rows int64) {
	for ; rows > 0 && ctx.Err() == nil; rows -= d.windowRows {
		d.draw(min(rows, d.windowRows), func(piece) {})
	}
}

func ceilDiv(a, b int64) int64 { return a/b + min(a%b, 1) }

// draw visits the pieces of the next rows.
func (d *drawing) draw(rows int64, visit func(piece)) {
	for rows > 0 {
		for d.rest.from == d.rest.to {
			d.rest = d.nextPiece()
		}
		taken := d.rest
		taken.to = taken.from + min(rows, taken.to-taken.from)
		visit(taken)
		d.rest.from, rows = taken.to, rows-(taken.to-taken.from)
	}
}

// nextPiece returns that of the next stratum, which is empty if it has none left.
func (d *drawing) nextPiece() piece {
	at := func(i, size int64, key uint64) int64 {
		return int64(shuffle.Permutation{Size: uint64(size), Key: key}.At(uint64(i)))
	}
	round, stratum := d.turn/strata, at(d.turn%strata, strata, shuffle.Key(d.seed, -2))
	d.turn++
	pieces := d.firsts[len(d.excerpts)]
	first, end := part(pieces, stratum, strata), part(pieces, stratum+1, strata)
	if round >= end-first {
		return piece{}
	}
	number := first + at(round, end-first, shuffle.Key(d.seed, stratum))
	i := sort.Search(len(d.excerpts), func(i int) bool { return d.firsts[i+1] > number })
	rows, own, of := d.excerpts[i].count(), number-d.firsts[i], d.firsts[i+1]-d.firsts[i]
	return piece{i, part(rows, own, of), part(rows, own+1, of)}
}

// hasMore reports whether there is another window. The drawing may be nil.
func (d *drawing) hasMore() bool { return d != nil && d.left > 0 }

// window returns the rows of the next one in file order, with one excerpt for each row group.
func (d *drawing) window() (excerpts []excerpt) {
	var pieces []piece
	rows := min(d.windowRows, d.left)
	d.left -= rows
	d.draw(rows, func(p piece) { pieces = append(pieces, p) })
	slices.SortFunc(pieces, func(a, b piece) int { return cmp.Or(cmp.Compare(a.excerpt, b.excerpt), cmp.Compare(a.from, b.from)) })
	for i, p := range pieces {
		whole := d.excerpts[p.excerpt]
		before := whole.rows.Rank(whole.from)
		from, to := whole.rows.Row(before+p.from), whole.rows.Row(before+p.to-1)+1
		if i == 0 || p.excerpt != pieces[i-1].excerpt {
			own := whole
			own.from, own.rows = from, new(rowset.Set)
			excerpts = append(excerpts, own)
		}
		excerpts[len(excerpts)-1].add(whole.rows, from, to)
	}
	return excerpts
}

// add gives an excerpt a set's rows in [from, to), which come after its own.
func (s *excerpt) add(rows *rowset.Set, from, to int64) {
	s.rows.Add(rows, from, to)
	s.to = to
}
