package predicate

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/extensions"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Variant says what the field is that a test is about: a value within the VARIANT that its path leads through.
type Variant struct {
	*schema.VariantPath
	// stated is the comparison that the test is a part of, or nil.
	stated  *syntax.Node
	negated bool
}

// On returns a test that passes all values of a shredded column that this one can. It is nil if all may pass.
func (t *Test) On(shredded arrow.DataType) *Test {
	on := &Test{Domain: DomainOf(shredded), Values: t.Values, Pattern: t.Pattern, Unlike: t.Unlike}
	switch v := t.Variant; {
	case v == nil || v.stated == nil || !t.Compares() || shredded.ID() == arrow.FLOAT32: // That would round the literal.
		return nil
	case v.stated.Op >= syntax.HasPrefix && on.Domain == t.Domain:
		return on
	}
	b, err := bindValue(t.Variant.stated, place{t: shredded}, t.Variant.negated)
	if err != nil {
		return nil
	}
	return b.Test
}

// stepsOf returns the path within a VARIANT: the rest of a name, and then subscripts.
func stepsOf(inside []string, subscripts []syntax.Subscript) (steps []variant.Step, _ error) {
	if len(inside) > 0 && inside[0] == schema.VariantTyped {
		return nil, errors.New("a VARIANT's fields go by their own names, however a file stores them: leave out " +
			"typed_value and value, or write ['typed_value'] for a field of that name")
	}
	fields := func(names []string) {
		for _, name := range names {
			steps = append(steps, variant.Step{Key: name})
		}
	}
	fields(inside)
	for _, s := range subscripts {
		switch index, err := strconv.ParseUint(s.Key.Text, 10, 31); {
		case s.Key.Kind == syntax.String:
			fields([]string{s.Key.Text})
		case s.Key.Kind == syntax.Number && err == nil:
			steps = append(steps, variant.Step{Index: uint32(index), InArray: true})
		default:
			return nil, fmt.Errorf("%s is neither a key nor an index from 0", s.Key)
		}
		fields(s.Parts())
	}
	return steps, nil
}

// reading is one type to read a VARIANT's values as.
type reading struct {
	t     arrow.DataType
	takes variant.Types
}

// bindVariant binds a test of a value that may have any type. The test is unknown for one that its literals
// cannot be compared with. No one Arrow type holds all numbers or all times, so each value is tested as the first of a few that holds it.
func bindVariant(n *syntax.Node, at place, negated bool) (*Bound, error) {
	steps, err := stepsOf(at.inside, n.Subscripts)
	switch {
	case err != nil:
		return nil, err
	case n.Length || n.Op == syntax.Exists:
		return nil, errors.New("len, list_contains and exists do not look into a VARIANT: name an element, as in tags[0]")
	case n.Op == syntax.In && len(n.Values) == 0:
		return Constant(negated), nil
	case slices.ContainsFunc(n.Values, func(l syntax.Literal) bool { return l.Kind != n.Values[0].Kind }):
		return bindEach(n, at, negated)
	}
	var either, earlier []*Bound
	for _, r := range readingsOf(n) {
		path := &schema.VariantPath{Name: fmt.Sprintf("%#v as %v of %x", steps, r.t, r.takes), Type: r.t, Steps: steps, Takes: r.takes}
		field := place{path: append(slices.Clip(at.path), path.Name), t: r.t}
		b, err := bindValue(n, field, negated)
		if err != nil {
			return nil, err
		}
		for _, t := range b.Tests() {
			t.Variant = &Variant{path, n, negated}
		}
		either = append(either, &Bound{Operands: append(slices.Clip(earlier), b)})
		earlier = append(earlier, &Bound{Test: &Test{Path: field.path, Null: true, Variant: &Variant{VariantPath: path}}})
	}
	if len(either) == 1 {
		return either[0].Operands[0], nil
	}
	return &Bound{Any: true, Operands: either}, nil
}

// bindEach binds a list of values of several kinds.
func bindEach(n *syntax.Node, at place, negated bool) (*Bound, error) {
	all := &Bound{Any: !negated}
	for kind := range syntax.Interval + 1 {
		some := new(*n)
		if some.Values = slices.DeleteFunc(slices.Clone(n.Values), func(l syntax.Literal) bool { return l.Kind != kind }); len(some.Values) > 0 {
			b, err := bindVariant(some, at, negated)
			if err != nil {
				return nil, err
			}
			all.Operands = append(all.Operands, b)
		}
	}
	return all, nil
}

func readingsOf(n *syntax.Node) []reading {
	if n.Op == syntax.IsNull {
		return []reading{{arrow.FixedWidthTypes.Boolean, variant.NotNull}}
	}
	of := func(t arrow.DataType) reading { return reading{t, variant.ReadAs(t)} }
	const times = variant.Instants | variant.LocalTimes | 1<<variant.Date
	switch n.Values[0].Kind {
	case syntax.Bool:
		return []reading{of(arrow.FixedWidthTypes.Boolean)}
	case syntax.Number:
		return numberReadings(n.Values)
	case syntax.Timestamp:
		return []reading{{&arrow.TimestampType{Unit: arrow.Microsecond}, times}, {&arrow.TimestampType{Unit: arrow.Nanosecond}, 1<<variant.Nanos | 1<<variant.LocalNanos}}
	case syntax.Time, syntax.Interval:
		return []reading{of(arrow.FixedWidthTypes.Time64us)}
	}
	uuid := extensions.NewUUIDType()
	isText := func(l syntax.Literal) bool {
		_, err := bytesOf(l, uuid)
		return err != nil || len(l.Text) != len("123e4567-e89b-12d3-a456-426614174000")
	}
	if n.Op >= syntax.HasPrefix || slices.ContainsFunc(n.Values, isText) {
		return []reading{of(arrow.BinaryTypes.Binary)}
	}
	return []reading{of(arrow.BinaryTypes.Binary), of(uuid)}
}

// numberReadings returns an exact type that holds the literals, and float64 for the values that that does not.
func numberReadings(literals []syntax.Literal) []reading {
	const mostScale = 18 // which leaves room for any integer of 64 bits
	floats := reading{arrow.PrimitiveTypes.Float64, variant.Numbers}
	scale, small := 0, true
	for _, l := range literals {
		if l.Text == "nan" || !syntax.IsNumber(l.Text) {
			return []reading{floats}
		}
		if r, finite := new(big.Rat).SetString(l.Text); finite {
			digits, _ := r.FloatPrec()
			scale, small = max(scale, min(digits, mostScale)), small && r.IsInt() && r.Num().IsInt64()
		}
	}
	if floats.takes &^= variant.Integers; small {
		return []reading{{arrow.PrimitiveTypes.Int64, variant.Exact}, floats}
	}
	return []reading{{&arrow.Decimal128Type{Precision: variant.MaxScale, Scale: int32(scale)}, variant.Exact}, floats}
}
