package schema

import (
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"
)

var (
	required = parquet.Repetitions.Required
	optional = parquet.Repetitions.Optional
	repeated = parquet.Repetitions.Repeated

	plain       = pqschema.ConvertedTypes.None
	listType    = pqschema.ConvertedTypes.List
	mapType     = pqschema.ConvertedTypes.Map
	mapKeyValue = pqschema.ConvertedTypes.MapKeyValue
)

func i32(repetition parquet.Repetition, name string) pqschema.Node {
	return pqschema.NewInt32Node(name, repetition, -1)
}

func typed(name string, physical parquet.Type, width int, logical pqschema.LogicalType) pqschema.Node {
	return pqschema.Must(pqschema.NewPrimitiveNodeLogical(name, optional, logical, physical, width, -1))
}

func text(name string) pqschema.Node {
	return typed(name, parquet.Types.ByteArray, 0, pqschema.StringLogicalType{})
}

func group(repetition parquet.Repetition, name string, annotation pqschema.ConvertedType, fields ...pqschema.Node) pqschema.Node {
	return pqschema.Must(pqschema.NewGroupNodeConverted(name, repetition, fields, annotation, -1))
}

// list returns a standard three-level list.
func list(name string, element pqschema.Node) pqschema.Node {
	return group(optional, name, listType, group(repeated, "list", plain, element))
}

func footerOf(t *testing.T, pairs metadata.KeyValueMetadata, fields ...pqschema.Node) *metadata.FileMetaData {
	t.Helper()
	root := group(required, "schema", plain, fields...).(*pqschema.GroupNode)
	meta, err := metadata.NewFileMetadataBuilder(pqschema.NewSchema(root), parquet.NewWriterProperties(), pairs).Finish()
	if err != nil {
		t.Fatal(err)
	}
	return meta
}

// mustBuild also checks that the nodes, the leaves and the Arrow schema agree.
func mustBuild(t *testing.T, meta *metadata.FileMetaData, options Options) *Tree {
	t.Helper()
	tree, err := Build(meta, options)
	if err != nil {
		t.Fatal(err)
	}
	leaves := 0
	var check func(n *Node, want arrow.Field)
	check = func(n *Node, want arrow.Field) {
		if !n.Field.Equal(want) {
			t.Errorf("a node has the field %v where its parent has %v", n.Field, want)
		}
		for i, child := range n.Children {
			check(child, Storage(n.Field.Type).(arrow.NestedType).Fields()[i])
		}
		if leaf := n.Leaf; leaf != nil {
			column := meta.Schema.Column(leaf.Column)
			if leaf != tree.Leaves[leaves] || leaf.Index != leaves || leaf.Path != column.Path() ||
				leaf.MaxDef != n.Def || int16(leaf.MaxDef) != column.MaxDefinitionLevel() ||
				leaf.MaxRep() != n.Depth || int16(leaf.MaxRep()) != column.MaxRepetitionLevel() {
				t.Errorf("leaf %d is %+v, for the column %v", leaves, leaf, column)
			}
			leaves++
		}
	}
	for i, n := range tree.Fields {
		check(n, tree.Arrow.Field(i))
	}
	return tree
}

// spell writes each node as name:type, then ? if it is nullable.
func spell(nodes ...*Node) string {
	var parts []string
	for _, n := range nodes {
		s := fmt.Sprintf("%s:%s", n.Field.Name, n.Field.Type)
		if n.Leaf == nil {
			s = fmt.Sprintf("%s:%s<%s>", n.Field.Name, n.Field.Type.Name(), spell(n.Children...))
		}
		if n.Field.Nullable {
			s += "?"
		}
		parts = append(parts, s)
	}
	return strings.Join(parts, " ")
}
