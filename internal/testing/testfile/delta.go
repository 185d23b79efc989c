package testfile

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
)

// Blocks is the shape of a DELTA_BINARY_PACKED stream. The zero value stands
// for the usual blocks of 128 values in 4 miniblocks.
type Blocks struct {
	Values      int // in a block
	Miniblocks  int
	UnusedWidth byte // stored for the miniblocks that the last block does not need
}

// Delta returns values in DELTA_BINARY_PACKED. Differences wrap in the width of
// T, so int64 values that fit in 32 bits give the wide deltas of DuckDB's INT32.
func Delta[T int32 | int64](shape Blocks, values ...T) []byte {
	if shape.Values == 0 {
		shape.Values, shape.Miniblocks = 128, 4
	}
	out := slices.Concat(uvarint(shape.Values), uvarint(shape.Miniblocks), uvarint(len(values)))
	if len(values) == 0 {
		return binary.AppendVarint(out, 0)
	}
	out = binary.AppendVarint(out, int64(values[0]))
	deltas := make([]T, len(values)-1)
	for i := range deltas {
		deltas[i] = values[i+1] - values[i]
	}
	for block := range slices.Chunk(deltas, shape.Values) {
		out = append(out, deltaBlock(shape, block)...)
	}
	return out
}

func deltaBlock[T int32 | int64](shape Blocks, deltas []T) []byte {
	least := slices.Min(deltas)
	above := make([]uint64, len(deltas))
	for i, delta := range deltas {
		above[i] = uint64(delta) - uint64(least)
	}
	var widths, packed []byte
	length := shape.Values / shape.Miniblocks
	for miniblock := range slices.Chunk(above, length) {
		width := bits.Len64(slices.Max(miniblock))
		widths = append(widths, byte(width))
		packed = append(packed, pack(width, padded(miniblock, length))...)
	}
	for len(widths) < shape.Miniblocks {
		widths = append(widths, shape.UnusedWidth)
	}
	return slices.Concat(binary.AppendVarint(nil, int64(least)), widths, packed)
}

// DeltaLength returns values in DELTA_LENGTH_BYTE_ARRAY.
func DeltaLength(shape Blocks, values ...string) []byte {
	lengths := make([]int32, len(values))
	for i, value := range values {
		lengths[i] = int32(len(value))
	}
	return append(Delta(shape, lengths...), strings.Join(values, "")...)
}

// DeltaByteArray returns values, of fixed length or not, in DELTA_BYTE_ARRAY.
func DeltaByteArray(shape Blocks, values ...string) []byte {
	prefixes, suffixes := make([]int32, len(values)), make([]string, len(values))
	last := ""
	for i, value := range values {
		n := 0
		for n < min(len(last), len(value)) && last[n] == value[n] {
			n++
		}
		prefixes[i], suffixes[i], last = int32(n), value[n:], value
	}
	return append(Delta(shape, prefixes...), DeltaLength(shape, suffixes...)...)
}
