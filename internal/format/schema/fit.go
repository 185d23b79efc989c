package schema

import (
	"fmt"
	"hash/maphash"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
)

// Origin says where one file has a field of a dataset.
type Origin struct {
	Field    arrow.Field // as the dataset has it
	Node     int         // among the nodes at its place in the file's tree, or -1 if it is missing
	Children []Origin    // unless it is missing
}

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
		for _, pair := range meta.KeyValueMetadata() {
			if pair.Key == storedSchemaKey || strings.Contains(pair.GetValue(), "proj.org/schemas") { // or a CRS
				maphash.WriteComparable(&h, pair.GetValue())
			}
		}
		id[i] = h.Sum64()
	}
	return id
}

// Locate returns, for those of the names that a file has, the top-level field that they are in.
func Locate(meta *metadata.FileMetaData, names []string) map[string]string {
	l, tops := newLayout(meta.Schema), map[string]string{}
	topLevel := l.byName()
	for _, name := range names {
		if fields := l.resolve(topLevel, name); fields != nil {
			tops[name] = l.top[fields[0].first].name
		}
	}
	return tops
}

// Fit returns the tree that reads what a file has of a dataset's fields, which are the
// result of Merge, and the origin of each field in that tree. The fields take the place of the
// options that select and shape columns.
func Fit(meta *metadata.FileMetaData, fields []arrow.Field, options Options) (*Tree, []Origin, error) {
	tree, err := fitTree(meta, fields, options)
	if err != nil {
		return nil, nil, err
	}
	origins, err := originsOf(fields, tree.Fields)
	return tree, origins, err
}

func fitTree(meta *metadata.FileMetaData, fields []arrow.Field, options Options) (*Tree, error) {
	l := newLayout(meta.Schema)
	return l.build(fitFields(nil, l.fields, fields), meta, Options{Int96Unit: options.Int96Unit, StoredCalendar: options.StoredCalendar})
}

// fitFields appends the leaf columns that the wanted fields need.
func fitFields(columns []int, have []*field, wanted []arrow.Field) []int {
	for i, j := range pair(wanted, len(have), func(j int) string { return have[j].name }) {
		if j >= 0 {
			columns = have[j].fit(columns, Storage(wanted[i].Type))
		}
	}
	return columns
}

func (f *field) fit(columns []int, t arrow.DataType) []int {
	if dictionary, ok := t.(*arrow.DictionaryType); ok {
		f.dictionary, t = true, Storage(dictionary.ValueType)
	}
	f.wanted, f.large = t, t.ID() == arrow.LARGE_LIST || arrow.IsLargeBinaryLike(t.ID())
	before := len(columns)
	switch children := Children(t); {
	case f.kind == structKind:
		columns = fitFields(columns, f.children, children)
	case f.kind != leafKind && len(children) == 1:
		columns = f.children[0].fit(columns, Storage(children[0].Type))
	}
	// A struct that has none of the wanted fields still has nulls, which any leaf gives.
	if len(columns) == before {
		columns = append(columns, f.first)
	}
	return columns
}

func originsOf(fields []arrow.Field, nodes []*Node) ([]Origin, error) {
	origins := make([]Origin, len(fields))
	for i, j := range pair(fields, len(nodes), func(j int) string { return nodes[j].Field.Name }) {
		var err error
		if origins[i], err = originOf(fields[i], nodes, j); err != nil {
			return nil, err
		}
	}
	return origins, nil
}

// originOf checks that a node's array can stand for a field. A split brings its
// schema from elsewhere, so that is not certain.
func originOf(f arrow.Field, nodes []*Node, j int) (o Origin, err error) {
	if j < 0 || nodes[j].Field.Type.ID() == arrow.NULL && f.Type.ID() != arrow.NULL {
		if !f.Nullable {
			err = fmt.Errorf("the file has no values for column %q, which is not nullable", f.Name)
		}
		return Origin{Field: f, Node: -1}, err
	}
	o, node := Origin{Field: f, Node: j}, nodes[j]
	want, have := Storage(f.Type), Storage(node.Field.Type)
	switch {
	case node.Field.Nullable && !f.Nullable:
		err = fmt.Errorf("column %q is nullable in the file, and not in the dataset", f.Name)
	case node.Leaf != nil && same(want, have):
	case want.ID() == arrow.STRUCT && have.ID() == arrow.STRUCT:
		o.Children, err = originsOf(Children(want), node.Children)
	case want.ID() == have.ID() && sameKindOfList(want, have):
		o.Children = make([]Origin, 1)
		o.Children[0], err = originOf(Children(want)[0], node.Children, 0)
	default:
		err = &ConflictError{Path: f.Name, First: f.Type.String(), Second: node.Field.Type.String()}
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
