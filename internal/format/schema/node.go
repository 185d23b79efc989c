// Package schema maps a Parquet schema to Arrow fields, and says which levels
// of which leaf columns give each field its nulls and lengths.
package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
)

// Tree is the selected part of a file's schema.
type Tree struct {
	Arrow  *arrow.Schema
	Fields []*Node // one for each field of Arrow
	Leaves []*Leaf // in depth-first order of Fields, each column once
}

// Node is one Arrow array. A struct has a child for each field. A list of any
// kind has one child, which for a map is the struct of its entries. Every other
// node has a Leaf and no children, unless it is Derived.
type Node struct {
	Field    arrow.Field
	Children []*Node
	Leaf     *Leaf
	Derived  *Derived // or nil
	Depth    uint8    // how many lists enclose the node
	Def      uint8    // a slot is not null from this definition level up
}

// Child returns the child of a name, or nil.
func (n *Node) Child(name string) *Node {
	if i := slices.IndexFunc(n.Children, func(c *Node) bool { return c.Field.Name == name }); i >= 0 {
		return n.Children[i]
	}
	return nil
}

// At returns the node at the end of a path of names, or nil.
func (t *Tree) At(path []string) *Node {
	node := &Node{Children: t.Fields}
	for i := 0; i < len(path) && node != nil; i++ {
		node = node.Child(path[i])
	}
	return node
}

// With returns a copy of the tree that also has a node of another tree of the file, which is outside lists and which it takes over.
func (t *Tree) With(n *Node) *Tree {
	with := &Tree{Arrow: t.Arrow, Fields: append(slices.Clip(t.Fields), n), Leaves: slices.Clip(t.Leaves)}
	with.adopt(n)
	return with
}

func (t *Tree) adopt(n *Node) {
	if n.Leaf != nil {
		if n.Leaf.Index = slices.IndexFunc(t.Leaves, func(l *Leaf) bool { return l.Column == n.Leaf.Column }); n.Leaf.Index < 0 {
			n.Leaf.Index, t.Leaves = len(t.Leaves), append(t.Leaves, n.Leaf)
		}
	}
	for _, child := range n.Children {
		t.adopt(child)
	}
}

// Leaf is one Parquet column.
type Leaf struct {
	Column   int    // its index in the file
	Index    int    // its index in Tree.Leaves
	Path     string // its dotted path in the file
	Physical parquet.Type
	Width    int // bytes in a PLAIN value; 0 for BOOLEAN and BYTE_ARRAY
	MaxDef   uint8
	Tiers    []Tier // one for each depth from the rows (0) to the leaf
	Views    bool   // its array is one of string or binary views

	WholeUnits bool // an INT96 that its unit would cut short is an error

	// The values are moved to Arrow's calendar, and then widened unless that is nil.
	Calendar Calendar
	Widening *Widening
}

// MaxRep returns the leaf's highest repetition level.
func (l *Leaf) MaxRep() uint8 { return uint8(len(l.Tiers) - 1) }

// Tier describes the slots at one depth of list nesting.
type Tier struct {
	MinDef uint32 // a level has a slot here from this definition level up
	Size   uint32 // the enclosing list's fixed size, or 0
}
