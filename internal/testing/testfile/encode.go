package testfile

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
)

// Fixed is a FIXED_LEN_BYTE_ARRAY value.
type Fixed string

// Value is a value of a physical type. A string is a BYTE_ARRAY.
type Value interface {
	bool | int32 | int64 | parquet.Int96 | float32 | float64 | string | Fixed
}

// Plain returns values in the PLAIN encoding.
func Plain[T Value](values ...T) []byte {
	var out []byte
	switch values := any(values).(type) {
	case []bool:
		ones := make([]int, len(values))
		for i, v := range values {
			if v {
				ones[i] = 1
			}
		}
		out = append(out, pack(1, ones)...)
	case []string:
		for _, v := range values {
			out = append(out, Prefixed([]byte(v))...)
		}
	case []Fixed:
		for _, v := range values {
			out = append(out, v...)
		}
	default:
		out, _ = binary.Append(out, le, values) // the other types all have a fixed size
	}
	return out
}

// Prefixed puts a 4-byte length before data, as RLE booleans need.
func Prefixed(data []byte) []byte {
	return append(le.AppendUint32(nil, uint32(len(data))), data...)
}

// Width returns the number of bits that holds the numbers up to largest.
func Width(largest int) int { return bits.Len(uint(largest)) }

// Run returns one RLE run of the RLE/bit-packed hybrid.
func Run(width, value, count int) []byte {
	return append(uvarint(count<<1), le.AppendUint64(nil, uint64(value))[:(width+7)/8]...)
}

// Packed returns one bit-packed run of the hybrid, padded to groups of eight.
func Packed(width int, values ...int) []byte {
	groups := (len(values) + 7) / 8
	return append(uvarint(groups<<1|1), pack(width, padded(values, 8*groups))...)
}

// Hybrid returns values in the RLE/bit-packed hybrid, without a length prefix.
// Eight or more equal values that start on a group's boundary make an RLE run.
func Hybrid(width int, values ...int) []byte {
	out := []byte{}
	for len(values) > 0 {
		n := repeats(values)
		if n >= 8 {
			out = append(out, Run(width, values[0], n)...)
		} else {
			for n = 0; n < len(values) && repeats(values[n:]) < 8; {
				n = min(n+8, len(values))
			}
			out = append(out, Packed(width, values[:n]...)...)
		}
		values = values[n:]
	}
	return out
}

// Indices returns dictionary indices: their bit width, then the hybrid.
func Indices(width int, indices ...int) []byte {
	return append([]byte{byte(width)}, Hybrid(width, indices...)...)
}

// BitPacked returns levels in the deprecated BIT_PACKED encoding, which unlike
// the hybrid fills each byte from its most significant bit.
func BitPacked(width int, values ...int) []byte {
	out := make([]byte, (len(values)*width+7)/8)
	for i := range len(values) * width {
		out[i/8] |= byte(values[i/width]>>(width-1-i%width)&1) << (7 - i%8)
	}
	return out
}

// ByteStreamSplit turns PLAIN values of width bytes into BYTE_STREAM_SPLIT.
func ByteStreamSplit(width int, plain []byte) []byte {
	out := make([]byte, len(plain))
	for i, b := range plain {
		out[i%width*(len(plain)/width)+i/width] = b
	}
	return out
}

// repeats returns the number of values at the start that equal the first.
func repeats(values []int) int {
	if n := slices.IndexFunc(values, func(v int) bool { return v != values[0] }); n >= 0 {
		return n
	}
	return len(values)
}

// pack fills each byte from its least significant bit.
func pack[T int | uint64](width int, values []T) []byte {
	out := make([]byte, (len(values)*width+7)/8)
	for i := range len(values) * width {
		out[i/8] |= byte(values[i/width]>>(i%width)&1) << (i % 8)
	}
	return out
}

func padded[T any](values []T, length int) []T {
	return slices.Concat(values, make([]T, length-len(values)))
}
