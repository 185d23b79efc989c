package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/scalar"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// input is a file as one read sees it.
type input struct {
	plan.File
	file     *file // or nil outside a dataset
	ruledOut bool  // by its constants
}

// fitting is how all files of one schema give the fields of a read, and those that its filter tests.
type fitting struct {
	tree                   *schema.Tree
	tested                 *plan.Columns
	origins, testedOrigins []schema.Origin
}

// mostFittings bounds those that a plan keeps. Most datasets need one, and some one for each file.
const mostFittings = 8

// inputs returns how each of some files gives the plan's batches.
func (p *Plan) inputs(ctx context.Context, files []*file) (map[*file]*input, error) {
	inputs := make(map[*file]*input, len(files))
	if len(files) == 0 {
		return inputs, nil
	}
	return inputs, p.footers.each(ctx, files, func(f *file, read *footer.File) (err error) {
		if inputs[f], err = p.input(f, read); err != nil {
			return f.blame(err)
		}
		return nil
	})
}

func (p *Plan) input(f *file, read *footer.File) (in *input, err error) {
	id := f.summary.Load().identity
	fit := p.fittings[id]
	if fit == nil {
		if p.fittings == nil || len(p.fittings) == mostFittings {
			p.fittings = map[schema.Identity]*fitting{}
		}
		fit = new(fitting)
		if fit.tree, fit.origins, err = schema.Fit(read.Meta, p.output.Fields(), p.query.Schema); err != nil {
			return nil, err
		}
		if p.query.Views {
			fit.tree, fit.origins = fit.tree.WithViews(fit.origins)
		}
		if err := p.fitFilter(fit, read); err != nil {
			return nil, err
		}
		p.fittings[id] = fit
	}
	in = &input{file: f, File: plan.File{Source: &f.source, Footer: read, Tree: fit.tree}}
	if in.Target, _, err = p.target(f, p.output, fit.origins); err != nil {
		return nil, err
	}
	in.Target.Schema = p.schema
	return in, p.settle(in, fit)
}

// target returns how a file, which is nil outside a dataset, gives some fields. It also returns
// the values of the partitions among them that the file does not store.
func (p *Plan) target(f *file, s *arrow.Schema, origins []schema.Origin) (target *schema.Target, values map[string]scalar.Scalar, err error) {
	target, values = &schema.Target{Schema: s, Origins: origins}, map[string]scalar.Scalar{}
	if f != nil {
		maps.Copy(values, p.dataset.scalars(f, s))
		maps.DeleteFunc(values, func(key string, _ scalar.Scalar) bool { return !lacks(origins, []string{key}) })
		target.Constants, err = f.constants(target, values)
	}
	return target, values, err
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

func lacks(origins []schema.Origin, path []string) bool {
	i := slices.IndexFunc(origins, func(o schema.Origin) bool { return o.Field.Name == path[0] })
	return i >= 0 && (origins[i].Node < 0 || len(path) > 1 && lacks(origins[i].Children, path[1:]))
}
