package gostruct

import (
	"reflect"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
)

// Parquet stores a list as tags.list.element, and a map as labels.key_value.key. parquet-go matches
// columns by those paths, so its users may have a struct for each level, and a file that it writes
// from such structs has plain groups in place of a list. Either side may spell the levels out.
var (
	repeatedNames = []string{"list", "key_value", "bag", "array", "map"}
	elementNames  = []string{"element", "item", "array_element"}
)

func isAmong(names []string, name string) bool { return slices.Contains(names, strings.ToLower(name)) }

// throughLevels returns a filler that passes over a level which only the type or the column spells out.
func (p *planner) throughLevels(at place, t reflect.Type, column arrow.DataType) (_ filler, ok bool, _ error) {
	if at.column == "" || at.tag.json || t.Kind() == reflect.Pointer {
		return nil, false, nil
	}
	if m := levelOf(t, column); m != nil {
		at.field, at.tag = join(at.field, m.Name), m.tag
		fill, err := p.filler(at, m.Type, column)
		return func(to values, a arrow.Array, from int) error { return fill(to.field(m.Offset), a, from) }, true, err
	}
	if level, ok := levelIn(column, t); ok {
		at.column = join(at.column, level.Name)
		fill, err := p.filler(at, t, level.Type)
		return unlessNull(fromField(0, fill)), true, err
	}
	return nil, false, nil
}

// levelOf returns a struct's only member, if that is named for a level which the column does not have.
func levelOf(t reflect.Type, column arrow.DataType) *member {
	if !isRecord(t) || len(membersOf(t)) != 1 {
		return nil
	}
	m := &membersOf(t)[0]
	_, isList := column.(arrow.ListLikeType)
	if record, isStruct := column.(*arrow.StructType); !m.IsExported() || isStruct && len(columnsFor(m, t, record)) > 0 {
		return nil
	}
	if isAmong(elementNames, m.column) || isList && m.Type.Kind() == reflect.Slice && isAmong(repeatedNames, m.column) {
		return m
	}
	return nil
}

// levelIn returns a struct column's only field, if that is named for a level which the type does not have.
func levelIn(column arrow.DataType, t reflect.Type) (level arrow.Field, ok bool) {
	record, isStruct := column.(*arrow.StructType)
	if !isStruct || record.NumFields() != 1 {
		return level, false
	}
	level = record.Field(0)
	if isRecord(t) && slices.ContainsFunc(membersOf(t), func(m member) bool { return strings.EqualFold(m.column, level.Name) }) {
		return level, false
	}
	_, isList := level.Type.(arrow.ListLikeType)
	return level, isAmong(elementNames, level.Name) || isList && !isRecord(t) && isAmong(repeatedNames, level.Name)
}

// spellsOutMap reports whether a struct column has only a list of a map's entries.
func spellsOutMap(column *arrow.StructType, t reflect.Type) bool {
	level, ok := levelIn(column, t)
	return ok && len(schema.Children(level.Type)) == 1 && isEntry(schema.Children(level.Type)[0].Type)
}

// isEntry reports whether a type is that of a map's entries.
func isEntry(t arrow.DataType) bool {
	fields := schema.Children(t)
	return t.ID() == arrow.STRUCT && len(fields) == 2 && strings.EqualFold(fields[0].Name, "key") && strings.EqualFold(fields[1].Name, "value")
}
