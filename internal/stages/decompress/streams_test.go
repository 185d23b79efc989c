package decompress

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/golang/snappy"
	"github.com/klauspost/compress/s2"
	"github.com/pierrec/lz4/v4"
)

var (
	snappyCodec = compress.Codecs.Snappy
	lz4Codec    = compress.Codecs.Lz4Raw
	codecs      = []compress.Compression{snappyCodec, lz4Codec}
)

// encoders holds each codec's encoders, the most usual first.
var encoders = map[compress.Compression][]func([]byte) []byte{
	snappyCodec: {
		func(data []byte) []byte { return snappy.Encode(nil, data) },
		func(data []byte) []byte { return s2.EncodeSnappy(nil, data) },
		func(data []byte) []byte { return s2.EncodeSnappyBetter(nil, data) },
	},
	lz4Codec: {
		lz4Encoder(new(lz4.Compressor).CompressBlock),
		lz4Encoder((&lz4.CompressorHC{Level: lz4.Level1}).CompressBlock),
	},
}

func lz4Encoder(encode func(src, dst []byte) (int, error)) func([]byte) []byte {
	return func(data []byte) []byte {
		block := make([]byte, lz4.CompressBlockBound(len(data)))
		n, err := encode(data, block)
		if err != nil {
			panic(err)
		}
		return block[:n]
	}
}

// shapes makes at least size bytes like those of a column's pages.
var shapes = []struct {
	name string
	make func(rng *rand.Rand, size int) []byte
}{
	{"text", text},
	{"noise", noise},
	{"decimals", func(rng *rand.Rand, size int) (data []byte) {
		for len(data) < size {
			data = binary.BigEndian.AppendUint64(data, rng.Uint64N(10_000_000))
		}
		return data
	}},
	{"zeros", func(_ *rand.Rand, size int) []byte { return make([]byte, size) }},
	{"mixed", func(rng *rand.Rand, size int) (data []byte) {
		for len(data) < size {
			data = append(data, noise(rng, rng.IntN(12_000))...)
			data = append(data, bytes.Repeat(noise(rng, 1+rng.IntN(9)), rng.IntN(2000))...)
		}
		return data
	}},
}

func noise(rng *rand.Rand, size int) []byte {
	data := make([]byte, size)
	for i := range data {
		data[i] = byte(rng.Uint32())
	}
	return data
}

// text is PLAIN strings of words, some of which are far more common than others.
func text(rng *rand.Rand, size int) (data []byte) {
	words := make([][]byte, 1000)
	for i := range words {
		for range 2 + rng.IntN(9) {
			words[i] = append(words[i], byte('a'+rng.IntN(26)))
		}
		words[i] = append(words[i], ' ')
	}
	zipf := rand.NewZipf(rng, 1.1, 1, uint64(len(words)-1))
	for len(data) < size {
		var value []byte
		for range 3 + rng.IntN(9) {
			value = append(value, words[zipf.Uint64()]...)
		}
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(value))), value...)
	}
	return data
}

// sequence is a literal and then a match, unless the match's length is 0.
type sequence struct {
	literal        []byte
	offset, length int
}

// expand returns what sequences mean, a byte at a time.
func expand(sequences []sequence) (data []byte) {
	for _, s := range sequences {
		data = append(data, s.literal...)
		for range s.length {
			data = append(data, data[len(data)-s.offset])
		}
	}
	return data
}

// spell writes sequences as they are, valid or not. Where Snappy has several
// ways to say something, rng picks one.
func spell(rng *rand.Rand, codec compress.Compression, sequences []sequence) (src []byte, size int) {
	for _, s := range sequences {
		size += len(s.literal) + s.length
		if codec == lz4Codec {
			src = appendLZ4(src, s)
			continue
		}
		src = appendSnappyLiteral(rng, src, s.literal)
		for left := s.length; left > 0; left -= 64 {
			src = appendSnappyMatch(rng, src, s.offset, min(left, 64))
		}
	}
	if codec == snappyCodec {
		src = append(binary.AppendUvarint(nil, uint64(size)), src...)
	}
	return src, size
}

func appendSnappyLiteral(rng *rand.Rand, src, literal []byte) []byte {
	n := len(literal) - 1
	switch {
	case n < 0:
		return src
	case n < 60 && rng.IntN(8) > 0:
		src = append(src, byte(n<<2))
	default:
		width := 1 + rng.IntN(4)
		for n>>(8*width) > 0 {
			width++
		}
		src = append(src, byte(59+width)<<2)
		src = append(src, binary.LittleEndian.AppendUint32(nil, uint32(n))[:width]...)
	}
	return append(src, literal...)
}

func appendSnappyMatch(rng *rand.Rand, src []byte, offset, length int) []byte {
	switch {
	case offset >= 1<<16 || rng.IntN(8) == 0:
		return binary.LittleEndian.AppendUint32(append(src, byte((length-1)<<2|3)), uint32(offset))
	case offset < 1<<11 && length >= 4 && length < 12:
		return append(src, byte(offset>>8<<5|(length-4)<<2|1), byte(offset))
	}
	return binary.LittleEndian.AppendUint16(append(src, byte((length-1)<<2|2)), uint16(offset))
}

func appendLZ4(src []byte, s sequence) []byte {
	extend := func(length int) {
		if length -= 15; length >= 0 {
			src = append(append(src, bytes.Repeat([]byte{255}, length/255)...), byte(length%255))
		}
	}
	src = append(src, byte(min(len(s.literal), 15)<<4|min(max(s.length-4, 0), 15)))
	extend(len(s.literal))
	src = append(src, s.literal...)
	if s.length > 0 {
		src = binary.LittleEndian.AppendUint16(src, uint16(s.offset))
		extend(s.length - 4)
	}
	return src
}

// randomSequences makes about size bytes from lengths and offsets up to the limits.
func randomSequences(rng *rand.Rand, codec compress.Compression, size, literal, match, offset int) []sequence {
	shortest := 1
	if codec == lz4Codec {
		shortest, offset = 4, min(offset, 1<<16-1)
	}
	var sequences []sequence
	for written := 0; written < size; {
		s := sequence{literal: noise(rng, rng.IntN(literal+1)), length: shortest + rng.IntN(match)}
		if written == 0 {
			s.literal = append(s.literal, noise(rng, 8)...)
		}
		written += len(s.literal)
		s.offset = 1 + rng.IntN(min(offset, written))
		written += s.length
		sequences = append(sequences, s)
	}
	return append(sequences, sequence{literal: noise(rng, rng.IntN(20))})
}
