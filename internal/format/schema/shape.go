package schema

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// Shape is an Arrow field that someone else has mapped to a file's columns, as
// arrow-go's SchemaManifest does.
type Shape struct {
	Field    arrow.Field
	Children []Shape // as for a Node
	Column   int     // of a leaf
	Def      int     // from this definition level up a slot is valid, or a list has elements
}

// FromShapes returns the tree that reads some fields. Its types are their layouts:
// the same, but with no extension types and with 32-bit dictionary indices.
func FromShapes(file *pqschema.Schema, shapes []Shape) (*Tree, error) {
	b := shapeBuilder{file: file}
	nodes, err := b.nodes(shapes, []Tier{{}})
	if err != nil {
		return nil, err
	}
	return &Tree{Arrow: arrow.NewSchema(fieldsOf(nodes), nil), Fields: nodes, Leaves: b.leaves}, nil
}

// WithChildren returns a struct, list or map type with other fields.
func WithChildren(t arrow.DataType, children []arrow.Field) arrow.DataType {
	switch t := t.(type) {
	case *arrow.MapType:
		entry := children[0].Type.(*arrow.StructType)
		built := arrow.MapOfFields(entry.Field(0), entry.Field(1))
		built.KeysSorted = t.KeysSorted
		return built
	case *arrow.ListType:
		return arrow.ListOfField(children[0])
	case *arrow.LargeListType:
		return arrow.LargeListOfField(children[0])
	case *arrow.FixedSizeListType:
		return arrow.FixedSizeListOfField(t.Len(), children[0])
	}
	return arrow.StructOf(children...)
}

type shapeBuilder struct {
	file   *pqschema.Schema
	leaves []*Leaf
}

func (b *shapeBuilder) nodes(shapes []Shape, tiers []Tier) ([]*Node, error) {
	nodes := make([]*Node, len(shapes))
	for i := range shapes {
		var err error
		if nodes[i], err = b.node(&shapes[i], tiers); err != nil {
			return nil, err
		}
	}
	return nodes, nil
}

func (b *shapeBuilder) node(s *Shape, tiers []Tier) (n *Node, err error) {
	t := Storage(s.Field.Type)
	n = &Node{Field: arrow.Field{Name: s.Field.Name, Nullable: s.Field.Nullable}, Depth: uint8(len(tiers) - 1), Def: uint8(s.Def)}
	if len(s.Children) == 0 {
		n.Leaf, n.Field.Type, err = b.leaf(s, t, tiers)
		return n, err
	}
	if t.ID() != arrow.STRUCT {
		tier := Tier{MinDef: uint32(s.Def)}
		if fixed, ok := t.(*arrow.FixedSizeListType); ok {
			tier.Size = uint32(fixed.Len())
		}
		tiers, n.Def = append(slices.Clip(tiers), tier), n.Def-1
	}
	if n.Children, err = b.nodes(s.Children, tiers); err != nil {
		return nil, err
	}
	if n.Field.Type = WithChildren(t, fieldsOf(n.Children)); t.ID() == arrow.MAP {
		n.Children[0].Field = n.Field.Type.(*arrow.MapType).ElemField()
	}
	return n, nil
}

func (b *shapeBuilder) leaf(s *Shape, t arrow.DataType, tiers []Tier) (*Leaf, arrow.DataType, error) {
	column := b.file.Column(s.Column)
	node := column.SchemaNode().(*pqschema.PrimitiveNode)
	if s.Def != int(column.MaxDefinitionLevel()) || len(tiers)-1 != int(column.MaxRepetitionLevel()) {
		return nil, nil, unsupported(node.Path(), "an Arrow field that is nested otherwise than its column")
	}
	if !holds(node, t) {
		return nil, nil, unsupported(node.Path(), fmt.Sprintf("reading %v as %v", node.PhysicalType(), t))
	}
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		t = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: dictionary.ValueType}
	}
	leaf, err := newLeaf(node, s.Column, len(b.leaves), s.Def, tiers)
	b.leaves = append(b.leaves, leaf)
	return leaf, t, err
}

// holds reports whether a column's values convert to a type. A stored Arrow schema
// can name any type for any column.
func holds(node *pqschema.PrimitiveNode, t arrow.DataType) bool {
	physical, types := node.PhysicalType(), parquet.Types
	switch t := t.(type) {
	case *arrow.NullType:
		return true
	case *arrow.DictionaryType:
		return physical == types.ByteArray && arrow.IsInteger(t.IndexType.ID()) && arrow.IsBaseBinary(t.ValueType.ID())
	case arrow.DecimalType:
		_, ok := node.LogicalType().(pqschema.DecimalLogicalType)
		return ok
	case arrow.FixedWidthDataType:
		switch physical {
		case types.Boolean:
			return t.ID() == arrow.BOOL
		case types.Int32:
			return t.Bytes() > 0 && t.Bytes() <= 4 && t.ID() != arrow.BOOL
		case types.Int96:
			return t.ID() == arrow.TIMESTAMP
		}
		return physical != types.ByteArray && t.Bytes() == plainWidth(node)
	}
	return physical == types.ByteArray && arrow.IsBaseBinary(t.ID())
}
