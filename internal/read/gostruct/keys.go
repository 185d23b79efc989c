package gostruct

import (
	"errors"
	"math/big"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

// fromKey fills a type from the text of a partition's values, since a folder's name does not say its
// key's type. It returns nil for a type that no text spells.
func fromKey(at place, t reflect.Type, column arrow.DataType) filler {
	text := func(a arrow.Array, i int) []byte { return []byte(a.ValueStr(i)) }
	var set func(to unsafe.Pointer, text string) error
	switch kind := t.Kind(); {
	case schema.Children(column) != nil:
		return nil
	case kind == reflect.Bool:
		set = func(to unsafe.Pointer, text string) (err error) {
			*(*bool)(to), err = strconv.ParseBool(text)
			return withoutText(err)
		}
	case isFloat(t):
		set = func(to unsafe.Pointer, text string) error {
			f, err := strconv.ParseFloat(text, t.Bits())
			reflect.NewAt(t, to).Elem().SetFloat(f)
			return withoutText(err)
		}
	case isInteger(t):
		set = func(to unsafe.Pointer, text string) error { return parseInteger(t, to, text, at.tag) }
	case isBytes(t, reflect.Slice):
		set = func(to unsafe.Pointer, text string) error { *(*[]byte)(to) = []byte(text); return nil }
	default:
		return fromText(at, t, text)
	}
	return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error { return set(to, a.ValueStr(i)) })
}

// withoutText returns only the reason of one of strconv's errors.
func withoutText(err error) error { return errors.Unwrap(err) }

// parseInteger takes a whole number however it is written, as 03 or 2021.0. Where the type or its tag
// calls for that, it takes a duration, a time or a decimal.
func parseInteger(t reflect.Type, to unsafe.Pointer, text string, tag tag) error {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil && tag.scale == nil {
		return setInteger(t, to, n)
	}
	if d, err := time.ParseDuration(text); err == nil && t == durationType {
		return setInteger(t, to, int64(d))
	}
	if at, err := parseTime(text); err == nil && tag.unit != 0 {
		return setExact(t, to, new(big.Rat).SetFrac(number.Nanoseconds(at), big.NewInt(int64(tag.unit))))
	}
	if strings.Trim(text, "+-.0123456789") != "" { // big.Rat takes other bases, and any exponent.
		return strconv.ErrSyntax
	}
	r, ok := new(big.Rat).SetString(text)
	if !ok {
		return strconv.ErrSyntax
	}
	if tag.scale != nil {
		r.Mul(r, powerOfTen(*tag.scale))
	}
	return setExact(t, to, r)
}

var timeLayouts = []string{
	time.DateOnly, time.RFC3339, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05Z0700", "2006-01-02 15:04:05Z07",
	"2006-01-02 15:04", "2006-01-02T15:04", "2006-01-02 15", "2006-01-02T15", "2006-01-02-15", "2006-1-2", "2006-01", "20060102",
}

// parseTime takes a time without an offset to be in UTC.
func parseTime(text string) (time.Time, error) {
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			return at, nil
		}
	}
	return time.Time{}, errors.New("it is not a date or a timestamp, such as 2024-03-01 or 2024-03-01T14:30:00Z")
}
