package gostruct

import (
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

type numeric interface {
	arrow.IntType | arrow.UintType | float32 | float64
}

func slotsOf[T arrow.FixedWidthType](a arrow.Array, from, count int) []T {
	return arrow.GetData[T](a.Data().Buffers()[1].Bytes())[a.Data().Offset()+from:][:count]
}

func numbers(at place, t reflect.Type, column arrow.DataType) filler {
	float := t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64
	switch id := column.ID(); {
	case id == arrow.FLOAT16 && float:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			reflect.NewAt(t, to).Elem().SetFloat(float64(number.Half(a.(*array.Float16).Value(i))))
			return nil
		})
	case id == arrow.FLOAT32 && float:
		return numbersFrom[float32](at, t)
	case id == arrow.FLOAT64 && float:
		return numbersFrom[float64](at, t)
	case integerFillers[id] != nil:
		return integerFillers[id](at, t)
	}
	return nil
}

var integerFillers = map[arrow.Type]func(place, reflect.Type) filler{
	arrow.INT8: numbersFrom[int8], arrow.INT16: numbersFrom[int16], arrow.INT32: numbersFrom[int32], arrow.INT64: numbersFrom[int64],
	arrow.UINT8: numbersFrom[uint8], arrow.UINT16: numbersFrom[uint16], arrow.UINT32: numbersFrom[uint32], arrow.UINT64: numbersFrom[uint64],
}

func numbersFrom[From numeric](at place, t reflect.Type) filler {
	convert := map[reflect.Kind]func(place, reflect.Type) filler{
		reflect.Int8: exactly[From, int8], reflect.Int16: exactly[From, int16], reflect.Int32: exactly[From, int32], reflect.Int64: exactly[From, int64],
		reflect.Uint8: exactly[From, uint8], reflect.Uint16: exactly[From, uint16], reflect.Uint32: exactly[From, uint32], reflect.Uint64: exactly[From, uint64],
		reflect.Int: exactly[From, int], reflect.Uint: exactly[From, uint], reflect.Float32: exactly[From, float32], reflect.Float64: exactly[From, float64],
	}[t.Kind()]
	if convert == nil {
		return nil
	}
	return convert(at, t)
}

// exactly converts numbers that come back as they were, with their sign.
func exactly[From numeric, To numeric | int | uint](at place, t reflect.Type) filler {
	// An integer that rounds up to beyond its own type may come back as it was, on some processors.
	beyond := math.Inf(1)
	if half := To(1) / 2; half != 0 && From(1)/2 == 0 {
		if beyond = math.Ldexp(1, 8*int(unsafe.Sizeof(From(0)))); From(0)-1 < 0 {
			beyond /= 2
		}
	}
	checksEnd := !math.IsInf(beyond, 1)
	return func(to values, a arrow.Array, from int) error {
		valid := validityOf(a, from)
		for i, value := range slotsOf[From](a, from, to.count) {
			if !valid.has(i) {
				continue
			}
			converted := To(value)
			if (From(converted) != value || converted < 0 != (value < 0) || checksEnd && float64(converted) >= beyond) && !math.IsNaN(float64(value)) {
				return at.refuses(t, a, from+i, errNoFit)
			}
			*(*To)(to.at(i)) = converted
		}
		return nil
	}
}

// temporals fills times and durations, or integers with the column's own counts or those of a tag's unit.
func temporals(at place, t reflect.Type, column arrow.DataType) filler {
	tick, unit := schema.Tick(column), int64(at.tag.unit)
	ticks := func(a arrow.Array, i int) int64 { return slotsOf[int64](a, i, 1)[0] }
	raw := numbersFrom[int64]
	if column.(arrow.FixedWidthDataType).Bytes() == 4 {
		ticks, raw = func(a arrow.Array, i int) int64 { return int64(slotsOf[int32](a, i, 1)[0]) }, numbersFrom[int32]
	}
	switch instant := column.ID() == arrow.TIMESTAMP || column.ID() == arrow.DATE32; {
	case t == timeType && column.ID() == arrow.DATE32:
		return instants[int32](24*60*60, 1)
	case t == timeType && instant:
		return instants[int64](1, int64(time.Second)/tick)
	case t == durationType && !instant:
		unit = int64(time.Nanosecond)
	case t == durationType || !isInteger(t):
		return nil
	}
	if unit == 0 || unit == tick {
		return raw(at, t)
	}
	return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
		n := ticks(a, i)
		if unit > tick && n%(unit/tick) == 0 {
			return setInteger(t, to, n/(unit/tick))
		}
		if factor := tick / unit; factor > 0 && n*factor/factor == n {
			return setInteger(t, to, n*factor)
		}
		return errNoFit
	})
}

// instants fills times in UTC, from counts of which some make some seconds.
func instants[T int32 | int64](seconds, counts int64) filler {
	return func(to values, a arrow.Array, from int) error {
		valid, nanoseconds := validityOf(a, from), int64(time.Second)/counts
		for i, n := range slotsOf[T](a, from, to.count) {
			if valid.has(i) {
				*(*time.Time)(to.at(i)) = time.Unix(int64(n)/counts*seconds, int64(n)%counts*nanoseconds).UTC()
			}
		}
		return nil
	}
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uint64 }

func setInteger(t reflect.Type, to unsafe.Pointer, n int64) error {
	if t.Kind() == reflect.Int64 {
		*(*int64)(to) = n
		return nil
	}
	switch v := reflect.NewAt(t, to).Elem(); {
	case v.CanInt() && !v.OverflowInt(n):
		v.SetInt(n)
	case v.CanUint() && n >= 0 && !v.OverflowUint(uint64(n)):
		v.SetUint(uint64(n))
	default:
		return errNoFit
	}
	return nil
}
