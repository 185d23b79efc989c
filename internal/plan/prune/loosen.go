package prune

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// Loosen returns a filter whose tests are all of leaves of a tree, as the rest of this package takes them. A test
// of a leaf in a list holds if any of a row's elements passes it. The result holds for every row that the filter does.
func Loosen(b *predicate.Bound, tree *schema.Tree) *predicate.Bound { return loosen(b, tree, nil) }

// loosen takes the path of the element that the filter's own paths count from.
func loosen(b *predicate.Bound, tree *schema.Tree, from []string) *predicate.Bound {
	if b.Test == nil {
		loose := &predicate.Bound{Any: b.Any, Operands: make([]*predicate.Bound, len(b.Operands))}
		for i, operand := range b.Operands {
			loose.Operands[i] = loosen(operand, tree, from)
		}
		return loose
	}
	t, path := b.Test, slices.Concat(from, b.Test.Path)
	switch node, e := tree.At(path), t.Elements; {
	case node == nil || t.Length || e != nil && (e.None || t.Null || len(node.Children) != 1):
		return predicate.Constant(true)
	case e != nil:
		element := append(slices.Clip(path), node.Children[0].Field.Name)
		loose := &predicate.Bound{Operands: []*predicate.Bound{loosen(e.Where, tree, element)}}
		if e.Last != nil {
			loose.Operands = append(loose.Operands, loosen(e.Last, tree, element))
		}
		return loose
	case node.Derived != nil:
		return loosenPath(t, node, path)
	case from == nil:
		return b
	}
	return at(t, path)
}

func at(t *predicate.Test, path []string) *predicate.Bound {
	moved := new(*t)
	moved.Path = path
	return &predicate.Bound{Test: moved}
}

// loosenPath takes a test of a value in a VARIANT. A row can pass by its typed_value, or by having a
// value, of which statistics say nothing else (VariantShredding.md, "Data Skipping").
func loosenPath(t *predicate.Test, node *schema.Node, path []string) *predicate.Bound {
	if t.Null || node.Derived.Rebuild || node.Derived.Strict {
		return predicate.Constant(true)
	}
	either := &predicate.Bound{Any: true}
	for _, column := range node.Children {
		name, own := column.Field.Name, &predicate.Test{Values: predicate.Set{Lowest: true}}
		kind, _ := variant.Shredded(column.Field.Type)
		switch {
		case name == schema.VariantMetadata, name == schema.VariantTyped && kind != variant.Unknown && !node.Derived.Takes.Has(kind):
			continue
		case name == schema.VariantValue:
		case arrow.TypeEqual(column.Field.Type, node.Field.Type):
			own = t
		case t.On(column.Field.Type) != nil:
			own = t.On(column.Field.Type)
		}
		either.Operands = append(either.Operands, at(own, append(slices.Clip(path), name)))
	}
	return either
}
