package hostcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"hash/crc32"
)

const (
	gzipMagic     = "\x1f\x8b"
	deflateMethod = 8
	// longestText is the most bytes in a gzip header's name or comment, as in Go's readers.
	longestText = 512
)

var (
	errHeader   = errors.New("a header is malformed")
	errChecksum = errors.New("a checksum is wrong or missing")
)

// decodeGzip takes any number of gzip members (RFC 1952) or, like Arrow C++, a zlib stream.
func decodeGzip(dst, src []byte) (written int, _ error) {
	if !bytes.HasPrefix(src, []byte(gzipMagic)) {
		return decodeZlib(dst, src)
	}
	for len(src) > 0 {
		size, ok := gzipHeaderSize(src)
		if !ok {
			return 0, errHeader
		}
		n, rest, err := inflate(dst[written:], src[size:])
		if err != nil {
			return 0, err
		}
		le := binary.LittleEndian
		if len(rest) < 8 || le.Uint32(rest) != crc32.ChecksumIEEE(dst[written:][:n]) || le.Uint32(rest[4:]) != uint32(n) {
			return 0, errChecksum
		}
		src, written = rest[8:], written+n
	}
	return written, nil
}

func gzipHeaderSize(src []byte) (size int, ok bool) {
	const hasChecksum, hasExtra, hasName, hasComment = 2, 4, 8, 16
	if size = 10; len(src) < size || string(src[:2]) != gzipMagic || src[2] != deflateMethod || src[3] >= 2*hasComment {
		return 0, false
	}
	flags := src[3]
	if flags&hasExtra != 0 {
		if size += 2; size <= len(src) {
			size += int(binary.LittleEndian.Uint16(src[size-2:]))
		}
	}
	for _, text := range [...]byte{hasName, hasComment} {
		if flags&text != 0 && size <= len(src) {
			end := bytes.IndexByte(src[size:min(size+longestText, len(src))], 0)
			if size += end + 1; end < 0 {
				return 0, false
			}
		}
	}
	if flags&hasChecksum != 0 {
		return size + 2, size+2 <= len(src) && binary.LittleEndian.Uint16(src[size:]) == uint16(crc32.ChecksumIEEE(src[:size]))
	}
	return size, size <= len(src)
}

// decodeZlib ignores what follows the stream (RFC 1950).
func decodeZlib(dst, src []byte) (int, error) {
	const hasDictionary, emptyDictionary = 32, "\x00\x00\x00\x01"
	if len(src) < 2 || src[0]&0x8f != deflateMethod || binary.BigEndian.Uint16(src)%31 != 0 {
		return 0, errHeader
	}
	stream := src[2:]
	if src[1]&hasDictionary != 0 {
		var ok bool
		if stream, ok = bytes.CutPrefix(stream, []byte(emptyDictionary)); !ok {
			return 0, errHeader
		}
	}
	n, rest, err := inflate(dst, stream)
	if err == nil && (len(rest) < 4 || binary.BigEndian.Uint32(rest) != adler32.Checksum(dst[:n])) {
		err = errChecksum
	}
	return n, err
}
