package cdevice

import (
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
)

// plainFormats are those of types without parameters.
var plainFormats = map[arrow.Type]string{
	arrow.NULL: "n", arrow.BOOL: "b",
	arrow.INT8: "c", arrow.INT16: "s", arrow.INT32: "i", arrow.INT64: "l",
	arrow.UINT8: "C", arrow.UINT16: "S", arrow.UINT32: "I", arrow.UINT64: "L",
	arrow.FLOAT16: "e", arrow.FLOAT32: "f", arrow.FLOAT64: "g",
	arrow.BINARY: "z", arrow.LARGE_BINARY: "Z", arrow.STRING: "u", arrow.LARGE_STRING: "U",
	arrow.BINARY_VIEW: "vz", arrow.STRING_VIEW: "vu",
	arrow.DATE32: "tdD", arrow.DATE64: "tdm",
	arrow.INTERVAL_MONTHS: "tiM", arrow.INTERVAL_DAY_TIME: "tiD", arrow.INTERVAL_MONTH_DAY_NANO: "tin",
	arrow.LIST: "+l", arrow.LARGE_LIST: "+L", arrow.STRUCT: "+s", arrow.MAP: "+m",
}

var units = map[arrow.TimeUnit]string{
	arrow.Second: "s", arrow.Millisecond: "m", arrow.Microsecond: "u", arrow.Nanosecond: "n",
}

// formatOf returns the format string of a type that is not an extension:
// https://arrow.apache.org/docs/format/CDataInterface.html#data-type-description-format-strings.
func formatOf(t arrow.DataType) (string, error) {
	if format, ok := plainFormats[t.ID()]; ok {
		return format, nil
	}
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return formatOf(t.IndexType)
	case *arrow.FixedSizeBinaryType:
		return fmt.Sprintf("w:%d", t.ByteWidth), nil
	case *arrow.FixedSizeListType:
		return fmt.Sprintf("+w:%d", t.Len()), nil
	case *arrow.Decimal128Type: // Older consumers do not know the third number.
		return fmt.Sprintf("d:%d,%d", t.Precision, t.Scale), nil
	case arrow.DecimalType:
		return fmt.Sprintf("d:%d,%d,%d", t.GetPrecision(), t.GetScale(), t.BitWidth()), nil
	case *arrow.TimestampType:
		return "ts" + units[t.Unit] + ":" + t.TimeZone, nil
	case *arrow.DurationType:
		return "tD" + units[t.Unit], nil
	// The unit alone tells a consumer how wide a time is.
	case *arrow.Time32Type:
		if t.Unit == arrow.Second || t.Unit == arrow.Millisecond {
			return "tt" + units[t.Unit], nil
		}
	case *arrow.Time64Type:
		if t.Unit == arrow.Microsecond || t.Unit == arrow.Nanosecond {
			return "tt" + units[t.Unit], nil
		}
	}
	return "", fmt.Errorf("%w: exporting type %s", errors.ErrUnsupported, t)
}
