package predicate

import (
	"cmp"
	"fmt"
	"slices"
)

// connect returns all or any of some filters. The tests of one column become one, so that a long "or" of
// equalities costs what "in" does, a range is one look at each value, and a list of words is one pass over the text.
func connect(anyOf bool, operands []*Bound) *Bound {
	var flat []*Bound
	for _, operand := range operands {
		if operand.Test == nil && operand.Any == anyOf {
			flat = append(flat, operand.Operands...)
		} else {
			flat = append(flat, operand)
		}
	}
	keys, groups := make([]mergeKey, len(flat)), map[mergeKey][]*Test{}
	for i, operand := range flat {
		if keys[i] = mergeKeyOf(operand.Test, anyOf); keys[i] != (mergeKey{}) {
			groups[keys[i]] = append(groups[keys[i]], operand.Test)
		}
	}
	b := &Bound{Any: anyOf}
	for i, operand := range flat {
		switch tests := groups[keys[i]]; {
		case keys[i] == mergeKey{}:
			b.Operands = append(b.Operands, operand)
		case tests == nil:
		case keys[i].search:
			for _, t := range mergeSearches(tests) {
				b.Operands = append(b.Operands, &Bound{Test: t})
			}
		default:
			b.Operands = append(b.Operands, &Bound{Test: merge(anyOf, tests)})
		}
		delete(groups, keys[i])
	}
	if len(b.Operands) == 1 {
		return b.Operands[0]
	}
	return b
}

// mergeKey is the same for tests that can become one, and zero for one that stays as it is.
type mergeKey struct {
	path           string // quoted, whatever its names hold
	length, search bool
	kind
}

func mergeKeyOf(t *Test, anyOf bool) mergeKey {
	switch {
	case t == nil || t.Elements != nil:
	case t.Pattern == nil && t.Variant == nil: // Skipping by a shredded column takes a test as it was stated.
		return mergeKey{path: fmt.Sprintf("%q", t.Path), length: t.Length}
	case t.expression.Regexp != nil && t.Unlike != anyOf:
		return mergeKey{path: fmt.Sprintf("%q", t.Path), search: true, kind: t.expression.kind}
	}
	return mergeKey{}
}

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
	merged, passing, nulls := &Test{Path: tests[0].Path, Length: tests[0].Length}, 0, 0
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
