package predicate

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Elements is a test of those of a list, or of a map's entries. The paths of its filters count from an element.
type Elements struct {
	Where *Bound
	// A list passes by whether Where holds for none of its elements, or for some.
	None, Some bool
	// Last, unless it is nil, must then hold for the last of those too.
	Last *Bound
}

// elementOf returns the field of a list's elements, or of a map's entries.
func elementOf(t arrow.DataType) (arrow.Field, error) {
	list, ok := schema.Storage(t).(arrow.ListLikeType)
	if !ok {
		return arrow.Field{}, fmt.Errorf("it is a %s, and not a list or a map", t.Name())
	}
	return list.ElemField(), nil
}

// bindExists takes an element for which its filter is unknown as one for which it is false.
func bindExists(n *syntax.Node, at place, negated bool) (*Bound, error) {
	element, err := elementOf(at.t)
	if err != nil {
		return nil, err
	}
	where, err := bind(n.Operands[0], scopeOf(element), false)
	if err != nil {
		return nil, err
	}
	return &Bound{Test: &Test{Path: at.path, Values: Set{Lowest: true}, Elements: &Elements{Where: where, None: negated, Some: !negated}}}, nil
}

func bindLength(n *syntax.Node, at place, negated bool) (*Bound, error) {
	if _, err := elementOf(at.t); err != nil {
		return nil, err
	}
	plain := new(*n)
	plain.Length = false
	b, err := bindValue(plain, place{path: at.path, t: arrow.PrimitiveTypes.Int64}, negated)
	if err == nil && b.Test != nil && b.Test.Compares() {
		b.Test.Length = true
	}
	return b, err
}

// bindSubscript binds a test of a map's value, which is null if there is none. Of a key that is
// repeated the last value counts (LogicalTypes.md, "Maps").
func bindSubscript(n *syntax.Node, at place, negated bool) (*Bound, error) {
	m, ok := schema.Storage(at.t).(*arrow.MapType)
	if _, isList := schema.Storage(at.t).(arrow.ListLikeType); isList && !ok {
		return nil, errors.New("a list takes no subscript: use list_contains, or exists")
	} else if !ok {
		return nil, fmt.Errorf("it is a %s, and only a map or a VARIANT takes a subscript", at.t.Name())
	}
	first, rest := n.Subscripts[0], new(*n)
	if rest.Name, rest.Subscripts = first.Name, n.Subscripts[1:]; len(rest.Subscripts) == 0 {
		rest.Subscripts = nil
	}
	where, err := bindValue(&syntax.Node{Op: syntax.Equal, Values: []syntax.Literal{first.Key}}, place{path: []string{m.KeyField().Name}, t: m.KeyType()}, false)
	if err != nil {
		return nil, fmt.Errorf("its keys: %w", err)
	}
	value, err := scopeOf(m.ItemField()).locate(rest.Name)
	if err != nil {
		return nil, err
	}
	value.path = append([]string{m.ItemField().Name}, value.path...)
	last, err := bindAt(rest, value, negated)
	if err != nil {
		return nil, err
	}
	null := last.Holds(func(t *Test) bool { return t.Null })
	return &Bound{Test: &Test{Path: at.path, Values: Set{Lowest: true}, Null: null, Elements: &Elements{Where: where, None: null, Some: true, Last: last}}}, nil
}
