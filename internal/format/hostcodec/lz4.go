package hostcodec

import (
	"bytes"
	"encoding/binary"

	"github.com/pierrec/lz4/v4"
)

func decodeLZ4Block(dst, src []byte) (int, error) { return lz4.UncompressBlock(src, dst) }

// decodeLegacyLZ4 decodes the deprecated LZ4 codec, which writers took to mean
// three different formats. Hadoop's has no magic number, so like Arrow C++ we
// try it first and see whether all its sizes add up.
func decodeLegacyLZ4(dst, src []byte) (int, error) {
	if decodeHadoopLZ4(dst, src) {
		return len(dst), nil
	}
	// As a bare block, the magic number would copy from before the output's start.
	if bytes.HasPrefix(src, []byte{0x04, 0x22, 0x4d, 0x18}) {
		return decodeStream(dst, src, (*streams).openLZ4Frame)
	}
	return decodeLZ4Block(dst, src)
}

// decodeHadoopLZ4 reports whether src is the output of Hadoop's
// BlockCompressorStream and fills dst. All sizes are big-endian:
//
//	stream = { decoded size, { stored size, LZ4 block } }
//
// Blocks follow a decoded size until they have produced that many bytes.
func decodeHadoopLZ4(dst, src []byte) bool {
	for len(src) > 0 {
		size, rest, ok := cutSize(src)
		if !ok || size > int64(len(dst)) {
			return false
		}
		if src, ok = decodeHadoopBlocks(dst[:size:size], rest); !ok {
			return false
		}
		dst = dst[size:]
	}
	return len(dst) == 0
}

// decodeHadoopBlocks fills dst and returns the rest of src. For an empty dst,
// Hadoop writes no block and Arrow C++ writes one.
func decodeHadoopBlocks(dst, src []byte) ([]byte, bool) {
	for len(src) > 0 {
		size, rest, ok := cutSize(src)
		if !ok || size > int64(len(rest)) {
			return nil, false
		}
		n, err := decodeLZ4Block(dst, rest[:size])
		if err != nil {
			return nil, false
		}
		if dst, src = dst[n:], rest[size:]; len(dst) == 0 {
			break
		}
	}
	return src, len(dst) == 0
}

func cutSize(src []byte) (size int64, rest []byte, ok bool) {
	if len(src) < 4 {
		return 0, nil, false
	}
	return int64(binary.BigEndian.Uint32(src)), src[4:], true
}
