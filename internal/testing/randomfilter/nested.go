package randomfilter

import (
	"regexp"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/filter"
)

// inside returns a test of a list's or a map's elements.
func (g generator) inside(f field, list arrow.ListLikeType) Filter {
	var elements []any
	for _, row := range g.rows[:min(len(g.rows), 200)] {
		own, _ := f.in(row).([]any)
		elements = append(elements, own...)
	}
	onList := func(p filter.Predicate, holds func(elements []any) bool) Filter {
		return Filter{p, func(row any) truth {
			if elements, ok := f.in(row).([]any); ok {
				return truthOf(holds(elements))
			}
			return unknown
		}}
	}
	if m, ok := list.(*arrow.MapType); ok && len(elements) > 0 && arrow.IsBaseBinary(m.KeyType().ID()) && g.IntN(2) == 0 {
		return g.atKey(f, m, elements)
	}
	if g.IntN(4) == 0 {
		least := g.IntN(3)
		most := least + g.IntN(3)
		return onList(filter.LenBetween(f.name, least, most), func(elements []any) bool { return len(elements) >= least && len(elements) <= most })
	}
	where := g.within(list.Elem(), elements)
	return onList(filter.Exists(f.name, where.Predicate), func(elements []any) bool { return slices.ContainsFunc(elements, where.Keeps) })
}

func (g generator) atKey(f field, m *arrow.MapType, entries []any) Filter {
	var values []any
	for _, entry := range entries {
		values = append(values, entry.([]any)[1])
	}
	key, test := pick(g, entries...).([]any)[0].(string), g.within(m.ItemType(), values)
	return Filter{filter.AtKey(f.name, key, test.Predicate), func(row any) truth {
		var value any
		own, _ := f.in(row).([]any)
		for _, entry := range own {
			if entry := entry.([]any); entry[0] == key {
				value = entry[1]
			}
		}
		return test.of(value)
	}}
}

// within returns a filter of some elements or values.
func (g generator) within(t arrow.DataType, all []any) Filter {
	return generator{Rand: g.Rand, value: t, rows: all}.filter(g.IntN(2))
}

// searches returns an "or" of several of one column, which become one automaton.
func (g generator) searches(f field, sample string) Filter {
	expression := regexp.QuoteMeta(strings.ToValidUTF8(sample[:g.IntN(min(len(sample), 6)+1)], "")) + pick(g, "", "$", `\w`, ".?a")
	all := []Filter{onValue(filter.Matches(f.name, expression), f, regexp.MustCompile(expression).MatchString)}
	predicates := []filter.Predicate{all[0].Predicate}
	for range g.IntN(4) {
		if other, ok := g.sample(f); ok {
			all = append(all, g.search(f, other[:min(len(other), 100)]))
			predicates = append(predicates, all[len(all)-1].Predicate)
		}
	}
	return Filter{filter.Or(predicates...), func(row any) (most truth) {
		for _, one := range all {
			most = max(most, one.of(row))
		}
		return most
	}}
}
