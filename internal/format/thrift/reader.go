// Package thrift reads Thrift's compact protocol from a byte slice that is
// not trusted. It never allocates.
//
// The protocol is described in
// https://github.com/apache/thrift/blob/master/doc/specs/thrift-compact-protocol.md.
package thrift

import (
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// Type is the wire type of a field or of a collection's elements.
type Type uint8

// The wire types. A boolean field has its value in its type and no bytes after
// it; a boolean element has either type and takes one byte.
const (
	Stop Type = iota
	True
	False
	Byte
	I16
	I32
	I64
	Double
	Binary
	List
	Set
	Map
	Struct
	UUID
)

var (
	errType   = errors.New("unknown Thrift type")
	errVarint = errors.New("overlong Thrift integer")
	errSize   = errors.New("negative Thrift length")
	errDepth  = errors.New("too deeply nested Thrift values")
	errCount  = errors.New("too many Thrift fields and elements")
)

// Reader reads values one after another. Its first error sticks: from then on
// every method returns zeros, so a loop over fields ends by itself and the
// caller checks Err once.
type Reader struct {
	data  []byte
	pos   int
	need  int64
	items int64 // fields and elements that may still be passed
	err   error
}

// NewReader returns a reader at the start of data.
func NewReader(data []byte) Reader {
	return Reader{data: data, items: math.MaxInt64}
}

// Limit makes it an error to pass more than n further fields and skipped
// elements. That bounds the time taken, whatever the data's size.
func (r *Reader) Limit(n int64) { r.items = n }

// Err returns nil, io.ErrUnexpectedEOF if the bytes ran out, or another error
// if they are malformed whatever follows them.
func (r *Reader) Err() error { return r.err }

// Pos returns the number of bytes read, up to the error if there is one.
func (r *Reader) Pos() int { return r.pos }

// MoveTo moves to an offset within the data.
func (r *Reader) MoveTo(pos int) { r.pos = pos }

// Need returns, once the bytes ran out, the least length of data with which
// reading can get further.
func (r *Reader) Need() int64 { return r.need }

// Field reads the header of a struct's next field, or returns Stop at its end.
// Ids are stored as differences, so last is the id of the field before, or 0.
//
//	for id, typ := r.Field(0); typ != thrift.Stop; id, typ = r.Field(id) {
func (r *Reader) Field(last int16) (int16, Type) {
	if r.err == nil && r.pos < len(r.data) && r.items > 0 { // Nearly every header is one valid byte.
		if head := r.data[r.pos]; head > 0x0f && Type(head&0x0f)-1 < UUID {
			r.pos, r.items = r.pos+1, r.items-1
			return last + int16(head>>4), Type(head & 0x0f)
		}
	}
	head := r.Byte()
	typ := Type(head & 0x0f)
	if typ == Stop {
		return 0, Stop
	}
	r.spend()
	id := last + int16(head>>4)
	if head>>4 == 0 {
		id = int16(r.Int32())
	}
	if typ > UUID {
		r.fail(errType)
	}
	if r.err != nil {
		return 0, Stop
	}
	return id, typ
}

// Byte reads a Byte.
func (r *Reader) Byte() byte {
	if !r.has(1) {
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

// Int32 reads an I16 or an I32. As in Apache's libraries, excess high bits are
// dropped: some writers store a checksum as an unsigned number.
func (r *Reader) Int32() int32 {
	n := uint32(r.varint())
	return int32(n>>1) ^ -int32(n&1)
}

// Int64 reads an I64.
func (r *Reader) Int64() int64 {
	n := r.varint()
	return int64(n>>1) ^ -int64(n&1)
}

// Binary reads a Binary or a string. The result is a part of the data.
func (r *Reader) Binary() []byte {
	return r.take(r.size())
}

// List reads the header of a List or a Set. An element takes a byte or more,
// so the count is never above the number of bytes that remain.
func (r *Reader) List() (elem Type, count int) {
	head := r.Byte()
	elem, count = Type(head&0x0f), int(head>>4)
	if count == 15 {
		count = r.size()
	}
	// Some writers leave the element type of an empty list at zero.
	if elem > UUID || elem == Stop && count > 0 {
		r.fail(errType)
	}
	if !r.has(int64(count)) {
		return Stop, 0
	}
	return elem, count
}

func (r *Reader) size() int {
	n := r.varint()
	if n > math.MaxInt32 {
		r.fail(errSize)
		return 0
	}
	return int(n)
}

func (r *Reader) varint() uint64 {
	if r.err != nil {
		return 0
	}
	value, n := binary.Uvarint(r.data[r.pos:])
	switch {
	case n > 0:
		r.pos += n
	case n == 0:
		r.has(int64(len(r.data)-r.pos) + 1)
	default:
		r.fail(errVarint)
	}
	return value
}

func (r *Reader) take(n int) []byte {
	if !r.has(int64(n)) {
		return nil
	}
	r.pos += n
	return r.data[r.pos-n : r.pos : r.pos]
}

// has reports whether n more bytes can be read, and fails if they cannot.
func (r *Reader) has(n int64) bool {
	if r.err == nil && n > int64(len(r.data)-r.pos) {
		r.err, r.need = io.ErrUnexpectedEOF, int64(r.pos)+n
	}
	return r.err == nil
}

func (r *Reader) spend() {
	if r.items--; r.items < 0 {
		r.fail(errCount)
	}
}

func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}
