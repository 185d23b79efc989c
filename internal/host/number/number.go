// Package number converts the numbers that arrow-go's own conversions get wrong.
package number

import (
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow/float16"
)

// Half converts a half float, even a subnormal one.
func Half(half float16.Num) float32 {
	const sign, smallestNormal = 0x8000, 0x0400
	steps := half.Uint16() &^ sign
	if steps >= smallestNormal {
		return half.Float32()
	}
	if half.Uint16()&sign != 0 {
		return float32(steps) * -0x1p-24
	}
	return float32(steps) * 0x1p-24
}

// AppendDecimal appends a decimal's text. It places the point in the digits, and never goes through a float.
func AppendDecimal(dst []byte, unscaled *big.Int, scale int) []byte {
	digits, negative := strings.CutPrefix(unscaled.String(), "-")
	if negative {
		dst = append(dst, '-')
	}
	switch point := len(digits) - scale; {
	case scale < 0:
		digits += "e" + strconv.Itoa(-scale)
	case point <= 0:
		digits = "0." + strings.Repeat("0", -point) + digits
	case scale > 0:
		digits = digits[:point] + "." + digits[point:]
	}
	return append(dst, digits...)
}

// Nanoseconds is UnixNano for any year.
func Nanoseconds(at time.Time) *big.Int {
	n := big.NewInt(at.Unix())
	return n.Add(n.Mul(n, big.NewInt(int64(time.Second))), big.NewInt(int64(at.Nanosecond())))
}
