// Package alp decodes Parquet's ALP encoding of FLOAT and DOUBLE values
// (Encodings.md, "Adaptive Lossless floating-Point").
//
// A page is cut into vectors. Each stores its numbers as bit-packed integers
// with one decimal scale, and lists those that have no such form as exceptions.
// Everything is little-endian, and W is the width of a value:
//
//	page    mode:1 packing:1 log2(vector length):1 count:4 {offset:4} {vector}
//	vector  exponent:1 factor:1 exceptions:2 base:W bits:1
//	        {integer - base: bits} {position:2} {value:W}
package alp

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"

	"github.com/pqgpu/parquet-gpu/pages"
)

// Encoding is ALP's number in a page header.
const Encoding parquet.Encoding = 10

const (
	pageHeaderSize = 7
	offsetSize     = 4
	positionSize   = 2
	minLogLength   = 3
	maxLogLength   = 15
	maxExponent32  = 10
	maxExponent64  = 18
)

var le = binary.LittleEndian

// Decode writes a page's first count values to dst in the PLAIN encoding. The
// width is 4 for FLOAT and 8 for DOUBLE, and dst holds count*width bytes.
//
// The code is TooFewValues if src ends early or declares fewer values,
// BadBitWidth for integers wider than a value, BadValueSize for vectors that
// are not where or how long they can be, and ValueOutOfRange for a bad mode,
// scale or exception.
func Decode(dst, src []byte, width, count int) pages.Code {
	switch {
	case width != 4 && width != 8:
		return pages.BadValueSize
	case count == 0:
		return pages.OK
	case len(src) < pageHeaderSize:
		return pages.TooFewValues
	case src[0] != 0 || src[1] != 0:
		return pages.ValueOutOfRange
	case src[2] < minLogLength || src[2] > maxLogLength:
		return pages.BadValueSize
	}
	length, total := 1<<src[2], int(int32(le.Uint32(src[3:])))
	if total < count {
		return pages.TooFewValues
	}
	return decodeVectors(dst[:count*width], src[pageHeaderSize:], width, length, total)
}

// decodeVectors fills dst from the offsets and vectors of total values.
func decodeVectors(dst, body []byte, width, length, total int) pages.Code {
	at := ((total-1)/length + 1) * offsetSize
	if at > len(body) {
		return pages.TooFewValues
	}
	for i := 0; len(dst) > 0; i++ {
		if int64(le.Uint32(body[i*offsetSize:])) != int64(at) {
			return pages.BadValueSize
		}
		v := vector{width: width, length: min(length, total-i*length)}
		size, code := v.parse(body[at:])
		if code != pages.OK {
			return code
		}
		out := dst[:min(len(dst), v.length*width)]
		v.scale(out)
		if code := v.patch(out); code != pages.OK {
			return code
		}
		dst, at = dst[len(out):], at+size
	}
	return pages.OK
}

type vector struct {
	width, length    int
	exponent, factor int
	base             uint64
	bits             int
	packed           []byte // and whatever follows, so that whole words can be read
	positions        []byte
	exceptions       []byte
}

// parse reads the vector at the start of src and returns its size.
func (v *vector) parse(src []byte) (int, pages.Code) {
	headerSize := 5 + v.width
	if len(src) < headerSize {
		return 0, pages.TooFewValues
	}
	v.exponent, v.factor = int(src[0]), int(src[1])
	exceptions := int(le.Uint16(src[2:]))
	v.base, v.bits = word(src[4:4+v.width]), int(src[headerSize-1])

	maxExponent := maxExponent64
	if v.width == 4 {
		maxExponent = maxExponent32
	}
	positionsAt := headerSize + (v.length*v.bits+7)/8
	exceptionsAt := positionsAt + exceptions*positionSize
	size := exceptionsAt + exceptions*v.width
	switch {
	case v.exponent > maxExponent || v.factor > v.exponent || exceptions > v.length:
		return 0, pages.ValueOutOfRange
	case v.bits > 8*v.width:
		return 0, pages.BadBitWidth
	case size > len(src):
		return 0, pages.TooFewValues
	}
	v.packed, v.positions, v.exceptions = src[headerSize:], src[positionsAt:exceptionsAt], src[exceptionsAt:size]
	return size, pages.OK
}

// scale fills dst with the scaled integers. The precision and the order of the
// two multiplications are part of the format: any other changes the last bit.
func (v *vector) scale(dst []byte) {
	up, down := math.Pow10(v.factor), math.Pow10(-v.exponent)
	if v.width == 4 {
		up, down := float32(up), float32(down)
		for i := range len(dst) / 4 {
			le.PutUint32(dst[4*i:], math.Float32bits(float32(int32(v.integer(i)))*up*down))
		}
		return
	}
	for i := range len(dst) / 8 {
		le.PutUint64(dst[8*i:], math.Float64bits(float64(int64(v.integer(i)))*up*down))
	}
}

// integer returns the i-th integer, in wrapping arithmetic.
func (v *vector) integer(i int) uint64 {
	at, shift := i*v.bits/8, i*v.bits%8
	n := word(v.packed[at:]) >> shift
	if shift+v.bits > 64 {
		n |= uint64(v.packed[at+8]) << (64 - shift)
	}
	return v.base + n&(1<<v.bits-1)
}

// patch writes the exceptions that fall within dst.
func (v *vector) patch(dst []byte) pages.Code {
	for i := range len(v.positions) / positionSize {
		position := int(le.Uint16(v.positions[i*positionSize:]))
		if position >= v.length {
			return pages.ValueOutOfRange
		}
		if at := position * v.width; at < len(dst) {
			copy(dst[at:at+v.width], v.exceptions[i*v.width:])
		}
	}
	return pages.OK
}

// word returns the first 8 bytes of src, with zeros for those that it lacks.
func word(src []byte) uint64 {
	if len(src) >= 8 {
		return le.Uint64(src)
	}
	var padded [8]byte
	copy(padded[:], src)
	return le.Uint64(padded[:])
}
