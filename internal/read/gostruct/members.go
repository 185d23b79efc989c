package gostruct

import (
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// member is a field of a struct, as its tag describes it.
type member struct {
	reflect.StructField
	column   string
	embedded bool // its own members stand in its place, unless its tag names a column that is there
	named    bool // by its tag
	tag      tag
}

// tag is those of parquet-go's options that bear on reading.
type tag struct {
	optional, json      bool
	unit                time.Duration // of an integer that is a timestamp or a time, or 0
	element, key, value *tag          // of a slice or a map, or nil
	unknown             string        // a unit
	scale               *int          // of an integer or bytes that are a decimal
}

var members sync.Map // reflect.Type -> []member

func membersOf(t reflect.Type) []member {
	if known, ok := members.Load(t); ok {
		return known.([]member)
	}
	var all []member
	for i := range t.NumField() {
		f := t.Field(i)
		text := f.Tag.Get("parquet")
		name, options, _ := strings.Cut(text, ",")
		inner := pointee(f.Type)
		m := member{StructField: f, column: name, tag: parseTag(options)}
		m.tag.element, m.tag.key, m.tag.value = innerTag(f, "element"), innerTag(f, "key"), innerTag(f, "value")
		m.embedded, m.named = f.Anonymous && isRecord(inner), name != ""
		m.column = cmp.Or(name, protobufName(f), f.Name)
		if text != "-" && (f.IsExported() || m.embedded) {
			all = append(all, m)
		}
	}
	members.Store(t, all)
	return all
}

func innerTag(f reflect.StructField, part string) *tag {
	text, ok := f.Tag.Lookup("parquet-" + part)
	if !ok {
		return nil
	}
	_, options, _ := strings.Cut(text, ",")
	return new(parseTag(options))
}

func protobufName(f reflect.StructField) string {
	for option := range strings.SplitSeq(f.Tag.Get("protobuf"), ",") {
		if name, ok := strings.CutPrefix(option, "name="); ok {
			return name
		}
	}
	return ""
}

var units = map[string]time.Duration{"": time.Millisecond, "millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond}

func parseTag(options string) (t tag) {
	for option := range strings.SplitSeq(options, ",") {
		name, arguments, _ := strings.Cut(strings.TrimSuffix(option, ")"), "(")
		first, _, _ := strings.Cut(arguments, ":")
		switch name {
		case "optional":
			t.optional = true
		case "json":
			t.json = true
		case "timestamp", "time":
			if t.unit = units[first]; t.unit == 0 {
				t.unknown = first
			}
		case "date":
			t.unit = 24 * time.Hour
		case "decimal":
			if scale, err := strconv.Atoi(first); err == nil {
				t.scale = &scale
			}
		}
	}
	return t
}

// Paths guesses the columns that the fields of T have, and names each once.
func Paths[T any]() []string {
	return paths([]string{}, "", []reflect.Type{pointee(reflect.TypeFor[T]())})
}

// paths appends those of the last of some types, each of which holds the next.
func paths(list []string, parent string, types []reflect.Type) []string {
	t := types[len(types)-1]
	if t.Kind() != reflect.Struct {
		return list
	}
	for _, m := range membersOf(t) {
		inner, path := pointee(m.Type), join(parent, m.column)
		switch enters := isRecord(inner) && !m.tag.json && !slices.Contains(types, inner); {
		case enters && m.embedded:
			list = paths(list, parent, append(types, inner))
		case slices.ContainsFunc(list, func(other string) bool {
			return strings.HasPrefix(other+".", path+".") || strings.HasPrefix(path, other+".")
		}):
		case enters && len(membersOf(inner)) > 0:
			list = paths(list, path, append(types, inner))
		default:
			list = append(list, path)
		}
	}
	return list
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
	return m.tag.optional || m.Type.Size() == 0 || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || isSQLNull(m.Type)
}
