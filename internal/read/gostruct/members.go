package gostruct

import (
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
	embedded bool // its own members stand in its place
	tag      tag
}

// tag is those of parquet-go's options that bear on reading.
type tag struct {
	optional, json bool
	unit           time.Duration // of an integer that is a timestamp or a time, or 0
	scale          *int          // of an integer or bytes that are a decimal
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
		m.embedded = f.Anonymous && name == "" && inner.Kind() == reflect.Struct && inner != timeType && !isSQLNull(inner)
		if name == "" {
			m.column = f.Name
		}
		if text != "-" && (f.IsExported() || m.embedded) {
			all = append(all, m)
		}
	}
	members.Store(t, all)
	return all
}

var units = map[string]time.Duration{"millisecond": time.Millisecond, "microsecond": time.Microsecond, "nanosecond": time.Nanosecond}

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
				t.unit = time.Millisecond
			}
		case "decimal":
			if scale, err := strconv.Atoi(first); err == nil {
				t.scale = &scale
			}
		}
	}
	return t
}

// Names returns the top-level columns that the fields of T name, each once.
func Names[T any]() []string { return names([]string{}, []reflect.Type{pointee(reflect.TypeFor[T]())}) }

// names appends those of the last of some types, each of which embeds the next.
func names(list []string, types []reflect.Type) []string {
	t := types[len(types)-1]
	if t.Kind() != reflect.Struct {
		return list
	}
	for _, m := range membersOf(t) {
		if m.embedded && !slices.Contains(types, pointee(m.Type)) {
			list = names(list, append(types, pointee(m.Type)))
		} else if !m.embedded && !slices.Contains(list, m.column) {
			list = append(list, m.column)
		}
	}
	return list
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
	return m.tag.optional || kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map || isSQLNull(m.Type)
}
