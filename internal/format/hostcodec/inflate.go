package hostcodec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
)

var errDeflate = errors.New("the DEFLATE stream is malformed, cut short or too long")

// inflater decodes DEFLATE (RFC 1951) straight into a page. With all of the input and the output
// at hand it needs no window, and takes its bits a word at a time.
type inflater struct {
	dst, src []byte
	written  int
	at       int // the next bit of src; beyond the end all are zeros

	literals, distances huffman
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

var fixedCodes = sync.OnceValue(func() (codes *[2]huffman) {
	lengths := func(n int, length byte) []byte { return bytes.Repeat([]byte{length}, n) }
	codes = new([2]huffman)
	codes[0].build(slices.Concat(lengths(144, 8), lengths(112, 9), lengths(24, 7), lengths(8, 8)), literalSymbols[:])
	codes[1].build(lengths(32, 5), distanceSymbols[:])
	return codes
})

// inflate decodes the stream that src starts with, and returns what follows it.
func inflate(dst, src []byte) (written int, rest []byte, _ error) {
	f := inflaters.Get().(*inflater)
	defer func() {
		f.dst, f.src = nil, nil
		inflaters.Put(f)
	}()
	f.dst, f.src, f.written, f.at = dst, src, 0, 0
	for last := false; !last; {
		var valid bool
		switch last = f.take(1) == 1; f.take(2) {
		case 0:
			valid = f.stored()
		case 1:
			valid = f.tokens(&fixedCodes()[0], &fixedCodes()[1])
		case 2:
			valid = f.readCodes() && f.tokens(&f.literals, &f.distances)
		}
		if !valid || f.at > 8*len(src) {
			return 0, nil, errDeflate
		}
	}
	return f.written, src[(f.at+7)/8:], nil
}

// peek returns at least 57 bits.
func (f *inflater) peek() uint64 {
	var word [8]byte
	copy(word[:], f.src[min(f.at/8, len(f.src)):])
	return binary.LittleEndian.Uint64(word[:]) >> (f.at % 8)
}

func (f *inflater) take(bits int) int {
	value := int(f.peek()) & (1<<bits - 1)
	f.at += bits
	return value
}

// symbol passes over a code and its extra bits.
func (f *inflater) symbol(code *huffman) (e entry, number int) {
	in := f.peek()
	if e = code.table[in%(1<<tableBits)]; e == 0 {
		e = code.long(in)
	}
	f.at += int(e.size())
	return e, e.number(in)
}

func (f *inflater) stored() bool {
	f.at = (f.at + 7) &^ 7
	size := f.take(16)
	if size^f.take(16) != 0xffff || size > min(len(f.src)-f.at/8, len(f.dst)-f.written) {
		return false
	}
	f.written, f.at = f.written+copy(f.dst[f.written:], f.src[f.at/8:][:size]), f.at+8*size
	return true
}

func (f *inflater) readCodes() bool {
	literals, distances, stored := f.take(5)+257, f.take(5)+1, f.take(4)+4
	var own [19]uint8
	for _, symbol := range []int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}[:stored] {
		own[symbol] = uint8(f.take(3))
	}
	if literals > 286 || distances > 30 || !f.literals.build(own[:], lengthSymbols[:]) {
		return false
	}
	lengths := make([]uint8, 0, 286+30)
	for len(lengths) < literals+distances {
		e, number := f.symbol(&f.literals)
		repeats, length := number, uint8(0)
		switch {
		case e&isLiteral != 0:
			repeats, length = 1, uint8(number)
		case e&isNothing != 0 || repeats > literals+distances-len(lengths) || e&isEnd != 0 && len(lengths) == 0:
			return false
		case e&isEnd != 0: // It repeats the last length.
			length = lengths[len(lengths)-1]
		}
		for range repeats {
			lengths = append(lengths, length)
		}
	}
	return f.literals.build(lengths[:literals], literalSymbols[:]) && f.distances.build(lengths[literals:], distanceSymbols[:])
}

// tokens decodes up to the end of a block, and reports whether that is valid.
func (f *inflater) tokens(literals, distances *huffman) bool {
	for {
		f.at, f.written = fastTokens(f.dst, f.src, f.at, f.written, &literals.table, &distances.table)
		e, length := f.symbol(literals)
		switch {
		case e&isLiteral != 0 && f.written < len(f.dst):
			f.dst[f.written], f.written = byte(length), f.written+1
			continue
		case e&isNumber == 0:
			return e&isEnd != 0
		}
		e, distance := f.symbol(distances)
		if e&isNumber == 0 || distance > f.written || length > len(f.dst)-f.written {
			return false
		}
		for from, end := f.written-distance, f.written+length; f.written < end; {
			f.written += copy(f.dst[f.written:end], f.dst[from:f.written])
		}
	}
}

const longestMatch = 258

type tokenDecoder func(dst, src []byte, at, written int, literals, distances *[1 << tableBits]entry) (_, _ int)

// fastTokens is commonTokens, or the same in assembly where the processor can run that.
var fastTokens tokenDecoder = commonTokens

// commonTokens decodes up to a token that is rare, or near the end of a buffer, and returns how far it got.
func commonTokens(dst, src []byte, at, written int, literals, distances *[1 << tableBits]entry) (_, _ int) {
	const mask, move = 1<<tableBits - 1, 16
	for at>>3+8 <= len(src) && written+longestMatch+2*move <= len(dst) {
		in := binary.LittleEndian.Uint64(src[at>>3:]) >> (at & 7)
		e := literals[in&mask]
		if e&isLiteral != 0 {
			out, n := (*[8]byte)(dst[written:]), 0
			for ; n < 5 && e&isLiteral != 0; n++ {
				out[n], in, at = byte(e>>16), in>>e.size(), at+int(e.size())
				e = literals[in&mask]
			}
			written += n
			continue
		}
		d := distances[in>>e.size()&mask]
		length, distance := e.number(in), d.number(in>>e.size())
		if e&d&isNumber == 0 || distance > written {
			break
		}
		to, from := dst[written:], dst[written-distance:]
		switch {
		case distance >= move:
			*(*[move]byte)(to) = [move]byte(from)
			for i := move; i < length; i += move {
				*(*[move]byte)(to[i:]) = [move]byte(from[i:])
			}
		case distance >= 8:
			for i := 0; i < length; i += 8 {
				*(*[8]byte)(to[i:]) = [8]byte(from[i:])
			}
		case length > move:
			return at, written
		default:
			for i := range to[:length] {
				to[i] = from[i]
			}
		}
		at, written = at+int(e.size()+d.size()), written+length
	}
	return at, written
}
