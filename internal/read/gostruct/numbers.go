package gostruct

import (
	"encoding/binary"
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
	switch id := column.ID(); {
	case id == arrow.FLOAT16 && isFloat(t):
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			reflect.NewAt(t, to).Elem().SetFloat(float64(number.Half(a.(*array.Float16).Value(i))))
			return nil
		})
	case id == arrow.FLOAT32:
		return numbersFrom[float32](at, t)
	case id == arrow.FLOAT64:
		return numbersFrom[float64](at, t)
	case t == timeType && at.tag.unit != 0 && (id == arrow.INT32 || id == arrow.INT64):
		return instantsOf(int64(at.tag.unit), column)
	case isInteger(t) && arrow.IsInteger(id) && at.tag.storedAs(column):
		return reinterpreted(at, t, column)
	case integerFillers[id] != nil:
		return integerFillers[id](at, t)
	}
	return nil
}

// reinterpreted fills integers whose tag says that they were stored with the other signedness. A
// value that the field cannot hold is taken for the same bits, as the writer took the field's.
func reinterpreted(at place, t reflect.Type, column arrow.DataType) filler {
	size, signed := column.(arrow.FixedWidthDataType).Bytes(), arrow.IsSignedInteger(column.ID())
	return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
		var word [8]byte
		copy(word[:], a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+i)*size:][:size])
		bits := binary.LittleEndian.Uint64(word[:])
		extended := int64(bits) << (64 - 8*size) >> (64 - 8*size)
		switch v := reflect.NewAt(t, to).Elem(); {
		case v.CanUint() && !v.OverflowUint(bits):
			v.SetUint(bits)
		case !signed && bits <= math.MaxInt64 && setInteger(t, to, int64(bits)) == nil:
		default:
			return setInteger(t, to, extended)
		}
		return nil
	})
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
	// A float that lies just beyond an integer type may come back from it as it was, on some processors.
	beyond, toFloat, fromFloat := math.Inf(1), To(1)/2 != 0, From(1)/2 != 0
	switch {
	case toFloat && !fromFloat:
		beyond = endOf[From]()
	case fromFloat && !toFloat:
		beyond = endOf[To]()
	}
	checksEnd := toFloat != fromFloat
	return func(to values, a arrow.Array, from int) error {
		valid := validityOf(a, from)
		for i, value := range slotsOf[From](a, from, to.count) {
			if !valid.has(i) {
				continue
			}
			converted := To(value)
			changed := From(converted) != value || converted < 0 != (value < 0) || checksEnd && max(float64(converted), float64(value)) >= beyond
			if changed && (!toFloat || !math.IsNaN(float64(value))) {
				return at.refuses(t, a, from+i, errNoFit)
			}
			*(*To)(to.at(i)) = converted
		}
		return nil
	}
}

// endOf returns the first number above those of an integer type.
func endOf[T numeric | int | uint]() float64 {
	end := math.Ldexp(1, 8*int(unsafe.Sizeof(T(0))))
	if zero := T(0); zero-1 < 0 {
		return end / 2
	}
	return end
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
	case t == timeType && instant:
		return instantsOf(tick, column)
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

// instantsOf fills times from a column of signed integers, which count so many nanoseconds each.
func instantsOf(tick int64, column arrow.DataType) filler {
	seconds, counts := max(tick/int64(time.Second), 1), max(int64(time.Second)/tick, 1)
	if column.(arrow.FixedWidthDataType).Bytes() == 4 {
		return instants[int32](seconds, counts)
	}
	return instants[int64](seconds, counts)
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

func isFloat(t reflect.Type) bool   { return t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64 }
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
