package pqgpu

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pqgpu/parquet-gpu/internal/device/backend"
	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/read/assemble"
	"github.com/pqgpu/parquet-gpu/internal/read/fetch"
	"github.com/pqgpu/parquet-gpu/internal/read/measure"
	"github.com/pqgpu/parquet-gpu/internal/read/pipeline"
	"github.com/pqgpu/parquet-gpu/internal/read/selection"
)

// start checks a read's options and starts it.
func (f *File) start(ctx context.Context, r *reader, records bool, options []ReadOption) error {
	if f.open.Err() != nil {
		return errClosed
	}
	s, err := readWith(ctx, options)
	if err != nil {
		return err
	}
	input := pipeline.Input{Source: fetch.SourceOf(f.source), Footer: f.footer, Tree: f.tree}
	if !reflect.DeepEqual(s.query.Schema, dataset.Everything().Schema) {
		if input.Tree, err = schema.Build(f.footer.Meta, s.query.Schema); err != nil {
			return err
		}
	}
	plan, err := dataset.PlanFile(ctx, input, &s.query)
	if err != nil {
		return err
	}
	config, err := s.config(r, f.limits, records)
	if err != nil {
		return err
	}
	return r.start(ctx, f.open, config, plan)
}

// readWith applies and checks a read's options.
func readWith(ctx context.Context, options []ReadOption) (*readSettings, error) {
	s := defaultRead()
	for _, option := range options {
		option(&s)
	}
	switch unit := s.query.Schema.Int96Unit; {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.memory <= 0:
		return nil, fmt.Errorf("the memory limit is %d, and must be positive", s.memory)
	case unit < arrow.Second || unit > arrow.Nanosecond:
		return nil, fmt.Errorf("%d is not a time unit", int(unit))
	}
	return &s, nil
}

// config returns all of a read but what it selects, and tells r the backend in force.
func (s *readSettings) config(r *reader, limits Limits, records bool) (pipeline.Config, error) {
	config := pipeline.Config{
		Records: records, Checksums: s.checksums, Memory: s.memory,
		Options: assemble.Options{ValidateUTF8: s.validateUTF8, Allocator: cmp.Or(s.allocator, memory.DefaultAllocator)},
		Limits: pipeline.Limits{
			Limits:     measure.Limits{PageSize: limits.PageSize, PageValues: limits.PageValues},
			PageMemory: limits.PageMemory, RowSize: limits.RowSize,
		},
	}
	switch {
	case s.backend < Auto || s.backend > CPU:
		return config, fmt.Errorf("unknown %v", s.backend)
	case s.backend == CPU && !records:
		return config, errors.New("device batches need the GPU backend: use File.Records or Dataset.Records on the CPU")
	}
	name, err := config.Use(s.backend.String(), s.device)
	r.backend = Backend(slices.Index(backendNames, name))
	return config, err
}

// start carries out a plan, until ctx or open ends.
func (r *reader) start(ctx, open context.Context, config pipeline.Config, plan *dataset.Plan) (err error) {
	if config.Ranges, err = plan.Ranges(ctx); err != nil {
		return err
	}
	if plan.Filter != nil {
		filter := selection.New(plan.Filter, plan.Output)
		config.Filter = func(q backend.Queue, batch *column.Batch) (*column.Batch, error) {
			return filter.Apply(q, batch, config.Allocator)
		}
	}
	r.schema, r.skipped, r.read = plan.Output, plan.Skipped, pipeline.Start(ctx, config)
	r.detach = context.AfterFunc(open, func() { r.read.Close(errClosed) })
	r.file = open
	r.refs.Store(1)
	return nil
}
