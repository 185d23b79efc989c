package schedule

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
)

// AlwaysTwoPasses is a switch for tests. It gives every filter a first pass.
var AlwaysTwoPasses atomic.Bool

const (
	// The other columns must have so many bytes, and more than so many requests cost.
	leastSaving, requestsPerPass = 64 << 10, 32
	// A range has no page to skip if its longest gap has fewer bytes in a column.
	leastGap = 16 << 10
	// Each step of a first pass is so many times the last, as is each stretch without one.
	growth = 8
)

// firstPass decodes a filter's columns ahead of the others, and turns ranges that have a filter
// into ranges of the rows that pass it. Only those rows' pages are then read. It goes in steps,
// each a read of its own within the memory of the read that it serves.
//
// Where that would not pay it leaves ranges as they are, and their page groups decode all columns.
type firstPass struct {
	*read
	weight  int64   // of the last step
	onePass float64 // the rows to leave as they are, before the next step
	stretch float64 // how many that was when it was last set
	passed  int64   // rows
	err     error   // follows the ranges that were returned
}

// storedBytes is those of a row, by who needs them.
type storedBytes struct{ filter, both, output float64 }

// next returns what becomes of the first few of some ranges, and the others.
func (f *firstPass) next(ctx context.Context, ranges []plan.Range, rowsLeft float64) (done, rest []plan.Range, _ error) {
	if f.err != nil {
		return nil, ranges, f.err
	}
	n := 0
	for ; n < len(ranges) && (ranges[n].File.Filter == nil || f.onePass > 0); n++ {
		f.onePass -= float64(ranges[n].To - ranges[n].From)
	}
	if n > 0 {
		return ranges[:n:n], ranges[n:], nil
	}
	sample := rowRange{Range: new(ranges[0])}
	bytes, ok := storedBytesOf(sample.Range)
	if !ok || !bytes.paysForTwoPasses(plan.Rows(ranges)+rowsLeft, sample.File.Source.RequestCost()) {
		f.leaveAsTheyAre(float64(sample.To - sample.From))
		return f.next(ctx, ranges, rowsLeft)
	}
	step, rest := f.step(sample, ranges)
	before := f.passed
	done, tested, err := f.test(ctx, step, leastGap*float64(len(sample.File.Tree.Leaves))/max(bytes.output, 1e-9))
	switch rest = append(step[tested:], rest...); {
	case f.passed >= f.options.Limit:
		return done, nil, nil
	case errors.Is(err, errDense):
		f.leaveAsTheyAre(plan.Rows(step))
	case decode.IsDamage(err): // One pass reports it, after the rows before it.
		f.onePass = 1
	case err != nil:
		f.err = err
	case float64(f.passed-before) < plan.Rows(step)/16: // The batches are small, so working ahead costs little.
		f.buffer.update(f.buffer.window.open)
	}
	return done, rest, nil
}

// storedBytesOf returns false if the footer is damaged, which the range's read then reports.
func storedBytesOf(r *plan.Range) (b storedBytes, ok bool) {
	chunks, err := r.Chunks()
	outputs, rows := len(r.File.Tree.Leaves), float64(r.File.Footer.Rows(r.RowGroup))
	if err != nil {
		return b, false
	}
	for i := range outputs {
		b.output += float64(chunks[i].Size) / rows
	}
	for _, i := range r.File.Filter.Places {
		if size := float64(chunks[i].Size) / rows; i < outputs {
			b.both, b.output = b.both+size, b.output-size
		} else {
			b.filter += size
		}
	}
	return b, true
}

// paysForTwoPasses weighs what they may save against the columns that both decode, and the wait between them.
func (b storedBytes) paysForTwoPasses(rows float64, requestCost int64) bool {
	return AlwaysTwoPasses.Load() || 2*b.output >= b.both+b.filter/2 && b.output*rows >= float64(max(leastSaving, requestsPerPass*requestCost))
}

func (f *firstPass) leaveAsTheyAre(rows float64) {
	f.stretch = growth * max(f.stretch, rows)
	f.onePass, f.weight = f.stretch, 0
}

// step returns the ranges to test next, and the others. Sample is the first.
func (f *firstPass) step(sample rowRange, ranges []plan.Range) (step, rest []plan.Range) {
	sample.File, _ = sample.File.Halves()
	sample.chunks, _ = sample.Chunks() // storedBytesOf has seen that there is no error.
	sample.weigh(0)
	s := sizesFor(f.options.Devices.deviceFor(0), f.options)
	f.weight = min(max(growth*f.weight, s.ends*int64(s.mostAhead/s.leastAhead)/2), max(f.options.Memory, s.ends))
	rows := max(float64(f.weight)/max(float64(s.weight(sample.load))/float64(sample.To), 1), float64(sample.leastRows))
	// Each part of a row group reads its dictionaries again, and a list without an offset index from its start.
	if first, part := ranges[0], max(rows, 3*float64(ranges[0].From)); float64(first.To-first.From) > 4*part {
		head, tail := first, first
		head.To = first.From + int64(part)
		tail.From = head.To
		head, _ = head.With(first.Rows)
		ranges[0], _ = tail.With(first.Rows)
		return []plan.Range{head}, ranges
	}
	if plan.Rows(ranges) < 2*rows { // A small last step would take as long as any.
		rows *= 2
	}
	n := 0
	for ; n < len(ranges) && rows > 0 && ranges[n].File.Filter != nil; n++ {
		rows -= float64(ranges[n].To - ranges[n].From)
	}
	return ranges[:n:n], ranges[n:]
}

var errDense = errors.New("rows pass in every page")

// test returns the rows that pass of the first few of some ranges: all, but for an error or the read's
// limit. The error is errDense if they start with no gap of some rows between those that pass.
func (f *firstPass) test(ctx context.Context, ranges []plan.Range, gap float64) (done []plan.Range, tested int, _ error) {
	firsts, seconds := make([]plan.Range, len(ranges)), make([]*plan.File, len(ranges))
	for i, r := range ranges {
		if firsts[i] = r; i > 0 && r.File == ranges[i-1].File {
			firsts[i].File, seconds[i] = firsts[i-1].File, seconds[i-1]
		} else {
			firsts[i].File, seconds[i] = r.File.Halves()
		}
	}
	inner, stop, err := f.startInner(ctx, firsts)
	if err != nil {
		return nil, 0, err
	}
	defer stop()
	dense, seen := !AlwaysTwoPasses.Load() && f.options.Limit == math.MaxInt64, 0.0
	for rows := new(rowset.Set); tested < len(ranges) && f.passed < f.options.Limit; {
		output, err := inner.buffer.take(ctx)
		if err != nil {
			return done, tested, err
		}
		r, p := ranges[tested], output.Passed
		dense = dense && float64(p.Rows.LongestGap(p.From, p.To)) < min(gap, float64(p.To-p.From))
		if seen += float64(p.To - p.From); dense && seen >= 4*gap {
			return done, tested, errDense
		}
		rows.Add(p.Rows, p.From, p.To)
		passed, wanted := rows.Count(r.From, r.To), f.options.Limit-f.passed
		if p.To < r.To && passed < wanted {
			continue
		}
		f.stats.add(Stats{RowsRejected: r.Rows.Count(r.From, p.To) - passed})
		if r.File = seconds[tested]; passed >= wanted {
			r.To, passed = rows.Row(wanted-1)+1, wanted
		}
		if kept, some := r.With(rows); some {
			done = append(done, kept)
		} else {
			f.stats.add(Stats{BytesSkipped: storedSize(&r)})
		}
		f.passed, tested, rows = f.passed+passed, tested+1, new(rowset.Set)
	}
	return done, tested, nil
}

func storedSize(r *plan.Range) (size int64) {
	chunks, _ := r.Chunks() // Damage in what is skipped goes unseen.
	part := float64(r.To-r.From) / float64(r.File.Footer.Rows(r.RowGroup))
	for i := range chunks {
		size += int64(part * float64(chunks[i].Size))
	}
	return size
}

// startInner starts a read whose outputs are the rows that pass, and returns the end of it.
func (f *firstPass) startInner(ctx context.Context, ranges []plan.Range) (_ *read, stop func(), _ error) {
	if f.options.Budget != nil { // The inner read takes its memory as if the caller were waiting.
		if err := f.buffer.await(ctx, func() bool { return f.buffer.awaited }); err != nil {
			return nil, nil, err
		}
	}
	options := *f.options
	options.OnlyTests, options.BatchRows, options.Records, options.Memory = true, 0, false, options.Memory-options.Memory/2
	inner := newRead(newGrouper(plan.List(ranges, nil), &options, f.grouper.sizeOfRead), f.stats)
	inner.memory, inner.started = f.memory, f.started
	inner.buffer.window.open()
	ctx, cancel := context.WithCancel(ctx)
	inner.dispatch(ctx, ctx)
	return inner, func() {
		cancel()
		f.running.Go(func() { // Kernels that are under way need not hold up the next ranges.
			inner.running.Wait()
			inner.release()
		})
	}, nil
}
