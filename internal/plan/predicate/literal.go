package predicate

import (
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"sort"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// setOf returns the values of a type that pass a test.
func setOf(n *syntax.Node, t arrow.DataType) (Set, error) {
	d := DomainOf(t)
	if d.Order == Unordered {
		return Set{}, unordered(t)
	}
	if n.Op == syntax.HasPrefix {
		prefix := n.Values[0]
		if d.Order != Bytewise || prefix.Kind != syntax.String {
			return Set{}, fmt.Errorf("values of type %s cannot start with %s", t, prefix)
		}
		return withPrefix(prefix.Text), nil
	}
	equal := make([]interval, len(n.Values))
	for i, value := range n.Values {
		var err error
		if equal[i], err = locate(value, t, d); err != nil {
			return Set{}, err
		}
	}
	return compare(n.Op, equal, d), nil
}

func unordered(t arrow.DataType) error {
	if _, isList := schema.Storage(t).(arrow.ListLikeType); isList {
		return fmt.Errorf(`a %s can be tested only with "is null", len, list_contains and exists`, t.Name())
	}
	return fmt.Errorf(`a %s can be tested only with "is null"`, t.Name())
}

// compare returns the keys that pass, given those that equal each literal.
func compare(op syntax.Op, equal []interval, d Domain) Set {
	at, first, last := equal[0], d.first(), d.last()
	if d.Order == Float && at.from == last { // NaN is beside no other value.
		first, last = at.from, at.to
	}
	switch op {
	case syntax.Less:
		return union(interval{first, at.from})
	case syntax.LessOrEqual:
		return union(interval{first, at.to})
	case syntax.Greater:
		return union(interval{at.to, last})
	case syntax.GreaterOrEqual:
		return union(interval{at.from, last})
	}
	s := union(equal...)
	s.Lowest = op == syntax.NotEqual
	return s
}

// locate returns the keys that equal a literal. If there are none, the empty
// interval is where the literal falls among them.
func locate(l syntax.Literal, t arrow.DataType, d Domain) (interval, error) {
	values := ValueType(t)
	switch {
	case l.Kind == syntax.Number && !syntax.IsNumber(l.Text):
		return interval{}, fmt.Errorf("%q is not a number", l.Text)
	case schema.Tick(values) != 0:
		nanoseconds, err := temporal(l, values)
		if err != nil {
			return interval{}, err
		}
		return d.exactly(new(big.Rat).SetFrac(nanoseconds, big.NewInt(schema.Tick(values)))), nil
	case d.Order == Boolean && l.Kind == syntax.Bool:
		return d.only(map[string]string{"false": "\x00", "true": "\x01"}[l.Text]), nil
	case d.Order == Bytewise && l.Kind == syntax.String:
		key, err := bytesOf(l, t)
		return d.only(key), err
	case d.Order == Float && l.Kind == syntax.Number:
		return d.nearest(l.Text), nil
	case (d.Order == Signed || d.Order == Unsigned) && l.Kind == syntax.Number:
		return d.number(l.Text, values)
	}
	return interval{}, mismatch(l, t)
}

func mismatch(l syntax.Literal, t arrow.DataType) error {
	return fmt.Errorf("values of type %s cannot be compared with %s", t, l)
}

func bytesOf(l syntax.Literal, t arrow.DataType) (string, error) {
	const uuidSize = 16
	if e, ok := t.(arrow.ExtensionType); !ok || e.ExtensionName() != "arrow.uuid" || len(l.Text) == uuidSize {
		return l.Text, nil
	}
	data, err := hex.DecodeString(strings.ReplaceAll(l.Text, "-", ""))
	if err != nil || len(data) != uuidSize {
		return "", fmt.Errorf("%s is not a UUID", l)
	}
	return string(data), nil
}

// number locates a number among integers or decimals.
func (d Domain) number(text string, t arrow.DataType) (interval, error) {
	switch text {
	case "inf":
		return interval{d.last(), d.last()}, nil
	case "-inf":
		return interval{d.first(), d.first()}, nil
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return interval{}, mismatch(syntax.Literal{Kind: syntax.Number, Text: text}, t)
	}
	if decimal, ok := t.(arrow.DecimalType); ok {
		scale, _ := new(big.Rat).SetString(fmt.Sprint("1e", decimal.GetScale()))
		r.Mul(r, scale)
	}
	return d.exactly(r), nil
}

// exactly locates a fraction among integers.
func (d Domain) exactly(r *big.Rat) interval {
	before := func(n *big.Int) cut {
		if key, ok := d.IntegerKey(n); ok {
			return cut{key: key}
		} else if n.Sign() < 0 {
			return d.first()
		}
		return d.last()
	}
	floor := new(big.Int).Div(r.Num(), r.Denom())
	above := before(new(big.Int).Add(floor, big.NewInt(1)))
	if r.IsInt() {
		return interval{before(floor), above}
	}
	return interval{above, above}
}

// nearest locates a number among floats, after rounding it as a writer would have.
func (d Domain) nearest(text string) interval {
	var sign uint64
	if text[0] == '-' {
		sign = 1 << (8*d.Width - 1)
	}
	bits := d.Infinity()
	r, finite := new(big.Rat).SetString(strings.TrimLeft(text, "+-"))
	switch {
	case text == "nan":
		return d.only(d.NaN())
	case !finite:
	case d.Width == 2:
		bits = nearestHalf(r)
	case d.Width == 4:
		f, _ := r.Float32()
		bits = uint64(math.Float32bits(f))
	default:
		f, _ := r.Float64()
		bits = math.Float64bits(f)
	}
	s := d.only(d.FloatKey(sign | bits))
	if finite && bits == d.Infinity() { // It overflows, but is not infinite.
		if sign == 0 {
			return interval{s.from, s.from}
		}
		return interval{s.to, s.to}
	}
	return s
}

// nearestHalf rounds a number that is not negative to a float16, ties to even.
// arrow-go's conversion truncates.
func nearestHalf(r *big.Rat) uint64 {
	const infinity, fraction = 0x7c00, 1 << 10
	units := func(bits int) int64 { // of 2^-24
		if bits < fraction {
			return int64(bits)
		}
		return int64(fraction+bits%fraction) << (bits/fraction - 1)
	}
	return uint64(sort.Search(infinity, func(bits int) bool {
		side := r.Cmp(big.NewRat(units(bits)+units(bits+1), 1<<25))
		return side < 0 || side == 0 && bits%2 == 0
	}))
}
