package predicate

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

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

// withSubscripts returns a test whose whole name, such as event.items[0], is taken as a path, or nil if that has no subscript.
func withSubscripts(n *syntax.Node) *syntax.Node {
	if n.Path != nil || !strings.Contains(n.Column, "[") {
		return nil
	}
	r, err := syntax.ParseReference(n.Column)
	if err != nil || r.Subscripts == nil {
		return nil
	}
	spelled := new(*n)
	spelled.Name, spelled.Subscripts = r.Name, slices.Concat(r.Subscripts, n.Subscripts)
	return spelled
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
	}
	if kinds := byKind(n.Values); len(kinds) > 1 {
		return bindEach(n, kinds, at, negated)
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
func bindEach(n *syntax.Node, kinds [][]syntax.Literal, at place, negated bool) (*Bound, error) {
	all := &Bound{Any: !negated}
	for _, values := range kinds {
		some := new(*n)
		some.Values = values
		b, err := bindVariant(some, at, negated)
		if err != nil {
			return nil, err
		}
		all.Operands = append(all.Operands, b)
	}
	return all, nil
}

// literalKind is that of a literal, and for a string the type that it spells too, if any.
type literalKind struct {
	syntax.Kind
	spells arrow.Type
}

var microseconds = &arrow.TimestampType{Unit: arrow.Microsecond}

func kindOf(l syntax.Literal) literalKind {
	if l.Kind != syntax.String {
		return literalKind{Kind: l.Kind}
	}
	if _, err := bytesOf(l, extensions.NewUUIDType()); err == nil && len(l.Text) == len("123e4567-e89b-12d3-a456-426614174000") {
		return literalKind{l.Kind, arrow.EXTENSION}
	}
	for _, t := range []arrow.DataType{microseconds, arrow.FixedWidthTypes.Time64us} {
		if _, err := setOf(&syntax.Node{Op: syntax.Equal, Values: []syntax.Literal{l}}, t); err == nil {
			return literalKind{l.Kind, t.ID()}
		}
	}
	return literalKind{Kind: l.Kind}
}

// byKind groups some literals, in the order in which their kinds first come.
func byKind(literals []syntax.Literal) (groups [][]syntax.Literal) {
	var kinds []literalKind
	for _, l := range literals {
		kind := kindOf(l)
		i := slices.Index(kinds, kind)
		if i < 0 {
			i, kinds, groups = len(kinds), append(kinds, kind), append(groups, nil)
		}
		groups[i] = append(groups[i], l)
	}
	return groups
}

// readingsOf needs literals of one kind.
func readingsOf(n *syntax.Node) (readings []reading) {
	if n.Op == syntax.IsNull {
		return []reading{{arrow.FixedWidthTypes.Boolean, variant.NotNull}}
	}
	of := func(t arrow.DataType) reading { return reading{t, variant.ReadAs(t)} }
	k := kindOf(n.Values[0])
	if k.Kind == syntax.String {
		readings = []reading{of(arrow.BinaryTypes.Binary)}
	}
	switch {
	case k.Kind == syntax.Bool:
		return []reading{of(arrow.FixedWidthTypes.Boolean)}
	case k.Kind == syntax.Number:
		return numberReadings(n.Values)
	case n.Op >= syntax.HasPrefix:
		return []reading{of(arrow.BinaryTypes.Binary)}
	case k.Kind == syntax.Timestamp, k.spells == arrow.TIMESTAMP:
		return append(readings, reading{microseconds, variant.Instants | variant.LocalTimes | 1<<variant.Date},
			reading{&arrow.TimestampType{Unit: arrow.Nanosecond}, 1<<variant.Nanos | 1<<variant.LocalNanos})
	case k.Kind == syntax.Time, k.Kind == syntax.Interval, k.spells == arrow.TIME64:
		return append(readings, of(arrow.FixedWidthTypes.Time64us))
	case k.spells == arrow.EXTENSION:
		return append(readings, of(extensions.NewUUIDType()))
	}
	return readings
}

// isRoundedFloat32 reports whether a float32 prints as a number, such as 0.1, that it is not exactly.
func isRoundedFloat32(l syntax.Literal) bool {
	wide, _ := strconv.ParseFloat(l.Text, 64)
	printed, _ := strconv.ParseFloat(strconv.FormatFloat(wide, 'g', -1, 32), 64)
	return printed == wide && float64(float32(wide)) != wide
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
	readings := []reading{{&arrow.Decimal128Type{Precision: variant.MaxScale, Scale: int32(scale)}, variant.Exact}}
	if floats.takes &^= variant.Integers; small {
		readings[0].t = arrow.PrimitiveTypes.Int64
	}
	if slices.ContainsFunc(literals, isRoundedFloat32) {
		readings = append(readings, reading{arrow.PrimitiveTypes.Float32, 1 << variant.Float})
	}
	return append(readings, floats)
}
