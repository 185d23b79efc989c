package filter

import (
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// Value is what a column can be compared with.
//
// Numbers go with integer and decimal columns exactly, whatever their range or
// fraction, and are rounded to the precision of a float column. A float stands
// for the shortest decimal that gives it, so 0.1 is a tenth. Strings and bytes
// go with string and binary columns. A time.Time goes with dates and
// timestamps, and a time.Duration with durations and times of day. A string
// may also spell any of those four, or a UUID.
type Value interface {
	~bool | ~string | ~[]byte | ~float32 | ~float64 | time.Time |
		~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Number is a number with more digits than Go's types hold, such as
// "12345678901234567890.12".
type Number string

func literal(value any) syntax.Literal {
	switch v := value.(type) {
	case Number:
		return syntax.Literal{Kind: syntax.Number, Text: string(v)}
	case time.Time:
		return syntax.Literal{Kind: syntax.Timestamp, Text: v.UTC().Format(time.RFC3339Nano)}
	case time.Duration:
		return syntax.Literal{Kind: syntax.Interval, Text: v.String()}
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return syntax.Literal{Kind: syntax.Number, Text: strconv.FormatInt(v.Int(), 10)}
	case v.CanUint():
		return syntax.Literal{Kind: syntax.Number, Text: strconv.FormatUint(v.Uint(), 10)}
	case v.CanFloat():
		return syntax.Literal{Kind: syntax.Number, Text: floatText(v.Float(), v.Type().Bits())}
	case v.Kind() == reflect.Bool:
		return syntax.Literal{Kind: syntax.Bool, Text: strconv.FormatBool(v.Bool())}
	case v.Kind() == reflect.String:
		return syntax.Literal{Kind: syntax.String, Text: v.String()}
	default:
		return syntax.Literal{Kind: syntax.String, Text: string(v.Bytes())}
	}
}

func floatText(f float64, bits int) string {
	if f == math.Trunc(f) && math.Abs(f) <= 1<<64 { // The shortest form of 2^63 is another integer.
		return strconv.FormatFloat(f, 'f', 0, 64)
	}
	return strings.ToLower(strings.TrimPrefix(strconv.FormatFloat(f, 'g', -1, bits), "+"))
}
