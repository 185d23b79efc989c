package thrift

// maxDepth is the nesting that Apache's libraries allow.
const maxDepth = 64

// Skip passes over the value of a field of the given type.
func (r *Reader) Skip(typ Type) { r.skip(typ, 0) }

// SkipElement passes over one element of a collection. It differs from Skip
// for booleans.
func (r *Reader) SkipElement(typ Type) { r.skip(asElement(typ), 0) }

func asElement(typ Type) Type {
	if typ == True || typ == False {
		return Byte
	}
	return typ
}

func (r *Reader) skip(typ Type, depth int) {
	if depth > maxDepth {
		r.fail(errDepth)
		return
	}
	switch typ {
	case True, False:
	case Byte:
		r.take(1)
	case I16, I32, I64:
		r.varint()
	case Double:
		r.take(8)
	case UUID:
		r.take(16)
	case Binary:
		r.Binary()
	case List, Set:
		for elem, n := r.List(); n > 0 && r.err == nil; n-- {
			r.spend()
			r.skip(asElement(elem), depth+1)
		}
	case Map:
		r.skipMap(depth + 1)
	case Struct:
		for id, field := r.Field(0); field != Stop; id, field = r.Field(id) {
			r.skip(field, depth+1)
		}
	default:
		r.fail(errType)
	}
}

func (r *Reader) skipMap(depth int) {
	n := r.size()
	if n == 0 {
		return // an empty map has no byte of types
	}
	types := r.Byte()
	for r.has(2 * int64(n)); n > 0 && r.err == nil; n-- {
		r.spend()
		r.skip(asElement(Type(types>>4)), depth)
		r.skip(asElement(Type(types&0x0f)), depth)
	}
}
