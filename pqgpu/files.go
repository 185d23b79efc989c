package pqgpu

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/plan/dataset"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// DataFile is a file of a [Dataset].
type DataFile struct {
	Object
	// Partition holds, by column, the value that all of the file's rows have. A filter that it
	// fails saves opening the file, and it stands in for a column that the file does not store.
	// If the file does store the column, the two must agree.
	//
	// A value is nil for a null, an arrow.Date32, or of a type of [filter.Value]. It must be one
	// that its column's type holds, or a string that spells one. Without [WithSchema] the first
	// value of a key gives that type: int64, float64, bool, string, binary, date32, a UTC
	// timestamp in microseconds, or a duration in nanoseconds.
	Partition map[string]any
}

// OpenFiles returns the dataset of files that the caller knows, as from a table's log, in the
// order given. It asks the store nothing, and takes nothing from the names of folders. There may
// be no files. One whose Version is empty is only checked to have its Size.
func OpenFiles(ctx context.Context, source Store, files []DataFile, options ...OpenOption) (*Dataset, error) {
	d, settings, err := newDataset(ctx, source, options, false)
	if err != nil {
		return nil, err
	}
	objects, values := make([]store.Object, len(files)), make([]store.Values, len(files))
	var keys []arrow.Field
	for i, f := range files {
		if f.Size <= 0 {
			return nil, fmt.Errorf("the size of %s is given as %d", f.Name, f.Size)
		}
		objects[i], values[i] = store.Object(f.Object), make(store.Values, len(f.Partition))
		for _, key := range f.keys() {
			var t arrow.DataType
			if values[i][key], t, err = textOf(f.Partition[key]); err != nil {
				return nil, fmt.Errorf("the partition value of column %q in %s: %w", key, f.Name, err)
			}
			if k := slices.IndexFunc(keys, func(f arrow.Field) bool { return f.Name == key }); k < 0 {
				keys = append(keys, arrow.Field{Name: key, Type: t, Nullable: true})
			} else if keys[k].Type == arrow.Null {
				keys[k].Type = t
			}
		}
	}
	d.files, d.declared = dataset.Declare(settings.connect(source), objects, keys, values, settings.footers(source)), new(cloneFiles(files))
	return d, nil
}

// keys returns those of the partition in the order of the folders that are named for them, and then of their names.
func (f *DataFile) keys() []string {
	place := func(key string) uint { return uint(strings.Index("/"+f.Name, "/"+key+"=")) }
	return slices.SortedFunc(maps.Keys(f.Partition), func(a, b string) int { return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(a, b)) })
}

// Files returns the dataset's files in order, as [OpenFiles] takes them. Folders give partition
// values of int64 or string, and a table or a split gives strings. A table's files alone are not
// the table: its log may also rename their columns and delete their rows.
func (d *Dataset) Files() []DataFile {
	if d.declared != nil {
		return cloneFiles(*d.declared)
	}
	var files []DataFile
	for object, partition := range d.files.Files {
		files = append(files, DataFile{Object(object), partition})
	}
	return files
}

func cloneFiles(files []DataFile) []DataFile {
	files = slices.Clone(files)
	for i := range files {
		files[i].Partition = maps.Clone(files[i].Partition)
	}
	return files
}

// textOf returns text that spells a value exactly, or nil for a null, and the type that the value suggests.
func textOf(value any) (*string, arrow.DataType, error) {
	literal, ok := syntax.LiteralOf(value)
	switch v := value.(type) {
	case nil:
		return nil, arrow.Null, nil
	case arrow.Date32:
		return new(v.FormattedString()), arrow.FixedWidthTypes.Date32, nil
	case arrow.Timestamp, arrow.Date64, arrow.Time32, arrow.Time64, arrow.Duration:
		return nil, nil, fmt.Errorf("an %T does not say its unit: give a time.Time or a time.Duration", value)
	case filter.Number:
		if strings.ContainsAny(string(v), ".eE") {
			return new(string(v)), arrow.PrimitiveTypes.Float64, nil
		}
		return new(string(v)), arrow.PrimitiveTypes.Int64, nil
	case time.Time:
		return &literal.Text, arrow.FixedWidthTypes.Timestamp_us, nil
	case time.Duration:
		return &literal.Text, arrow.FixedWidthTypes.Duration_ns, nil
	}
	switch v := reflect.ValueOf(value); {
	case !ok:
		return nil, nil, fmt.Errorf("a %T is not a value that a column can be given", value)
	case v.CanFloat(): // The shortest text of a float32 is another float64.
		return new(strconv.FormatFloat(v.Float(), 'g', -1, 64)), arrow.PrimitiveTypes.Float64, nil
	case literal.Kind == syntax.Number:
		return &literal.Text, arrow.PrimitiveTypes.Int64, nil
	case literal.Kind == syntax.Bool:
		return &literal.Text, arrow.FixedWidthTypes.Boolean, nil
	case v.Kind() == reflect.String:
		return &literal.Text, arrow.BinaryTypes.String, nil
	}
	return &literal.Text, arrow.BinaryTypes.Binary, nil
}
