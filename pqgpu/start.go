package pqgpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// planned is a read that has not started.
type planned struct {
	plan    *dataset.Plan
	options read.Options
	open    context.Context // ends when its file is closed
}

func (f *File) plan(ctx context.Context, s *readSettings, records bool) (p planned, err error) {
	if p.open = f.open; f.open.Err() != nil {
		return p, store.ErrClosed
	}
	if p.plan, err = dataset.PlanFile(ctx, plan.File{Source: f.source, Footer: f.footer, Tree: f.tree}, f.name, f.shapes, &s.query); err == nil {
		p.options, err = s.options(f.limits, records)
	}
	return p, err
}

// Count returns how many rows a read with some options would give. It takes them from the
// footers, and decodes only the columns of a filter that those do not settle.
func Count(ctx context.Context, source Source, options ...ReadOption) (rows int64, _ error) {
	w := new(watched)
	err := w.begin(ctx, source, true, options, func(ctx context.Context, p planned) (err error) {
		rows, err = read.Count(ctx, p.plan, p.options)
		return err
	})
	if err != nil {
		return 0, err
	}
	w.rows.Store(rows)
	w.complete.Store(true)
	w.Clock.Set(plan.Ended)
	return rows, nil
}

// begin checks a read's options, plans it, and has it carried out or started.
func (w *watched) begin(ctx context.Context, source Source, records bool, options []ReadOption, start func(context.Context, planned) error) error {
	s, err := readWith(ctx, options)
	if err != nil {
		return planError(err)
	}
	w.Clock.Start(time.Now())
	if s.query.Stats, ctx = &w.Stats, store.WithTally(ctx, &w.tally); s.monitor != nil {
		s.monitor.latest.Store(w)
	}
	p, err := source.plan(ctx, s, records)
	if err == nil {
		w.onGPU.Store(p.options.Devices.Demanded() != nil)
		err = start(ctx, p)
	}
	if err != nil {
		w.Clock.Set(plan.Ended)
		return planError(err)
	}
	return nil
}

// readWith applies and checks a read's options.
func readWith(ctx context.Context, options []ReadOption) (*readSettings, error) {
	s := defaultRead()
	for _, option := range options {
		option(&s)
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.err != nil:
		return nil, s.err
	case s.memory <= 0:
		return nil, fmt.Errorf("the memory limit is %d, and must be positive", s.memory)
	case s.budget != nil && (s.budget.budget == nil || s.budget.budget.Total() <= 0):
		return nil, errors.New("a memory budget must come from NewMemoryBudget, and be positive")
	case s.batchSize < 0:
		return nil, fmt.Errorf("the batch size is %d, and must not be negative", s.batchSize)
	case s.dropLast && s.batchSize == 0:
		return nil, errors.New("dropping the last batch needs a batch size")
	case s.dropLast:
		s.query.Multiple = s.batchSize
	}
	return &s, nil
}

// options returns all of a read but what it selects.
func (s *readSettings) options(limits Limits, records bool) (options read.Options, err error) {
	options.Checksums, options.MemoryLimit, options.BatchRows, options.Limits = s.checksums, s.memory, s.batchSize, limit.Limits(limits)
	if options.ExactBatches = s.dropLast; s.budget != nil {
		options.Budget = s.budget.budget
	}
	options.Records, options.ValidateUTF8, options.Allocator = records, s.validateUTF8, cmp.Or(s.allocator, memory.DefaultAllocator)
	if s.backend < Auto || s.backend > CPU {
		return options, fmt.Errorf("unknown %v", s.backend)
	}
	options.Devices, err = schedule.Choose(s.backend.String(), s.device, records)
	return options, err
}

// start starts a read, which goes on until the context ends or the source is closed.
func (r *reader) start(ctx context.Context, source Source, records bool, options []ReadOption) error {
	r.watched = new(watched)
	return r.watched.begin(ctx, source, records, options, func(ctx context.Context, p planned) (err error) {
		if r.read, err = read.Start(ctx, p.plan, p.options); err != nil {
			return err
		}
		r.schema, r.gpu, r.file = p.plan.Schema(), p.options.Devices.Demanded(), p.open
		r.detach = context.AfterFunc(p.open, func() { r.read.Close(store.ErrClosed) })
		r.refs.Store(1)
		r.watched.Clock.Set(plan.ForCaller)
		return nil
	})
}
