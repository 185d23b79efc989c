package render

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

const clockLayout = "2006-01-02T15:04:05.999999999"

// timeColumn gives ISO 8601 text. It returns nil if the values are not dates, times or durations.
func timeColumn(values arrow.Array) column {
	switch a := values.(type) {
	case *array.Date32:
		return dateColumn(func(i int) time.Time { return time.Unix(int64(a.Value(i))*24*60*60, 0) })
	case *array.Date64:
		return dateColumn(func(i int) time.Time { return time.UnixMilli(int64(a.Value(i))) })
	case *array.Time32:
		return clockColumn(a.DataType().(*arrow.Time32Type).Unit, a.Value)
	case *array.Time64:
		return clockColumn(a.DataType().(*arrow.Time64Type).Unit, a.Value)
	case *array.Timestamp:
		return timestampColumn(a)
	case *array.Duration:
		unit := a.DataType().(*arrow.DurationType).Unit.String()
		return verbatim(kindWord, func(i int) string { return strconv.FormatInt(int64(a.Value(i)), 10) + unit })
	}
	return nil
}

func dateColumn(value func(int) time.Time) column {
	return func(dst []byte, i int) ([]byte, kind) {
		return value(i).UTC().AppendFormat(dst, time.DateOnly), kindWord
	}
}

func clockColumn[T arrow.Time32 | arrow.Time64](unit arrow.TimeUnit, value func(int) T) column {
	return func(dst []byte, i int) ([]byte, kind) {
		return number.AppendClock(dst, int64(value(i)), unit.Multiplier()), kindWord
	}
}

// timestampColumn shows an instant in its zone, or in UTC where that zone cannot be shown.
func timestampColumn(a *array.Timestamp) column {
	t := a.DataType().(*arrow.TimestampType)
	layout := time.RFC3339Nano
	if t.TimeZone == "" {
		layout = clockLayout
	}
	zone, err := t.GetZone()
	if err != nil {
		zone = time.UTC
	}
	return func(dst []byte, i int) ([]byte, kind) {
		instant := a.Value(i).ToTime(t.Unit).In(zone)
		// Before time zones, offsets had seconds, for which RFC 3339 has no place.
		if _, offset := instant.Zone(); offset%60 != 0 {
			instant = instant.UTC()
		}
		return instant.AppendFormat(dst, layout), kindWord
	}
}

const intervalSize = 12

// intervalColumn gives Parquet's INTERVAL, whose three counts do not carry into each other, as
// "14 months 25 days 00:00:36.5".
func intervalColumn(a *array.FixedSizeBinary) column {
	return func(dst []byte, i int) ([]byte, kind) {
		value := a.Value(i)
		months, days, ms := binary.LittleEndian.Uint32(value), binary.LittleEndian.Uint32(value[4:]), binary.LittleEndian.Uint32(value[8:])
		dst = fmt.Appendf(dst, "%d months %d days %02d:%02d:%02d", months, days, ms/3_600_000, ms/60_000%60, ms/1000%60)
		if ms%1000 != 0 {
			dst = bytes.TrimRight(fmt.Appendf(dst, ".%03d", ms%1000), "0")
		}
		return dst, kindWord
	}
}
