package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// use opens what some operands stand for, during a call. Its error names the file at fault.
func (c *console) use(ctx context.Context, operands []string, call func(pqgpu.Source) error) error {
	var first input
	names := make([]string, len(operands))
	for i, operand := range operands {
		in, err := c.locate(ctx, operand)
		if err != nil {
			return err
		}
		if names[i] = in.name; i == 0 {
			first = in
		} else if in.store != first.store {
			return usagef("%s and %s are read as one, and so must both be on disk, on the web or in one bucket", first.label, in.label)
		}
	}
	one := len(names) == 1 && c.isOneFile(ctx, first)
	if one && first.store == nil {
		file, err := first.open(ctx)
		if err == nil {
			defer file.close()
			err = withSuggestion(ctx, file.File, call(file.File))
		}
		return inFile(first.label, err)
	}
	dataset, err := c.dataset(ctx, first.store, names...)
	if err == nil && one { // As on disk, one file takes no columns from its folders.
		dataset, err = pqgpu.OpenFiles(ctx, first.store, []pqgpu.DataFile{{Object: dataset.Files()[0].Object}})
	}
	if err != nil {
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
	if all, unread := schemaOf(ctx, s); unread == nil {
		return fmt.Errorf("%w%s", err, suggestion(unknown.Column, paths(nil, "", all.Fields())))
	}
	return err
}
