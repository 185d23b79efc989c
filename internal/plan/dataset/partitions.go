package dataset

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/scalar"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

func (d *Dataset) isPartition(name string) bool {
	return slices.ContainsFunc(d.partitions, func(f arrow.Field) bool { return f.Name == name })
}

// partitionFields returns the selected partition columns, with the types asked for.
func (d *Dataset) partitionFields(options schema.Options) (fields []arrow.Field) {
	for _, f := range d.partitions {
		if options.Columns != nil && !slices.Contains(options.Columns, f.Name) && !slices.Contains(options.Also, f.Name) {
			continue
		}
		if options.LargeOffsets && f.Type.ID() == arrow.STRING {
			f.Type = arrow.BinaryTypes.LargeString
		}
		if slices.Contains(options.Dictionaries, f.Name) && f.Type.ID() != arrow.NULL {
			f.Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: f.Type}
		}
		fields = append(fields, f)
	}
	return fields
}

// typedBy returns the dataset as some files show it to be, which is d if they
// show nothing new. Some writers, such as Polars, store the keys in the files too, and
// they then have the last word. A key stays a partition, for the files that lack it, only
// if all folders give its stored type.
func (d *Dataset) typedBy(ctx context.Context, footers reading, files []*file) (*Dataset, error) {
	layouts, err := footers.layouts(ctx, files)
	if err != nil {
		return nil, err
	}
	typed := *d
	typed.partitions, typed.inFiles = nil, map[string]bool{}
	maps.Copy(typed.inFiles, d.inFiles)
	for _, key := range d.partitions {
		if t, ok := storedType(layouts, key.Name); ok && !d.inFiles[key.Name] {
			if key.Type, typed.inFiles[key.Name] = t, true; t == nil || !d.foldersGive(key) {
				continue
			}
		}
		typed.partitions = append(typed.partitions, key)
	}
	if len(typed.inFiles) == len(d.inFiles) {
		return d, nil
	}
	return &typed, nil
}

// storedType reports whether some files have values of a top-level column. Its type
// is nil unless they agree on it.
func storedType(files layouts, name string) (_ arrow.DataType, ok bool) {
	options := Everything().Schema
	options.Columns = []string{name}
	fields, err := files.merge(schema.Merge, func(meta *metadata.FileMetaData) ([]arrow.Field, error) {
		if top, ok := schema.Locate(meta, options.Columns)[name]; !ok || top != name {
			return nil, nil
		}
		tree, err := schema.Build(meta, options)
		if err != nil {
			return nil, err
		}
		return tree.Arrow.Fields(), nil
	})
	switch {
	case err != nil || len(fields) > 1:
		return nil, true // A read of the column says what is wrong with it.
	case len(fields) == 0 || fields[0].Type.ID() == arrow.NULL:
		return nil, false
	}
	return fields[0].Type, true
}

// foldersGive reports whether each file's path has a value of a field, beyond doubt.
func (d *Dataset) foldersGive(key arrow.Field) bool {
	return key.Type.ID() != arrow.EXTENSION && !slices.ContainsFunc(d.files, func(f *file) bool {
		text, ok := f.values[key.Name]
		return !ok || text != nil && scalarOf(text, key.Type) == nil
	})
}

// scalars returns the values that a file's path gives to the partitions among some fields.
func (d *Dataset) scalars(f *file, fields *arrow.Schema) map[string]scalar.Scalar {
	values := map[string]scalar.Scalar{}
	for key, text := range f.values {
		if indices := fields.FieldIndices(key); len(indices) > 0 && d.isPartition(key) {
			values[key] = scalarOf(text, fields.Field(indices[0]).Type)
		}
	}
	return values
}

// scalarOf returns a partition value, or nil if it is null or not of the type.
func scalarOf(text *string, t arrow.DataType) scalar.Scalar {
	if store.IsNull(text) {
		return nil
	}
	var value scalar.Scalar
	var err error
	t = predicate.ValueType(t)
	switch bits := 8 * predicate.DomainOf(t).Width; {
	case t.ID() == arrow.STRING, t.ID() == arrow.LARGE_STRING:
		value = scalar.NewStringScalar(*text)
	case t.ID() == arrow.DATE32:
		var day time.Time
		day, err = time.Parse(time.DateOnly, *text)
		value = scalar.NewDate32Scalar(arrow.Date32FromTime(day))
	case arrow.IsSignedInteger(t.ID()):
		var n int64
		if n, err = strconv.ParseInt(*text, 10, bits); err == nil {
			value, err = scalar.MakeIntegerScalar(n, bits)
		}
	case arrow.IsUnsignedInteger(t.ID()):
		var n uint64
		if n, err = strconv.ParseUint(*text, 10, bits); err == nil {
			value, err = scalar.MakeUnsignedIntegerScalar(n, bits)
		}
	}
	if err != nil {
		return nil
	}
	return value
}
