package decode

import (
	"context"
	"errors"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/rowset"
	"github.com/pqgpu/parquet-gpu/internal/read/account"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// Unknown stands for the number of rows before a Batcher's, once a filter has made it so.
const Unknown = -1

// Batching is how a Batcher cuts its rows.
type Batching struct {
	*Form
	Size     int64 // the most bytes of the batches of one call
	MostSize int64 // of one that completes a batch of the caller's
	Before   int64 // the rows since the last such batch ended, or Unknown
	Grant    *account.Grant
}

// Batcher makes outputs of some Rows. A batch spans as many of those as fit.
type Batcher struct {
	Batching
	rows    []*Rows
	strides [2]int64 // the most rows to try, after a batch that was too large: of the output, and for the filter
	apart   bool     // no batch is to span Rows, so that damage follows all rows before it

	cuts      []cut // that are yet to be assembled
	selection *measure.Selection
}

// NewBatcher takes over some Rows. The caller must release it.
func NewBatcher(rows []*Rows, batching Batching) *Batcher {
	return &Batcher{Batching: batching, rows: rows, strides: [2]int64{math.MaxInt64, math.MaxInt64}}
}

// Made is an output, which may be the zero Output, and how far the read has come with it.
type Made struct {
	Output
	Bytes int64 // that its grant has been told of
	Range *plan.Range
	End   int64 // a row of that
}

// arrayOverhead stands for the Go values that describe an array.
const arrayOverhead = 512

// IsDone reports whether all rows are in outputs.
func (b *Batcher) IsDone() bool { return len(b.rows) == 0 }

// Next does the next step, which may make no output, and waits. With an error it returns the outputs before it. After
// account.ErrShort it can be called again, and after any other the queue must be closed before the Release.
func (b *Batcher) Next(ctx context.Context, q backend.Queue) (made []Made, err error) {
	tested := b.rows[0].isUntested()
	if !tested && b.OnlyTests {
		return b.passed(), nil
	}
	if b.cuts == nil {
		err = b.cut(q, tested)
	}
	switch {
	case errors.Is(err, account.ErrShort):
		b.dropCuts()
	case err != nil:
	case tested:
		err = b.test(ctx, q)
	default:
		made, err = b.emit(q)
	}
	if IsDamage(err) {
		err = b.rows[0].Range.File.Source.Blame(err)
	}
	return made, err
}

// assemble returns a batch for each cut, or nil if it has no rows. With an error it returns those before the damaged one.
func (b *Batcher) assemble(q backend.Queue, options assemble.Options, extra func(bytes, rows int64) int64) (batches []*column.Batch, err error) {
	var slices []assemble.Slice
	var bytes, rows int64
	for _, c := range b.cuts {
		if bytes, rows = bytes+c.bytes, rows+c.Rows; c.Rows > 0 {
			slices = append(slices, c.Slice)
		}
	}
	if err := b.Grant.Need(bytes + extra(bytes, rows)); err != nil {
		return nil, err
	}
	var done []*column.Batch
	if slices != nil {
		done, err = assemble.Batches(q, slices, options)
	}
	for _, c := range b.cuts {
		switch {
		case c.Rows == 0:
			batches = append(batches, nil)
		case len(done) == 0:
			return batches, err
		default:
			batches, done = append(batches, done[0]), done[1:]
		}
	}
	return batches, err
}

func (b *Batcher) emit(q backend.Queue) ([]Made, error) {
	batches, damage := b.assemble(q, b.Options, func(bytes, _ int64) int64 { return bytes * (b.Copies() - 1) })
	if damage != nil && !IsDamage(damage) {
		return nil, damage
	}
	outputs, err := b.outputs(q, batches)
	if err != nil {
		return nil, err
	}
	if damage != nil && b.cuts[len(batches)].spans {
		b.apart, damage = true, nil
	}
	made := make([]Made, len(outputs))
	for i, output := range outputs {
		c := &b.cuts[i]
		made[i] = Made{Output: output, Bytes: (c.bytes + arrayOverhead*int64(len(c.Columns))) * b.Copies(), Range: c.last.Range, End: c.end}
		b.Grant.Allocated(made[i].Bytes)
		b.Before = b.after(b.Before, c.Rows)
	}
	cuts := b.cuts[:len(outputs)]
	b.dropCuts()
	for _, c := range cuts {
		b.advance(c.last, c.end)
	}
	return made, damage
}

// after returns Before as it is some rows later.
func (b *Batcher) after(before, rows int64) int64 {
	if b.toBoundary(before) == 0 {
		return Unknown
	}
	return (before + rows%b.BatchRows) % b.BatchRows
}

// test runs the filter over the cuts. It stops at damage, which is the error only if it is in the first.
func (b *Batcher) test(ctx context.Context, q backend.Queue) error {
	q = backend.Metered(q, b.Grant)
	batches, damage := b.assemble(q, assemble.Options{Stats: b.Stats}, func(bytes, rows int64) int64 { return b.Filter.Memory(rows, bytes) })
	var tested []selection.Batch
	for i, batch := range batches {
		if batch != nil {
			defer batch.Block.Release()
			tested = append(tested, selection.Batch{Batch: batch, Bound: b.cuts[i].last.Range.File.Filter.Bound})
		}
	}
	if damage != nil && (len(batches) == 0 || !IsDamage(damage)) {
		return damage
	}
	masks, err := b.Filter.Match(ctx, q, tested)
	if err != nil {
		return err
	}
	for i, batch := range batches {
		r := b.cuts[i].last
		if r.passed, r.testedTo = new(rowset.Set), b.cuts[i].end; batch != nil {
			r.passed.AddMasked(r.Range.Rows, r.From, r.testedTo, masks[0])
			masks = masks[1:]
		}
	}
	b.dropCuts()
	return nil
}

// passed returns the rows that have been tested, in place of their batches.
func (b *Batcher) passed() (made []Made) {
	for !b.IsDone() && !b.rows[0].isUntested() {
		r := b.rows[0]
		made = append(made, Made{Output: Output{Passed: &Passed{r.passed, r.From, r.testedTo}}, Range: r.Range, End: r.testedTo})
		b.advance(r, r.testedTo)
	}
	return made
}

// advance passes all that comes before a row of some Rows.
func (b *Batcher) advance(last *Rows, row int64) {
	for done := false; !done; {
		r := b.rows[0]
		if done = r == last; done && row < r.To {
			r.advance(row)
			return
		}
		r.Release()
		b.rows[0], b.rows = nil, b.rows[1:]
	}
}

func (b *Batcher) dropCuts() {
	if b.selection != nil {
		b.selection.Release()
	}
	b.cuts, b.selection = nil, nil
}

// Release drops the rows that are in no output.
func (b *Batcher) Release() {
	b.dropCuts()
	for _, r := range b.rows {
		r.Release()
	}
	b.rows = nil
}
