package schema

import (
	"math/big"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
)

// Widening says how a column's values become those of a type that holds them exactly.
type Widening struct {
	From    arrow.DataType // as the file has them
	Factor  *big.Int       // for a finer unit or a larger scale, and otherwise 1
	Divisor uint32         // for a coarser unit, and otherwise 0
}

// narrow returns how to read what a file has kept when it was converted to a Delta table, whose
// types have no unsigned integers and no nanoseconds. Each value must fit. It returns nil for other types.
func narrow(from, to arrow.DataType) *Widening {
	switch {
	case arrow.IsUnsignedInteger(from.ID()) && arrow.IsSignedInteger(to.ID()) && bitsOf(from) == bitsOf(to):
		return &Widening{From: from, Factor: big.NewInt(1)}
	case from.ID() == arrow.TIMESTAMP && sameClock(from, to) && Tick(from) < Tick(to):
		return &Widening{From: from, Factor: big.NewInt(1), Divisor: uint32(Tick(to) / Tick(from))}
	}
	return nil
}

// Widens reports whether values of one type can be read as another.
func Widens(from, to arrow.DataType) bool {
	_, ok := widen(from, to)
	return ok || same(from, to)
}

// widen returns how to read values of one type as another, if none changes that way. A time may
// overflow, and a float64 may have no room for a 64-bit integer, which shows once they are
// decoded. It returns nil if they need no step of their own.
func widen(from, to arrow.DataType) (_ *Widening, ok bool) {
	factor := int64(1)
	switch {
	case IsWideTimestamp(to):
		factor, ok = Tick(from), from.ID() == arrow.TIMESTAMP
	case arrow.IsBaseBinary(from.ID()):
		return nil, to.ID() == arrow.BINARY || to.ID() == arrow.LARGE_BINARY
	case arrow.IsDecimal(to.ID()):
		return widenToDecimal(from, to.(arrow.DecimalType))
	case arrow.IsInteger(from.ID()) && arrow.IsInteger(to.ID()):
		ok = bitsOf(to) > bitsOf(from) && (arrow.IsSignedInteger(to.ID()) || arrow.IsUnsignedInteger(from.ID()))
	case arrow.IsInteger(from.ID()) || isFloat(from):
		ok = isFloat(to) && bitsOf(to) > max(bitsOf(from), 16) || arrow.IsInteger(from.ID()) && to.ID() == arrow.FLOAT64
	case Tick(from) > Tick(to) && sameClock(from, to):
		factor, ok = Tick(from)/Tick(to), true
	}
	return &Widening{From: from, Factor: big.NewInt(factor)}, ok
}

// integerDigits holds, by bits, how many digits an integer can have.
var integerDigits = map[int]int32{8: 3, 16: 5, 32: 10, 64: 20}

func widenToDecimal(from arrow.DataType, to arrow.DecimalType) (_ *Widening, ok bool) {
	var whole, scale int32
	if decimal, ok := from.(arrow.DecimalType); ok {
		whole, scale = decimal.GetPrecision()-decimal.GetScale(), decimal.GetScale()
	} else if arrow.IsInteger(from.ID()) {
		whole = integerDigits[bitsOf(from)]
	} else {
		return nil, false
	}
	more := to.GetScale() - scale
	if more < 0 || whole > to.GetPrecision()-to.GetScale() || to.GetPrecision() > maxPrecision[to.ID()] {
		return nil, false
	}
	if arrow.IsDecimal(from.ID()) { // A decimal can be gathered in any width.
		if from, _ = arrow.NewDecimalType(to.ID(), whole+scale, scale); more == 0 {
			return nil, true
		}
	}
	return &Widening{From: from, Factor: new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(more)), nil)}, true
}

// wider returns the narrowest type that both of two widen to, or nil. It takes only
// widenings that keep a column's meaning, so a date is no timestamp and an integer no decimal.
func wider(a, b arrow.DataType) arrow.DataType {
	var candidates []arrow.DataType
	switch p := arrow.PrimitiveTypes; {
	case IsWideTimestamp(a) || IsWideTimestamp(b):
		candidates = []arrow.DataType{WideTimestamp}
	case isInt96(a) && isZoned(b):
		return besideInt96(a, b)
	case isInt96(b) && isZoned(a):
		return besideInt96(b, a)
	case arrow.IsDecimal(a.ID()) && arrow.IsDecimal(b.ID()):
		x, y := a.(arrow.DecimalType), b.(arrow.DecimalType)
		scale := max(x.GetScale(), y.GetScale())
		precision := max(x.GetPrecision()-x.GetScale(), y.GetPrecision()-y.GetScale()) + scale
		for _, id := range []arrow.Type{arrow.DECIMAL32, arrow.DECIMAL64, arrow.DECIMAL128, arrow.DECIMAL256} {
			if precision <= maxPrecision[id] && maxPrecision[id] >= max(maxPrecision[a.ID()], maxPrecision[b.ID()]) {
				t, _ := arrow.NewDecimalType(id, precision, scale)
				candidates = append(candidates, t)
			}
		}
	case arrow.IsBaseBinary(a.ID()) && (arrow.IsLargeBinaryLike(a.ID()) || arrow.IsLargeBinaryLike(b.ID())):
		candidates = []arrow.DataType{arrow.BinaryTypes.LargeBinary}
	case arrow.IsDecimal(a.ID()), arrow.IsDecimal(b.ID()), a.ID() == arrow.DATE32, b.ID() == arrow.DATE32:
	case arrow.IsInteger(a.ID()) && arrow.IsInteger(b.ID()):
		candidates = []arrow.DataType{a, b, p.Int16, p.Int32, p.Int64}
	default:
		candidates = []arrow.DataType{a, b, p.Float32, p.Float64}
	}
	for _, t := range candidates {
		if Widens(a, t) && Widens(b, t) {
			return t
		}
	}
	return nil
}

// Tick returns the nanoseconds in a temporal type's unit, and 0 for other types.
func Tick(t arrow.DataType) int64 {
	switch t := t.(type) {
	case *arrow.Date32Type:
		return int64(24 * time.Hour)
	case *arrow.Date64Type:
		return int64(time.Millisecond)
	case *wideTimestampType:
		return 1
	case arrow.TemporalWithUnit:
		return int64(t.TimeUnit().Multiplier())
	}
	return 0
}

// sameClock reports whether two temporal types count from the same point.
func sameClock(from, to arrow.DataType) bool {
	switch to := to.(type) {
	case *arrow.TimestampType:
		if from, ok := from.(*arrow.TimestampType); ok {
			return from.TimeZone == to.TimeZone || IsUTC(from.TimeZone) && IsUTC(to.TimeZone)
		}
		return from.ID() == arrow.DATE32 && to.TimeZone == ""
	case *arrow.Time64Type:
		return from.ID() == arrow.TIME32 || from.ID() == arrow.TIME64
	}
	return from.ID() == arrow.DURATION && to.ID() == arrow.DURATION
}

func isFloat(t arrow.DataType) bool { return t.ID() == arrow.FLOAT16 || arrow.IsFloating(t.ID()) }
func bitsOf(t arrow.DataType) int   { return t.(arrow.FixedWidthDataType).BitWidth() }
