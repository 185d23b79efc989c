package randomfile

import (
	"fmt"
	"math/rand/v2"
)

type kind int

const (
	leafKind kind = iota
	structKind
	listKind // of one child
	mapKind  // of one child, the struct of a key and a value
)

// field is a node of the schema, and the distribution of its values.
type field struct {
	kind     kind
	name     string
	nullable bool
	children []*field
	size     int  // of a fixed-size list, or 0
	large    bool // a list's stored type has 64-bit offsets
	leaf     leafType

	nulls   float64  // the chance of a null
	runs    float64  // the chance that a leaf repeats its last value
	longest int      // of most lists
	pool    []string // a leaf's values, or nil for any
	last    any
}

type generator struct {
	*rand.Rand
	storesSchema bool // the file has an ARROW:schema, without which some types are lost
	made         int  // levels so far, in all columns
}

func (g *generator) field(name string, depth int) *field {
	f := &field{name: name, nullable: g.IntN(4) > 0, longest: pick(g.Rand, 1, 3, 3, 8)}
	if f.nullable {
		f.nulls = pick(g.Rand, 0, 0.002, 0.1, 0.1, 0.1, 0.3, 0.5, 0.95, 1)
	}
	if depth > 0 {
		f.kind = pick(g.Rand, leafKind, structKind, structKind, listKind, listKind, listKind, mapKind)
	}
	switch f.kind {
	case leafKind:
		f.leaf, f.runs = g.leafType(), pick(g.Rand, 0, 0, 0.7, 0.98)
		for range pick(g.Rand, 0, 0, 1, 2, 20, 300) {
			f.pool = append(f.pool, f.leaf.random(g.Rand))
		}
	case structKind:
		for i := range 1 + g.IntN(3) {
			f.children = append(f.children, g.field(fmt.Sprint("f", i), depth-1))
		}
	case listKind:
		f.children = []*field{g.field("element", depth-1)}
		if g.storesSchema {
			f.size, f.large = pick(g.Rand, 0, 0, 0, 0, 1, 3), g.IntN(4) == 0
		}
	case mapKind:
		key := g.field("key", 0)
		for key.leaf.isNull() {
			key = g.field("key", 0)
		}
		key.nullable, key.nulls = false, 0
		f.children = []*field{{kind: structKind, name: "key_value", children: []*field{key, g.field("value", depth-1)}}}
	}
	if f.leaf.isNull() {
		f.nullable, f.nulls = true, 1
	}
	return f
}

func (g *generator) members(fields []*field) []any {
	values := make([]any, len(fields))
	for i, f := range fields {
		values[i] = g.value(f)
	}
	return values
}

func (g *generator) value(f *field) any {
	switch {
	case f.kind == leafKind:
		if g.made++; g.made == 1 || g.Float64() >= f.runs || f.last == nil && !f.nullable {
			f.last = g.leafValue(f)
		}
		return f.last
	case g.Float64() < f.nulls:
		g.made++
		return nil
	case f.kind == structKind:
		return g.members(f.children)
	}
	length := f.size
	if length == 0 {
		length = g.IntN(f.longest + 1)
		if f.children[0].kind == leafKind && g.IntN(200) == 0 {
			length = g.IntN(700) // spans pages
		}
	}
	elements := make([]any, length)
	for i := range elements {
		elements[i] = g.value(f.children[0])
	}
	return elements
}

func (g *generator) leafValue(f *field) any {
	switch {
	case g.Float64() < f.nulls:
		return nil
	case f.pool != nil:
		return pick(g.Rand, f.pool...)
	}
	return f.leaf.random(g.Rand)
}

// leaves returns the leaves at or below f, in the file's order.
func (f *field) leaves() []*field {
	if f.kind == leafKind {
		return []*field{f}
	}
	return leavesOf(f.children)
}

func leavesOf(fields []*field) (all []*field) {
	for _, f := range fields {
		all = append(all, f.leaves()...)
	}
	return all
}
