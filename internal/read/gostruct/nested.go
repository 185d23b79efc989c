package gostruct

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"sort"
	"strings"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// planner makes fillers, and notes the columns that they need.
type planner struct {
	whole   *arrow.Schema
	keys    []string
	chosen  bool
	quiet   bool // the columns are noted already
	columns []string
	counted []string // those of them that integers take in the column's own unit of time
	leaves  int      // counts the calls to need
}

// need notes a column, in place of any below it.
func (p *planner) need(path string) {
	covers := func(outer, inner string) bool { // A top-level name may have dots in it.
		return inner == outer || strings.HasPrefix(inner, outer) && inner[len(outer)] == '.' && !p.whole.HasField(inner)
	}
	if p.leaves++; !p.quiet && !slices.ContainsFunc(p.columns, func(other string) bool { return covers(other, path) }) {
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
		if schema.IsVariant(column) {
			if p = p.below(at); !takesEncoding(t) {
				return variants(at, t), nil
			}
		}
		at.uuid = column.ExtensionName() == "arrow.uuid"
		storage, err := p.filler(at, t, column.StorageType())
		return func(to values, a arrow.Array, from int) error {
			return storage(to, a.(array.ExtensionArray).Storage(), from)
		}, err
	}
	record, isStruct := column.(*arrow.StructType)
	if isObject(t) && isStruct && !spellsOutMap(record, t) {
		return p.below(at).objects(at, record)
	} else if isAny(t) && !at.tag.json {
		return p.anys(at, column)
	}
	if fill, ok, err := p.throughLevels(at, t, column); ok {
		return fill, err
	}
	list, isList := column.(arrow.ListLikeType)
	switch kind := t.Kind(); {
	case at.tag.fault != "":
		return nil, fmt.Errorf("the tag of field %s %s", at.field, at.tag.fault)
	case kind == reflect.Pointer && at.tag.json && (arrow.IsBaseBinary(column.ID()) || schema.IsView(column)): // JSON has a null of its own.
	case kind == reflect.Pointer:
		inner, err := p.filler(at, t.Elem(), column)
		return pointers(t, inner), err
	case isSQLNull(t) && !isStruct:
		inner, err := p.filler(at, t.Field(0).Type, column)
		return sqlNulls(t, inner), err
	case kind == reflect.Struct && isStruct && t != timeType:
		return p.structs(at, []reflect.Type{t}, record)
	case kind == reflect.Map && isList && (column.ID() == arrow.MAP || isEntry(list.Elem())):
		return p.maps(at, t, list)
	case (kind == reflect.Slice || kind == reflect.Array) && isList:
		return p.lists(at, t, list)
	}
	fill := leaf(at, t, column)
	if fill == nil && at.key {
		fill = fromKey(at, t, column)
	}
	if fill == nil {
		return nil, at.mismatch(t, column)
	}
	if p.need(at.column); schema.Tick(column) != 0 && isInteger(t) && t != durationType && at.tag.unit == 0 {
		p.counted = append(p.counted, at.column)
	}
	return fill, nil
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

// pointers allocates what neighbours point to together.
func pointers(t reflect.Type, inner filler) filler {
	slice, most := reflect.SliceOf(t.Elem()), max(sharedSize/int(max(t.Elem().Size(), 1)), 1)
	return inRuns(func(arrow.Array, int, int) int { return most }, func(to values, a arrow.Array, from int) error {
		_, targets := newValues(slice, to.count)
		valid := validityOf(a, from)
		for i := range to.count {
			if valid.has(i) {
				*(*unsafe.Pointer)(to.at(i)) = targets.at(i)
			}
		}
		return inner(targets, a, from)
	})
}

// inRuns fills some values at a time. Length says how many, of at most count from a slot on.
func inRuns(length func(a arrow.Array, from, count int) int, fill filler) filler {
	return func(to values, a arrow.Array, from int) (err error) {
		for i := 0; i < to.count && err == nil; {
			n := min(length(a, from+i, to.count-i), to.count-i)
			err = fill(values{to.at(i), to.stride, n}, a, from+i)
			i += n
		}
		return err
	}
}

// alike returns how many slots are valid, or null, as the first is.
func alike(a arrow.Array, from, count int) int {
	valid, n := validityOf(a, from), 1
	if valid.bitmap == nil {
		return count
	}
	for n < count && valid.has(n) == valid.has(0) {
		n++
	}
	return n
}

// fewElements returns a length for inRuns that keeps the elements of some lists within sharedSize.
func fewElements(element reflect.Type) func(arrow.Array, int, int) int {
	most := int64(sharedSize / max(element.Size(), 1))
	return func(a arrow.Array, from, count int) int {
		lists := a.(array.ListLike)
		first, _ := lists.ValueOffsets(from)
		n := sort.Search(count, func(i int) bool { _, end := lists.ValueOffsets(from + i); return end-first > most })
		if lists.DataType().ID() == arrow.FIXED_SIZE_LIST { // A null one has elements, which may hold anything.
			n = alike(a, from, max(n, 1))
		}
		return max(n, 1)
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
	if at.tag.element != nil {
		at.tag = *at.tag.element
	}
	fill, err := p.filler(at, t.Elem(), column.Elem())
	slice := reflect.SliceOf(t.Elem())
	return inRuns(fewElements(t.Elem()), func(to values, a arrow.Array, from int) error {
		lists, valid := a.(array.ListLike), validityOf(a, from)
		if !valid.has(0) && column.ID() == arrow.FIXED_SIZE_LIST {
			return nil
		}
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
	}), err
}

// maps takes a list of structs of a key and a value.
func (p *planner) maps(at place, t reflect.Type, column arrow.ListLikeType) (filler, error) {
	entry := reflect.StructOf([]reflect.StructField{{Name: "Key", Type: t.Key()}, {Name: "Value", Type: t.Elem()}})
	var parts [2]filler
	for i, inner := range []*tag{at.tag.key, at.tag.value} {
		own, part := at, column.Elem().(*arrow.StructType).Field(i)
		own.column, own.tag = join(at.column, part.Name), *cmp.Or(inner, new(tag))
		var err error
		if parts[i], err = p.filler(own, entry.Field(i).Type, part.Type); err != nil {
			return nil, err
		}
	}
	offset := entry.Field(1).Offset
	fill := func(to values, a arrow.Array, from int) error {
		pairs := a.(*array.Struct)
		return cmp.Or(parts[0](to, pairs.Field(0), from), parts[1](to.field(offset), pairs.Field(1), from))
	}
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
	}, nil
}
