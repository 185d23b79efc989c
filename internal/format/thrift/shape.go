package thrift

import "encoding/binary"

// Shape is what an IDL demands of a struct: its required fields, and what its lists and
// structs hold. A field of another type than the IDL's counts as unknown.
type Shape struct {
	fields   [32]Member // by id
	required uint32     // a bit for each id
}

// Member is one field of a Shape.
type Member struct {
	id       int16
	required bool
	typ      Type   // True for a boolean
	element  Type   // of a list
	shape    *Shape // of a struct, or of a list's elements
	slot     uint8  // of the Values that get it, or 0
	each     bool   // Values.Element follows each of the list's elements
}

// Values is what Check finds of the members that have slots: an integer's value, a boolean's type, and for
// any other where it starts. It leaves the slots of absent members as they are. Slot 0 means nothing.
type Values struct {
	Slots [32]int64
	// Element is told where each element started, of the lists that ask for it.
	Element func(start int)
}

// Required returns a field that must be there. Its id is below 32.
func Required(id int16, typ Type) Member { return Member{id: id, required: true, typ: typ} }

// Optional returns a field that may be missing. Its id is below 32.
func Optional(id int16, typ Type) Member { return Member{id: id, typ: typ} }

// Of says what a list or a struct holds. Only structs have a shape.
func (m Member) Of(element Type, shape *Shape) Member {
	m.element, m.shape = element, shape
	return m
}

// Into gives the member a slot, from 1 to 31.
func (m Member) Into(slot int) Member {
	m.slot = uint8(slot)
	return m
}

// Each has Values.Element called for the elements of a list.
func (m Member) Each() Member {
	m.each = true
	return m
}

// ShapeOf returns the shape of a struct with some members.
func ShapeOf(members ...Member) *Shape {
	s := new(Shape)
	for _, m := range members {
		if s.fields[m.id] = m; m.required {
			s.required |= 1 << m.id
		}
	}
	return s
}

var (
	anyStruct Shape
	anyMember Member
)

// maxShapeDepth is deeper than any of Parquet's structs.
const maxShapeDepth = 16

// Check returns where the struct at an offset ends, or -1 unless it has the shape. It also refuses
// a member that comes twice, and what Parquet does not use: maps, sets, UUIDs, and lists of lists or
// booleans. For that it is several times as fast as a Reader.
func (s *Shape) Check(data []byte, at int, into *Values) int { return s.check(data, at, 0, into) }

func (s *Shape) check(data []byte, at, depth int, into *Values) int {
	var id int16
	var seen uint32
	for uint(at) < uint(len(data)) && depth < maxShapeDepth {
		head := data[at]
		if at++; head == 0 {
			if seen&s.required != s.required {
				break
			}
			return at
		}
		if id += int16(head >> 4); head>>4 == 0 {
			n, size := binary.Uvarint(data[at:])
			if size <= 0 || n > 1<<15 {
				break
			}
			id, at = int16(n>>1)^-int16(n&1), at+size
		}
		typ, member := Type(head&0x0f), &anyMember
		if field := &s.fields[id&31]; uint16(id) < 32 && (field.typ == typ || field.typ == True && typ == False) {
			if seen&(1<<id) != 0 {
				break
			}
			member, seen = field, seen|1<<id
		}
		value := int64(at)
		switch typ {
		case True, False:
			value = int64(typ)
		case I16, I32, I64:
			var n uint64
			if n, at = varint(data, at); typ != I64 {
				n = uint64(uint32(n)) // As a Reader does.
			}
			value = int64(n>>1) ^ -int64(n&1)
		case List:
			at = member.checkList(data, at, depth, into)
		default:
			at = member.checkValue(data, at, depth, typ, into)
		}
		into.Slots[member.slot&31] = value
	}
	return -1
}

func (m *Member) checkValue(data []byte, at, depth int, typ Type, into *Values) int {
	switch {
	case typ == I16, typ == I32, typ == I64:
		_, at = varint(data, at)
		return at
	case typ == Byte:
		return at + 1
	case typ == Double:
		return at + 8
	case typ == Binary:
		if size, start := length(data, at); start >= 0 {
			return start + size
		}
	case typ == Struct && m.shape != nil:
		return m.shape.check(data, at, depth+1, into)
	case typ == Struct:
		return anyStruct.check(data, at, depth+1, into)
	}
	return -1
}

func (m *Member) checkList(data []byte, at, depth int, into *Values) int {
	if at >= len(data) {
		return -1
	}
	element, count := Type(data[at]&0x0f), int(data[at]>>4)
	if at++; count == 15 {
		count, at = length(data, at)
	}
	if element > Struct || count > 0 && m != &anyMember && element != m.element {
		return -1
	}
	for ; count > 0 && uint(at) < uint(len(data)); count-- {
		start := at
		if at = m.checkValue(data, at, depth, element, into); m.each && at >= 0 {
			into.Element(start)
		}
	}
	if count > 0 {
		return -1
	}
	return at
}

// length returns the size of a binary or a list, and where that starts or -1.
func length(data []byte, at int) (size, start int) {
	n, start := varint(data, at)
	if start < 0 || n > uint64(len(data)-start) {
		return 0, -1
	}
	return int(n), start
}

// varint returns a number of up to nine bytes, and where it ends or -1.
func varint(data []byte, at int) (n uint64, end int) {
	for shift := uint(0); shift < 63 && uint(at) < uint(len(data)); shift += 7 {
		b := data[at]
		if n, at = n|uint64(b&0x7f)<<shift, at+1; b < 0x80 {
			return n, at
		}
	}
	return 0, -1
}
