// Package columns reads a list of columns as the command line, C and Python give it.
package columns

import (
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/pqgpu"
)

// Options returns those that select some columns, which may be typed paths into a VARIANT, such as
// event.user.id::int64. Nil stands for all columns.
func Options(texts []string) (options []pqgpu.ReadOption, _ error) {
	if texts == nil {
		return nil, nil
	}
	names := make([]string, len(texts))
	for i, text := range texts {
		c, err := predicate.ParseColumn(text)
		if err != nil {
			return nil, err
		}
		if names[i] = c.Text; c.Type != nil {
			options = append(options, pqgpu.WithVariantPath(c.Text, c.Type))
		}
	}
	return append(options, pqgpu.WithColumns(names...)), nil
}
