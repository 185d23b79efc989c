package gather

import (
	"encoding/binary"

	"github.com/pqgpu/parquet-gpu/internal/device/kernel"
)

// This file holds the CPU's fast paths for decimals. Each case has a loop of its own, so that
// its variables stay in registers.

// widenShort turns fixed-size integers of up to 8 bytes into 128-bit decimals, from
// the i-th on. It returns the first that it left.
func (s *source) widenShort(out []byte, i int, order Conversion) int {
	decimals := kernel.As[[2]int64](out)[i:]
	switch {
	case s.offsets != nil || s.width < 1 || s.width > 8:
		return i
	case order == BigEndian && s.indices == nil:
		return i + widenInOrder(decimals, s.data[(s.first+i)*s.width:], uint(s.width))
	case order == BigEndian:
		return i + widenIndexed(decimals, s.data, s.indices[i:], uint(s.width))
	case s.width == 4:
		widenIntegers[int32](decimals, s, i)
	case s.width == 8:
		widenIntegers[int64](decimals, s, i)
	default:
		return i
	}
	return i + len(decimals)
}

func widenIntegers[T int32 | int64](decimals [][2]int64, s *source, from int) {
	entries := kernel.As[T](s.data) // may be unaligned, which amd64 and arm64 allow
	if s.indices == nil {
		for i, value := range entries[s.first+from:][:len(decimals)] {
			decimals[i][0], decimals[i][1] = int64(value), int64(value)>>63
		}
		return
	}
	for i, index := range s.indices[from:][:len(decimals)] {
		value := int64(entries[index])
		decimals[i][0], decimals[i][1] = value, value>>63
	}
}

// widen takes the big-endian integer in the first width of 8 bytes.
func widen(decimal *[2]int64, bytes []byte, width uint) {
	top := int64(binary.BigEndian.Uint64(bytes))
	decimal[0], decimal[1] = top>>((64-8*width)%64), top>>63
}

func widenInOrder(decimals [][2]int64, data []byte, width uint) (done int) {
	for at := uint(0); done < len(decimals) && at+8 <= uint(len(data)); done, at = done+1, at+width {
		widen(&decimals[done], data[at:at+8], width)
	}
	return done
}

func widenIndexed(decimals [][2]int64, data []byte, indices []uint32, width uint) (done int) {
	for i, index := range indices[:len(decimals)] {
		at := uint(index) * width
		if at+8 > uint(len(data)) {
			return i
		}
		widen(&decimals[i], data[at:at+8], width)
	}
	return len(decimals)
}
