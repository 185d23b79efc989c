package dataset

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// input is a file as one read sees it.
type input struct {
	plan.File
	file   *file                    // or nil outside a dataset
	values map[string]scalar.Scalar // of the partitions that it does not store
	rest   *predicate.Bound         // of the filter, once the file's constants are settled
}

// fitting is how all files of one schema give the fields of a read.
type fitting struct {
	tree    *schema.Tree
	origins []schema.Origin
}

// inputs returns how each of some open files gives batches of a schema.
func (d *Dataset) inputs(files []*file, decoded *arrow.Schema, options schema.Options) ([]*input, error) {
	fittings := map[schema.Identity]*fitting{}
	inputs := make([]*input, len(files))
	for i, f := range files {
		id := schema.Identify(f.meta())
		var err error
		if fittings[id] == nil {
			tree, origins, err := schema.Fit(f.meta(), decoded.Fields(), options)
			if err != nil {
				return nil, f.blame(err)
			}
			fittings[id] = &fitting{tree, origins}
		}
		fit := fittings[id]
		target, values := &schema.Target{Schema: decoded, Origins: fit.origins}, d.scalars(f, decoded)
		maps.DeleteFunc(values, func(key string, _ scalar.Scalar) bool { return !lacks(fit.origins, []string{key}) })
		if target.Constants, err = f.constants(target, values); err != nil {
			return nil, f.blame(err)
		}
		inputs[i] = &input{file: f, values: values, File: plan.File{Source: &f.source, Footer: f.footer.Load(), Tree: fit.tree, Target: target}}
	}
	return inputs, nil
}

// constants returns the file's partition values as a target has them.
func (f *file) constants(target *schema.Target, values map[string]scalar.Scalar) (constants map[int][]byte, err error) {
	for _, key := range slices.Sorted(maps.Keys(f.values)) {
		text, indices := f.values[key], target.Schema.FieldIndices(key)
		if store.IsNull(text) || len(indices) == 0 || target.Origins[indices[0]].Node >= 0 {
			continue
		}
		value, ok := values[key].(interface{ Data() []byte })
		if !ok {
			return nil, fmt.Errorf("column %q has the value %q in the file's path, but other files store it, as %v",
				key, *text, target.Schema.Field(indices[0]).Type)
		}
		if constants == nil {
			constants = map[int][]byte{}
		}
		constants[indices[0]] = append([]byte{}, value.Data()...)
	}
	return constants, nil
}

// scalars returns what some tests find the same in each row: partition values, and nulls
// for the fields that the file lacks.
func (in *input) scalars(tests []*predicate.Test) map[string]scalar.Scalar {
	if in.file == nil {
		return nil
	}
	values := maps.Clone(in.values)
	for _, test := range tests {
		name := strings.Join(test.Path, ".")
		if _, ok := values[name]; !ok && lacks(in.Target.Origins, test.Path) {
			values[name] = nil
		}
	}
	return values
}

func lacks(origins []schema.Origin, path []string) bool {
	i := slices.IndexFunc(origins, func(o schema.Origin) bool { return o.Field.Name == path[0] })
	return i >= 0 && (origins[i].Node < 0 || len(path) > 1 && lacks(origins[i].Children, path[1:]))
}
