package predicate

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// spellings lists, for each kind of literal, the types as which to try text, most exact first.
var spellings = map[syntax.Kind][]arrow.DataType{
	syntax.Bool:      {arrow.FixedWidthTypes.Boolean},
	syntax.Number:    {&arrow.Decimal256Type{Precision: 76, Scale: 38}, arrow.PrimitiveTypes.Float64},
	syntax.Timestamp: {&arrow.TimestampType{Unit: arrow.Microsecond}, &arrow.TimestampType{Unit: arrow.Nanosecond}},
	syntax.Time:      {arrow.FixedWidthTypes.Time64ns},
	syntax.Interval:  {arrow.FixedWidthTypes.Duration_ns},
}

// Spelled returns the texts that pass a test, if all spell values of the kind that it has.
func Spelled(test *syntax.Node, texts []string) (passing []string, ok bool) {
	kind := test.Values[slices.IndexFunc(test.Values, func(l syntax.Literal) bool { return l.Kind != syntax.String })].Kind
	for _, t := range spellings[kind] {
		set, err := setOf(test, t)
		if keys, ok := keysOf(texts, kind, t); ok && err == nil {
			for i, key := range keys {
				if set.Has(key) {
					passing = append(passing, texts[i])
				}
			}
			return passing, true
		}
	}
	return nil, false
}

// SpellOneKind reports whether some texts are all numbers, all dates or timestamps, all times of
// day, all durations or all Booleans.
func SpellOneKind(texts []string) bool {
	for kind, types := range spellings {
		if slices.ContainsFunc(types, func(t arrow.DataType) bool { _, ok := keysOf(texts, kind, t); return ok }) {
			return true
		}
	}
	return false
}

func keysOf(texts []string, kind syntax.Kind, t arrow.DataType) (keys []string, ok bool) {
	for _, text := range texts {
		literal := spelling(kind, text)
		at, err := locate(literal, t, DomainOf(t))
		if err != nil || at.from == at.to || kind == syntax.Bool && literal.Text != "true" && literal.Text != "false" {
			return nil, false
		}
		keys = append(keys, at.from.key)
	}
	return keys, true
}
