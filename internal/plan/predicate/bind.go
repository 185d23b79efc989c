// Package predicate checks a filter against a schema, and reduces it to one
// form that both pruning and the exact filter work from.
//
// Every test becomes a set of keys, and says whether a null passes. Negations
// are pushed into the tests by De Morgan's laws, which hold in SQL's logic too.
// What remains has only And and Or, under which unknown can stand as false.
package predicate

import (
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Bound is a checked filter: a test, or else all or any of its operands. It never changes.
type Bound struct {
	Test     *Test
	Any      bool
	Operands []*Bound
}

// Test is a condition on one column.
type Test struct {
	Path   []string // the names of the structs around the field, and its own
	Domain Domain   // is zero if the test is only for nulls
	Values Set      // that pass
	Null   bool     // whether a null passes

	// With a Pattern, Values has all keys. Of those, the ones pass that match it, or with Unlike the others.
	Pattern    Pattern
	Unlike     bool
	expression expression // of that, if it has one

	Length   bool      // the value is the number of a list's elements
	Elements *Elements // or nil. With it too, Values has all keys.
	Variant  *Variant  // or nil
}

// Compares reports whether the test looks at a value, and not only at whether there is one.
func (t *Test) Compares() bool {
	return len(t.Values.Edges) > 0 || t.Pattern != nil || t.Elements != nil
}

// Passes reports whether the value of a key passes.
func (t *Test) Passes(key []byte) bool {
	if t.Pattern != nil {
		return t.Pattern.Matches(key) != t.Unlike
	}
	return t.Values.Has(string(key))
}

// Constant returns a filter that keeps all rows or none.
func Constant(keep bool) *Bound { return &Bound{Any: !keep} }

// Holds evaluates the filter from the outcomes of its tests.
func (b *Bound) Holds(passes func(*Test) bool) bool {
	if b.Test != nil {
		return passes(b.Test)
	}
	for _, operand := range b.Operands {
		if operand.Holds(passes) == b.Any {
			return b.Any
		}
	}
	return !b.Any
}

// Settle returns the filter without the tests whose outcome is known, and
// without those that no longer matter.
func (b *Bound) Settle(outcome func(*Test) (passes, known bool)) *Bound {
	if b.Test != nil {
		if passes, known := outcome(b.Test); known {
			return Constant(passes)
		}
		return b
	}
	rest := &Bound{Any: b.Any}
	for _, operand := range b.Operands {
		switch operand = operand.Settle(outcome); {
		case operand.Test != nil || len(operand.Operands) > 0:
			rest.Operands = append(rest.Operands, operand)
		case operand.Any != b.Any: // false among all, or true among any
			return operand
		}
	}
	if slices.Equal(rest.Operands, b.Operands) {
		return b // A dataset keeps the result for each of its files.
	}
	return rest
}

// AllTests returns those of Tests, and those of their elements.
func (b *Bound) AllTests() (tests []*Test) {
	for _, t := range b.Tests() {
		if tests = append(tests, t); t.Elements != nil {
			tests = append(tests, t.Elements.Where.AllTests()...)
		}
		if t.Elements != nil && t.Elements.Last != nil {
			tests = append(tests, t.Elements.Last.AllTests()...)
		}
	}
	return tests
}

// Tests returns the filter's own tests.
func (b *Bound) Tests() (tests []*Test) {
	if b.Test != nil {
		return []*Test{b.Test}
	}
	for _, operand := range b.Operands {
		tests = append(tests, operand.Tests()...)
	}
	return tests
}

// Columns returns the names that a filter needs, each once. One may be a struct
// that holds another.
func Columns(p filter.Predicate) (names []string) {
	seen := map[string]bool{}
	for queue := []*syntax.Node{syntax.Handle(p).Root()}; len(queue) > 0; queue = queue[1:] {
		if n := queue[0]; n.Op < syntax.Equal {
			queue = append(queue, n.Operands...)
		} else if name := rootOf(n.Name); !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

func rootOf(name syntax.Name) string {
	if name.Path != nil { // A dotted name could be taken for another field's.
		return name.Path[0]
	}
	return name.Column
}

// Bind checks a filter's names and types.
func Bind(p filter.Predicate, s *arrow.Schema) (*Bound, error) {
	root := syntax.Handle(p).Root()
	if root.Depth > syntax.MaxDepth {
		return nil, &filter.Error{Err: fmt.Errorf("nested more than %d deep", syntax.MaxDepth)}
	}
	return bind(root, scope{fields: s.Fields()}, false)
}

func bind(n *syntax.Node, in scope, negated bool) (*Bound, error) {
	switch n.Op {
	case syntax.Not:
		return bind(n.Operands[0], in, !negated)
	case syntax.And, syntax.Or:
		var operands []*Bound
		for _, operand := range n.Operands {
			bound, err := bind(operand, in, negated)
			if err != nil {
				return nil, err
			}
			operands = append(operands, bound)
		}
		return connect((n.Op == syntax.Or) != negated, operands), nil
	}
	var b *Bound
	at, err := in.locate(n.Name)
	if spelled := withSubscripts(n); err == nil && at.inside != nil && spelled != nil {
		return bind(spelled, in, negated)
	} else if err == nil {
		b, err = bindAt(n, at, negated)
	}
	switch {
	case err == nil:
		return b, nil
	case in.value != nil && n.IsZero():
		return nil, fmt.Errorf("its elements: %w", err)
	case in.value != nil:
		return nil, fmt.Errorf("%q of its elements: %w", n.Column, err)
	case n.Column == "": // That is a valid name, which a filter.Error takes for none.
		err = fmt.Errorf(`column "": %w`, err)
	}
	return nil, &filter.Error{Column: n.Column, Err: err}
}

// bindAt binds a test whose name has been found.
func bindAt(n *syntax.Node, at place, negated bool) (*Bound, error) {
	switch {
	case schema.IsVariant(at.t):
		return bindVariant(n, at, negated)
	case ValueType(at.t).ID() == arrow.NULL:
	case n.Subscripts != nil:
		return bindSubscript(n, at, negated)
	case n.Length:
		return bindLength(n, at, negated)
	case n.Op == syntax.Exists:
		return bindExists(n, at, negated)
	}
	return bindValue(n, at, negated)
}

// bindValue binds a test of the value at a place, whatever its reference says.
func bindValue(n *syntax.Node, at place, negated bool) (_ *Bound, err error) {
	switch {
	case n.Op == syntax.IsNull:
		return &Bound{Test: &Test{Path: at.path, Values: Set{Lowest: negated}, Null: !negated}}, nil
	case n.Op == syntax.In && len(n.Values) == 0:
		return Constant(negated), nil
	case ValueType(at.t).ID() == arrow.NULL:
		return Constant(false), nil
	case n.Op >= syntax.HasSuffix:
		return bindPattern(n, at.path, at.t, negated)
	}
	test := &Test{Path: at.path, Domain: DomainOf(at.t)}
	if test.Values, err = setOf(n, at.t); err != nil {
		return nil, err
	}
	test.Values.Lowest = test.Values.Lowest != negated
	return &Bound{Test: test}, nil
}
