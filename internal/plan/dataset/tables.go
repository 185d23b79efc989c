package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/prune"
)

// takeTables gives a dataset the schema and the keys of its tables. Where it has several, or other
// files beside them, their schemas merge as those of files do.
func (d *Dataset) takeTables(ctx context.Context, tables []*deltalog.Table) error {
	fields, keys := tables[0].Schema.Fields(), d.Keys()
	for _, t := range tables[1:] {
		var conflict *schema.ConflictError
		if fields, conflict = schema.Merge(fields, t.Schema.Fields()); conflict != nil {
			return fmt.Errorf("the Delta table %s differs from those before it, such as %s: %w", t.Root, tables[0].Root, conflict)
		}
	}
	plain := *d
	if plain.files = slices.DeleteFunc(slices.Clone(d.files), func(f *file) bool { return f.logged != nil }); len(plain.files) > 0 {
		own, err := plain.Schema(ctx)
		if err != nil {
			return err
		}
		var conflict *schema.ConflictError
		if fields, conflict = schema.Merge(fields, plain.stored(own.Fields())); conflict != nil {
			return fmt.Errorf("the Delta table %s differs from the files beside it, such as %s: %w", tables[0].Root, plain.files[0].Name, conflict)
		}
	}
	for _, t := range tables {
		for _, key := range t.Keys {
			keys = append(keys, key.Name)
		}
	}
	d.logged = arrow.NewSchema(schema.Extend(fields, d.partitions), nil)
	d.declared = d.partitions == nil && len(plain.files) == 0
	d.partitions = slices.DeleteFunc(d.logged.Fields(), func(f arrow.Field) bool { return !slices.Contains(keys, f.Name) })
	return nil
}

// skipByLogs leaves out the files whose statistics in their table's log rule out a match. Under a
// caller's schema a name may mean another column, so only footers are believed then.
func (p *Plan) skipByLogs(files []*file) ([]*file, error) {
	q := p.query
	if p.dataset.logged == nil || p.Filter == nil || q.NoStatistics || q.Given.Schema != nil || q.countsRows() {
		return files, nil
	}
	skippers := map[*deltalog.Table]*deltalog.Skipper{}
	for _, f := range files {
		if f.logged != nil && skippers[f.logged.Table] == nil {
			skippers[f.logged.Table] = f.logged.Table.NewSkipper(p.Filter, p.tested.Fields())
		}
	}
	files = slices.Clone(files)
	err := parallel.For(len(files), func(i int) error {
		f := files[i]
		if f.logged == nil {
			return nil
		}
		rest, may := prune.Constants(p.Filter, func(path []string) ([]byte, bool) {
			if _, isKey := f.logged.Values[path[0]]; !isKey {
				return nil, false
			}
			value, ok, err := f.partitionValue(p.tested.Field(p.tested.FieldIndices(path[0])[0]), nil)
			return value, ok && err == nil
		})
		if !may || !skippers[f.logged.Table].MayMatch(f.logged, rest) {
			files[i] = nil
		}
		return nil
	})
	return slices.DeleteFunc(files, func(f *file) bool { return f == nil }), err
}
