package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// input is a file as one read sees it.
type input struct {
	plan.File
	values map[string]scalar.Scalar // of the partitions that it does not store
	rest   *predicate.Bound         // of the filter, once the file's constants are settled
}

// fitting is how all files of one schema give the fields of a read.
type fitting struct {
	tree    *schema.Tree
	origins []schema.Origin
}

// mostFittings bounds those that a plan keeps. Most datasets need one, and some one for each file.
const mostFittings = 8

// inputs returns how each of some files gives the plan's batches.
func (p *Plan) inputs(ctx context.Context, files []*file) (map[*file]*input, error) {
	inputs := make(map[*file]*input, len(files))
	if len(files) == 0 {
		return inputs, nil
	}
	fields := p.decoded.Fields()
	return inputs, p.footers.each(ctx, files, func(f *file, read *footer.File) (err error) {
		id := f.summary.Load().identity
		if p.fittings[id] == nil {
			if p.fittings == nil || len(p.fittings) == mostFittings {
				p.fittings = map[schema.Identity]*fitting{}
			}
			tree, origins, err := schema.Fit(read.Meta, fields, p.query.Schema)
			if err != nil {
				return f.blame(err)
			}
			p.fittings[id] = &fitting{tree, origins}
		}
		fit := p.fittings[id]
		target, values := &schema.Target{Schema: p.decoded, Origins: fit.origins}, p.dataset.scalars(f, p.decoded)
		maps.DeleteFunc(values, func(key string, _ scalar.Scalar) bool { return !lacks(fit.origins, []string{key}) })
		if target.Constants, err = f.constants(target, values); err != nil {
			return f.blame(err)
		}
		inputs[f] = &input{values: values, File: plan.File{Source: &f.source, Footer: read, Tree: fit.tree, Target: target}}
		p.settle(inputs[f])
		return nil
	})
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
	if in.Target == nil {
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
