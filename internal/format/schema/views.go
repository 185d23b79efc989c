package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// WithViews returns a schema whose strings and binaries are views, at any depth. Dictionaries
// and extension types stay as they are.
func WithViews(s *arrow.Schema) *arrow.Schema {
	return arrow.NewSchema(viewFields(s.Fields()), new(s.Metadata()))
}

func viewFields(fields []arrow.Field) []arrow.Field {
	for i := range fields {
		fields[i].Type = viewType(fields[i].Type)
	}
	return fields
}

func viewType(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.STRING, arrow.LARGE_STRING:
		return arrow.BinaryTypes.StringView
	case arrow.BINARY, arrow.LARGE_BINARY:
		return arrow.BinaryTypes.BinaryView
	case arrow.STRUCT, arrow.LIST, arrow.LARGE_LIST, arrow.FIXED_SIZE_LIST, arrow.MAP:
		viewed := WithChildren(t, viewFields(slices.Clone(Children(t))))
		if m, ok := viewed.(*arrow.MapType); ok {
			m.KeysSorted = t.(*arrow.MapType).KeysSorted
		}
		return viewed
	}
	return t
}

// IsView reports whether a type is that of string or binary views.
func IsView(t arrow.DataType) bool { return t.ID() == arrow.STRING_VIEW || t.ID() == arrow.BINARY_VIEW }

// Origins returns those of the tree's own fields.
func (t *Tree) Origins() []Origin { return ownOrigins(t.Fields) }

func ownOrigins(nodes []*Node) (origins []Origin) {
	for i, node := range nodes {
		origins = append(origins, Origin{Field: node.Field, Node: i, Children: ownOrigins(node.Children)})
	}
	return origins
}

// WithViews returns copies of a tree and of the origins in it, for the schema that the function
// WithViews makes. Only the leaves of the copy have their new types: the origins give the others.
func (t *Tree) WithViews(origins []Origin) (*Tree, []Origin) {
	viewed := &Tree{Arrow: t.Arrow, Leaves: slices.Clone(t.Leaves)}
	viewed.Fields, origins = viewed.viewNodes(t.Fields, origins)
	return viewed, origins
}

func (t *Tree) viewNodes(nodes []*Node, origins []Origin) ([]*Node, []Origin) {
	nodes, origins = slices.Clone(nodes), slices.Clone(origins)
	for i := range origins {
		o := &origins[i]
		if o.Field.Type = viewType(o.Field.Type); o.Node < 0 || o.Field.Type.ID() == arrow.EXTENSION {
			continue
		}
		node := new(*nodes[o.Node])
		nodes[o.Node] = node
		if node.Children, o.Children = t.viewNodes(node.Children, o.Children); IsView(o.Field.Type) {
			node.Field.Type, node.Leaf = o.Field.Type, new(*node.Leaf)
			node.Leaf.Views, t.Leaves[node.Leaf.Index] = true, node.Leaf
		}
	}
	return nodes, origins
}
