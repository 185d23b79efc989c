package gostruct

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// planner makes fillers, and notes the columns that they need.
type planner struct {
	whole   *arrow.Schema
	chosen  bool
	columns []string
	leaves  int // counts the calls to need
}

// need notes a column, in place of any below it.
func (p *planner) need(path string) {
	covers := func(outer, inner string) bool { // A top-level name may have dots in it.
		return inner == outer || strings.HasPrefix(inner, outer) && inner[len(outer)] == '.' && !p.whole.HasField(inner)
	}
	if p.leaves++; !slices.ContainsFunc(p.columns, func(other string) bool { return covers(other, path) }) {
		p.columns = append(slices.DeleteFunc(p.columns, func(other string) bool { return covers(path, other) }), path)
	}
}

func (p *planner) filler(at place, t reflect.Type, column arrow.DataType) (filler, error) {
	switch column := column.(type) {
	case *arrow.NullType:
		p.need(at.column)
		return func(values, arrow.Array, int) error { return nil }, nil
	case *arrow.DictionaryType:
		entry, err := p.filler(at, t, column.ValueType)
		return throughIndices(entry), err
	case arrow.ExtensionType:
		at.uuid = column.ExtensionName() == "arrow.uuid"
		storage, err := p.filler(at, t, column.StorageType())
		return func(to values, a arrow.Array, from int) error {
			return storage(to, a.(array.ExtensionArray).Storage(), from)
		}, err
	}
	record, isStruct := column.(*arrow.StructType)
	list, isList := column.(arrow.ListLikeType)
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		inner, err := p.filler(at, t.Elem(), column)
		return pointers(t, inner), err
	case isSQLNull(t) && !isStruct:
		inner, err := p.filler(at, t.Field(0).Type, column)
		return sqlNulls(t, inner), err
	case kind == reflect.Struct && isStruct && t != timeType:
		return p.structs(at, []reflect.Type{t}, record)
	case kind == reflect.Map && column.ID() == arrow.MAP:
		return p.maps(at, t, column.(*arrow.MapType))
	case (kind == reflect.Slice || kind == reflect.Array) && isList:
		return p.lists(at, t, list)
	}
	if fill := leaf(at, t, column); fill != nil {
		p.need(at.column)
		return fill, nil
	}
	return nil, at.mismatch(t, column)
}

func throughIndices(entry filler) filler {
	return func(to values, a arrow.Array, from int) (err error) {
		indices, valid := a.(*array.Dictionary), validityOf(a, from)
		for i := 0; i < to.count && err == nil; i++ {
			if valid.has(i) {
				err = entry(values{to.at(i), to.stride, 1}, indices.Dictionary(), indices.GetValueIndex(from+i))
			}
		}
		return err
	}
}

// pointers allocates what they point to together.
func pointers(t reflect.Type, inner filler) filler {
	slice := reflect.SliceOf(t.Elem())
	return func(to values, a arrow.Array, from int) error {
		_, targets := newValues(slice, to.count)
		valid := validityOf(a, from)
		for i := range to.count {
			if valid.has(i) {
				*(*unsafe.Pointer)(to.at(i)) = targets.at(i)
			}
		}
		return inner(targets, a, from)
	}
}

func sqlNulls(t reflect.Type, inner filler) filler {
	return func(to values, a arrow.Array, from int) error {
		flags, valid := to.field(t.Field(1).Offset), validityOf(a, from)
		for i := range to.count {
			*(*bool)(flags.at(i)) = valid.has(i)
		}
		return inner(to, a, from)
	}
}

// structs fills the last of some types, each of which embeds the next.
func (p *planner) structs(at place, types []reflect.Type, column *arrow.StructType) (filler, error) {
	t, before := types[len(types)-1], p.leaves
	var fields []filler
	for _, m := range membersOf(t) {
		fill, err := p.member(at, types, &m, column)
		if err != nil {
			return nil, err
		}
		if fill != nil {
			fields = append(fields, func(to values, a arrow.Array, from int) error { return fill(to.field(m.Offset), a, from) })
		}
	}
	if p.leaves == before && at.column != "" && len(types) == 1 { // Its nulls are still wanted.
		p.need(at.column)
	}
	return func(to values, a arrow.Array, from int) error {
		for _, fill := range fields {
			if err := fill(to, a, from); err != nil {
				return err
			}
		}
		for i, valid := 0, validityOf(a, from); i < to.count && valid.bitmap != nil; i++ {
			if !valid.has(i) { // The slots below a null may hold anything.
				reflect.NewAt(t, to.at(i)).Elem().SetZero()
			}
		}
		return nil
	}, nil
}

// member returns a filler that takes the struct's own array, or nil if there is nothing to fill.
func (p *planner) member(parent place, types []reflect.Type, m *member, column *arrow.StructType) (filler, error) {
	if m.embedded {
		if slices.Contains(types, pointee(m.Type)) {
			return nil, nil
		}
		fill, err := p.structs(parent, append(types, pointee(m.Type)), column)
		if m.Type.Kind() == reflect.Pointer {
			fill = pointers(m.Type, fill)
		}
		return fill, err
	}
	at := place{field: join(parent.field, m.Name), column: join(parent.column, m.column), tag: m.tag}
	found, _ := column.FieldsByName(m.column)
	if len(found) == 0 {
		found = slices.DeleteFunc(column.Fields(), func(f arrow.Field) bool { return !strings.EqualFold(f.Name, m.column) })
	}
	switch {
	case len(found) == 0 && (p.chosen || m.mayLackColumn()):
		return nil, nil
	case len(found) == 0:
		return nil, fmt.Errorf("field %s is not optional: %w", at.field, &schema.UnknownError{Name: at.column, In: "read"})
	case len(found) > 1:
		return nil, fmt.Errorf("field %s could take column %q or %q", at.field, join(parent.column, found[0].Name), join(parent.column, found[1].Name))
	}
	at.column = join(parent.column, found[0].Name)
	index, _ := column.FieldIdx(found[0].Name)
	fill, err := p.filler(at, m.Type, found[0].Type)
	return func(to values, a arrow.Array, from int) error { return fill(to, a.(*array.Struct).Field(index), from) }, err
}

func join(parent, name string) string {
	if parent == "" {
		return name
	}
	return parent + "." + name
}

// elements fills a new slice with the elements of some lists, and returns the first one's place in the array.
func elements(slice reflect.Type, fill filler, lists array.ListLike, from, count int) (_ reflect.Value, _ values, first int64, _ error) {
	first, _ = lists.ValueOffsets(from)
	_, end := lists.ValueOffsets(from + count - 1)
	all, to := newValues(slice, int(end-first))
	if to.count == 0 {
		return all, to, first, nil
	}
	return all, to, first, fill(to, lists.ListValues(), int(first))
}

// lists gives each slice a part of one array, with no room to grow into the next.
func (p *planner) lists(at place, t reflect.Type, column arrow.ListLikeType) (filler, error) {
	if column.ID() == arrow.MAP { // A part of a map is another type.
		defer p.need(at.column)
	}
	fill, err := p.filler(at, t.Elem(), column.Elem())
	slice := reflect.SliceOf(t.Elem())
	return func(to values, a arrow.Array, from int) error {
		lists, valid := a.(array.ListLike), validityOf(a, from)
		all, items, first, err := elements(slice, fill, lists, from, to.count)
		for i := 0; i < to.count && err == nil; i++ {
			start, end := lists.ValueOffsets(from + i)
			switch length := int(end - start); {
			case !valid.has(i):
			case t.Kind() == reflect.Array && length != t.Len():
				err = at.refuses(t, a, from+i, fmt.Errorf("it has %d elements", length))
			case t.Kind() == reflect.Array:
				reflect.Copy(reflect.NewAt(t, to.at(i)).Elem(), all.Slice(int(start-first), int(end-first)))
			case length == 0:
				*(*[]struct{})(to.at(i)) = []struct{}{}
			default: // All slices have one layout.
				*(*[]struct{})(to.at(i)) = unsafe.Slice((*struct{})(items.at(int(start-first))), length)
			}
		}
		return err
	}, err
}

func (p *planner) maps(at place, t reflect.Type, column *arrow.MapType) (filler, error) {
	entry := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: t.Key()}, {Name: "Value", Type: t.Elem()}})
	fill, err := p.filler(at, entry, column.Elem())
	p.need(at.column)
	slice := reflect.SliceOf(entry)
	return func(to values, a arrow.Array, from int) error {
		lists, valid := a.(array.ListLike), validityOf(a, from)
		entries, _, first, err := elements(slice, fill, lists, from, to.count)
		for i := 0; i < to.count && err == nil; i++ {
			if !valid.has(i) {
				continue
			}
			start, end := lists.ValueOffsets(from + i)
			m := reflect.MakeMapWithSize(t, int(end-start))
			for k := start; k < end; k++ {
				pair := entries.Index(int(k - first))
				m.SetMapIndex(pair.Field(0), pair.Field(1))
			}
			reflect.NewAt(t, to.at(i)).Elem().Set(m)
		}
		return err
	}, err
}
