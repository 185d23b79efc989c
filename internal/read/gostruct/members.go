package gostruct

import (
	"cmp"
	"reflect"
	"strings"
	"sync"
)

// member is a field of a struct, as its tag describes it.
type member struct {
	reflect.StructField
	column   string
	key      string // in a VARIANT, where a json tag counts too
	embedded bool   // its own members stand in its place, unless its tag names a column that is there
	named    bool   // by its tag
	tag      tag
}

var members sync.Map // reflect.Type -> []member

// membersOf returns the fields that can be filled, and those that have a tag though they cannot.
func membersOf(t reflect.Type) []member {
	if known, ok := members.Load(t); ok {
		return known.([]member)
	}
	var all []member
	for f := range t.Fields() {
		text, tagged := f.Tag.Lookup("parquet")
		m := member{StructField: f, embedded: f.Anonymous && isRecord(pointee(f.Type))}
		if m.column, m.tag = parseTag(f.Tag); !tagged && strings.Contains(" "+string(f.Tag), " parquet:") {
			m.tag.fault = `is malformed: write it as parquet:"name"`
		}
		inJSON, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		m.key = cmp.Or(m.column, inJSON, protobufName(f), f.Name)
		m.named, m.column = m.column != "", cmp.Or(m.column, protobufName(f), f.Name)
		if text != "-" && (m.canBeSet() || tagged) {
			all = append(all, m)
		}
	}
	members.Store(t, all)
	return all
}

func (m *member) canBeSet() bool { return m.IsExported() || m.embedded }

func protobufName(f reflect.StructField) string {
	for option := range strings.SplitSeq(f.Tag.Get("protobuf"), ",") {
		if name, ok := strings.CutPrefix(option, "name="); ok {
			return name
		}
	}
	return ""
}

// isRecord reports whether a type is a struct that is not one value.
func isRecord(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != timeType && !isSQLNull(t)
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// isSQLNull reports whether a type is sql.Null or one of its older kin: a value, and then Valid.
func isSQLNull(t reflect.Type) bool {
	return t.PkgPath() == "database/sql" && t.Kind() == reflect.Struct && t.NumField() == 2 && t.Field(1).Name == "Valid"
}

func (m *member) mayLackColumn() bool {
	kind := m.Type.Kind()
	return m.tag.optional || m.Type.Size() == 0 || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || isAny(m.Type) || isSQLNull(m.Type)
}
