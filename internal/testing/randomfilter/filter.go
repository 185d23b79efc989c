// Package randomfilter makes seeded random filters for tests, and knows which
// rows each keeps. It works row by row in SQL's three values, on fractions and
// Go's floats, so it shares no logic with the reader.
package randomfilter

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
)

// truth is in the order that makes "and" a minimum and "or" a maximum.
type truth int

const (
	no truth = iota
	unknown
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// Filter is a predicate, and what it must say about a row.
type Filter struct {
	filter.Predicate
	of func(row any) truth
}

// Keeps reports whether a row, as randomfile.Rows gives it, passes.
func (f Filter) Keeps(row any) bool { return f.of(row) == yes }

// Apply returns those of rows whose counterparts in whole pass.
func (f Filter) Apply(whole, rows []any) (kept []any) {
	for i, row := range whole {
		if f.Keeps(row) {
			kept = append(kept, rows[i])
		}
	}
	return kept
}

// New returns a filter whose literals are mostly at or beside the values of some rows.
func New(r *rand.Rand, schema *arrow.Schema, rows []any) Filter {
	g := generator{Rand: r, fields: schema.Fields(), rows: rows}
	return g.filter(r.IntN(4))
}

type generator struct {
	*rand.Rand
	fields []arrow.Field
	value  arrow.DataType // in place of those, if the rows are elements of lists or values of maps
	rows   []any
}

func (g generator) filter(depth int) Filter {
	if depth == 0 {
		return g.test(g.field())
	}
	a, b := g.filter(depth-1), g.filter(g.IntN(depth))
	switch g.IntN(3) {
	case 0:
		return Filter{filter.Not(a.Predicate), func(row any) truth { return yes - a.of(row) }}
	case 1:
		return Filter{filter.And(a.Predicate, b.Predicate), func(row any) truth { return min(a.of(row), b.of(row)) }}
	}
	return Filter{filter.Or(a.Predicate, b.Predicate), func(row any) truth { return max(a.of(row), b.of(row)) }}
}

type field struct {
	name    string
	t       arrow.DataType
	indices []int
}

func (f field) in(value any) any {
	for _, i := range f.indices {
		if value == nil {
			return nil
		}
		value = value.([]any)[i]
	}
	return value
}

// field favours those that can be compared.
func (g generator) field() (f field) {
	if g.value != nil {
		parent, ok := values(g.value).(*arrow.StructType)
		if !ok || g.IntN(6) == 0 {
			return field{t: values(g.value)}
		}
		g.fields = parent.Fields()
	}
	for range 4 {
		var names []string
		f = field{}
		for fields := g.fields; len(fields) > 0; {
			i := g.IntN(len(fields))
			names, f.indices, f.t = append(names, fields[i].Name), append(f.indices, i), values(fields[i].Type)
			parent, ok := f.t.(*arrow.StructType)
			if !ok || g.IntN(6) == 0 {
				break
			}
			fields = parent.Fields()
		}
		f.name = strings.Join(names, ".")
		if i := slices.IndexFunc(g.fields, func(top arrow.Field) bool { return top.Name == f.name }); i >= 0 {
			f.indices, f.t = []int{i}, values(g.fields[i].Type) // A whole name wins over a path.
		}
		if f.t.ID() != arrow.STRUCT {
			break
		}
	}
	return f
}

func values(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return values(t.StorageType())
	case *arrow.DictionaryType:
		return values(t.ValueType)
	}
	return t
}

// sample returns a value of a field, if a few tries find one.
func (g generator) sample(f field) (string, bool) {
	for range min(len(g.rows), 8) {
		if value, ok := f.in(g.rows[g.IntN(len(g.rows))]).(string); ok {
			return value, true
		}
	}
	return "", false
}

func (g generator) test(f field) Filter {
	if list, ok := f.t.(arrow.ListLikeType); ok && g.IntN(8) > 0 {
		return g.inside(f, list)
	}
	if sample, ok := g.sample(f); ok && g.IntN(8) > 0 {
		if test, ok := g.comparison(f, sample); ok {
			return test
		}
	}
	return Filter{filter.IsNull(f.name), func(row any) truth { return truthOf(f.in(row) == nil) }}
}

func onValue(p filter.Predicate, f field, passes func(value string) bool) Filter {
	return Filter{p, func(row any) truth {
		if value, ok := f.in(row).(string); ok {
			return truthOf(passes(value))
		}
		return unknown
	}}
}

// unordered is the order of a NaN and a number.
const unordered = 2

// compare makes a test from a function that gives a literal near a value, and how a value compares with it.
func compare[T filter.Value](g generator, f field, sample string, near func(string) (T, func(string) int)) Filter {
	literal, order := near(sample)
	operators := []struct {
		make   func(string, T) filter.Predicate
		orders []int
	}{
		{filter.Equal[T], []int{0}}, {filter.Equal[T], []int{0}}, {filter.NotEqual[T], []int{-1, 1, unordered}},
		{filter.Less[T], []int{-1}}, {filter.LessOrEqual[T], []int{-1, 0}},
		{filter.Greater[T], []int{1}}, {filter.GreaterOrEqual[T], []int{0, 1}},
	}
	if i := g.IntN(len(operators) + 1); i < len(operators) {
		return onValue(operators[i].make(f.name, literal), f, func(v string) bool { return slices.Contains(operators[i].orders, order(v)) })
	}
	literals, orders := []T{literal}, []func(string) int{order}
	for range g.IntN(6) {
		if sample, ok := g.sample(f); ok {
			literal, order := near(sample)
			literals, orders = append(literals, literal), append(orders, order)
		}
	}
	return onValue(filter.In(f.name, literals...), f, func(v string) bool {
		return slices.ContainsFunc(orders, func(order func(string) int) bool { return order(v) == 0 })
	})
}
