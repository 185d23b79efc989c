package schema

import (
	"fmt"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	pqschema "github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pqgpu/parquet-gpu/pages"
)

// Options says which columns to read, and as which types.
//
// A name is a top-level field or a dotted path. A path either spells out the
// groups that wrap lists and maps, as in "a.list.element.x" and
// "m.key_value.key", or leaves them all out, as in "a.x" and "m.key".
type Options struct {
	// Columns names the fields to read; nil means all. Top-level fields come in
	// the order first named, and the fields of a struct in the file's order.
	Columns []string
	// Also names more fields to read, which may overlap the others and come after them. A path
	// that leads into a VARIANT stands for all of that.
	Also []string
	// Dictionaries names fields whose leaves are read as dictionary arrays.
	Dictionaries []string
	// LargeOffsets gives strings, binaries and lists 64-bit offsets. Arrow has
	// no such form of a map.
	LargeOffsets bool
	// Int96Unit is the unit of INT96 timestamps. Its zero value is seconds.
	Int96Unit arrow.TimeUnit
	// Int96Units overrides that for some columns, by their paths in the file.
	Int96Units map[string]arrow.TimeUnit
	// WideInt96 gives WideTimestamp, in place of Int96Unit, to the columns that Int96Units does not name.
	WideInt96 bool
	// StoredCalendar takes all dates and timestamps to be Gregorian, whatever the footer says.
	StoredCalendar bool
	// Matching is for Fit, where the fields are a caller's own. Otherwise it is nil.
	Matching *Matching
	// Mapping is for Fit, where the file is one of a table's. Otherwise it is nil.
	Mapping *Mapping
}

// AreDefault reports whether the options give all columns, with INT96 in nanoseconds and nothing else changed.
func (o *Options) AreDefault() bool {
	return o.Columns == nil && o.Also == nil && o.Dictionaries == nil && !o.LargeOffsets &&
		o.Int96Unit == arrow.Nanosecond && o.Int96Units == nil && !o.WideInt96 && !o.StoredCalendar && !o.declared()
}

// declared reports whether the fields to fit are a caller's or a table's, and not the files' own.
func (o *Options) declared() bool { return o.Matching != nil || o.Mapping != nil }

// Build maps the selected part of a file's schema to Arrow. The footer comes
// from package footer, which has checked its schema.
func Build(meta *metadata.FileMetaData, options Options) (*Tree, error) {
	file := newLayout(meta)
	columns, err := file.selectNames(options.Columns)
	if err != nil {
		return nil, err
	}
	err = file.eachColumn(file.outsideVariants(options.Also), func(_ string, column int) error {
		columns = append(columns, column)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return file.build(columns, meta, options)
}

// Storage returns the type in which an extension type keeps its values, and any
// other type as it is. It leaves the types of children alone.
func Storage(t arrow.DataType) arrow.DataType {
	for {
		extension, ok := t.(arrow.ExtensionType)
		if !ok {
			return t
		}
		t = extension.StorageType()
	}
}

// builder turns the fields that hold a selected column into nodes.
type builder struct {
	options    Options
	pairs      metadata.KeyValueMetadata
	calendars  calendars
	selected   []bool // by column
	dictionary []bool // by column
	leaves     []*Leaf
	places     map[int]int // in the leaves, by column
}

// build makes the tree of the given leaf columns, in place of options.Columns.
func (l *layout) build(columns []int, meta *metadata.FileMetaData, options Options) (*Tree, error) {
	dictionary, err := l.mark(options.Dictionaries)
	if err != nil {
		return nil, err
	}
	pairs := meta.KeyValueMetadata()
	b := builder{options: options, pairs: pairs, selected: make([]bool, len(l.top)), dictionary: dictionary, places: map[int]int{}}
	if !options.StoredCalendar {
		b.calendars = calendarsOf(meta)
	}
	for _, column := range columns {
		b.selected[column] = true
	}

	var nodes []*Node
	built := make(map[*field]bool)
	for _, column := range columns {
		if f := l.top[column]; !built[f] {
			built[f] = true
			node, err := b.node(f, []Tier{{}})
			if err != nil {
				return nil, err
			}
			nodes = append(nodes, node)
		}
	}
	md := schemaMetadata(pairs, l.stored)
	return &Tree{Arrow: arrow.NewSchema(fieldsOf(nodes), &md), Fields: nodes, Leaves: b.leaves}, nil
}

// node builds a field whose enclosing lists are described by tiers.
func (b *builder) node(f *field, tiers []Tier) (*Node, error) {
	if f.wantedVariant != nil || f.variant && f.wanted == nil && b.whole(f) {
		return b.variantNode(f, tiers)
	}
	// A level too high for a byte is refused at the leaves below.
	n := &Node{Depth: uint8(len(tiers) - 1), Def: uint8(f.def)}
	var (
		storage arrow.DataType
		err     error
	)
	if f.kind == leafKind {
		n.Leaf, storage, err = b.leaf(f, tiers)
	} else {
		n.Children, storage, err = b.nested(f, tiers)
	}
	if err != nil {
		return nil, err
	}
	n.Field = f.arrowField(storage, b.whole(f) && storage.ID() != arrow.DICTIONARY, b.pairs)
	return n, nil
}

// whole reports whether every column of a field is selected.
func (b *builder) whole(f *field) bool {
	return !slices.Contains(b.selected[f.first:f.end], false)
}

func (b *builder) nested(f *field, tiers []Tier) ([]*Node, arrow.DataType, error) {
	if f.kind != structKind {
		tiers = append(slices.Clip(tiers), Tier{MinDef: uint32(f.def + 1), Size: uint32(f.fixedSize())})
	}
	var children []*Node
	for _, child := range f.children {
		if slices.Contains(b.selected[child.first:child.end], true) {
			node, err := b.node(child, tiers)
			if err != nil {
				return nil, nil, err
			}
			children = append(children, node)
		}
	}
	if f.kind == structKind {
		return children, arrow.StructOf(fieldsOf(children)...), nil
	}
	return children, b.listType(f, children[0]), nil
}

func (b *builder) listType(f *field, element *Node) arrow.DataType {
	switch {
	// Part of a key is no key: it need not be unique.
	case f.kind == mapKind && len(element.Children) == 2 && b.whole(f.children[0].children[0]):
		t := arrow.MapOfFields(element.Children[0].Field, element.Children[1].Field)
		if stored, ok := f.storedType().(*arrow.MapType); ok {
			t.KeysSorted = stored.KeysSorted
		}
		element.Field = t.ElemField()
		return t
	case f.fixedSize() > 0:
		return arrow.FixedSizeListOfField(f.fixedSize(), element.Field)
	case b.options.LargeOffsets || f.isLarge():
		return arrow.LargeListOfField(element.Field)
	}
	return arrow.ListOfField(element.Field)
}

func (b *builder) leaf(f *field, tiers []Tier) (*Leaf, arrow.DataType, error) {
	leaf, err := b.addLeaf(f, tiers)
	if err != nil {
		return nil, nil, err
	}
	t, err := leafType(f.primitive, b.int96Type(f, leaf))
	if err != nil {
		return nil, nil, err
	}
	t = b.relabel(restoreLeaf(t, f.storedType()), f)
	if b.options.LargeOffsets || f.isLarge() {
		t = withLargeOffsets(t)
	}
	if leaf.Calendar = b.calendars.of(leaf.Physical, t); f.wanted != nil && !same(t, f.wanted) {
		if widening, ok := widen(t, f.wanted); ok {
			t, leaf.Widening = f.wanted, widening
		} else if narrowing := narrow(t, f.wanted); narrowing != nil && b.options.Mapping != nil {
			t, leaf.Widening = f.wanted, narrowing
		}
	}
	if (b.dictionary[f.first] || f.dictionary) && t.ID() != arrow.NULL {
		if leaf.Physical == parquet.Types.Boolean {
			return nil, nil, fmt.Errorf("column %q is BOOLEAN, which cannot be read as a dictionary", leaf.Path)
		}
		t = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}
	}
	return leaf, t, nil
}

// addLeaf returns a new leaf, which the tree gets unless it has one of that column.
func (b *builder) addLeaf(f *field, tiers []Tier) (*Leaf, error) {
	place, known := b.places[f.first]
	if !known {
		place = len(b.leaves)
	}
	leaf, err := newLeaf(f.primitive, f.first, place, f.def, tiers)
	if !known && err == nil {
		b.leaves, b.places[f.first] = append(b.leaves, leaf), place
	}
	return leaf, err
}

// relabel gives a leaf's values as the type that is wanted of them, where the file says too little
// to contradict it and no value changes.
func (b *builder) relabel(t arrow.DataType, f *field) arrow.DataType {
	have, _ := t.(*arrow.TimestampType)
	switch want := f.wanted.(type) {
	case *arrow.TimestampType:
		// Instants are the same in any zone. Older writers of tables mark no timestamp as one.
		if have != nil && (have.TimeZone != "" && want.TimeZone != "" || b.options.Mapping != nil) {
			return &arrow.TimestampType{Unit: have.Unit, TimeZone: want.TimeZone}
		}
	case *arrow.StringType, *arrow.LargeStringType:
		if t.ID() == arrow.BINARY && f.primitive.LogicalType().IsNone() { // as Impala and old Hive store strings
			return arrow.BinaryTypes.String
		}
	}
	return t
}

func newLeaf(node *pqschema.PrimitiveNode, column, index, maxDef int, tiers []Tier) (*Leaf, error) {
	if maxDef > math.MaxUint8 {
		return nil, unsupported(node.Path(), fmt.Sprintf("nesting with levels above %d", math.MaxUint8))
	}
	return &Leaf{
		Column:   column,
		Index:    index,
		Path:     node.Path(),
		Physical: node.PhysicalType(),
		Width:    plainWidth(node),
		MaxDef:   uint8(maxDef),
		Tiers:    tiers,
	}, nil
}

func fieldsOf(nodes []*Node) []arrow.Field {
	fields := make([]arrow.Field, len(nodes))
	for i, n := range nodes {
		fields[i] = n.Field
	}
	return fields
}

func unsupported(column, feature string) error {
	place := pages.At(-1)
	place.Column = column
	return &pages.UnsupportedError{Place: place, Feature: feature}
}
