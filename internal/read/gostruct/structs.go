package gostruct

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// structs fills the last of some types, each of which embeds the next.
func (p *planner) structs(at place, types []reflect.Type, column *arrow.StructType) (filler, error) {
	t, before := types[len(types)-1], p.leaves
	exported := func(f reflect.StructField) bool { return f.IsExported() || f.Anonymous && isRecord(pointee(f.Type)) }
	if len(types) == 1 && t.Size() > 0 && !slices.ContainsFunc(slices.Collect(t.Fields()), exported) {
		return nil, fmt.Errorf("%v has no exported field, so there is nothing to fill", t)
	}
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
	return unlessNull(func(to values, a arrow.Array, from int) (err error) {
		for i := 0; i < len(fields) && err == nil; i++ {
			err = fields[i](to, a, from)
		}
		return err
	}), nil
}

// unlessNull passes over a struct's nulls, since the slots below them may hold anything.
func unlessNull(fill filler) filler {
	return inRuns(alike, func(to values, a arrow.Array, from int) error {
		if a.IsNull(from) {
			return nil
		}
		return fill(to, a, from)
	})
}

// fromField returns a filler that takes a struct's array, given one that takes that of a field.
func fromField(index int, fill filler) filler {
	return func(to values, a arrow.Array, from int) error { return fill(to, a.(*array.Struct).Field(index), from) }
}

// member returns a filler that takes the struct's own array, or nil if there is nothing to fill.
func (p *planner) member(parent place, types []reflect.Type, m *member, column *arrow.StructType) (filler, error) {
	if _, own := column.FieldIdx(m.column); m.embedded && (!m.named || !own) {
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
	found := columnsFor(m, types[len(types)-1], column)
	switch {
	case m.tag.fault != "":
		return nil, fmt.Errorf("the tag of field %s %s", at.field, m.tag.fault)
	case len(found) == 0:
		return nil, p.lacking(at, m, column)
	case !m.canBeSet():
		return nil, fmt.Errorf("field %s asks for column %q, but cannot be filled, since it is not exported", at.field, at.column)
	case len(found) > 1:
		return nil, fmt.Errorf("field %s could take column %q or %q", at.field, join(parent.column, found[0].Name), join(parent.column, found[1].Name))
	}
	at.column, at.key = join(parent.column, found[0].Name), parent.column == "" && slices.Contains(p.keys, found[0].Name)
	index, _ := column.FieldIdx(found[0].Name)
	fill, err := p.filler(at, m.Type, found[0].Type)
	if parent.column != "" && p.whole.HasField(at.column) { // That path would select the top-level column of its name.
		p.need(parent.column)
	}
	return fromField(index, fill), err
}

// columnsFor returns the fields that have a member's name, or else those that have it in another
// case and that no other member of its struct has.
func columnsFor(m *member, owner reflect.Type, column *arrow.StructType) []arrow.Field {
	if found, ok := column.FieldsByName(m.column); ok {
		return found
	}
	return slices.DeleteFunc(column.Fields(), func(f arrow.Field) bool {
		return !strings.EqualFold(f.Name, m.column) || slices.ContainsFunc(membersOf(owner), func(other member) bool { return other.column == f.Name })
	})
}

// lacking returns the error, if any, of a member that has no column.
func (p *planner) lacking(at place, m *member, column *arrow.StructType) error {
	outer, _, dotted := strings.Cut(m.column, ".")
	switch f, _ := column.FieldByName(outer); {
	case dotted && schema.Children(f.Type) != nil:
		return fmt.Errorf("field %s asks for %q, which is a path: give it a struct for column %q", at.field, m.column, outer)
	case p.chosen || m.mayLackColumn() || !m.canBeSet():
		return nil
	}
	return fmt.Errorf(`field %s needs a column, or the tag parquet:",optional": %w`, at.field, &schema.UnknownError{Name: at.column, In: "read"})
}
