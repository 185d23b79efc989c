package filter

import (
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
	if number, ok := value.(Number); ok {
		return syntax.Literal{Kind: syntax.Number, Text: string(number)}
	}
	l, _ := syntax.LiteralOf(value)
	return l
}
