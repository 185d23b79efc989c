package predicate

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// Fields returns the part of a schema that a filter tests, which was bound to it. A VARIANT there has become
// the paths into it.
func (b *Bound) Fields(s *arrow.Schema) []arrow.Field { return usedFields(s.Fields(), usesOf(b)) }

// use is a test, as seen from some way along its path.
type use struct {
	path []string
	test *Test
}

func usesOf(filters ...*Bound) (uses []use) {
	for _, b := range filters {
		if b != nil {
			for _, t := range b.Tests() {
				uses = append(uses, use{t.Path, t})
			}
		}
	}
	return uses
}

func usedFields(fields []arrow.Field, uses []use) (kept []arrow.Field) {
	below := map[string][]use{}
	for _, u := range uses {
		if len(u.path) > 0 {
			below[u.path[0]] = append(below[u.path[0]], use{u.path[1:], u.test})
		}
	}
	for _, f := range fields {
		if below[f.Name] != nil {
			f.Type = usedType(f.Type, below[f.Name])
			kept = append(kept, f)
		}
	}
	return kept
}

func usedType(t arrow.DataType, uses []use) arrow.DataType {
	children := schema.Children(t)
	switch {
	case schema.IsVariant(t):
		var paths []*schema.VariantPath
		for _, u := range uses {
			if p := u.test.Variant; p != nil && !slices.ContainsFunc(paths, func(other *schema.VariantPath) bool { return other.Name == p.Name }) {
				paths = append(paths, p.VariantPath)
			}
		}
		return schema.PathsOf(paths)
	case isStruct(t):
		return arrow.StructOf(usedFields(children, uses)...)
	case children == nil:
		return t
	}
	var inside []use
	for _, u := range uses {
		if e := u.test.Elements; e != nil {
			inside = append(inside, usesOf(e.Where, e.Last)...)
		}
	}
	element := children[0]
	if _, isMap := schema.Storage(t).(*arrow.MapType); !isMap {
		element.Type = usedType(element.Type, inside)
		return schema.WithChildren(schema.Storage(t), []arrow.Field{element})
	}
	entry := slices.Clone(schema.Children(element.Type)) // A map has whole keys, and values.
	if values := usedFields(entry[1:], inside); values != nil {
		entry[1] = values[0]
	} else {
		entry[1].Type = usedType(entry[1].Type, nil)
	}
	element.Type = arrow.StructOf(entry...)
	return schema.WithChildren(schema.Storage(t), []arrow.Field{element})
}
