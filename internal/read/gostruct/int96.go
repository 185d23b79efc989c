package gostruct

import (
	"cmp"
	"encoding/binary"
	"math/big"
	"math/bits"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

const int96Size = 12

// isInt96 reports whether a field is for an INT96 as it is stored: like parquet-go's deprecated.Int96,
// or a string that xitongsys/parquet-go's tag calls one.
func isInt96(at place, t reflect.Type) bool {
	return t.Kind() == reflect.Array && t.Len() == 3 && t.Elem().Kind() == reflect.Uint32 ||
		t.Kind() == reflect.String && at.tag.raw && at.tag.length == int96Size
}

// wideInstants fills from schema.WideTimestamp, and the fields for INT96 from any timestamp.
func wideInstants(at place, t reflect.Type, column arrow.DataType) filler {
	timeAt := wideTimeAt
	if stamp, ok := column.(*arrow.TimestampType); ok {
		timeAt = func(a arrow.Array, i int) time.Time { return slotsOf[arrow.Timestamp](a, i, 1)[0].ToTime(stamp.Unit) }
	}
	var set func(to unsafe.Pointer, value time.Time) error
	switch {
	case t == timeType:
		set = func(to unsafe.Pointer, value time.Time) error { *(*time.Time)(to) = value; return nil }
	case isInt96(at, t) && t.Kind() == reflect.String:
		set = func(to unsafe.Pointer, value time.Time) error { *(*string)(to) = string(int96Of(value)); return nil }
	case isInt96(at, t):
		set = func(to unsafe.Pointer, value time.Time) error {
			_, err := binary.Decode(int96Of(value), binary.LittleEndian, (*[3]uint32)(to))
			return err
		}
	case isInteger(t) && t != durationType:
		unit := big.NewInt(int64(cmp.Or(at.tag.unit, time.Duration(schema.Tick(column)))))
		set = func(to unsafe.Pointer, value time.Time) error {
			if n := value.UnixNano(); at.tag.unit == 0 && time.Unix(0, n).Equal(value) {
				return setInteger(t, to, n)
			}
			return setExact(t, to, new(big.Rat).SetFrac(number.Nanoseconds(value), unit))
		}
	default:
		return nil
	}
	return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error { return set(to, timeAt(a, i)) })
}

func wideTimeAt(a arrow.Array, i int) time.Time {
	words := arrow.GetData[uint64](a.Data().Buffers()[1].Bytes())[2*(a.Data().Offset()+i):]
	low, high := words[0], words[1]
	if int64(high) >= 0 {
		seconds, nanoseconds := bits.Div64(high, low, uint64(time.Second))
		return time.Unix(int64(seconds), int64(nanoseconds)).UTC()
	}
	seconds, nanoseconds := bits.Div64(^high, ^low, uint64(time.Second)) // of the distance from -1
	return time.Unix(-int64(seconds), -int64(nanoseconds)-1).UTC()
}

// int96Of returns the nanoseconds since midnight, and then the Julian day.
func int96Of(at time.Time) []byte {
	const julianDayOf1970 = 2_440_588
	midnight := at.Truncate(day)
	days := midnight.Unix()/int64(day/time.Second) + julianDayOf1970
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, uint64(at.Sub(midnight))), uint32(days))
}
