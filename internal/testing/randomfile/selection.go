package randomfile

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Selection is the options of a read that decide its result. The zero value reads all.
type Selection struct {
	Columns      []string  // dotted paths, or nil for all
	RowGroups    []int     // or nil for all
	Rows         *[2]int64 // counted through the row groups, or nil for all
	Dictionaries []string
	LargeOffsets bool
}

// Select returns a random selection.
func (f *File) Select(r *rand.Rand) Selection {
	s := Selection{LargeOffsets: r.IntN(4) == 0}
	if r.IntN(2) == 0 {
		s.Columns = choose(r, "", f.fields)
		r.Shuffle(len(s.Columns), func(i, j int) { s.Columns[i], s.Columns[j] = s.Columns[j], s.Columns[i] })
	}
	if r.IntN(3) == 0 {
		s.RowGroups = r.Perm(len(f.Groups))[:(len(f.Groups)+r.IntN(len(f.Groups)+1))/2]
	}
	if r.IntN(3) > 0 {
		from := r.Int64N(int64(len(f.rows))/2 + 1)
		s.Rows = &[2]int64{from, from + r.Int64N(int64(pick(r, len(f.rows), len(f.rows), 3))+1)}
	}
	if r.IntN(3) == 0 {
		walk("", f.fields, func(path string, f *field) {
			if f.kind == leafKind && f.leaf.physical != types.Boolean && r.IntN(4) > 0 {
				s.Dictionaries = append(s.Dictionaries, path)
			}
		})
	}
	return s
}

// choose returns the paths of some fields, of which none holds another.
func choose(r *rand.Rand, parent string, fields []*field) (paths []string) {
	for _, f := range fields {
		switch choice := r.IntN(4); {
		case choice == 0 && len(fields) > 1:
		case choice == 1 || f.kind == leafKind:
			paths = append(paths, parent+f.name)
		default:
			paths = append(paths, choose(r, f.prefix(parent), f.children)...)
		}
	}
	return paths
}

// prefix returns what the paths of f's children start with.
func (f *field) prefix(parent string) string {
	if f.kind == listKind {
		return parent + f.name + ".list."
	}
	return parent + f.name + "."
}

func walk(parent string, fields []*field, visit func(path string, f *field)) {
	for _, f := range fields {
		visit(parent+f.name, f)
		walk(f.prefix(parent), f.children, visit)
	}
}

// Result is what a read must give.
type Result struct {
	Schema *arrow.Schema // without metadata
	Rows   []any         // as Rows gives them
}

// Expect returns the result of a selection.
func (f *File) Expect(s Selection) Result {
	p := projection{Selection: s, selected: map[*field]bool{}, dictionary: map[*field]bool{}}
	walk("", f.fields, func(path string, f *field) {
		for _, leaf := range f.leaves() {
			p.selected[leaf] = p.selected[leaf] || s.Columns == nil || slices.Contains(s.Columns, path)
		}
		p.dictionary[f] = slices.Contains(s.Dictionaries, path)
	})
	order := f.order(s.Columns)
	var fields []arrow.Field
	for _, i := range order {
		fields = append(fields, p.field(f.fields[i]))
	}
	result := Result{Schema: arrow.NewSchema(fields, nil)}
	for _, rows := range f.selectRows(s) {
		for _, row := range rows {
			values := make([]any, len(order))
			for n, i := range order {
				values[n] = p.value(f.fields[i], row.([]any)[i])
			}
			result.Rows = append(result.Rows, values)
		}
	}
	return result
}

// order returns the top-level fields in the order in which they are first named.
func (f *File) order(columns []string) (order []int) {
	if columns == nil {
		for _, field := range f.fields {
			columns = append(columns, field.name)
		}
	}
	for _, path := range columns {
		name, _, _ := strings.Cut(path, ".")
		if i := slices.IndexFunc(f.fields, func(f *field) bool { return f.name == name }); !slices.Contains(order, i) {
			order = append(order, i)
		}
	}
	return order
}

func (f *File) selectRows(s Selection) (groups [][]any) {
	rest, counted := f.rows, int64(0)
	for g, n := range f.Groups {
		var rows []any
		for _, row := range rest[:n] {
			if s.RowGroups != nil && !slices.Contains(s.RowGroups, g) {
				break
			}
			if s.Rows == nil || s.Rows[0] <= counted && counted < s.Rows[1] {
				rows = append(rows, row)
			}
			counted++
		}
		if rest = rest[n:]; rows != nil {
			groups = append(groups, rows)
		}
	}
	return groups
}

// projection cuts types and values down to the selected leaves.
type projection struct {
	Selection
	selected, dictionary map[*field]bool
}

func (p projection) keeps(f *field) bool {
	return p.selected[f] || slices.ContainsFunc(f.children, p.keeps)
}

func (p projection) field(f *field) arrow.Field {
	var children []arrow.Field
	for _, child := range f.children {
		if p.keeps(child) {
			children = append(children, p.field(child))
		}
	}
	out := arrow.Field{Name: f.name, Nullable: f.nullable}
	switch {
	case f.kind == leafKind:
		out.Type = p.leafType(f)
	case f.kind == structKind:
		out.Type = arrow.StructOf(children...)
	case f.kind == mapKind && children[0].Type.(*arrow.StructType).NumFields() == 2:
		pair := children[0].Type.(*arrow.StructType)
		out.Type = arrow.MapOfFields(pair.Field(0), pair.Field(1))
	case f.size > 0:
		out.Type = arrow.FixedSizeListOfField(int32(f.size), children[0])
	case f.large || p.LargeOffsets:
		out.Type = arrow.LargeListOfField(children[0])
	default:
		out.Type = arrow.ListOfField(children[0])
	}
	return out
}

func (p projection) leafType(f *field) arrow.DataType {
	t := f.leaf.arrow
	switch {
	case p.LargeOffsets && t.ID() == arrow.STRING:
		t = arrow.BinaryTypes.LargeString
	case p.LargeOffsets && t.ID() == arrow.BINARY:
		t = arrow.BinaryTypes.LargeBinary
	}
	if !p.dictionary[f] || f.leaf.isNull() {
		return t
	}
	if extension, ok := t.(arrow.ExtensionType); ok {
		t = extension.StorageType()
	}
	return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: t}
}

func (p projection) value(f *field, value any) any {
	items, ok := value.([]any)
	if !ok {
		return value
	}
	kept := make([]any, 0, len(items))
	for i, item := range items {
		child := f.children[0]
		if f.kind == structKind {
			child = f.children[i]
		}
		if p.keeps(child) {
			kept = append(kept, p.value(child, item))
		}
	}
	return kept
}
