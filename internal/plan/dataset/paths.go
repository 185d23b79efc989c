package dataset

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/footer"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// This file is about the columns that a read generates from paths into VARIANT values.

func (q *Query) checkPaths() error {
	for i, path := range q.Paths {
		if err := path.Check(); err != nil {
			return err
		}
		if q.pathIndex(path.Text) < i || path.Text == q.Positions || path.Text == q.FileNames {
			return fmt.Errorf("the path %q is given twice", path.Text)
		}
	}
	return nil
}

func (q *Query) pathIndex(name string) int {
	return slices.IndexFunc(q.Paths, func(path predicate.PathColumn) bool { return path.Text == name })
}

func (q *Query) pathFields() (fields []arrow.Field) {
	for _, path := range q.Paths {
		fields = append(fields, arrow.Field{Name: path.Text, Type: path.Type, Nullable: true})
	}
	return fields
}

// pathRoots returns the names that the paths need.
func (q *Query) pathRoots() (names []string) {
	for _, path := range q.Paths {
		names = append(names, path.Root())
	}
	return names
}

// pathsKey returns text that is the same for queries of the same paths.
func (q *Query) pathsKey() (key string) {
	for _, path := range q.Paths {
		key += fmt.Sprintf("%q %v %v %t;", path.Text, path.Type, schema.Storage(path.Type), q.StrictPaths)
	}
	return key
}

// withPathTypes returns a schema in which the paths have the very types that they were given.
func (q *Query) withPathTypes(s *arrow.Schema) *arrow.Schema {
	if q.Paths == nil {
		return s
	}
	fields := s.Fields()
	for i := range fields {
		if path := q.pathIndex(fields[i].Name); path >= 0 {
			fields[i].Type = q.Paths[path].Type
		}
	}
	return arrow.NewSchema(fields, new(s.Metadata()))
}

func (q *Query) withoutPaths(s *arrow.Schema) *arrow.Schema {
	if q.Paths == nil {
		return s
	}
	return arrow.NewSchema(slices.DeleteFunc(s.Fields(), func(f arrow.Field) bool { return q.pathIndex(f.Name) >= 0 }), nil)
}

func (p *Plan) bindPaths() (err error) {
	q := p.query
	for _, path := range q.Paths {
		if len(p.decoded.FieldIndices(path.Text)) > 1 {
			return fmt.Errorf("there is a column %q already: put a part of the path in double quotes", path.Text)
		}
	}
	if q.Paths != nil {
		p.paths, err = predicate.BindPaths(q.Paths, q.StrictPaths, p.storedPart(p.decoded))
	}
	return err
}

// storedPart returns a schema without the generated columns.
func (p *Plan) storedPart(s *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(slices.DeleteFunc(s.Fields(), func(f arrow.Field) bool { return p.query.generates(f.Name) }), nil)
}

// withPaths gives a file's tree the nodes of those of some origins that are paths, and sets those origins.
func (p *Plan) withPaths(f *footer.File, mapping *schema.Mapping, tree *schema.Tree, origins []schema.Origin) (*schema.Tree, []schema.Origin, error) {
	if !slices.ContainsFunc(origins, func(o schema.Origin) bool { return p.query.pathIndex(o.Field.Name) >= 0 }) {
		return tree, origins, nil
	}
	options := p.query.Schema
	options.Mapping = mapping
	all, _, err := schema.Fit(f.Meta, p.paths.Fields(p.storedPart(p.decoded)), options, nil)
	if err != nil {
		return nil, nil, err
	}
	for i := range origins {
		if path := p.query.pathIndex(origins[i].Field.Name); path >= 0 {
			if node := all.At(p.paths.Operands[path].Test.Path); node != nil {
				origins[i].Node, tree = len(tree.Fields), tree.With(node)
			}
		}
	}
	return tree, origins, nil
}
