package variant

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// Append appends a value's encoding.
func (v Value) Append(out []byte) []byte {
	const longestShort = 63
	switch {
	case v.Type == Object || v.Type == Array:
	case v.Type == String && len(v.Bytes) <= longestShort:
		out = append(out, byte(len(v.Bytes))<<2|shortString)
	case v.Type == String || v.Type == Binary:
		out = binary.LittleEndian.AppendUint32(append(out, byte(v.Type)<<2), uint32(len(v.Bytes)))
	case v.Type.IsDecimal():
		out = append(out, byte(v.Type)<<2, v.Scale)
	default:
		out = append(out, byte(v.Type)<<2)
	}
	return append(out, v.Bytes...)
}

// Member is a field or an element that has been appended.
type Member struct {
	Key []byte // of a field, with its number in the metadata
	ID  int
	At  int // where its value starts
}

// Enclose makes an Object or an Array of the values that have been appended from some place on.
// An object's members must be in the order of their keys, and their values may be in any.
func Enclose(out []byte, from int, t Type, members []Member) []byte {
	size, large, idWidth := len(out)-from, min(len(members)>>8, 1), 0
	width := widthOf(size)
	first := (large<<2|(width-1))<<2 | anArray
	if t == Object {
		for i := range members {
			idWidth = max(idWidth, members[i].ID)
		}
		idWidth = widthOf(idWidth)
		first = (large<<4|(idWidth-1)<<2|(width-1))<<2 | anObject
	}
	headSize := 2 + 3*large + len(members)*(idWidth+width) + width
	out = slices.Grow(out, headSize)[:len(out)+headSize]
	copy(out[from+headSize:], out[from:])
	head := appendNumber(append(out[:from], byte(first)), len(members), 1+3*large)
	for i := range members {
		head = appendNumber(head, members[i].ID, idWidth)
	}
	for i := range members {
		head = appendNumber(head, members[i].At-from, width)
	}
	appendNumber(head, size, width)
	return out
}

// AppendFields appends the values of those of an object's fields that are wanted, and their members to a list.
func AppendFields(out []byte, members []Member, metadata *Metadata, object Value, wanted func(key []byte) bool) (_ []byte, _ []Member, ok bool) {
	c, _ := containerOf(object.Bytes)
	left := len(c.values) // Fields that share their bytes could otherwise multiply them.
	for i := range c.count {
		m := Member{ID: c.ids.at(i), At: len(out)}
		key, named := metadata.Key(m.ID)
		v, size, parsed := Parse(c.from(i))
		if left -= size; !named || !parsed || v.Type == Unknown || left < 0 {
			return out, members, false
		}
		if m.Key = key; wanted(key) {
			out, members = append(out, c.from(i)[:size]...), append(members, m)
		}
	}
	return out, members, true
}

func widthOf(n int) int { return max((bits.Len(uint(n))+7)/8, 1) }

func appendNumber(out []byte, n, width int) []byte {
	for i := range width {
		out = append(out, byte(n>>(8*i)))
	}
	return out
}
