//go:build !purego

package hostcodec

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/pqgpu/parquet-gpu/internal/host/hostmem"
)

// A Snappy block is its decoded size, as a varint, and then tokens. The low two
// bits of a token's first byte, its tag, give its kind (format_description.txt):
//
//	length-1: 6 | 00                 the bytes; for 60 to 63, first length-1 in 1 to 4 bytes
//	high: 3 | length-4: 3 | 01       an offset's low 8 bits
//	length-1: 6 | 10                 an offset in 2 bytes
//	length-1: 6 | 11                 an offset in 4 bytes
const (
	tagLiteral = 0
	tagCopy1   = 1

	longestInTag = 60 // of literals

	// snappyMargin is the room that decodeCommon needs in both buffers: the longest
	// copy, and then a whole move and a tag.
	snappyMargin = 64 + 16 + 1 //nolint:unused // The assembly uses it.
)

var errSnappy = errors.New("corrupt input")

// snappyTags says, for each tag, how to read its token without a branch on its
// kind: the offset is high, with the mask's bits of the next 4 bytes.
var snappyTags = makeTagTable()

type tagTable struct {
	mask, high, length, size [256]uint32
}

// makeTagTable gives a literal its own length for an offset, so that it passes the
// checks on copies. A long literal has offset 0, so that it fails them.
func makeTagTable() (t tagTable) {
	for tag := range uint32(256) {
		length := tag>>2 + 1
		switch kind := tag & 3; {
		case kind == tagLiteral && length > longestInTag:
		case kind == tagLiteral:
			t.high[tag], t.size[tag] = length, 1+length
		case kind == tagCopy1:
			length = 4 + tag>>2&7
			t.mask[tag], t.high[tag], t.size[tag] = 0xff, tag>>5<<8, 2
		default:
			bytes := 2 * (kind - 1)
			t.mask[tag], t.size[tag] = math.MaxUint32>>(32-8*bytes), 1+bytes
		}
		t.length[tag] = length
	}
	return t
}

// decodeCommon decodes tokens from src[srcAt], which must exist, to dst[dstAt:]. It
// stops at a long literal, at damage and within snappyMargin of either end, so it
// always leaves a token. It may scribble on the rest of dst.
//
// It is assembly because Go's compiler will not choose an address with a
// conditional move, and in text a branch on a token's kind cannot be predicted.
//
//go:noescape
func decodeCommon(dst, src []byte, dstAt, srcAt int) (dstNext, srcNext int)

// decodeSnappy accepts exactly the blocks that golang/snappy does.
func decodeSnappy(dst, src []byte) (int, error) {
	size, s := binary.Uvarint(src)
	if s <= 0 || size > math.MaxInt32 {
		return 0, errSnappy
	}
	if int(size) != len(dst) {
		return int(size), nil
	}
	d := 0
	for s < len(src) {
		d, s = decodeCommon(dst, src, d, s)
		var ok bool
		if d, s, ok = decodeToken(dst, src, d, s); !ok {
			return 0, errSnappy
		}
	}
	return d, nil
}

// decodeToken decodes the token at src[s] to dst[d:], and returns where both go on.
func decodeToken(dst, src []byte, d, s int) (dstNext, srcNext int, ok bool) {
	tag := src[s]
	length := uint64(snappyTags.length[tag])
	if tag&3 == tagLiteral {
		if s++; length > longestInTag {
			end := s + int(length-longestInTag)
			if end > len(src) {
				return 0, 0, false
			}
			length, s = littleEndian(src[s:end])+1, end
		}
		if length > uint64(min(len(dst)-d, len(src)-s)) {
			return 0, 0, false
		}
		n := hostmem.Copy(dst[d:], src[s:][:length])
		return d + n, s + n, true
	}

	end := s + int(snappyTags.size[tag])
	if end > len(src) {
		return 0, 0, false
	}
	offset := uint64(snappyTags.high[tag]) | littleEndian(src[s+1:end])
	if offset == 0 || offset > uint64(d) || length > uint64(len(dst)-d) {
		return 0, 0, false
	}
	// A copy may overlap its own output, and then repeats it.
	for from, to := d-int(offset), d+int(length); d < to; {
		d += copy(dst[d:to], dst[from:d])
	}
	return d, end, true
}

func littleEndian(data []byte) (value uint64) {
	for i, b := range data {
		value |= uint64(b) << (8 * i)
	}
	return value
}
