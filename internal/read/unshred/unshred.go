// Package unshred rebuilds VARIANT values from the columns that a writer has shredded them into
// (VariantShredding.md). It runs on the host.
package unshred

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/format/variant"
)

// Column is the buffers of an array of variants.
type Column struct {
	Validity         []byte
	Nulls            int64
	Metadata, Values Strings
}

// Strings is those of an array of binaries.
type Strings struct {
	Offsets []int64
	Data    []byte
}

func (s *Strings) end() { s.Offsets = append(s.Offsets, int64(len(s.Data))) }

// Rebuild takes a struct of a dictionary array of metadata, and of a value, a typed_value or both. It gives the values
// at the end of a path from there. If a value is missing, its slot is null if that is allowed and otherwise has a
// variant's null. The error is an UnsupportedError, or else damage.
func Rebuild(stored *array.Struct, path []variant.Step, missingIsNull bool) (*Column, error) {
	r := &rebuilder{names: map[string]int{}}
	root, err := r.group(stored)
	if err != nil {
		return nil, err
	}
	rows, metadata := stored.Len(), field(stored, schema.VariantMetadata).(*array.Dictionary)
	c := &Column{Validity: make([]byte, bitutil.BytesForBits(int64(rows)))}
	c.Metadata.Offsets, c.Values.Offsets = make([]int64, 1, rows+1), make([]int64, 1, rows+1)
	r.dictionaries.entries = metadata.Dictionary().(*array.Binary)
	for row := range rows {
		r.out, r.keys = c.Values.Data, nil
		present := stored.IsValid(row) && metadata.IsValid(row)
		if present {
			if r.keys, err = r.dictionaries.of(metadata.GetValueIndex(row), r.names); err != nil {
				return nil, err
			}
			if present, err = r.at(root, row, path); err != nil {
				return nil, err
			}
		}
		switch {
		case !present && stored.IsValid(row) && metadata.IsNull(row):
			return nil, errors.New("it has no metadata")
		case present:
			c.Metadata.Data = append(c.Metadata.Data, r.keys.encoded...)
		case stored.IsValid(row) && !missingIsNull:
			r.out, c.Metadata.Data, present = variant.Value{}.Append(r.out), append(c.Metadata.Data, r.keys.encoded...), true
		default:
			c.Nulls++
		}
		bitutil.SetBitTo(c.Validity, row, present)
		c.Values.Data = r.out
		c.Metadata.end()
		c.Values.end()
		if row == sampleRows {
			c.Metadata.expect(row, rows)
			c.Values.expect(row, rows)
		}
	}
	return c, nil
}

// sampleRows is how many rows stand for the others when memory is reserved.
const sampleRows = 256

func (s *Strings) expect(done, rows int) {
	const most = 16 << 20 // The first rows may be far larger than the others.
	s.Data = slices.Grow(s.Data, min(len(s.Data)/done*rows*9/8, most))
}

// UnsupportedError is the type of a typed_value that the format does not allow.
type UnsupportedError struct{ Type arrow.DataType }

func (e UnsupportedError) Error() string {
	return fmt.Sprintf("a VARIANT that is shredded as %v", e.Type)
}

func field(group *array.Struct, name string) arrow.Array {
	if i, ok := group.DataType().(*arrow.StructType).FieldIdx(name); ok {
		return group.Field(i)
	}
	return nil
}

type rebuilder struct {
	names        map[string]int // that shredded fields have, numbered
	dictionaries dictionaries

	keys    *dictionary // of the row at hand
	out     []byte
	members []variant.Member // a stack, of the objects and arrays that are being appended
}

// group is the columns of one place in a value. Either may be missing.
type group struct {
	value *array.Binary
	typed arrow.Array

	kind    variant.Value // the type and scale of what is typed
	fields  []namedGroup  // of an object, in the order of their names
	element *group        // of an array
}

type namedGroup struct {
	*group
	key  []byte
	name int
}

func (r *rebuilder) group(stored arrow.Array) (g *group, err error) {
	columns, ok := stored.(*array.Struct)
	if !ok {
		return nil, UnsupportedError{stored.DataType()}
	}
	g = &group{typed: field(columns, schema.VariantTyped)}
	if value := field(columns, schema.VariantValue); value != nil {
		if g.value, ok = value.(*array.Binary); !ok {
			return nil, UnsupportedError{stored.DataType()}
		}
	}
	if g.typed == nil || g.typed.DataType().ID() == arrow.NULL {
		g.typed = nil
		return g, nil
	}
	switch g.kind.Type, g.kind.Scale = variant.Shredded(g.typed.DataType()); g.kind.Type {
	case variant.Unknown:
		err = UnsupportedError{g.typed.DataType()}
	case variant.Array:
		g.element, err = r.group(g.typed.(*array.List).ListValues())
	case variant.Object:
		g.fields, err = r.fields(g.typed.(*array.Struct))
	}
	return g, err
}

func (r *rebuilder) fields(object *array.Struct) (fields []namedGroup, _ error) {
	for i, f := range schema.Children(object.DataType()) {
		own, err := r.group(object.Field(i))
		if err != nil {
			return nil, err
		}
		if _, known := r.names[f.Name]; !known {
			r.names[f.Name] = len(r.names)
		}
		fields = append(fields, namedGroup{own, []byte(f.Name), r.names[f.Name]})
	}
	slices.SortStableFunc(fields, func(a, b namedGroup) int { return bytes.Compare(a.key, b.key) })
	return fields, nil
}

// at appends the value at the end of a path from a slot's, and reports whether there is one.
func (r *rebuilder) at(g *group, slot int, path []variant.Step) (present bool, err error) {
	from := len(r.out)
	if present, err = r.append(g, slot); !present || err != nil || len(path) == 0 {
		return present, err
	}
	found, ok := variant.Follow(r.keys.encoded, r.out[from:], path)
	if found == nil && ok {
		r.out = r.out[:from]
		return false, nil
	}
	v, size, ok := variant.Parse(found)
	if !ok || v.Type == variant.Unknown {
		return false, variant.ErrMalformed
	}
	r.out = append(r.out[:from], found[:size]...)
	return true, nil
}

// append appends a slot's value, and reports whether it has one.
func (r *rebuilder) append(g *group, slot int) (present bool, _ error) {
	var rest []byte
	hasRest := g.value != nil && g.value.IsValid(slot)
	if hasRest {
		if rest = g.value.Value(slot); len(rest) == 0 {
			return false, variant.ErrMalformed
		}
	}
	switch {
	case g.typed == nil || g.typed.IsNull(slot):
		r.out = append(r.out, rest...)
		return hasRest, nil
	case g.kind.Type == variant.Object:
		return true, r.object(g, slot, rest)
	case hasRest:
		return false, errors.New("it has both a value and a typed_value")
	case g.kind.Type == variant.Array:
		return true, r.array(g, slot)
	}
	r.out = g.scalar(slot).Append(r.out)
	return true, nil
}

func (g *group) scalar(slot int) variant.Value {
	v, buffers := g.kind, g.typed.Data().Buffers()
	switch data := buffers[len(buffers)-1].Bytes(); v.Type {
	case variant.True:
		if bitutil.BitIsNotSet(data, slot) {
			v.Type = variant.False
		}
	case variant.String, variant.Binary:
		offsets := arrow.GetData[int32](buffers[1].Bytes())
		v.Bytes = data[offsets[slot]:offsets[slot+1]]
	case variant.Decimal4, variant.Decimal8, variant.Decimal16:
		whole := variant.Value{Type: variant.Decimal16, Scale: v.Scale, Bytes: data[16*slot:][:16]}
		v.Bytes = whole.Bytes[:v.Type.Width()]
		high, low := v.Int128()
		if wholeHigh, wholeLow := whole.Int128(); high != wholeHigh || low != wholeLow { // It has more digits than its type says.
			return whole
		}
	default:
		v.Bytes = data[slot*v.Type.Width():][:v.Type.Width()]
	}
	return v
}

func (r *rebuilder) array(g *group, slot int) error {
	from, first := len(r.out), len(r.members)
	start, end := g.typed.(*array.List).ValueOffsets(slot)
	for element := start; element < end; element++ {
		r.members = append(r.members, variant.Member{At: len(r.out)})
		if present, err := r.append(g.element, int(element)); err != nil {
			return err
		} else if !present {
			r.out = variant.Value{}.Append(r.out)
		}
	}
	r.out, r.members = variant.Enclose(r.out, from, variant.Array, r.members[first:]), r.members[:first]
	return nil
}

// object takes the fields that are not shredded as an object, or nil.
func (r *rebuilder) object(g *group, slot int, rest []byte) error {
	from, first := len(r.out), len(r.members)
	for i := range g.fields {
		f, at := &g.fields[i], len(r.out)
		if present, err := r.append(f.group, slot); err != nil {
			return err
		} else if present {
			r.members = append(r.members, variant.Member{Key: f.key, ID: r.keys.id(f.name, f.key), At: at})
		}
	}
	if rest != nil {
		if err := r.addFields(g, rest); err != nil {
			return err
		}
		slices.SortStableFunc(r.members[first:], func(a, b variant.Member) int { return bytes.Compare(a.Key, b.Key) })
	}
	r.out, r.members = variant.Enclose(r.out, from, variant.Object, r.members[first:]), r.members[:first]
	return nil
}

// addFields adds those of an encoded object. One that is shredded too must not be there, and the shredded one counts.
func (r *rebuilder) addFields(g *group, encoded []byte) error {
	v, _, ok := variant.Parse(encoded)
	if ok && v.Type != variant.Object {
		return errors.New("it has shredded fields beside a value that is no object")
	}
	if ok {
		r.out, r.members, ok = variant.AppendFields(r.out, r.members, &r.keys.Metadata, v, func(key []byte) bool {
			_, shredded := slices.BinarySearchFunc(g.fields, key, func(f namedGroup, key []byte) int { return bytes.Compare(f.key, key) })
			return !shredded
		})
	}
	if !ok {
		return variant.ErrMalformed
	}
	return nil
}
