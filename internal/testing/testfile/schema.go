package testfile

import (
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"
)

// Node is a schema element and its children. Nothing checks that it is valid.
type Node struct {
	Element  Struct
	Children []Node
}

// Required returns a leaf without nulls.
func Required(name string, typ parquet.Type) Node {
	return Group(name, parquet.Repetitions.Required).With(NodeType, int(typ))
}

// Optional returns a leaf that may be null.
func Optional(name string, typ parquet.Type) Node {
	return Group(name, parquet.Repetitions.Optional).With(NodeType, int(typ))
}

// Repeated returns a repeated leaf.
func Repeated(name string, typ parquet.Type) Node {
	return Group(name, parquet.Repetitions.Repeated).With(NodeType, int(typ))
}

// Group returns a group without an annotation.
func Group(name string, repetition parquet.Repetition, children ...Node) Node {
	element := Struct{NodeName: name, NodeRepetition: int(repetition)}
	if len(children) > 0 {
		element[NodeChildren] = len(children)
	}
	return Node{element, children}
}

// ListOf returns a list in the standard form of three levels.
func ListOf(name string, repetition parquet.Repetition, element Node) Node {
	entries := Group("list", parquet.Repetitions.Repeated, element)
	return Group(name, repetition, entries).Converted(schema.ConvertedTypes.List)
}

// MapOf returns a map whose entries have the given key and, usually, value.
func MapOf(name string, repetition parquet.Repetition, keyAndValue ...Node) Node {
	entries := Group("key_value", parquet.Repetitions.Repeated, keyAndValue...)
	return Group(name, repetition, entries).Converted(schema.ConvertedTypes.Map)
}

// With returns a copy of the node with a field set, such as NodeLength.
func (n Node) With(id int16, value any) Node {
	n.Element = maps.Clone(n.Element)
	n.Element[id] = value
	return n
}

// Converted returns a copy of the node with a legacy annotation.
func (n Node) Converted(typ schema.ConvertedType) Node { return n.With(NodeConverted, int(typ)) }

// Logical returns a copy of the node with a member of the LogicalType union.
// STRING is Logical(1, nil), and DECIMAL(9, 2) is Logical(5, Struct{1: 2, 2: 9}).
func (n Node) Logical(member int16, parameters Struct) Node {
	return n.With(NodeLogical, Struct{member: parameters})
}

// leaf is what a chunk's metadata repeats from the schema.
type leaf struct {
	typ  any
	path List
}

// flatten returns the elements of nodes in depth-first order, and their leaves.
func flatten(nodes []Node, parent List) (elements List, leaves []leaf) {
	for _, n := range nodes {
		path := append(slices.Clone(parent), n.Element[NodeName])
		if typ, ok := n.Element[NodeType]; ok && len(n.Children) == 0 {
			leaves = append(leaves, leaf{typ, path})
		}
		below, belowLeaves := flatten(n.Children, path)
		elements = append(append(elements, maps.Clone(n.Element)), below...)
		leaves = append(leaves, belowLeaves...)
	}
	return elements, leaves
}
