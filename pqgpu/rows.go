package pqgpu

import (
	"cmp"
	"context"
	"iter"
	"reflect"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/read/gostruct"
)

// rowsMemory is enough to stay ahead of a loop over rows, which is one goroutine.
// A distant store's bytes must also be on their way for some round trips.
const rowsMemory, farRowsMemory = 32 << 20, 512 << 20

// Rows reads rows as values of a struct type T, or of a pointer to one, and reads only the columns
// that T has fields for. If T is map[string]any or any, each row is a map of all columns.
// An error comes last, with a zero T. Values stay valid for good, and
// leaving the loop ends the read. Unless an option changes it, the memory limit is 32 MiB, or 512 MiB for a distant store.
//
// A field takes the column that its `parquet:"name"` tag or else its name gives, in any case if
// none has that very name, and tags mean what they do in parquet-go. A null is nil in a pointer,
// slice or map, not Valid in the Null types of database/sql, and zero in anything else. A field
// that cannot take its column's type is an error before the first row, and so is one without a
// column, unless it can show a null, is tagged optional or is left out by [WithColumns]. A number
// that does not fit is an error at its row. A partition's value fills any type that its text spells.
// docs/structs.md lists the types.
func Rows[T any](ctx context.Context, source Source, options ...ReadOption) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := readRows(ctx, source, options, yield); err != nil {
			yield(*new(T), err)
		}
	}
}

func readRows[T any](ctx context.Context, source Source, options []ReadOption, yield func(T, error) bool) error {
	// No record outlives its rows, so none need wait for the collector.
	defaults := func(s *readSettings) {
		if s.memory, s.allocator = rowsMemory, hostmem.Pooled; source.mayBeFar() {
			s.memory = farRowsMemory
		}
		if !source.isSplit() {
			s.query.Schema.WideInt96, s.query.Choose, s.query.Chooser = true, columnsFor[T](source), reflect.TypeFor[T]()
		}
	}
	reader, err := source.Records(ctx, append([]ReadOption{defaults}, options...)...)
	if err != nil {
		return err
	}
	defer reader.Release()
	plan := gostruct.Take[T](source.structPlans(), reader.Schema())
	if plan == nil {
		if plan, err = gostruct.NewPlan[T](reader.Schema(), source.keys(), !source.isSplit()); err != nil {
			return planError(err)
		}
	}
	defer plan.Return(source.structPlans())
	for reader.Next() {
		for rows, err := range plan.Rows(reader.RecordBatch()) {
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return planError(err)
			}
			for i := range rows {
				if !yield(rows[i], nil) {
					return nil
				}
			}
		}
	}
	return reader.Err()
}

// columnsFor returns a function that checks a type against all of a source's fields, and names those that it takes.
// If columns are named already, the type need fit only those, which is checked once the read has its schema.
func columnsFor[T any](source Source) func(*arrow.Schema, bool) (dataset.Choice, error) {
	return func(all *arrow.Schema, named bool) (choice dataset.Choice, err error) {
		plan, err := gostruct.NewPlan[T](all, source.keys(), named)
		if plan != nil {
			choice = dataset.Choice{Columns: plan.Columns, Counted: plan.Counted}
		}
		if named {
			return choice, nil
		}
		return choice, err
	}
}
