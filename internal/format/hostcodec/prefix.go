package hostcodec

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"io"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/zstd"
)

// Prefix decompresses the start of a page, from the start of its stored bytes, and reports whether that has filled dst.
// It does not tell damage from too few bytes, or from a codec that it cannot stop within.
func Prefix(codec compress.Compression, dst, src []byte) bool {
	switch codec {
	case compress.Codecs.Uncompressed:
		return copy(dst, src) == len(dst)
	case compress.Codecs.Snappy:
		return snappyPrefix(dst, src)
	case compress.Codecs.Zstd:
		decoder := zstdStreams.Get().(*zstd.Decoder)
		defer zstdStreams.Put(decoder)
		defer decoder.Reset(nil) //nolint:errcheck // It only lets go of src.
		return decoder.Reset(bytes.NewReader(src)) == nil && fills(dst, decoder)
	case compress.Codecs.Gzip:
		decoder, err := gzip.NewReader(bytes.NewReader(src))
		return err == nil && fills(dst, decoder)
	}
	return false
}

// zstdStreams holds decoders that start no goroutine. Each has its own window, so that is bounded.
var zstdStreams = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(8<<20))
	return decoder
}}

func fills(dst []byte, r io.Reader) bool {
	_, err := io.ReadFull(r, dst)
	return err == nil
}

func snappyPrefix(dst, src []byte) bool {
	_, header := binary.Uvarint(src)
	if header <= 0 {
		return false
	}
	src = src[header:]
	for at := 0; at < len(dst); {
		var element [5]byte
		copy(element[:], src)
		kind, length, extra := element[0]&3, int(element[0]>>2)+1, [4]int{0, 1, 2, 4}[element[0]&3]
		if kind == 0 {
			extra = max(length-60, 0)
		}
		if len(src) <= extra {
			return false
		}
		number := int(uint64(binary.LittleEndian.Uint32(element[1:])) & (1<<(8*extra) - 1))
		src = src[1+extra:]
		switch {
		case kind == 0 && extra > 0:
			length = number + 1
		case kind == 1:
			length, number = (length-1)&7+4, int(element[0]>>5)<<8|number
		}
		if length = min(length, len(dst)-at); kind == 0 && length <= len(src) {
			at, src = at+copy(dst[at:], src[:length]), src[length:]
			continue
		}
		if kind == 0 || number == 0 || number > at {
			return false
		}
		for end := at + length; at < end; at++ {
			dst[at] = dst[at-number]
		}
	}
	return true
}
