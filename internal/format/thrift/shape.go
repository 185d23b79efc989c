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

// Check returns where the struct at an offset ends, or -1 unless it has the shape. It also
// refuses what Parquet does not use: maps, sets, UUIDs, and lists of lists or booleans. For
// that it is several times as fast as a Reader's Skip.
//
// It calls visit with where the value of each of the struct's own fields starts, structs
// apart. For a list of structs that the shape names, it also calls it with each element.
func (s *Shape) Check(data []byte, at int, visit func(id int16, typ Type, at int)) int {
	return s.check(data, at, 0, visit)
}

func (s *Shape) check(data []byte, at, depth int, visit func(int16, Type, int)) int {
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
		if typ == False {
			typ = True
		}
		if uint16(id) < uint16(len(s.fields)) && s.fields[id].typ == typ {
			member, seen = &s.fields[id], seen|1<<id
		}
		if visit != nil && typ != Struct {
			visit(id, typ, at)
		}
		switch typ {
		case True:
		case I16, I32, I64:
			at = skipVarint(data, at)
		case List:
			at = member.checkList(data, at, depth, visit)
		default:
			at = member.checkValue(data, at, depth, typ)
		}
	}
	return -1
}

func (m *Member) checkValue(data []byte, at, depth int, typ Type) int {
	switch {
	case typ == I16, typ == I32, typ == I64:
		return skipVarint(data, at)
	case typ == Byte:
		return at + 1
	case typ == Double:
		return at + 8
	case typ == Binary:
		if size, start := length(data, at); start >= 0 {
			return start + size
		}
	case typ == Struct && m.shape != nil:
		return m.shape.check(data, at, depth+1, nil)
	case typ == Struct:
		return anyStruct.check(data, at, depth+1, nil)
	}
	return -1
}

func (m *Member) checkList(data []byte, at, depth int, visit func(int16, Type, int)) int {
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
		if visit != nil && m.shape != nil {
			visit(m.id, Struct, at)
		}
		at = m.checkValue(data, at, depth, element)
	}
	if count > 0 {
		return -1
	}
	return at
}

// length returns the size of a binary or a list, and where that starts or -1.
func length(data []byte, at int) (size, start int) {
	n, read := binary.Uvarint(data[at:])
	if read <= 0 || n > uint64(len(data)-at-read) {
		return 0, -1
	}
	return int(n), at + read
}

func skipVarint(data []byte, at int) int {
	for end := min(at+binary.MaxVarintLen64-1, len(data)); at < end; at++ {
		if data[at] < 0x80 {
			return at + 1
		}
	}
	return -1
}
