// Package firstpass is the step of planning that decodes a filter's columns ahead of the others. It turns
// ranges that have a filter into ranges of the rows that pass it, and only those rows' pages are then read.
//
// It goes in steps, each a read of its own within the memory of the read that it serves. Where that would
// not pay it leaves ranges as they are, and their page groups decode all columns.
package firstpass

import (
	"context"
	"errors"

	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/decode"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// Of returns a source's ranges after the first pass of a read. If it is thorough, none is left with a filter.
func Of(source plan.Ranges, options schedule.Options, thorough bool) plan.Ranges {
	options.Inner, options.OnlyTests, options.BatchRows, options.Records = true, true, 0, false
	return &pass{source: source, options: options, thorough: thorough}
}

type pass struct {
	source   plan.Ranges
	options  schedule.Options
	thorough bool

	untested []plan.Range
	begun    bool
	err      error   // follows the ranges that were returned
	bytes    float64 // of the last step
	onePass  float64 // the rows to leave as they are, before the next step
	stretch  float64 // how many that was when it was last set
}

func (p *pass) RowsLeft() float64 { return plan.Rows(p.untested) + p.source.RowsLeft() }

func (p *pass) Next(ctx context.Context, rows int64) (done []plan.Range, _ error) {
	for len(done) == 0 && p.err == nil {
		if len(p.untested) == 0 {
			if p.untested, p.err = p.source.Next(ctx, plan.All); len(p.untested) == 0 {
				break
			}
		}
		if done = p.untouched(); len(done) == 0 {
			done = p.step(ctx, rows)
		}
	}
	if len(done) > 0 {
		return done, nil
	}
	return nil, p.err
}

// untouched returns the next ranges that need no first pass, or are not to get one.
func (p *pass) untouched() (done []plan.Range) {
	n := 0
	for ; n < len(p.untested) && (p.untested[n].File.Filter == nil || p.onePass > 0); n++ {
		p.onePass -= plan.Rows(p.untested[n : n+1])
	}
	done, p.untested = p.untested[:n:n], p.untested[n:]
	return done
}

// growth is how many times the last each step is, as is each stretch without one.
const growth = 8

func (p *pass) leaveAsTheyAre(rows float64) {
	p.stretch = growth * max(p.stretch, rows)
	p.onePass, p.bytes = p.stretch, 0
}

// step tests the next ranges, unless that would not pay, and returns what passes. It stops once some rows have.
func (p *pass) step(ctx context.Context, rows int64) []plan.Range {
	sample, err := sampleOf(&p.untested[0])
	if !p.thorough && (err != nil || !sample.paysForTwoPasses(p.RowsLeft())) {
		p.leaveAsTheyAre(plan.Rows(p.untested[:1]))
		return nil
	}
	isFirst := !p.begun
	if p.begun = true; isFirst && !p.thorough && sample.isTooBrief(p.RowsLeft(), p.options.Devices.Sizes().OnePass) {
		p.onePass = p.RowsLeft()
		return nil
	}
	ranges := p.take(sample)
	done, tested, err := p.test(ctx, ranges, rows, sample.leastGap())
	switch p.untested = append(ranges[tested:], p.untested...); {
	case errors.Is(err, errDense):
		p.leaveAsTheyAre(plan.Rows(ranges))
	case decode.IsDamage(err) && !p.thorough: // One pass reports it, unless other columns have damage before it.
		p.onePass = 1
	default:
		p.err = err
	}
	return done
}

// splitOff returns the first rows of the next range, which then lacks them.
func (p *pass) splitOff(rows int64) plan.Range {
	whole := p.untested[0]
	head, tail := whole, whole
	head.To = whole.From + rows
	tail.From = head.To
	head, _ = head.With(whole.Rows)
	p.untested[0], _ = tail.With(whole.Rows)
	return head
}

// take returns the ranges to test next.
func (p *pass) take(s sample) (ranges []plan.Range) {
	first := float64(p.options.Devices.Sizes().FirstPass)
	p.bytes = min(max(growth*p.bytes, first), max(float64(p.options.Account.Limit()), first))
	rows := max(p.bytes/max(s.memory, 1), s.pageRows)
	// Each part of a row group reads its dictionaries again, and a list without an offset index from its start.
	if whole, part := p.untested[0], max(rows, 3*float64(p.untested[0].From)); float64(whole.To-whole.From) > 4*part {
		return []plan.Range{p.splitOff(int64(part))}
	}
	if plan.Rows(p.untested) < 2*rows { // A small last step would take as long as any.
		rows *= 2
	}
	n := 0
	for ; n < len(p.untested) && rows > 0 && p.untested[n].File.Filter != nil; n++ {
		rows -= plan.Rows(p.untested[n : n+1])
	}
	ranges, p.untested = p.untested[:n:n], p.untested[n:]
	return ranges
}

var errDense = errors.New("rows pass in every page")

// test returns the rows that pass of the first few of some ranges, and how many of those it is done with. It cuts
// the one that it has tested a part of. The error is errDense if they start with no gap of some rows between those that pass.
func (p *pass) test(ctx context.Context, ranges []plan.Range, wanted int64, gap float64) (done []plan.Range, tested int, err error) {
	firsts, seconds := halves(ranges)
	inner := schedule.Start(ctx, plan.List(firsts, nil), p.options)
	defer inner.Close()
	dense, seen := !p.thorough, 0.0
	for tested < len(ranges) && wanted > 0 && err == nil {
		r := ranges[tested]
		passed, end := new(rowset.Set), r.From
		for end < r.To && passed.Count(r.From, end) < wanted {
			var output decode.Output
			if output, err = inner.Next(); err != nil {
				break
			}
			part := output.Passed
			dense = dense && float64(part.Rows.LongestGap(part.From, part.To)) < min(gap, float64(part.To-part.From))
			if seen += float64(part.To - part.From); dense && seen >= 4*gap {
				return done, tested, errDense
			}
			passed.Add(part.Rows, part.From, part.To)
			end = part.To
		}
		if end == r.From {
			break
		}
		count, rest := passed.Count(r.From, end), r
		p.options.Stats.RowsRejected.Add(r.Rows.Count(r.From, end) - count)
		r.File, r.To, rest.From, wanted = seconds[tested], end, end, wanted-count
		if kept, some := r.With(passed); some {
			done = append(done, kept)
		} else {
			p.options.Stats.BytesSkipped.Add(storedSize(&r))
		}
		var some bool
		if ranges[tested], some = rest.With(rest.Rows); !some {
			tested++
		}
	}
	return done, tested, err
}

// halves returns some ranges as their first pass reads them, and their files for the second.
func halves(ranges []plan.Range) (firsts []plan.Range, seconds []*plan.File) {
	firsts, seconds = make([]plan.Range, len(ranges)), make([]*plan.File, len(ranges))
	for i, r := range ranges {
		if firsts[i] = r; i > 0 && r.File == ranges[i-1].File {
			firsts[i].File, seconds[i] = firsts[i-1].File, seconds[i-1]
		} else {
			firsts[i].File, seconds[i] = r.File.Halves()
		}
	}
	return firsts, seconds
}
