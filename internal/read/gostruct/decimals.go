package gostruct

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/big"
	"reflect"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal"

	"github.com/pqgpu/parquet-gpu/internal/host/number"
)

// decimals fills text and floats with the numbers themselves. The other types get their digits
// without the point, which is safe only where the field says what it takes the scale to be.
func decimals(at place, t reflect.Type, column arrow.DecimalType) filler {
	width, scale := column.(arrow.FixedWidthDataType).Bytes(), int(column.GetScale())
	raw := func(a arrow.Array, i int) []byte {
		return a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+i)*width:][:width]
	}
	scaled := at.tag.scale == nil && scale == 0 || at.tag.scale != nil && *at.tag.scale == scale
	switch {
	case t == reflect.TypeFor[decimal.Decimal128]() && width == 16, t == reflect.TypeFor[decimal.Decimal256]() && width == 32:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			copy(unsafe.Slice((*byte)(to), width), raw(a, i))
			return nil
		})
	case isInteger(t) && scaled:
		return unscaledIntegers(at, t, width)
	case isInteger(t) && at.tag.scale != nil:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			return setExact(t, to, new(big.Rat).Mul(new(big.Rat).SetInt(unscaled(raw(a, i))), powerOfTen(*at.tag.scale-scale)))
		})
	case t.Kind() == reflect.String && at.tag.raw && !scaled:
		return nil
	case t.Kind() == reflect.String && at.tag.raw:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			digits := make([]byte, cmp.Or(at.tag.length, storedSize(column)))
			err := bigEndian(digits, raw(a, i))
			*(*string)(to) = string(digits)
			return err
		})
	case (isBytes(t, reflect.Array) || isBytes(t, reflect.Slice)) && scaled:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) error {
			if t.Kind() == reflect.Array {
				return bigEndian(unsafe.Slice((*byte)(to), t.Len()), raw(a, i))
			}
			*(*[]byte)(to) = make([]byte, storedSize(column))
			return bigEndian(*(*[]byte)(to), raw(a, i))
		})
	case t.Kind() == reflect.Float64:
		return eachValid(at, t, func(to unsafe.Pointer, a arrow.Array, i int) (err error) {
			*(*float64)(to), err = nearest(raw(a, i), scale)
			return err
		})
	case t == timeType:
		return nil
	}
	return fromText(at, t, func(a arrow.Array, i int) []byte { return number.AppendDecimal(nil, unscaled(raw(a, i)), scale) })
}

// storedSize returns the bytes in which writers store a decimal.
func storedSize(t arrow.DecimalType) int {
	return (int(math.Ceil(float64(t.GetPrecision())*math.Log2(10))) + 8) / 8
}

func powerOfTen(exponent int) *big.Rat {
	power, _ := new(big.Rat).SetString("1e" + strconv.Itoa(exponent))
	return power
}

// setExact sets an integer to a number, if it is one that fits.
func setExact(t reflect.Type, to unsafe.Pointer, r *big.Rat) error {
	switch v := reflect.NewAt(t, to).Elem(); {
	case r.IsInt() && r.Num().IsInt64():
		return setInteger(t, to, r.Num().Int64())
	case r.IsInt() && r.Num().IsUint64() && v.CanUint() && !v.OverflowUint(r.Num().Uint64()):
		v.SetUint(r.Num().Uint64())
		return nil
	}
	return errNoFit
}

func unscaledIntegers(at place, t reflect.Type, width int) filler {
	return func(to values, a arrow.Array, from int) error {
		data, valid := a.Data().Buffers()[1].Bytes()[(a.Data().Offset()+from)*width:], validityOf(a, from)
		for i := range to.count {
			if !valid.has(i) {
				continue
			}
			if n, ok := small(data[i*width:][:width]); !ok || setInteger(t, to.at(i), n) != nil {
				return at.refuses(t, a, from+i, errNoFit)
			}
		}
		return nil
	}
}

// small returns a little-endian integer, if it has 64 bits or fewer.
func small(value []byte) (n int64, ok bool) {
	if len(value) == 4 {
		return int64(int32(binary.LittleEndian.Uint32(value))), true
	}
	n, ok = int64(binary.LittleEndian.Uint64(value)), true
	for rest := value[8:]; len(rest) > 0; rest = rest[8:] {
		ok = ok && int64(binary.LittleEndian.Uint64(rest)) == n>>63
	}
	return n, ok
}

// bigEndian writes a little-endian integer in another number of bytes.
func bigEndian(to, value []byte) error {
	sign := byte(int8(value[len(value)-1]) >> 7)
	for i := range max(len(to), len(value)) {
		b := sign
		if i < len(value) {
			b = value[i]
		}
		if i < len(to) {
			to[len(to)-1-i] = b
		} else if b != sign {
			return errNoFit
		}
	}
	if len(to) == 0 || byte(int8(to[0])>>7) != sign {
		return errNoFit
	}
	return nil
}

func unscaled(value []byte) *big.Int {
	reversed := make([]byte, len(value))
	_ = bigEndian(reversed, value) // It has the same size.
	n := new(big.Int).SetBytes(reversed)
	if reversed[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
	}
	return n
}

// nearest returns the float that is nearest to a decimal, if that prints as the same number.
func nearest(value []byte, scale int) (float64, error) {
	const sureDigits, exactPowers = 1e15, 22
	if n, ok := small(value); ok && n > -sureDigits && n < sureDigits && scale <= exactPowers {
		return float64(n) / math.Pow10(scale), nil
	}
	exact, _ := new(big.Rat).SetString(string(number.AppendDecimal(nil, unscaled(value), scale)))
	f, _ := exact.Float64()
	if printed, ok := new(big.Rat).SetString(strconv.FormatFloat(f, 'g', -1, 64)); !ok || printed.Cmp(exact) != 0 {
		return 0, errNoFit
	}
	return f, nil
}
