package schema

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Identity is equal for two footers that give the same trees. It is a hash of 128 bits, with
// a seed that no file can know.
type Identity [2]uint64

var identitySeeds = [...]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Identify returns the identity of a footer whose schema is stored as some bytes.
func Identify(meta *metadata.FileMetaData, schema string) (id Identity) {
	for i, seed := range identitySeeds {
		var h maphash.Hash
		h.SetSeed(seed)
		maphash.WriteComparable(&h, schema)
		maphash.WriteComparable(&h, calendarsOf(meta))
		maphash.WriteComparable(&h, hasSparkVariants(meta))
		for _, pair := range meta.KeyValueMetadata() {
			if pair.Key == storedSchemaKey || strings.Contains(pair.GetValue(), "proj.org/schemas") { // or a CRS
				maphash.WriteComparable(&h, pair.GetValue())
			}
		}
		id[i] = h.Sum64()
	}
	return id
}

// IsPositionDeletes reports whether a file lists the rows that a table has deleted from its others.
// Iceberg and DuckLake each reserve field ids for that. In a file that is suspect the names are enough.
func IsPositionDeletes(meta *metadata.FileMetaData, suspect bool) bool {
	const icebergPosition, duckLakePosition = 2147483545, 2147483645
	root := meta.Schema.Root()
	path, position := root.FieldIndexByName("file_path"), root.FieldIndexByName("pos")
	if path < 0 || position < 0 {
		return false
	}
	id := root.Field(position).FieldID()
	return id == icebergPosition || id == duckLakePosition || suspect
}

// Locate returns, for those of the names that a file has, the top-level field that they are in.
func Locate(meta *metadata.FileMetaData, names []string) map[string]string {
	l, tops := newLayout(meta), map[string]string{}
	topLevel := l.byName()
	for _, name := range names {
		if fields := l.resolve(topLevel, cmp.Or(l.variantAround(topLevel, name), name)); fields != nil {
			tops[name] = l.top[fields[0].first].name
		}
	}
	return tops
}

// Fit returns the tree that reads what a file has of some fields, and the origin of each field in
// that tree. The fields take the place of the options that select and shape columns. Unless the
// options have a Matching, they are the result of Merge.
//
// A top-level field that is missing may yet get a value, so the caller must see that it is nullable.
func Fit(meta *metadata.FileMetaData, fields []arrow.Field, options Options, defaultOf DefaultFunc) (*Tree, []Origin, error) {
	tree, err := fitTree(meta, fields, options)
	if err != nil {
		return nil, nil, err
	}
	origins, err := tracer{defaultOf}.originsOf(fields, tree.Fields, "")
	return tree, origins, err
}

func fitTree(meta *metadata.FileMetaData, fields []arrow.Field, options Options) (*Tree, error) {
	l, fit := newLayout(meta), fitter{matching: options.Matching, declared: options.declared()}
	if err := options.Mapping.apply(l.fields); err != nil {
		return nil, err
	}
	if err := fit.fields(l.fields, fields, fit.matching, ""); err != nil {
		return nil, err
	}
	options.Columns, options.Also, options.Dictionaries, options.LargeOffsets = nil, nil, nil, false
	return l.build(fit.columns, meta, options)
}

// fitter tells a file's fields what is wanted of them, and collects the leaf columns that that takes.
type fitter struct {
	matching *Matching
	declared bool
	columns  []int
}

func (t *fitter) fields(have []*field, wanted []arrow.Field, by *Matching, parent string) error {
	pairs, err := by.pair(wanted, have, parent)
	for i := 0; i < len(pairs) && err == nil; i++ {
		if j := pairs[i]; j >= 0 {
			err = t.field(have[j], wanted[i].Type, below(parent, wanted[i].Name), t.matching)
		}
	}
	return err
}

// field pairs the members of a struct in the given way.
func (t *fitter) field(f *field, wanted arrow.DataType, path string, by *Matching) (err error) {
	if (isPaths(wanted) || IsVariant(wanted)) && f.hasVariantShape() {
		f.wanted, f.wantedVariant, t.columns = Storage(wanted), wanted, append(t.columns, f.first)
		return nil
	}
	wanted = Storage(wanted)
	if dictionary, ok := wanted.(*arrow.DictionaryType); ok {
		f.dictionary, wanted = true, Storage(dictionary.ValueType)
	}
	f.wanted = wanted
	before := len(t.columns)
	switch children := Children(wanted); {
	case f.kind == structKind:
		if err = t.fields(f.children, children, by, path); err == nil && t.declared && dropsShredded(f) {
			err = unsupported(path, "reading a shredded VARIANT to a struct that lacks its typed_value, in place of arrow.parquet.variant,")
		}
	case f.kind == mapKind && len(children) == 1: // A key and a value are known by their places, and named by them.
		err = t.field(f.children[0], children[0].Type, path, nil)
	case f.kind == listKind && len(children) == 1:
		err = t.field(f.children[0], children[0].Type, path, by)
	}
	// A struct that has none of the wanted fields still has nulls, which any leaf gives.
	if len(t.columns) == before {
		t.columns = append(t.columns, f.first)
	}
	return err
}

// dropsShredded reports whether a struct is a VARIANT that is wanted, but for values that its writer
// has moved to columns of their own. See the format's VariantShredding.md.
func dropsShredded(f *field) bool {
	metadata, shredded := f.child(VariantMetadata), f.child(VariantTyped)
	return metadata != nil && shredded != nil && metadata.kind == leafKind && metadata.wanted != nil && !shredded.wantedWhole()
}

func (f *field) wantedWhole() bool {
	return f.wanted != nil && !slices.ContainsFunc(f.children, func(c *field) bool { return !c.wantedWhole() })
}

// below returns the dotted path of a member of a struct, or of the schema if that is "".
func below(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// DefaultFunc returns the Value of a field that is missing, or nil.
type DefaultFunc func(path string, t arrow.DataType) ([]byte, error)

// tracer finds origins.
type tracer struct{ defaultOf DefaultFunc } // or nil

func (t tracer) originsOf(fields []arrow.Field, nodes []*Node, parent string) ([]Origin, error) {
	origins := make([]Origin, len(fields))
	for i, j := range pair(fields, len(nodes), func(j int) string { return nodes[j].Field.Name }) {
		var err error
		path := below(parent, fields[i].Name)
		if origins[i], err = t.originOf(fields[i], nodes, j, path); err == nil && parent != "" {
			err = origins[i].CheckRequired(path)
		}
		if err != nil {
			return nil, err
		}
	}
	return origins, nil
}

// CheckRequired refuses nulls in place of a field that is not nullable.
func (o *Origin) CheckRequired(path string) error {
	if o.IsNull() && !o.Field.Nullable {
		return fmt.Errorf("the file has no values for column %q, which is not nullable", path)
	}
	return nil
}

// originOf checks that a node's array can stand for a field. Whether it has nulls that the
// field must not have shows only once it is decoded.
func (t tracer) originOf(f arrow.Field, nodes []*Node, j int, path string) (o Origin, err error) {
	if j < 0 || nodes[j].Field.Type.ID() == arrow.NULL && f.Type.ID() != arrow.NULL {
		if o = (Origin{Field: f, Node: -1}); j < 0 && t.defaultOf != nil {
			o.Value, err = t.defaultOf(path, f.Type)
		}
		return o, err
	}
	o, node := Origin{Field: f, Node: j}, nodes[j]
	switch want, have := Storage(f.Type), Storage(node.Field.Type); {
	case node.Leaf != nil && same(want, have), (node.Derived != nil || IsVariant(f.Type)) && arrow.TypeEqual(f.Type, node.Field.Type):
	case (IsVariant(f.Type) || isPaths(f.Type)) && f.Type != node.Field.Type:
		err = fmt.Errorf("column %q is %s in the file, which cannot be read as a VARIANT", path, node.Field.Type)
	case want.ID() == arrow.STRUCT && have.ID() == arrow.STRUCT:
		o.Children, err = t.originsOf(Children(want), node.Children, path)
	case want.ID() == have.ID() && sameKindOfList(want, have):
		o.Children = make([]Origin, 1)
		if o.Children[0], err = t.originOf(Children(want)[0], node.Children, 0, path); err == nil {
			err = o.Children[0].CheckRequired(path)
		}
	default:
		err = fmt.Errorf("column %q is %s in the file, which cannot be read as %s", path, node.Field.Type, f.Type)
	}
	return o, err
}

// Within returns what a file has of some fields. A struct may be left with no fields.
func Within(meta *metadata.FileMetaData, fields []arrow.Field, options Options) ([]arrow.Field, error) {
	tree, err := fitTree(meta, fields, options)
	if err != nil {
		return nil, err
	}
	return within(tree.Arrow.Fields(), fields), nil
}

func within(have, wanted []arrow.Field) (kept []arrow.Field) {
	for i, j := range pair(have, len(wanted), func(j int) string { return wanted[j].Name }) {
		if j >= 0 {
			kept = append(kept, trim(have[i], wanted[j].Type))
		}
	}
	return kept
}

func trim(f arrow.Field, wanted arrow.DataType) arrow.Field {
	have, want := Storage(f.Type), Storage(wanted)
	switch {
	case f.Type.ID() == arrow.EXTENSION && wanted.ID() == arrow.EXTENSION:
	case have.ID() == arrow.STRUCT && want.ID() == arrow.STRUCT:
		f.Type = arrow.StructOf(within(Children(have), Children(want))...)
	case sameKindOfList(have, want):
		f.Type = WithChildren(have, []arrow.Field{trim(Children(have)[0], Children(want)[0].Type)})
	}
	return f
}
