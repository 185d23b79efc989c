package extract

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/pqgpu/parquet-gpu/internal/device/column"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

// Form says how a Target's values are written.
type Form uint32

// The forms.
const (
	Bits     Form = 0 // all are set but for a False
	Integers Form = 1 // exactly, in units of ten to the power of -Scale
	Floats   Form = 2 // the nearest
	Strings  Form = 3 // as Spans
	Copies   Form = 4
)

// Target is what values are read as.
type Target struct {
	Most, Least Magnitude // of the Integers above and below zero
	Takes       uint32    // a variant.Types
	Form        Form
	Width       uint32 // in bytes
	Scale       uint32
	DayScale    uint32 // the units of a date, which are 1 or a day's seconds
	Strict      bool   // a value that it does not take, or that does not fit, is a fault and not a null
}

// Magnitude is an unsigned integer.
type Magnitude struct{ Low, High uint64 }

// TargetOf returns that of an Arrow type, which variant.ReadAs knows.
func TargetOf(t arrow.DataType, takes variant.Types, strict bool) Target {
	target := Target{Takes: uint32(takes), Form: Integers, DayScale: 1, Strict: strict}
	fixed, ok := column.Storage(t).(arrow.FixedWidthDataType)
	if !ok {
		target.Form, target.Width = Strings, uint32(unsafe.Sizeof(Span{}))
		return target
	}
	target.Width = uint32(fixed.BitWidth() / 8)
	all := uint64(math.MaxUint64) >> (64 - min(fixed.BitWidth(), 64))
	target.Most.Low, target.Least.Low = all/2, all/2+1
	switch t := fixed.(type) {
	case *arrow.BooleanType:
		target.Form = Bits
	case *arrow.Float32Type, *arrow.Float64Type:
		target.Form = Floats
	case *arrow.FixedSizeBinaryType:
		target.Form = Copies
	case *arrow.Decimal128Type:
		most := decimal128.GetMaxValue(t.Precision)
		target.Most, target.Scale = Magnitude{most.LowBits(), uint64(most.HighBits())}, uint32(t.Scale)
		target.Least = target.Most
	case arrow.TemporalWithUnit:
		target.Scale, target.DayScale = 3*uint32(t.TimeUnit()), 24*60*60
	default:
		if arrow.IsUnsignedInteger(t.ID()) {
			target.Most.Low, target.Least.Low = all, 0
		}
	}
	return target
}

// Size returns the bytes that Find writes for some slots.
func (t *Target) Size(slots int64) int64 {
	if t.Form == Bits {
		return (slots + 31) / 32 * 4
	}
	return slots * int64(t.Width)
}

// store writes a value of a type that the target takes to a slot of zeros, and reports whether it fits. It leaves Strings to its caller.
func (t *Target) store(out []byte, slot int, v variant.Value) bool {
	var own [16]byte
	switch t.Form {
	case Bits:
		if v.Type != variant.False {
			out[slot/8] |= 1 << (slot % 8)
		}
		return true
	case Copies:
		own = [16]byte(v.Bytes)
	case Floats:
		binary.LittleEndian.PutUint64(own[:], t.floatBits(v))
	case Integers:
		n := t.numberOf(v)
		if !n.rescale(t.Scale) || n.negative && t.Least.less(n.Magnitude) || !n.negative && t.Most.less(n.Magnitude) {
			return false
		}
		if n.negative {
			n.Magnitude = n.negated()
		}
		binary.LittleEndian.PutUint64(own[:], n.Low)
		binary.LittleEndian.PutUint64(own[8:], n.High)
	}
	copy(out[slot*int(t.Width):][:t.Width], own[:])
	return true
}

// number is exact. Times count seconds.
type number struct {
	Magnitude
	scale    uint32
	negative bool
}

func (t *Target) numberOf(v variant.Value) number {
	high, low := v.Int128()
	n := number{Magnitude{low, uint64(high)}, uint32(v.Scale), high < 0}
	if n.negative {
		n.Magnitude = n.negated()
	}
	switch v.Type {
	case variant.Date:
		n.Low *= uint64(t.DayScale)
	case variant.Micros, variant.LocalMicros, variant.Time:
		n.scale = 6
	case variant.Nanos, variant.LocalNanos:
		n.scale = 9
	}
	return n
}

// rescale reports whether the number has a scale exactly.
func (n *number) rescale(scale uint32) bool {
	for ; n.scale < scale; n.scale++ {
		if n.High > math.MaxUint64/10-1 { // It would be beyond any type's range.
			return false
		}
		n.Magnitude = n.timesTen()
	}
	for ; n.scale > scale; n.scale-- {
		var rest uint64
		n.High, rest = n.High/10, n.High%10
		if n.Low, rest = bits.Div64(rest, n.Low, 10); rest != 0 {
			return false
		}
	}
	return true
}

func (t *Target) floatBits(v variant.Value) uint64 {
	var f float64
	switch v.Type {
	case variant.Float:
		f = float64(math.Float32frombits(uint32(v.Int())))
	case variant.Double:
		f = math.Float64frombits(uint64(v.Int()))
	default:
		f = t.numberOf(v).nearest(t.Width)
	}
	switch {
	case v.Type.Width() == int(t.Width) && !variant.Exact.Has(v.Type):
		return uint64(v.Int())
	case f != f: // Processors differ in what they keep of a NaN's bits.
		return map[uint32]uint64{4: 0x7fc0_0000, 8: 0x7ff8 << 48}[t.Width]
	case t.Width == 4:
		return uint64(math.Float32bits(float32(f)))
	}
	return math.Float64bits(f)
}

// nearest returns a float64, which for a width of 4 is one that rounds to the nearest float32.
func (n number) nearest(width uint32) (f float64) {
	divisor := Magnitude{Low: 1}
	for range n.scale {
		divisor = divisor.timesTen()
	}
	if exact := (Magnitude{Low: 1 << 53}); n.Magnitude == (Magnitude{}) || n.less(exact) && divisor.less(exact) && (width == 8 || n.scale == 0) {
		f = float64(n.Low) / float64(divisor.Low)
	} else if digits, exponent := n.over(divisor); width == 8 {
		f = math.Ldexp(float64(digits), exponent)
	} else {
		f = math.Ldexp(float64(digits>>11|min(digits%(1<<11), 1)), exponent+11)
	}
	if n.negative {
		return -f
	}
	return f
}

// over divides two numbers that are not 0 and at most 2^127. It returns the quotient's first 63 or 62 binary
// digits, the last of which is set if any later one is, and the power of two of that.
func (m Magnitude) over(divisor Magnitude) (digits uint64, exponent int) {
	for ; m.High>>62 == 0; exponent-- {
		m = m.plus(m)
	}
	for ; divisor.High>>62 == 0; exponent++ {
		divisor = divisor.plus(divisor)
	}
	for range 63 {
		if digits *= 2; !m.less(divisor) {
			m, digits = m.plus(divisor.negated()), digits+1
		}
		m = m.plus(m)
	}
	return digits | min(m.Low|m.High, 1), exponent - 62
}

func (m Magnitude) less(other Magnitude) bool {
	return m.High < other.High || m.High == other.High && m.Low < other.Low
}

func (m Magnitude) plus(other Magnitude) Magnitude {
	low, carry := bits.Add64(m.Low, other.Low, 0)
	return Magnitude{low, m.High + other.High + carry}
}

func (m Magnitude) negated() Magnitude { return Magnitude{^m.Low, ^m.High}.plus(Magnitude{Low: 1}) }

func (m Magnitude) timesTen() Magnitude {
	carry, low := bits.Mul64(m.Low, 10)
	return Magnitude{low, 10*m.High + carry}
}
