// Package hostcodec decompresses pages on the CPU.
package hostcodec

import (
	"fmt"

	"github.com/apache/arrow-go/v18/parquet/compress"
)

// Each decoder writes to dst, never beyond it, and returns the number of bytes
// that src holds. Where that is more than fits, it may fail instead.
var decoders = map[compress.Compression]func(dst, src []byte) (int, error){
	compress.Codecs.Uncompressed: decodeUncompressed,
	compress.Codecs.Snappy:       decodeSnappy,
	compress.Codecs.Gzip:         decodeGzip,
	compress.Codecs.Brotli:       decodeBrotli,
	compress.Codecs.Lz4:          decodeLegacyLZ4,
	compress.Codecs.Zstd:         decodeZstd,
	compress.Codecs.Lz4Raw:       decodeLZ4Block,
}

// Supported reports whether Decompress knows a codec. It knows all but LZO.
func Supported(codec compress.Compression) bool { return decoders[codec] != nil }

// Decompress decompresses src, which must fill dst exactly. An empty src holds
// no bytes under every codec. After an error the contents of dst are undefined.
//
// It may be called from many goroutines at once. Whatever sizes src claims, a
// decoder's own memory stays within its format's window: 16 MiB for Brotli.
func Decompress(codec compress.Compression, dst, src []byte) error {
	decode := decoders[codec]
	if decode == nil {
		return fmt.Errorf("no decoder for codec %d", codec)
	}
	if len(src) == 0 {
		decode = decodeUncompressed
	}
	if dst == nil { // LZ4's assembly subtracts a margin from the end's address, which must not wrap.
		dst = []byte{}
	}
	// Some decoders use spare capacity as scratch, and it may be another page's.
	n, err := decode(dst[:len(dst):len(dst)], src)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", codec, err)
	case n > len(dst):
		return fmt.Errorf("%s: the data holds more than %d bytes", codec, len(dst))
	case n < len(dst):
		return fmt.Errorf("%s: the data holds %d bytes, not %d", codec, n, len(dst))
	}
	return nil
}

func decodeUncompressed(dst, src []byte) (int, error) {
	copy(dst, src)
	return len(src), nil
}
