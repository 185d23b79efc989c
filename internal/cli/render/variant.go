package render

import (
	"strconv"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/format/variant"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

// variantColumn gives JSON, in which each value is as in a column of its type. The values have been checked.
func variantColumn(values variant.Column) column {
	var text []byte
	var appendValue func(dst []byte, r *variant.Reader, v variant.Value) []byte
	appendValue = func(dst []byte, r *variant.Reader, v variant.Value) []byte {
		if v.Type != variant.Object && v.Type != variant.Array {
			var k kind
			text, k = appendPrimitive(text[:0], v)
			return appendJSON(dst, text, k)
		}
		brackets, first := "[]", len(dst)+1
		if v.Type == variant.Object {
			brackets = "{}"
		}
		dst = append(dst, brackets[0])
		for key, member := range r.Members(v) {
			if len(dst) > first {
				dst = append(dst, ',')
			}
			if v.Type == variant.Object {
				dst = append(appendJSONString(dst, key), ':')
			}
			dst = appendValue(dst, r, member)
		}
		return append(dst, brackets[1])
	}
	return func(dst []byte, i int) ([]byte, kind) {
		if values.IsNull(i) {
			return dst, kindNull
		}
		r, v := values.Open(i)
		return appendValue(dst, &r, v), kindNested
	}
}

func appendPrimitive(dst []byte, v variant.Value) ([]byte, kind) {
	switch t := v.Type; {
	case variant.Booleans.Has(t):
		return strconv.AppendBool(dst, t == variant.True), kindNumber
	case variant.Integers.Has(t):
		return strconv.AppendInt(dst, v.Int(), 10), kindNumber
	case t.IsDecimal():
		return number.AppendDecimal(dst, v.Digits(), int(v.Scale)), kindNumber
	case t == variant.Float || t == variant.Double:
		return appendFloat(dst, v.Float(), 8*t.Width())
	case t == variant.Date:
		return v.Time().AppendFormat(dst, time.DateOnly), kindWord
	case variant.Instants.Has(t):
		return v.Time().AppendFormat(dst, time.RFC3339Nano), kindWord
	case variant.LocalTimes.Has(t):
		return v.Time().AppendFormat(dst, clockLayout), kindWord
	case t == variant.Time:
		return number.AppendClock(dst, v.Int(), time.Microsecond), kindWord
	case t == variant.UUID:
		return number.AppendUUID(dst, v.Bytes), kindWord
	case t == variant.String:
		return append(dst, v.Bytes...), kindString
	case t == variant.Binary:
		return append(dst, v.Bytes...), kindBinary
	}
	return dst, kindNull
}
