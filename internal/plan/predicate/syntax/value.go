package syntax

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

// LiteralOf returns the literal of a Go value, if it has one of the types of filter.Value.
func LiteralOf(value any) (_ Literal, ok bool) {
	switch v := value.(type) {
	case time.Time:
		return Literal{Kind: Timestamp, Text: v.UTC().Format(time.RFC3339Nano)}, true
	case time.Duration:
		return Literal{Kind: Interval, Text: v.String()}, true
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return Literal{Kind: Number, Text: strconv.FormatInt(v.Int(), 10)}, true
	case v.CanUint():
		return Literal{Kind: Number, Text: strconv.FormatUint(v.Uint(), 10)}, true
	case v.CanFloat():
		return Literal{Kind: Number, Text: floatText(v.Float(), v.Type().Bits())}, true
	case v.Kind() == reflect.Bool:
		return Literal{Kind: Bool, Text: strconv.FormatBool(v.Bool())}, true
	case v.Kind() == reflect.String:
		return Literal{Kind: String, Text: v.String()}, true
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return Literal{Kind: String, Text: string(v.Bytes())}, true
	}
	return Literal{}, false
}

func floatText(f float64, bits int) string {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<64 { // The shortest form of 2^63 is another integer.
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, bits), "+"))
}
