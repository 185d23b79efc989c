package schema

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

// layout is a file's whole schema as lists, maps, structs and leaves. It follows
// "Nested Types" in the format's LogicalTypes.md, with its backward-compatibility
// rules. A group whose shape contradicts its annotation is a struct.
type layout struct {
	fields []*field
	top    []*field      // for each leaf column, the top-level field that holds it
	stored *arrow.Schema // that its writer has left, or nil
}

type kind uint8

const (
	leafKind kind = iota
	structKind
	listKind // one child, the element
	mapKind  // one child, a struct of the key and the value
)

// field is what becomes a Node if one of its columns is selected.
type field struct {
	kind       kind
	name       string
	filePath   string // from the parent field, with any wrapping groups
	shortPath  string // from the parent field; "" for a list's element
	id         int32  // negative if there is none
	nullable   bool
	def        int
	first, end int // its leaf columns
	children   []*field
	primitive  *pqschema.PrimitiveNode // of a leaf
	stored     arrow.Field             // from ARROW:schema; its Type is nil if there is none
	variant    bool                    // it is annotated as a VARIANT, and has the shape of one

	// What Fit asks for.
	dictionary    bool
	wanted        arrow.DataType // or nil
	wantedVariant arrow.DataType // the type of a VARIANT or of paths into one, if it can be read so; or nil
}

func newLayout(meta *metadata.FileMetaData) *layout {
	l := &layout{fields: members(meta.Schema.Root(), 0), stored: storedSchema(meta.KeyValueMetadata())}
	for i, f := range l.fields {
		if l.number(f, f); l.stored != nil && l.stored.NumFields() == len(l.fields) {
			f.attach(l.stored.Field(i))
		}
	}
	if hasSparkVariants(meta) {
		markVariants(l.fields)
	}
	return l
}

// number gives the leaves below f their column indices.
func (l *layout) number(f, top *field) {
	f.first = len(l.top)
	if f.kind == leafKind {
		l.top = append(l.top, top)
	}
	for _, child := range f.children {
		l.number(child, top)
	}
	f.end = len(l.top)
}

// members returns the fields of a group that is present at level def.
func members(group *pqschema.GroupNode, def int) []*field {
	fields := make([]*field, group.NumFields())
	for i := range fields {
		fields[i] = member(group.Field(i), def)
	}
	return fields
}

// member applies a node's repetition to its content.
func member(node pqschema.Node, parentDef int) *field {
	switch node.RepetitionType() {
	case parquet.Repetitions.Optional:
		f := content(node, parentDef+1)
		f.nullable = true
		return f
	case parquet.Repetitions.Repeated:
		// Outside a LIST or MAP this is a required list of required elements.
		element := content(node, parentDef+1)
		element.filePath, element.shortPath, element.id = "", "", -1
		return newField(listKind, node, parentDef, element)
	}
	return content(node, parentDef)
}

// content maps a node that is present at level def, whatever its repetition.
func content(node pqschema.Node, def int) *field {
	group, ok := node.(*pqschema.GroupNode)
	if !ok {
		f := newField(leafKind, node, def)
		f.primitive = node.(*pqschema.PrimitiveNode)
		return f
	}
	if group.NumFields() == 1 && isRepeated(group.Field(0)) {
		switch group.LogicalType().(type) {
		case pqschema.ListLogicalType:
			return listOf(group, def)
		case pqschema.MapLogicalType: // old writers put MAP_KEY_VALUE here, which counts as MAP
			return mapOf(group, def)
		}
	}
	f := newField(structKind, group, def, members(group, def)...)
	f.variant = group.LogicalType().Equals(pqschema.VariantLogicalType{}) && f.hasVariantShape()
	return f
}

func listOf(list *pqschema.GroupNode, def int) *field {
	repeated := list.Field(0)
	var element *field
	if wrapper, ok := repeated.(*pqschema.GroupNode); ok && wrapsElement(wrapper, list.Name()) {
		element = unwrap(wrapper, def+1)
	} else {
		element = content(repeated, def+1)
	}
	element.shortPath = ""
	return newField(listKind, list, def, element)
}

// wrapsElement tells the middle of a three-level list from the element of a
// two-level one. Avro writers name the latter "array", and Thrift writers after
// the list.
func wrapsElement(repeated *pqschema.GroupNode, listName string) bool {
	return repeated.NumFields() == 1 && !isRepeated(repeated.Field(0)) &&
		repeated.Name() != "array" && repeated.Name() != listName+"_tuple"
}

// unwrap returns the only field of a repeated group.
func unwrap(wrapper *pqschema.GroupNode, def int) *field {
	f := member(wrapper.Field(0), def)
	f.filePath = wrapper.Name() + "." + f.filePath
	return f
}

func mapOf(group *pqschema.GroupNode, def int) *field {
	pair, ok := group.Field(0).(*pqschema.GroupNode)
	switch {
	case !ok || pair.NumFields() > 2:
		return listOf(group, def)
	case pair.NumFields() == 1: // Arrow has no map without values
		return newField(listKind, group, def, unwrap(pair, def+1))
	}
	// The key and the value are known by position, and may have any names.
	entries := newField(structKind, pair, def+1, members(pair, def+1)...)
	entries.shortPath = ""
	key, value := entries.children[0], entries.children[1]
	key.name, key.shortPath = "key", "key"
	value.name, value.shortPath = "value", "value"
	// Hive and Presto mark keys optional. The level stays, so a null is noticed.
	key.nullable = false
	return newField(mapKind, group, def, entries)
}

func newField(k kind, node pqschema.Node, def int, children ...*field) *field {
	name := node.Name()
	return &field{kind: k, name: name, filePath: name, shortPath: name, id: node.FieldID(), def: def, children: children}
}

func isRepeated(node pqschema.Node) bool {
	return node.RepetitionType() == parquet.Repetitions.Repeated
}
