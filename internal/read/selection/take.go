package selection

import (
	"errors"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
	"github.com/pqgpu/parquet-gpu/internal/stages/bits"
	"github.com/pqgpu/parquet-gpu/internal/stages/filter"
	"github.com/pqgpu/parquet-gpu/internal/stages/gather"
)

// take returns count rows of a batch, whose ascending indices the queue has or
// will have written, or without indices the first rows.
//
// The result is complete and shares nothing with the batch.
// On the CPU its buffers come from mem, unless that is nil. After an error
// the queue must be closed.
//
// It waits once for the sizes at each level of strings and lists, and once more
// for the gathering of all levels into one allocation.
func take(q backend.Queue, batch *column.Batch, rows kernel.Ptr[uint32], count int64, mem memory.Allocator) (*column.Batch, error) {
	t := taker{Builder: column.Builder{Queue: q, Plan: backend.Plan{Allocator: mem}}}
	defer func() {
		for _, block := range t.scratch {
			block.Release()
		}
	}()
	columns, err := t.all(batch.Columns, choice{indices: &rows, count: count})
	if err != nil {
		return nil, err
	}
	block, err := t.run()
	if err != nil {
		return nil, err
	}
	return &column.Batch{Schema: batch.Schema, Rows: count, Columns: columns, Device: batch.Device, Block: block}, nil
}

// choice is some elements of an array. The address of their indices is known
// once its level is allocated, and is nil for all elements.
type choice struct {
	indices *kernel.Ptr[uint32]
	count   int64
	depth   int // how many launches of filter.Spread, in its level, lead to the indices
}

// level is the work between two waits.
type level struct {
	plan      backend.Plan
	queue     []func() // fill the tables of jobs, once the plan has addresses
	reads     []func()
	afterWait []func() error // continue arrays that wait for their sizes
}

type taker struct {
	column.Builder
	level   *level
	scratch []*backend.Block
	counted []*column.Array // that need a null count

	ends    []filter.EndsJob
	spreads [][]filter.SpreadJob // in order, because nested fixed-size lists need each other's
	totals  []filter.EndsJob
	fixed   []gather.FixedJob
	chars   []gather.CharsJob
}

func (t *taker) next() *level {
	if t.level == nil {
		t.level = new(level)
	}
	return t.level
}

func (t *taker) run() (*backend.Block, error) {
	for t.level != nil {
		if err := t.runLevel(); err != nil {
			return nil, err
		}
	}
	return t.FinishCounting(t.counted, func() {
		t.launchRuns()
		backend.Run(t.Queue, gather.Fixed, t.fixed)
		backend.Run(t.Queue, gather.Chars, t.chars)
	})
}

func (t *taker) runLevel() error {
	l := t.level
	t.level = nil
	block, err := l.plan.Commit(t.Queue)
	if err != nil {
		return err
	}
	t.scratch = append(t.scratch, block)
	for _, queue := range l.queue {
		queue()
	}
	t.launchRuns()
	for _, read := range l.reads {
		read()
	}
	if len(l.afterWait) > 0 {
		err = t.Queue.Wait()
	}
	for i := 0; err == nil && i < len(l.afterWait); i++ {
		err = l.afterWait[i]()
	}
	return err
}

// launchRuns queues the offsets of lists, their elements' indices, and the sizes of those elements.
func (t *taker) launchRuns() {
	backend.Run(t.Queue, filter.Ends, t.ends)
	for _, jobs := range t.spreads {
		backend.Run(t.Queue, filter.Spread, jobs)
	}
	backend.Run(t.Queue, filter.Ends, t.totals)
	t.ends, t.spreads, t.totals = nil, nil, nil
}

func (t *taker) all(arrays []*column.Array, c choice) (taken []*column.Array, err error) {
	taken = make([]*column.Array, len(arrays))
	for i, src := range arrays {
		if taken[i], err = t.elements(src, c); err != nil {
			return nil, err
		}
	}
	return taken, nil
}

// elements plans some elements of an array.
func (t *taker) elements(src *column.Array, c choice) (*column.Array, error) {
	l, err := column.LayoutOf(src.Type)
	if err != nil {
		return nil, err
	}
	if src.Len > math.MaxUint32 {
		return nil, fmt.Errorf("%w: filtering %d elements at once; lower the memory limit", errors.ErrUnsupported, src.Len)
	}
	a := t.Array(src.Type, c.count, l)
	if l.Kind != column.NullKind && src.Nulls > 0 && a.Len > 0 {
		t.bitmap(a, src, column.ValidityBuffer, c)
		t.counted = append(t.counted, a)
	}
	switch l.Kind {
	case column.BoolKind:
		t.bitmap(a, src, column.ValuesBuffer, c)
	case column.FixedKind:
		t.Reserve(&a.Buffers[column.ValuesBuffer], a.Len*l.Width, a.Len*l.Width)
		t.values(a, src, column.ValuesBuffer, c, gather.FixedJob{Width: uint32(l.Width), Conversion: gather.Copy})
	case column.BinaryKind, column.ListKind:
		t.variable(a, src, l, c)
	case column.FixedListKind:
		a.Children, err = t.all(src.Children, t.below(filter.Runs{Entries: uint32(src.Len), Width: uint32(l.Width)}, c, new(kernel.Ptr[byte]), a.Len*l.Width))
	case column.StructKind:
		a.Children, err = t.all(src.Children, c)
	}
	if err == nil && src.Dictionary != nil {
		a.Dictionary, err = t.elements(src.Dictionary, choice{indices: new(kernel.Ptr[uint32]), count: src.Dictionary.Len})
	}
	return a, err
}

func (t *taker) bitmap(a, src *column.Array, i int, c choice) {
	a.Buffers[i].Size = bits.Size(a.Len)
	backend.ReserveZeroed(&t.Plan, &a.Buffers[i].Data, bits.PaddedSize(a.Len))
	t.values(a, src, i, c, gather.FixedJob{Conversion: gather.Bool})
}

// values plans the gathering of buffer i.
func (t *taker) values(a, src *column.Array, i int, c choice, job gather.FixedJob) {
	if a.Buffers[i].Size == 0 {
		return
	}
	t.Later(func() error {
		job.Source = sourceOf(src, i, c)
		job.Source.Width, job.Out, job.Span.To = job.Width, a.Buffers[i].Data, uint64(a.Len)
		t.fixed = gather.AppendFixed(t.fixed, job)
		return nil
	})
}

func sourceOf(src *column.Array, i int, c choice) gather.Source {
	return gather.Source{Data: src.Buffers[i].Data, Size: uint64(src.Buffers[i].Size), Entries: uint32(src.Len), Indices: *c.indices}
}
