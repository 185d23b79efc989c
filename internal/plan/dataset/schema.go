package dataset

import (
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// layouts returns the first file of each schema. Most datasets have only one, so work
// on schemas does not grow with the files.
func layouts(files []*file) (first []*file) {
	seen := map[schema.Identity]bool{}
	for _, f := range files {
		if id := schema.Identify(f.meta()); !seen[id] {
			first, seen[id] = append(first, f), true
		}
	}
	return first
}

func (f *file) meta() *metadata.FileMetaData { return f.footer.Load().Meta }

// stored drops the fields that partitions stand for.
func (d *Dataset) stored(fields []arrow.Field) []arrow.Field {
	return slices.DeleteFunc(fields, func(f arrow.Field) bool { return d.isPartition(f.Name) })
}

// schemaOf returns the selected part of the schema of some open files. Its metadata
// is the first one's.
func (d *Dataset) schemaOf(files []*file, options schema.Options) (*arrow.Schema, error) {
	names := slices.Concat(options.Columns, options.Also, options.Dictionaries)
	tops := map[string]string{} // the top-level field of each name
	var md *arrow.Metadata
	// A file may have a struct and none of the fields selected in it. So the first
	// pass finds which fields there are, and the second what each file has of them.
	first, twoPasses := schema.Merge, options.Columns != nil && len(files) > 1
	if twoPasses {
		first = schema.MergeSelections
	}
	fields, err := merge(files, first, func(f *file) ([]arrow.Field, error) {
		known := schema.Locate(f.meta(), names)
		maps.DeleteFunc(known, func(name, top string) bool { return d.isPartition(name) || d.isPartition(top) })
		maps.Copy(tops, known)
		only := func(names []string) []string {
			return slices.DeleteFunc(slices.Clone(names), func(name string) bool { _, ok := known[name]; return !ok })
		}
		own := options
		own.Columns, own.Also, own.Dictionaries = only(own.Columns), only(own.Also), only(own.Dictionaries)
		tree, err := schema.Build(f.meta(), own)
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
		fields, err = merge(files, schema.Merge, func(f *file) ([]arrow.Field, error) {
			return schema.Within(f.meta(), selected, options)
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
			return nil, unknownError(name)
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

// checkCase refuses a field that some files spell in another case, which would be null in
// their rows. If one file has both spellings, they are two fields.
func checkCase(files []*file, fields []arrow.Field) error {
	having := func(names ...string) int {
		return slices.IndexFunc(files, func(f *file) bool { return len(schema.Locate(f.meta(), names)) == len(names) })
	}
	if len(files) == 1 {
		return nil
	}
	for _, f := range files {
		for _, r := range schema.Respellings(f.meta(), fields) {
			if first := having(r.Wanted); first >= 0 && having(r.Wanted, r.Has) < 0 {
				return fmt.Errorf("column %q in %s and %q in %s differ only in case", r.Wanted, files[first].Name, r.Has, f.Name)
			}
		}
	}
	return nil
}

type mergeFunc func(first, second []arrow.Field) ([]arrow.Field, *schema.ConflictError)

// merge merges the fields of each file.
func merge(files []*file, both mergeFunc, fieldsOf func(*file) ([]arrow.Field, error)) (merged []arrow.Field, err error) {
	own := make([][]arrow.Field, len(files))
	for i, f := range files {
		if own[i], err = fieldsOf(f); err != nil {
			return nil, f.blame(err)
		}
		if i == 0 {
			merged = own[0]
			continue
		}
		var conflict *schema.ConflictError
		if merged, conflict = both(merged, own[i]); conflict == nil {
			continue
		}
		for j := range i {
			if _, c := both(own[j], own[i]); c != nil {
				return nil, fmt.Errorf("column %q is %s in %s, and %s in %s", c.Path, c.First, files[j].Name, c.Second, f.Name)
			}
		}
		return nil, f.blame(conflict)
	}
	return merged, nil
}
