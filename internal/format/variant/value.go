// Package variant reads and writes the binary form of VARIANT values (VariantEncoding.md). It
// checks every size and offset before use, where arrow-go's package of that name panics.
package variant

import (
	"encoding/binary"
	"errors"
)

// Type is that of a value. Those up to UUID have the numbers that the format gives them.
type Type uint8

// The types.
const (
	Null Type = iota
	True
	False
	Int8
	Int16
	Int32
	Int64
	Double
	Decimal4
	Decimal8
	Decimal16
	Date
	Micros // since 1970 in UTC
	LocalMicros
	Float
	Binary
	String
	Time
	Nanos
	LocalNanos
	UUID
	Object
	Array
	Unknown // a primitive of a later version
)

var names = [...]string{
	"null", "boolean", "boolean", "int8", "int16", "int32", "int64", "double", "decimal", "decimal", "decimal", "date", "timestamp",
	"timestamp without a zone", "float", "binary", "string", "time", "timestamp", "timestamp without a zone", "UUID", "object", "array", "unknown",
}

func (t Type) String() string { return names[t] }

// Width returns the bytes of a number or a UUID, and 0 for other types.
func (t Type) Width() int { return int(widths[t]) }

var widths = [Unknown + 1]uint8{
	Int8: 1, Int16: 2, Int32: 4, Int64: 8, Double: 8, Decimal4: 4, Decimal8: 8, Decimal16: 16, Date: 4,
	Micros: 8, LocalMicros: 8, Float: 4, Time: 8, Nanos: 8, LocalNanos: 8, UUID: 16,
}

// IsDecimal reports whether the type's values have a scale.
func (t Type) IsDecimal() bool { return t >= Decimal4 && t <= Decimal16 }

// MaxScale is the highest of a decimal.
const MaxScale = 38

// The low two bits of a value's first byte. The other six are its header.
const (
	primitive = iota
	shortString
	anObject
	anArray
)

// ErrMalformed is the error of bytes that break the encoding.
var ErrMalformed = errors.New("a size or an offset in it is out of range")

// Value is a value whose first bytes have been parsed.
type Value struct {
	Type  Type
	Scale uint8 // of a decimal
	depth uint16
	// Bytes is a string's, or those of a number as Arrow has it. Of an object or an array it is all of the encoding.
	Bytes []byte
}

// Parse returns the value that some bytes start with, and its size. That of an Unknown is 1.
func Parse(data []byte) (v Value, size int, ok bool) {
	if len(data) == 0 {
		return v, 0, false
	}
	header, start := data[0]>>2, 1
	var length uint64
	switch data[0] & 3 {
	case shortString:
		v.Type, length = String, uint64(header)
	case anObject, anArray:
		c, ok := containerOf(data)
		size = c.start + len(c.values)
		return Value{Type: Object + Type(data[0]&1), Bytes: data[:size]}, size, ok
	default:
		if v.Type = Type(header); v.Type > UUID {
			v.Type = Unknown
		}
		switch length = uint64(widths[v.Type]); {
		case v.Type.IsDecimal():
			if start++; len(data) < start || data[1] > MaxScale {
				return v, 0, false
			}
			v.Scale = data[1]
		case v.Type == Binary || v.Type == String:
			if start += 4; len(data) < start {
				return v, 0, false
			}
			length = uint64(binary.LittleEndian.Uint32(data[1:]))
		}
	}
	if length > uint64(len(data)-start) {
		return v, 0, false
	}
	v.Bytes = data[start:][:length]
	return v, start + int(length), true
}

// Int returns an integer, a date or a time, or the low 64 bits of a decimal.
func (v Value) Int() int64 {
	switch len(v.Bytes) {
	case 1:
		return int64(int8(v.Bytes[0]))
	case 2:
		return int64(int16(binary.LittleEndian.Uint16(v.Bytes)))
	case 4:
		return int64(int32(binary.LittleEndian.Uint32(v.Bytes)))
	}
	return int64(binary.LittleEndian.Uint64(v.Bytes))
}

// Int128 returns the halves of an integer or of a decimal's digits.
func (v Value) Int128() (high int64, low uint64) {
	if n := v.Int(); v.Type != Decimal16 {
		return n >> 63, uint64(n)
	}
	return int64(binary.LittleEndian.Uint64(v.Bytes[8:])), binary.LittleEndian.Uint64(v.Bytes)
}

// numbers is a table of little-endian numbers of 1 to 4 bytes.
type numbers struct {
	data  []byte
	width int
}

func (n numbers) at(i int) int {
	if n.width == 1 {
		return int(n.data[i])
	}
	value := 0
	for k, b := range n.data[i*n.width:][:n.width] {
		value |= int(b) << (8 * k)
	}
	return value
}

// container is an object or an array:
//
//	| header | count | an object's keys, as numbers in the metadata | count + 1 offsets | values |
type container struct {
	count        int
	ids, offsets numbers
	start        int // of the values
	values       []byte
}

func containerOf(data []byte) (c container, ok bool) {
	header := int(data[0] >> 2)
	large := header >> 2 & 1
	if c.offsets.width = header&3 + 1; data[0]&3 == anObject {
		c.ids.width, large = header>>2&3+1, header>>4&1
	}
	at := 2 + 3*large
	if len(data) < at {
		return container{}, false
	}
	c.count = numbers{data[1:], at - 1}.at(0)
	offsets := at + c.count*c.ids.width
	if c.start = offsets + (c.count+1)*c.offsets.width; c.start > len(data) {
		return container{}, false
	}
	c.ids.data, c.offsets.data = data[at:], data[offsets:]
	size := c.offsets.at(c.count)
	if size > len(data)-c.start {
		return container{}, false
	}
	c.values = data[c.start:][:size]
	return c, true
}

// from returns the bytes that a member starts, which are none if its offset is out of range.
func (c *container) from(i int) []byte { return c.values[min(c.offsets.at(i), len(c.values)):] }
