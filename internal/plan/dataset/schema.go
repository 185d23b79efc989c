package dataset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// stored drops the fields that partitions stand for.
func (d *Dataset) stored(fields []arrow.Field) []arrow.Field {
	return slices.DeleteFunc(fields, func(f arrow.Field) bool { return d.isPartition(f.Name) })
}

// schemaOf returns the selected part of the schema of some files. Its metadata
// is the first one's.
func (d *Dataset) schemaOf(files layouts, options schema.Options, merge mergeFunc) (*arrow.Schema, error) {
	names := slices.Concat(options.Columns, options.Also, options.Dictionaries)
	tops := map[string]string{} // the top-level field of each name
	var md *arrow.Metadata
	// A file may have a struct and none of the fields selected in it. So the first
	// pass finds which fields there are, and the second what each file has of them.
	first, twoPasses := merge, options.Columns != nil && len(files.files) > 1
	if twoPasses {
		first = schema.MergeSelections
	}
	fields, err := files.merge(first, func(meta *metadata.FileMetaData) ([]arrow.Field, error) {
		known := schema.Locate(meta, names)
		maps.DeleteFunc(known, func(name, top string) bool { return d.isPartition(name) || d.isPartition(top) })
		maps.Copy(tops, known)
		only := func(names []string) []string {
			return slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, ok := known[name]; return !ok })
		}
		own := options
		own.Columns, own.Also, own.Dictionaries = only(own.Columns), only(own.Also), only(own.Dictionaries)
		tree, err := schema.Build(meta, own)
		if err != nil {
			return nil, err
		}
		if md == nil {
			md = new(tree.Arrow.Metadata())
		}
		return d.stored(tree.Arrow.Fields()), nil
	})
	if err == nil && twoPasses {
		selected := fields
		fields, err = files.merge(merge, func(meta *metadata.FileMetaData) ([]arrow.Field, error) {
			return schema.Within(meta, selected, options)
		})
	}
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if d.isPartition(name) {
			if tops[name] = name; i < len(options.Columns) && slices.Contains(names[:i], name) {
				return nil, fmt.Errorf("column %q is selected twice", name)
			}
		} else if _, ok := tops[name]; !ok {
			return nil, &schema.UnknownError{Name: name, In: "dataset"}
		}
	}
	fields = append(fields, d.partitionFields(options)...)
	if options.Columns != nil {
		rank := map[string]int{}
		for i, name := range slices.Backward(names) {
			rank[tops[name]] = i
		}
		slices.SortStableFunc(fields, func(a, b arrow.Field) int { return rank[a.Name] - rank[b.Name] })
	}
	return arrow.NewSchema(fields, md), nil
}
