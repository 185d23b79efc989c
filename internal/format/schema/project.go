package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Project is Build for a caller's schema, in whose paths lists and maps have no groups around them.
func Project(s *arrow.Schema, options Options) (*arrow.Schema, error) {
	names := slices.Clone(options.Columns)
	for _, name := range options.Also {
		names = append(names, cmp.Or(variantIn(s, name), name))
	}
	p := projection{whole: s, large: options.LargeOffsets, ranks: map[string]int{}, dictionaries: map[string]bool{}, found: map[string]bool{}}
	for i, name := range names {
		if _, repeated := p.ranks[name]; !repeated {
			p.ranks[name] = i
		} else if i < len(options.Columns) {
			return nil, fmt.Errorf("column %q is selected twice", name)
		}
	}
	for _, name := range options.Dictionaries {
		p.dictionaries[name] = true
	}
	var fields []arrow.Field
	ranks := map[string]int{}
	for _, f := range s.Fields() {
		p.rank = len(names)
		if f, ok := p.field(f, f.Name, enclosure{top: true, selected: options.Columns == nil}); ok {
			fields, ranks[f.Name] = append(fields, f), p.rank
		}
	}
	for _, name := range slices.Concat(names, options.Dictionaries) {
		if !p.found[name] {
			return nil, &UnknownError{Name: name, In: "schema", Variant: variantIn(s, name)}
		}
	}
	if options.Columns != nil {
		slices.SortStableFunc(fields, func(a, b arrow.Field) int { return ranks[a.Name] - ranks[b.Name] })
	}
	return arrow.NewSchema(fields, new(s.Metadata())), nil
}

// variantIn returns the part of a name that stands for a VARIANT which it leads into, or "".
func variantIn(s *arrow.Schema, name string) string {
	if s.HasField(name) {
		return ""
	}
	return variantAround(name, func(path string) bool { return hasVariantAt(s.Fields(), path) })
}

func hasVariantAt(fields []arrow.Field, path string) bool {
	return slices.ContainsFunc(fields, func(f arrow.Field) bool {
		rest, below := strings.CutPrefix(path, f.Name+".")
		return f.Name == path && IsVariant(f.Type) || below && hasVariantAt(Children(f.Type), rest)
	})
}

type projection struct {
	whole               *arrow.Schema
	large               bool
	ranks               map[string]int // of the selected names
	dictionaries, found map[string]bool
	rank                int // of the first name in the top-level field at hand
}

// enclosure is what holds for a field because of those around it.
type enclosure struct{ top, selected, dictionary bool }

// field returns what is selected of a field, if anything.
func (p *projection) field(f arrow.Field, path string, in enclosure) (_ arrow.Field, ok bool) {
	if in.top || !p.whole.HasField(path) { // A top-level name with dots in it wins over a path.
		rank, named := p.ranks[path]
		if named {
			p.rank = min(p.rank, rank)
		}
		in = enclosure{selected: in.selected || named, dictionary: in.dictionary || p.dictionaries[path]}
		p.found[path] = true
	}
	t := Storage(f.Type)
	if IsVariant(f.Type) && in.selected {
		if p.large {
			f.Type = VariantType(true)
		}
		return f, true
	}
	if _, nested := t.(arrow.NestedType); !nested {
		f.Type = p.leaf(f.Type, in.dictionary)
		return f, in.selected
	}
	var children []arrow.Field
	for _, child := range Children(t) {
		own := path
		if t.ID() == arrow.STRUCT {
			own = below(path, child.Name)
		}
		if child, ok := p.field(child, own, in); ok {
			children = append(children, child)
		}
	}
	if children == nil {
		return f, in.selected
	}
	if built := p.nested(t, children); !arrow.TypeEqual(built, t) {
		f.Type = built
	}
	return f, true
}

func (p *projection) leaf(t arrow.DataType, dictionary bool) arrow.DataType {
	if p.large {
		t = enlarged(t)
	}
	if dictionary && t.ID() != arrow.NULL && t.ID() != arrow.DICTIONARY {
		t = &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: offsetType(Storage(t))}
	}
	return t
}

// nested makes a list of a map that is left without its keys or its values.
func (p *projection) nested(t arrow.DataType, children []arrow.Field) arrow.DataType {
	switch list := t.ID() == arrow.LIST || t.ID() == arrow.MAP && len(Children(children[0].Type)) < 2; {
	case list && p.large:
		return arrow.LargeListOfField(children[0])
	case list:
		return arrow.ListOfField(children[0])
	}
	return WithChildren(t, children)
}
