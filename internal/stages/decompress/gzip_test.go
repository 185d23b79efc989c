package decompress

import (
	"bytes"
	"compress/flate"
	stdgzip "compress/gzip"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"

	"github.com/pqgpu/parquet-gpu/internal/testing/columntest"
)

var gzipCodec = compress.Codecs.Gzip

type flushingWriter interface {
	io.WriteCloser
	Flush() error
}

// deflated writes data with a block ending after every so many bytes.
func deflated[W flushingWriter](open func(io.Writer, int) (W, error), level int, data []byte, flushEvery int) []byte {
	var out bytes.Buffer
	w := columntest.Must(open(&out, level))
	for part := range slices.Chunk(data, flushEvery) {
		if columntest.Must(w.Write(part)); len(part) == flushEvery {
			columntest.Must(0, w.Flush())
		}
	}
	columntest.Must(0, w.Close())
	return out.Bytes()
}

func TestGzipOfEachEncoder(t *testing.T) {
	const never = 1 << 30
	rng := rand.New(rand.NewPCG(1, 1))
	var samples []sample
	for _, shape := range shapes {
		for _, size := range []int{0, 1, 300, 70_001} {
			data := shape.make(rng, size)[:size]
			for i, src := range [][]byte{
				deflated(stdgzip.NewWriterLevel, flate.BestCompression, data, never), deflated(gzip.NewWriterLevel, flate.BestSpeed, data, 20_000),
				deflated(gzip.NewWriterLevel, flate.HuffmanOnly, data, never), deflated(zlib.NewWriterLevel, flate.DefaultCompression, data, never),
				slices.Concat(deflated(gzip.NewWriterLevel, flate.NoCompression, data[:size/3], never), deflated(gzip.NewWriterLevel, 5, data[size/3:], never)),
			} {
				samples = append(samples, valid(fmt.Sprintf("%d bytes of %s from encoder %d", size, shape.name, i), src, data))
			}
		}
	}
	skewed := make([]byte, 100_000) // Its codes have every length.
	for i := range skewed {
		skewed[i] = byte(bits.TrailingZeros32(rng.Uint32()))
	}
	check(t, gzipCodec, append(samples, valid("skewed", deflated(stdgzip.NewWriterLevel, flate.HuffmanOnly, skewed, never), skewed)))
}

// stream is DEFLATE that is written a bit at a time.
type stream struct {
	data []byte
	size int
}

func (s *stream) number(value, count int) *stream {
	for i := range count {
		if s.size%8 == 0 {
			s.data = append(s.data, 0)
		}
		s.data[s.size/8] |= byte(value>>i&1) << (s.size % 8)
		s.size++
	}
	return s
}

func (s *stream) code(value, count int) *stream {
	return s.number(int(bits.Reverse16(uint16(value))>>(16-count)), count)
}

// member returns the stream as gzip that claims some content, after a header's flags and fields.
func (s *stream) member(content string, flags byte, fields string) []byte {
	header := append([]byte{0x1f, 0x8b, 8, flags, 0, 0, 0, 0, 0, 0}, fields...)
	if flags&2 != 0 {
		header = binary.LittleEndian.AppendUint16(header, uint16(crc32.ChecksumIEEE(header)))
	}
	trailer := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE([]byte(content)))
	return slices.Concat(header, s.data, binary.LittleEndian.AppendUint32(trailer, uint32(len(content))))
}

func TestGzipThatNoEncoderWrites(t *testing.T) {
	fixed := func() *stream { return new(stream).number(0b011, 3).code(0x30+'a', 8) }
	four := fixed().code(1, 7).code(0, 5).code(0, 7)
	// The only codes are for "a", the end and the longest match, at the one distance. Lengths 1, 2 and 18 spell them.
	dense := new(stream).number(0b101, 3).number(29, 5).number(0, 5).number(14, 4).number(1<<6, 9).number(0, 36).number(2|2<<6, 9)
	dense.code(0, 1).number(97-11, 7).code(3, 2).code(0, 1).number(138-11, 7).code(0, 1).number(20-11, 7).code(3, 2)
	dense.code(0, 1).number(28-11, 7).code(2, 2).code(2, 2).code(2, 2)
	for range 700 {
		dense.number(0, 2)
	}
	long := strings.Repeat("a", 1+700*258)
	check(t, gzipCodec, []sample{
		valid("all header fields", four.member("aaaa", 0b11111, "\x02\x00xyname\x00comment\x00"), []byte("aaaa")),
		valid("matches of two bits", dense.code(3, 2).member(long, 0, ""), []byte(long)),
		{name: "a reserved flag", src: four.member("aaaa", 32, ""), size: 4},
		{name: "a name without end", src: four.member("aaaa", 8, strings.Repeat("n", 512)+"\x00"), size: 4},
		{name: "a wrong checksum", src: four.member("aaab", 0, ""), size: 4},
		{name: "bytes after the member", src: append(four.member("aaaa", 0, ""), 0), size: 4},
		{name: "too much output", src: four.member("aaaa", 0, ""), size: 3},
		{name: "too little output", src: four.member("aaaa", 0, ""), size: 5},
		{name: "a match before the start", src: fixed().code(1, 7).code(1, 5).code(0, 7).member("aaaa", 0, ""), size: 4},
		{name: "a match into the member before", size: 7, src: slices.Concat(
			four.member("aaaa", 0, ""), new(stream).number(0b011, 3).code(1, 7).code(0, 5).code(0, 7).member("aaa", 0, ""))},
		{name: "length 286", src: fixed().code(0xc6, 8).code(0, 5).code(0, 7).member("aaaa", 0, ""), size: 4},
		{name: "distance 30", src: fixed().code(1, 7).code(30, 5).code(0, 7).member("aaaa", 0, ""), size: 4},
		{name: "block type 3", src: new(stream).number(0b111, 3).member("", 0, "")},
	})
}

func TestDamagedGzipIsJudgedAsTheStandardLibraryDoes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var samples []sample
	for i := range 300 {
		data := shapes[i%len(shapes)].make(rng, 2000)[:2000]
		src := deflated(stdgzip.NewWriterLevel, i%10, data, 1<<(9+i%3))
		if at := 4 + rng.IntN(min(len(src)-4, 1<<(4+i%8))); i%5 == 0 {
			src = src[:at]
		} else {
			src[at] ^= 1 << rng.IntN(8)
		}
		s := sample{name: fmt.Sprint("case ", i), src: src, size: len(data)}
		if r, err := stdgzip.NewReader(bytes.NewReader(src)); err == nil {
			if got, err := io.ReadAll(r); err == nil {
				s.want = got
			}
		}
		samples = append(samples, s)
	}
	check(t, gzipCodec, samples)
}
