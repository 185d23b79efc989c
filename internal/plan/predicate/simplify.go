package predicate

import (
	"cmp"
	"fmt"
	"slices"
)

// connect returns all or any of some filters. The tests of one column become one, so that a
// long "or" of equalities costs what "in" does, and a range is one look at each value.
func connect(anyOf bool, operands []*Bound) *Bound {
	b, columns := &Bound{Any: anyOf}, map[string][]*Test{}
	var merged []*Bound
	for _, operand := range operands {
		flat := []*Bound{operand}
		if operand.Test == nil && operand.Any == anyOf {
			flat = operand.Operands
		}
		for _, operand := range flat {
			if t := operand.Test; t != nil && t.Pattern == nil {
				if columns[t.column()] = append(columns[t.column()], t); len(columns[t.column()]) > 1 {
					continue
				}
				operand = &Bound{Test: t}
				merged = append(merged, operand)
			}
			b.Operands = append(b.Operands, operand)
		}
	}
	for _, operand := range merged {
		operand.Test = merge(anyOf, columns[operand.Test.column()])
	}
	if len(b.Operands) == 1 {
		return b.Operands[0]
	}
	return b
}

// column tells paths apart, whatever their names hold.
func (t *Test) column() string { return fmt.Sprintf("%q", t.Path) }

// merge returns the test that passes what any or all of some tests of one column do.
func merge(anyOf bool, tests []*Test) *Test {
	if len(tests) == 1 {
		return tests[0]
	}
	type change struct {
		key string
		by  int // in the number of tests that pass
	}
	var changes []change
	merged, passing, nulls := &Test{Path: tests[0].Path}, 0, 0
	for _, t := range tests {
		by := 1
		if t.Values.Lowest {
			passing, by = passing+1, -1
		}
		for _, edge := range t.Values.Edges {
			changes, by = append(changes, change{edge, by}), -by
		}
		if merged.Domain = cmp.Or(merged.Domain, t.Domain); t.Null {
			nulls++
		}
	}
	enough := func(n int) bool { return n == len(tests) || anyOf && n > 0 }
	merged.Null, merged.Values.Lowest = enough(nulls), enough(passing)
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.key, b.key) })
	inside := merged.Values.Lowest
	for i, c := range changes {
		if passing += c.by; (i+1 == len(changes) || changes[i+1].key != c.key) && enough(passing) != inside {
			merged.Values.Edges, inside = append(merged.Values.Edges, c.key), !inside
		}
	}
	return merged
}
