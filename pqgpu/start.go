package pqgpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/format/limit"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
	"github.com/pqgpu/parquet-gpu/internal/read"
	"github.com/pqgpu/parquet-gpu/internal/read/schedule"
)

// start checks a read's options and starts it.
func (f *File) start(ctx context.Context, r *reader, records bool, options []ReadOption) error {
	if f.open.Err() != nil {
		return store.ErrClosed
	}
	s, err := readWith(ctx, options)
	if err != nil {
		return err
	}
	p, err := dataset.PlanFile(ctx, plan.File{Source: f.source, Footer: f.footer, Tree: f.tree}, f.name, f.shapes, &s.query)
	if err != nil {
		return err
	}
	reading, err := s.options(f.limits, records)
	if err != nil {
		return err
	}
	return r.start(ctx, f.open, reading, p)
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
	}
	return &s, nil
}

// options returns all of a read but what it selects.
func (s *readSettings) options(limits Limits, records bool) (options read.Options, err error) {
	options.Checksums, options.MemoryLimit, options.BatchRows, options.Limits = s.checksums, s.memory, s.batchSize, limit.Limits(limits)
	if s.budget != nil {
		options.Budget = s.budget.budget
	}
	options.Records, options.ValidateUTF8, options.Allocator = records, s.validateUTF8, cmp.Or(s.allocator, memory.DefaultAllocator)
	switch {
	case s.backend < Auto || s.backend > CPU:
		return options, fmt.Errorf("unknown %v", s.backend)
	case s.backend == CPU && !records:
		return options, errors.New("device batches need the GPU backend: use File.Records or Dataset.Records on the CPU")
	}
	options.Devices, err = schedule.Choose(s.backend.String(), s.device, records)
	return options, err
}

// start carries out a plan, until ctx or open ends.
func (r *reader) start(ctx, open context.Context, options read.Options, p *dataset.Plan) (err error) {
	if r.read, err = read.Start(ctx, p, options); err != nil {
		return err
	}
	r.schema, r.stats, r.demandsGPU, r.file = p.Schema(), &p.Stats, options.Devices.DemandsGPU(), open
	r.detach = context.AfterFunc(open, func() { r.read.Stop(store.ErrClosed) })
	r.refs.Store(1)
	return nil
}
