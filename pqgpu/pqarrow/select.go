package pqarrow

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// filter reports whether a leaf column is selected.
type filter func(column int) bool

func everyColumn(int) bool { return true }

func keyOf(columns map[int]bool) filter {
	return func(column int) bool {
		_, ok := columns[column]
		return ok
	}
}

func oneOf(columns []int) filter {
	set := make(map[int]bool, len(columns))
	for _, column := range columns {
		set[column] = true
	}
	return keyOf(set)
}

// selectColumns returns the top-level fields that hold some columns, in the order
// first named, without their other columns.
func (fr *FileReader) selectColumns(columns []int) ([]schema.Shape, error) {
	for _, column := range columns {
		if n := fr.rdr.MetaData().NumColumns(); column < 0 || column >= n {
			return nil, fmt.Errorf("%w: invalid column index specified %d out of %d", arrow.ErrIndex, column, n)
		}
	}
	indices, err := fr.Manifest.GetFieldIndices(columns)
	if err != nil {
		return nil, err
	}
	shapes, included := make([]schema.Shape, len(indices)), oneOf(columns)
	for i, index := range indices {
		shapes[i], _ = prune(&fr.Manifest.Fields[index], included)
	}
	return shapes, nil
}

// coverage is how much of a field is selected.
type coverage int

const (
	nothing coverage = iota
	part
	whole
)

// prune returns the selected part of a field. As in arrow-go, a map is read whole even
// if none of it is selected. An extension type is read whole or not at all, since a
// part of its storage means nothing.
func prune(field *SchemaField, included filter) (schema.Shape, coverage) {
	shape := schema.Shape{Field: *field.Field, Column: field.ColIndex, Def: int(field.LevelInfo.DefLevel)}
	t := shape.Field.Type
	if field.IsLeaf() && !included(field.ColIndex) {
		return shape, nothing
	}
	if t.ID() == arrow.MAP {
		included = everyColumn
	}
	covered := whole
	var fields []arrow.Field
	for i := range field.Children {
		child, childCovered := prune(&field.Children[i], included)
		if childCovered != whole {
			covered = part
		}
		if childCovered != nothing {
			shape.Children, fields = append(shape.Children, child), append(fields, child.Field)
		}
	}
	switch {
	case covered == whole:
		return shape, whole
	case len(fields) == 0:
		return shape, nothing
	case t.ID() == arrow.EXTENSION:
		return prune(field, everyColumn)
	}
	shape.Field.Type = schema.WithChildren(t, fields)
	return shape, part
}

// hasDictionary reports whether a field is or holds a dictionary array.
func hasDictionary(node *schema.Node) bool {
	return node.Field.Type.ID() == arrow.DICTIONARY || slices.ContainsFunc(node.Children, hasDictionary)
}

// isRepeated reports whether every column of a field is in a list.
func isRepeated(node *schema.Node) bool {
	if node.Leaf != nil {
		return node.Depth > 0
	}
	return !slices.ContainsFunc(node.Children, func(child *schema.Node) bool { return !isRepeated(child) })
}
