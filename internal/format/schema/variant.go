package schema

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/extensions"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

// The columns of a VARIANT (VariantShredding.md). Each shredded field or element has the last two again.
const (
	VariantMetadata = "metadata"
	VariantValue    = "value"
	VariantTyped    = "typed_value"
)

// VariantType returns the type of every VARIANT, however a file stores it.
func VariantType(largeOffsets bool) arrow.DataType {
	var bytes arrow.DataType = arrow.BinaryTypes.Binary
	if largeOffsets {
		bytes = arrow.BinaryTypes.LargeBinary
	}
	t, _ := extensions.NewVariantType(arrow.StructOf(arrow.Field{Name: VariantMetadata, Type: bytes}, arrow.Field{Name: VariantValue, Type: bytes}))
	return t
}

// IsVariant reports whether a type is that of VARIANT values which are not shredded.
func IsVariant(t arrow.DataType) bool {
	e, ok := t.(arrow.ExtensionType)
	return ok && extensions.IsVariantExtensionName(e.ExtensionName()) && isPairOfBinaries(e.StorageType())
}

// isPairOfBinaries reports whether a type is a VARIANT's storage, as the writers give it that do not annotate it.
func isPairOfBinaries(t arrow.DataType) bool {
	pair, ok := t.(*arrow.StructType)
	isBinary := func(name string) bool {
		f, ok := pair.FieldByName(name)
		return ok && (f.Type.ID() == arrow.BINARY || f.Type.ID() == arrow.LARGE_BINARY)
	}
	return ok && pair.NumFields() == 2 && isBinary(VariantMetadata) && isBinary(VariantValue)
}

func hasLargeBinaries(t arrow.DataType) bool {
	return slices.ContainsFunc(Children(t), func(f arrow.Field) bool { return f.Type.ID() == arrow.LARGE_BINARY })
}

// VariantPath is a value within a VARIANT, and what to read it as.
type VariantPath struct {
	Name   string // of its field
	Type   arrow.DataType
	Steps  []variant.Step
	Takes  variant.Types // all others are null. They do not matter if the type is a VARIANT's.
	Strict bool          // the others are an error instead
}

// PathsOf returns a type that Fit reads a VARIANT as: a struct with a field for each of some paths.
func PathsOf(paths []*VariantPath) arrow.DataType {
	fields := make([]arrow.Field, len(paths))
	for i, p := range paths {
		fields[i] = arrow.Field{Name: p.Name, Type: p.Type, Nullable: true}
	}
	return &pathsType{arrow.ExtensionBase{Storage: arrow.StructOf(fields...)}, paths}
}

// isPaths reports whether a type comes from PathsOf, with any paths.
func isPaths(t arrow.DataType) bool {
	own, ok := t.(*pathsType)
	return ok && len(own.paths) > 0
}

// pathsType is an extension type so that all but Fit take it for its struct. No array of it leaves a read.
type pathsType struct {
	arrow.ExtensionBase
	paths []*VariantPath
}

func (*pathsType) ArrayType() reflect.Type                          { return reflect.TypeFor[array.ExtensionArrayBase]() }
func (*pathsType) ExtensionName() string                            { return "paths into a VARIANT" }
func (t *pathsType) String() string                                 { return "a VARIANT" }
func (*pathsType) Serialize() string                                { return "" }
func (t *pathsType) ExtensionEquals(other arrow.ExtensionType) bool { return t == other }

func (t *pathsType) Deserialize(arrow.DataType, string) (arrow.ExtensionType, error) {
	return nil, fmt.Errorf("%s cannot be stored", t.ExtensionName())
}

// Derived says how the array of a Node is made from its children's, which are then dropped.
//
// With Rebuild the host does that, and the one child is a struct of a VARIANT's three columns. The node is a VARIANT,
// or the binaries of its values alone. Otherwise the children are those three columns, as far as they are needed.
type Derived struct {
	VariantPath // from those columns on
	Rebuild     bool
	Part        bool // it is not the VARIANT itself, and so null where it is missing
}

// child returns the member of a struct that has a name in the file, or nil.
func (f *field) child(name string) *field {
	if f == nil || f.kind != structKind {
		return nil
	}
	if i := slices.IndexFunc(f.children, func(c *field) bool { return c.filePath == name }); i >= 0 {
		return f.children[i]
	}
	return nil
}

func (f *field) isBytes() bool {
	return f != nil && f.kind == leafKind && f.primitive.PhysicalType() == parquet.Types.ByteArray
}

// holdsValues reports whether a field has the columns of a VARIANT's value, or of a part of one.
func (f *field) holdsValues() bool {
	value := f.child(VariantValue)
	return value.isBytes() || value == nil && f.child(VariantTyped) != nil
}

func (f *field) hasVariantShape() bool { return f.child(VariantMetadata).isBytes() && f.holdsValues() }

// hasSparkVariants reports whether Spark's own schema in a footer has a VARIANT. Spark 4.0 annotates none.
func hasSparkVariants(meta *metadata.FileMetaData) bool {
	own := meta.KeyValueMetadata().FindValue("org.apache.spark.sql.parquet.row.metadata")
	return own != nil && strings.Contains(*own, `ype":"variant"`) // of a field, an element or a value
}

// markVariants takes each group that has a VARIANT's columns, as Spark writes them and no others, for one.
func markVariants(fields []*field) {
	for _, f := range fields {
		columns := 2
		if f.child(VariantTyped) != nil {
			columns++
		}
		if f.variant = f.variant || f.hasVariantShape() && len(f.children) == columns && !f.child(VariantMetadata).nullable; !f.variant {
			markVariants(f.children)
		}
	}
}

// variants builds the nodes below one VARIANT.
type variants struct {
	*builder
	whole *field
	tiers []Tier
	built map[*field]*Node
	err   error
}

// variantNode builds a field that is read as a VARIANT, or as paths into one.
func (b *builder) variantNode(f *field, tiers []Tier) (*Node, error) {
	v := &variants{builder: b, whole: f, tiers: tiers, built: map[*field]*Node{}}
	n := &Node{Depth: uint8(len(tiers) - 1), Def: uint8(f.def)}
	t := cmp.Or(f.wantedVariant, VariantType(b.options.LargeOffsets))
	value, metadata := f.child(VariantValue), f.child(VariantMetadata)
	switch paths, _ := t.(*pathsType); {
	case paths != nil:
		for _, p := range paths.paths {
			n.Children = append(n.Children, v.path(p))
		}
	case f.child(VariantTyped) == nil && !value.nullable && !metadata.nullable:
		for _, own := range Children(t) {
			child := v.stored(f.child(own.Name), tiers)
			child.Field, n.Children = own, append(n.Children, child)
		}
	default:
		n = v.rebuilt(f, VariantPath{})
	}
	n.Field = f.arrowField(t, false, b.pairs)
	return n, v.err
}

// path follows one through the objects that are shredded. The format lets a reader take a value
// for no object where its typed_value is null, so the columns on the way are not needed.
func (v *variants) path(p *VariantPath) *Node {
	f, rest := v.whole, *p
	for len(rest.Steps) > 0 && !rest.Steps[0].InArray && f.child(VariantTyped).child(rest.Steps[0].Key).holdsValues() {
		f, rest.Steps = f.child(VariantTyped).child(rest.Steps[0].Key), rest.Steps[1:]
	}
	n := &Node{Depth: uint8(len(v.tiers) - 1), Derived: &Derived{VariantPath: rest}}
	switch value, typed := f.child(VariantValue), f.child(VariantTyped); {
	case IsVariant(p.Type):
		n = v.rebuilt(f, rest)
		n.Derived.Part = true
	case len(rest.Steps) > 0 && rest.Steps[0].InArray && typed != nil && typed.kind == listKind:
		values := v.rebuilt(f, VariantPath{Steps: rest.Steps})
		values.Field, values.Derived.Part = arrow.Field{Name: VariantValue, Type: arrow.BinaryTypes.Binary, Nullable: true}, true
		n.Children, n.Derived.Steps = []*Node{values}, nil
	case len(rest.Steps) > 0:
		n.Children = v.columns(v.whole.child(VariantMetadata), value)
	default:
		n.Children = v.columns(value, typed)
	}
	n.Field = arrow.Field{Name: p.Name, Type: p.Type, Nullable: true}
	return n
}

// rebuilt returns the node, without its field, of a path from the value or the part of one that a field holds.
func (v *variants) rebuilt(f *field, p VariantPath) *Node {
	children := v.columns(v.whole.child(VariantMetadata), f.child(VariantValue))
	if typed := f.child(VariantTyped); typed != nil {
		children = append(children, v.stored(typed, v.tiers))
		children[len(children)-1].Field.Nullable = true
	}
	stored := &Node{
		Field: arrow.Field{Type: arrow.StructOf(fieldsOf(children)...), Nullable: true}, Children: children,
		Depth: uint8(len(v.tiers) - 1), Def: uint8(v.whole.def),
	}
	return &Node{Children: []*Node{stored}, Depth: stored.Depth, Def: stored.Def, Derived: &Derived{VariantPath: p, Rebuild: true}}
}

// columns returns the nodes of those of some fields that are not nil, which paths share. Each is null where anything
// around it is. Of a shredded object or array there is little more than that.
func (v *variants) columns(fields ...*field) (nodes []*Node) {
	for _, f := range slices.DeleteFunc(fields, func(f *field) bool { return f == nil }) {
		if v.built[f] == nil {
			n := v.stored(f.firstColumn(), v.tiers)
			if n.Field.Nullable, v.built[f] = true, n; f == v.whole.child(VariantMetadata) {
				n.Field.Type = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: n.Field.Type}
			}
		}
		nodes = append(nodes, v.built[f])
	}
	return nodes
}

// firstColumn returns a field with only that.
func (f *field) firstColumn() *field {
	if f.kind == leafKind {
		return f
	}
	narrowed := new(*f)
	narrowed.children = []*field{f.children[0].firstColumn()}
	return narrowed
}

// stored builds a field with its name and type in the file, whatever the options, a table and the stored Arrow schema say.
func (v *variants) stored(f *field, tiers []Tier) *Node {
	n := &Node{Field: arrow.Field{Name: f.filePath, Nullable: f.nullable}, Depth: uint8(len(tiers) - 1), Def: uint8(f.def)}
	if f.kind == leafKind {
		leaf, err := v.addLeaf(f, tiers)
		t, unknown := leafType(f.primitive, arrow.FixedWidthTypes.Timestamp_s)
		if n.Leaf, n.Field.Type, v.err = leaf, cmp.Or[arrow.DataType](t, arrow.Null), cmp.Or(v.err, err, unknown); f.filePath != VariantTyped && f.isBytes() {
			n.Field.Type = arrow.BinaryTypes.Binary
		} else if f.isUUID() {
			n.Field.Type = extensions.NewUUIDType()
		}
		return n
	}
	if f.kind != structKind {
		tiers = append(slices.Clip(tiers), Tier{MinDef: uint32(f.def + 1)})
	}
	for _, child := range f.children {
		n.Children = append(n.Children, v.stored(child, tiers))
	}
	if n.Field.Type = arrow.StructOf(fieldsOf(n.Children)...); f.kind != structKind {
		n.Field.Type = arrow.ListOfField(n.Children[0].Field)
	}
	return n
}
