package variant

import (
	"github.com/apache/arrow-go/v18/arrow"
)

// Types is a set of them.
type Types uint32

// Some sets.
const (
	Booleans   Types = 1<<True | 1<<False
	Integers   Types = 1<<Int8 | 1<<Int16 | 1<<Int32 | 1<<Int64
	Exact            = Integers | 1<<Decimal4 | 1<<Decimal8 | 1<<Decimal16
	Numbers          = Exact | 1<<Float | 1<<Double
	Instants   Types = 1<<Micros | 1<<Nanos
	LocalTimes Types = 1<<LocalMicros | 1<<LocalNanos
	NotNull    Types = 1<<(Unknown+1) - 1 - 1<<Null
)

// Has reports whether a type is in the set.
func (s Types) Has(t Type) bool { return s>>t&1 == 1 }

// ReadAs returns the types whose values can be read as an Arrow type, if they fit. It is empty if there are none.
func ReadAs(t arrow.DataType) Types {
	switch t := t.(type) {
	case *arrow.BooleanType:
		return Booleans
	case *arrow.Float32Type, *arrow.Float64Type:
		return Numbers
	case *arrow.Decimal128Type:
		if t.Scale >= 0 && t.Scale <= t.Precision && t.Precision > 0 && t.Precision <= MaxScale {
			return Exact
		}
	case *arrow.StringType, *arrow.LargeStringType:
		return 1 << String
	case *arrow.BinaryType, *arrow.LargeBinaryType:
		return 1<<String | 1<<Binary
	case *arrow.Date32Type:
		return 1 << Date
	case *arrow.Time64Type:
		return 1 << Time
	case *arrow.TimestampType:
		if t.TimeZone == "" {
			return LocalTimes
		}
		return Instants
	case arrow.ExtensionType:
		if t.ExtensionName() == "arrow.uuid" {
			return 1 << UUID
		}
	default:
		if arrow.IsInteger(t.ID()) {
			return Exact
		}
	}
	return 0
}

// Shredded returns the type of the values in a typed_value column of an Arrow type, which is True for booleans.
// It is Unknown for a type that VariantShredding.md does not allow there.
func Shredded(t arrow.DataType) (_ Type, scale uint8) {
	switch t := t.(type) {
	case *arrow.Decimal128Type:
		switch {
		case t.Precision <= 9:
			return Decimal4, uint8(t.Scale)
		case t.Precision <= 18:
			return Decimal8, uint8(t.Scale)
		}
		return Decimal16, uint8(t.Scale)
	case *arrow.Time64Type:
		if t.Unit == arrow.Microsecond {
			return Time, 0
		}
	case *arrow.TimestampType:
		if types, ok := map[arrow.TimeUnit][2]Type{arrow.Microsecond: {LocalMicros, Micros}, arrow.Nanosecond: {LocalNanos, Nanos}}[t.Unit]; ok {
			return types[min(len(t.TimeZone), 1)], 0
		}
	case arrow.ExtensionType:
		if ReadAs(t).Has(UUID) {
			return UUID, 0
		}
	default:
		if own, ok := plainTypes[t.ID()]; ok {
			return own, 0
		}
	}
	return Unknown, 0
}

var plainTypes = map[arrow.Type]Type{
	arrow.NULL: Null, arrow.BOOL: True, arrow.INT8: Int8, arrow.INT16: Int16, arrow.INT32: Int32, arrow.INT64: Int64,
	arrow.FLOAT32: Float, arrow.FLOAT64: Double, arrow.DATE32: Date, arrow.BINARY: Binary, arrow.STRING: String,
	arrow.STRUCT: Object, arrow.LIST: Array,
}
