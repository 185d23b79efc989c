package variant

import (
	"errors"
	"fmt"
	"iter"
)

// MaxDepth bounds how deep objects and arrays nest in a value that is gone through.
const MaxDepth = 1000

// Reader goes through the whole of one value. After an error all its objects and arrays look empty.
type Reader struct {
	Err error

	metadata Metadata
	// Offsets may point at the same bytes, and fields share their keys. These bound what a few bytes can so stand for.
	valueBytes, keyBytes int
}

// Open returns the reader of a value, and that.
func Open(metadata, value []byte) (r Reader, v Value) {
	const keysPerByte, leastKeys = 256, 1 << 20
	r.valueBytes, r.keyBytes = len(value), leastKeys+keysPerByte*len(value)
	var ok bool
	if r.metadata, ok = ParseMetadata(metadata); !ok {
		r.Err = errors.New("its metadata is cut short, or not of version 1")
	}
	v = r.parse(value, 0)
	return r, v
}

// parse returns a null after an error.
func (r *Reader) parse(data []byte, depth uint16) Value {
	v, size, ok := Parse(data)
	if ok && v.Type >= Object {
		size = 1
	}
	switch r.valueBytes -= size; {
	case r.Err != nil:
	case !ok:
		r.Err = ErrMalformed
	case v.Type == Unknown:
		r.Err = fmt.Errorf("it has a value of the unknown type %d", data[0]>>2)
	case r.valueBytes < 0:
		r.Err = errors.New("its values overlap")
	case r.keyBytes < 0:
		r.Err = errors.New("its keys are hundreds of times its size")
	case depth > MaxDepth:
		r.Err = fmt.Errorf("it nests more than %d deep", MaxDepth)
	default:
		v.depth = depth
		return v
	}
	return Value{}
}

// Len returns how many members an object or an array has.
func (v Value) Len() int {
	c, _ := containerOf(v.Bytes)
	return c.count
}

// Has reports whether an object has a field.
func (r *Reader) Has(object Value, key string) bool {
	c, _ := containerOf(object.Bytes)
	member, ok := c.find(&r.metadata, key)
	return ok && member < c.count
}

// Members yields those of an object with their keys, or of an array with none.
func (r *Reader) Members(v Value) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		c, _ := containerOf(v.Bytes)
		for i := 0; i < c.count && r.Err == nil; i++ {
			var key []byte
			if v.Type == Object {
				var ok bool
				if key, ok = r.metadata.Key(c.ids.at(i)); !ok {
					r.Err = ErrMalformed
				}
				r.keyBytes -= len(key)
			}
			if member := r.parse(c.from(i), v.depth+1); r.Err != nil || !yield(key, member) {
				return
			}
		}
	}
}
