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
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/like"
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
	Pattern *like.Pattern
	Unlike  bool
}

// Compares reports whether the test looks at a value, and not only at whether there is one.
func (t *Test) Compares() bool { return len(t.Values.Edges) > 0 || t.Pattern != nil }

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

// Tests returns all of the filter's tests.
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
		n := queue[0]
		queue = append(queue, n.Operands...)
		name := n.Column
		if n.Path != nil { // A dotted name could be taken for another field's.
			name = n.Path[0]
		}
		if n.Op >= syntax.Equal && !seen[name] {
			names, seen[name] = append(names, name), true
		}
	}
	return names
}

// Bind checks a filter's names and types.
func Bind(p filter.Predicate, s *arrow.Schema) (*Bound, error) {
	root := syntax.Handle(p).Root()
	if root.Depth > syntax.MaxDepth {
		return nil, &filter.Error{Err: fmt.Errorf("nested more than %d deep", syntax.MaxDepth)}
	}
	return bind(root, s.Fields(), false)
}

func bind(n *syntax.Node, fields []arrow.Field, negated bool) (*Bound, error) {
	switch n.Op {
	case syntax.Not:
		return bind(n.Operands[0], fields, !negated)
	case syntax.And, syntax.Or:
		var operands []*Bound
		for _, operand := range n.Operands {
			bound, err := bind(operand, fields, negated)
			if err != nil {
				return nil, err
			}
			operands = append(operands, bound)
		}
		return connect((n.Op == syntax.Or) != negated, operands), nil
	}
	b, err := bindTest(n, fields, negated)
	if err == nil {
		return b, nil
	}
	if n.Column == "" { // That is a valid name, which a filter.Error takes for none.
		err = fmt.Errorf(`column "": %w`, err)
	}
	return nil, &filter.Error{Column: n.Column, Err: err}
}

func bindTest(n *syntax.Node, fields []arrow.Field, negated bool) (*Bound, error) {
	path, t, err := resolve(fields, n.Column)
	if n.Path != nil {
		path, t, err = follow(fields, n.Path)
	}
	switch {
	case err != nil:
		return nil, err
	case n.Op == syntax.IsNull:
		return &Bound{Test: &Test{Path: path, Values: Set{Lowest: negated}, Null: !negated}}, nil
	case len(n.Values) == 0:
		return Constant(negated), nil
	case ValueType(t).ID() == arrow.NULL:
		return Constant(false), nil
	case n.Op >= syntax.HasSuffix:
		return bindPattern(n, path, t, negated)
	}
	test := &Test{Path: path, Domain: DomainOf(t)}
	if test.Values, err = setOf(n, t); err != nil {
		return nil, err
	}
	test.Values.Lowest = test.Values.Lowest != negated
	return &Bound{Test: test}, nil
}

// NoFieldError is why a filter's column was not found.
type NoFieldError struct {
	name      string
	OtherCase string // a field that the text suggests, or ""
}

func (e *NoFieldError) Error() string {
	if e.OtherCase != "" {
		return fmt.Sprintf("there is no field %q; did you mean %q?", e.name, e.OtherCase)
	}
	return fmt.Sprintf("there is no field %q", e.name)
}

// follow is resolve for a path whose parts are known.
func follow(fields []arrow.Field, parts []string) (path []string, t arrow.DataType, err error) {
	for i, part := range parts {
		if _, inStruct := schema.Storage(t).(*arrow.StructType); i > 0 && !inStruct {
			return nil, nil, notStruct(parts[i-1], t)
		}
		named := slices.DeleteFunc(slices.Clone(fields), func(f arrow.Field) bool { return !strings.EqualFold(f.Name, part) })
		if _, t, err = resolve(named, part); err != nil {
			return nil, nil, err
		}
		fields = schema.Children(t)
	}
	return parts, t, nil
}

func notStruct(name string, t arrow.DataType) error {
	return fmt.Errorf("%q is a %s, and a filter can look only inside structs", name, t.Name())
}

// resolve follows a dotted path. Names may contain dots, and a whole name wins.
func resolve(fields []arrow.Field, name string) (path []string, t arrow.DataType, err error) {
	named := func(name string) func(arrow.Field) bool { return func(f arrow.Field) bool { return f.Name == name } }
	unique := func(i int) error {
		if slices.ContainsFunc(fields[i+1:], named(fields[i].Name)) {
			return fmt.Errorf("several fields are called %q", fields[i].Name)
		}
		return nil
	}
	if i := slices.IndexFunc(fields, named(name)); i >= 0 {
		return []string{name}, fields[i].Type, unique(i)
	}
	err = &NoFieldError{name: name}
	for i, f := range fields {
		if strings.EqualFold(f.Name, name) {
			err = &NoFieldError{name, f.Name}
		}
		rest, ok := strings.CutPrefix(name, f.Name+".")
		if !ok {
			continue
		}
		if parent, ok := schema.Storage(f.Type).(*arrow.StructType); !ok {
			err = notStruct(f.Name, f.Type)
		} else if path, t, err = resolve(parent.Fields(), rest); err == nil {
			return append([]string{f.Name}, path...), t, unique(i)
		}
	}
	return nil, nil, err
}

// Fields returns the part of a schema that a filter tests, which was bound to it.
func (b *Bound) Fields(s *arrow.Schema) []arrow.Field {
	var paths [][]string
	for _, t := range b.Tests() {
		paths = append(paths, t.Path)
	}
	return onPaths(s.Fields(), paths)
}

func onPaths(fields []arrow.Field, paths [][]string) (kept []arrow.Field) {
	below := map[string][][]string{}
	for _, path := range paths {
		if len(path) > 0 {
			below[path[0]] = append(below[path[0]], path[1:])
		}
	}
	for _, f := range fields {
		if below[f.Name] == nil {
			continue
		}
		if parent, ok := schema.Storage(f.Type).(*arrow.StructType); ok {
			f.Type = arrow.StructOf(onPaths(parent.Fields(), below[f.Name])...)
		}
		kept = append(kept, f)
	}
	return kept
}
