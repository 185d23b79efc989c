package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/urls"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// use opens what some operands stand for, during a call. Its error names the file at fault.
func (c *console) use(ctx context.Context, operands []string, call func(pqgpu.Source) error) error {
	return c.useFirst(ctx, operands, 0, nil, call)
}

// useFirst is use for a call that reads some columns of only so many first rows, unless that is 0.
func (c *console) useFirst(ctx context.Context, operands []string, rows int64, columns []string, call func(pqgpu.Source) error) error {
	locations := make([]urls.Location, len(operands))
	for i, operand := range operands {
		in, err := c.locate(ctx, operand)
		if locations[i] = urls.Location(in); err != nil {
			return err
		}
	}
	if first := input(locations[0]); len(operands) == 1 && first.Store == nil && c.isOneFile(ctx, first) {
		file, err := first.open(ctx)
		if err == nil {
			defer file.close()
			err = withSuggestion(ctx, file.File, call(file.File))
		}
		return inFile(first.Label, err)
	}
	opening := c.opening()
	opening.Alone, opening.Rows, opening.Columns = true, rows, columns
	dataset, err := opening.Open(ctx, locations)
	if errors.As(err, new(*urls.MixedError)) {
		return usagef("%v", err)
	} else if err != nil {
		return err
	}
	return withSuggestion(ctx, dataset, call(dataset))
}

func schemaOf(ctx context.Context, s pqgpu.Source) (*arrow.Schema, error) {
	if file, ok := s.(*pqgpu.File); ok {
		return file.Schema(), nil
	}
	return s.(*pqgpu.Dataset).Schema(ctx)
}

// withSuggestion adds the nearest name to the error for an unknown column.
func withSuggestion(ctx context.Context, s pqgpu.Source, err error) error {
	unknown, ok := errors.AsType[*pqgpu.UnknownColumnError](err)
	if said, _ := errors.AsType[*predicate.NoFieldError](err); !ok || said != nil && said.OtherCase != "" {
		return err
	}
	if inside, _ := errors.AsType[*schema.UnknownError](err); inside != nil && inside.Variant != "" {
		return err
	}
	if all, unread := schemaOf(ctx, s); unread == nil {
		return fmt.Errorf("%w%s", err, suggestion(unknown.Column, paths(nil, "", all.Fields())))
	}
	return err
}
