package schema

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

// WithViews returns a schema whose strings and binaries are views, at any depth. Dictionaries
// and extension types stay as they are. It returns the same schema if nothing changes.
func WithViews(s *arrow.Schema) *arrow.Schema { return withLeaves(s, viewType) }

// WithoutViews is the inverse of WithViews, with 32-bit offsets.
func WithoutViews(s *arrow.Schema) *arrow.Schema { return withLeaves(s, offsetType) }

func withLeaves(s *arrow.Schema, change func(arrow.DataType) arrow.DataType) *arrow.Schema {
	if fields := s.Fields(); changeLeaves(fields, change) {
		return arrow.NewSchema(fields, new(s.Metadata()))
	}
	return s
}

func changeLeaves(fields []arrow.Field, change func(arrow.DataType) arrow.DataType) (changed bool) {
	for i := range fields {
		t := change(fields[i].Type)
		if children := slices.Clone(Children(t)); t.ID() != arrow.EXTENSION && changeLeaves(children, change) {
			t = WithChildren(t, children)
		}
		changed, fields[i].Type = changed || t != fields[i].Type, t
	}
	return changed
}

func viewType(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.STRING, arrow.LARGE_STRING:
		return arrow.BinaryTypes.StringView
	case arrow.BINARY, arrow.LARGE_BINARY:
		return arrow.BinaryTypes.BinaryView
	}
	return t
}

func offsetType(t arrow.DataType) arrow.DataType {
	switch t.ID() {
	case arrow.STRING_VIEW:
		return arrow.BinaryTypes.String
	case arrow.BINARY_VIEW:
		return arrow.BinaryTypes.Binary
	}
	return t
}

// IsView reports whether a type is that of string or binary views.
func IsView(t arrow.DataType) bool { return t.ID() == arrow.STRING_VIEW || t.ID() == arrow.BINARY_VIEW }

// Origins returns those of the tree's own fields.
func (t *Tree) Origins() []Origin { return ownOrigins(t.Fields) }

func ownOrigins(nodes []*Node) (origins []Origin) {
	for i, node := range nodes {
		if origins = append(origins, Origin{Field: node.Field, Node: i}); node.Derived == nil {
			origins[i].Children = ownOrigins(node.Children)
		}
	}
	return origins
}

// WithViews returns copies of a tree and of the origins in it, for the same fields but that some
// have views. Only the leaves of the copy have their new types: the origins give the others.
func (t *Tree) WithViews(origins []Origin, fields []arrow.Field) (*Tree, []Origin) {
	viewed := &Tree{Arrow: t.Arrow, Leaves: slices.Clone(t.Leaves)}
	viewed.Fields, origins = viewed.viewNodes(t.Fields, origins, fields)
	return viewed, origins
}

func (t *Tree) viewNodes(nodes []*Node, origins []Origin, fields []arrow.Field) ([]*Node, []Origin) {
	nodes, origins = slices.Clone(nodes), slices.Clone(origins)
	for i := range origins {
		o := &origins[i]
		if o.Field = fields[i]; o.Node < 0 || nodes[o.Node].Derived != nil || o.Field.Type.ID() == arrow.EXTENSION {
			continue
		}
		node := new(*nodes[o.Node])
		nodes[o.Node] = node
		if node.Children, o.Children = t.viewNodes(node.Children, o.Children, Children(o.Field.Type)); IsView(o.Field.Type) {
			node.Field.Type, node.Leaf = o.Field.Type, new(*node.Leaf)
			node.Leaf.Views, t.Leaves[node.Leaf.Index] = true, node.Leaf
		}
	}
	return nodes, origins
}
