package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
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
	if len(d.partitions) == 0 {
		return d, nil
	}
	layouts, err := footers.layouts(ctx, files)
	if err != nil {
		return nil, err
	}
	layouts.empty = nil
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
	id := predicate.ValueType(key.Type).ID()
	plain := id == arrow.STRING || id == arrow.LARGE_STRING || id == arrow.DATE32 || arrow.IsInteger(id)
	return key.Type.ID() != arrow.EXTENSION && !slices.ContainsFunc(d.files, func(f *file) bool {
		value, ok, _ := f.partitionValue(key, nil)
		return !ok || f.values[key.Name] != nil && (value == nil || !plain)
	})
}

// typedAs returns the dataset with those fields of a caller's schema for partitions that it has keys for.
func (d *Dataset) typedAs(s *arrow.Schema, q *Query) *Dataset {
	typed, m := *d, q.Schema.Matching
	typed.inFiles = map[string]bool{}
	typed.partitions = slices.DeleteFunc(s.Fields(), func(f arrow.Field) bool {
		return q.generates(f.Name) || !slices.ContainsFunc(d.partitions, func(key arrow.Field) bool { return m.Fold(key.Name) == m.Fold(f.Name) })
	})
	return &typed
}

// partitionText returns a file's value of a key, or nil for a null, if it has one.
func (f *file) partitionText(name string, m *schema.Matching) (text *string, ok bool) {
	text, ok = f.values[name]
	if !ok && m != nil && m.IgnoreCase {
		for _, key := range slices.Sorted(maps.Keys(f.values)) {
			if m.Fold(key) == m.Fold(name) {
				text, ok = f.values[key], true
			}
		}
	}
	return text, ok
}

// partitionValue is partitionText as a value of a field.
func (f *file) partitionValue(field arrow.Field, m *schema.Matching) (value []byte, ok bool, err error) {
	text, ok := f.partitionText(field.Name, m)
	if text == nil {
		return nil, ok, nil
	}
	if value, err = predicate.ParseValue(*text, field.Type); err != nil {
		err = fmt.Errorf("the partition value of column %q: %w", field.Name, err)
	}
	return value, true, err
}
