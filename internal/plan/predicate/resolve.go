package predicate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/format/schema"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate/syntax"
)

// NoFieldError is why a filter's column was not found.
type NoFieldError struct {
	name      string
	OtherCase string // a field that the text suggests, or ""
}

func (e *NoFieldError) Error() string {
	if e.OtherCase != "" {
		return fmt.Sprintf("there is no field %q; did you mean %q?", e.name, e.OtherCase)
	}
	return fmt.Sprintf("there is no field %q", e.name)
}

// scope is what names count from: a row, or a value within one.
type scope struct {
	fields []arrow.Field
	value  *arrow.Field // or nil for a row
}

func scopeOf(value arrow.Field) scope { return scope{schema.Children(value.Type), &value} }

// place is where a name leads through structs.
type place struct {
	path   []string
	t      arrow.DataType
	inside []string // the rest of the name, if it leads into a VARIANT
}

func (s scope) locate(name syntax.Name) (place, error) {
	switch {
	case s.value != nil && (name.IsZero() || schema.IsVariant(s.value.Type)):
		return place{t: s.value.Type, inside: name.Parts()}, nil
	case s.value != nil && !isStruct(s.value.Type):
		return place{}, notStruct(*s.value)
	case name.Path != nil:
		return follow(s.fields, name.Path)
	}
	return resolve(s.fields, name.Column)
}

func isStruct(t arrow.DataType) bool { return schema.Storage(t).ID() == arrow.STRUCT }

func notStruct(f arrow.Field) error {
	switch schema.Storage(f.Type).(type) {
	case *arrow.MapType:
		return fmt.Errorf("%q is a map, whose values a filter takes by key, as in m['key']", f.Name)
	case arrow.ListLikeType:
		return fmt.Errorf("%q is a list, whose elements a filter takes with exists, as in exists(list, x -> x.name = 'a')", f.Name)
	}
	return fmt.Errorf("%q is a %s, which has no fields", f.Name, f.Type.Name())
}

// follow is resolve for a path whose parts are known.
func follow(fields []arrow.Field, parts []string) (p place, err error) {
	for i, part := range parts {
		if schema.IsVariant(p.t) {
			return place{parts[:i], p.t, parts[i:]}, nil
		} else if i > 0 && !isStruct(p.t) {
			return place{}, notStruct(arrow.Field{Name: parts[i-1], Type: p.t})
		}
		named := slices.DeleteFunc(slices.Clone(fields), func(f arrow.Field) bool { return !strings.EqualFold(f.Name, part) })
		if p, err = resolve(named, part); err != nil {
			return place{}, err
		}
		fields = schema.Children(p.t)
	}
	return place{path: parts, t: p.t}, nil
}

// resolve follows a dotted path. Names may contain dots, and a whole name wins.
func resolve(fields []arrow.Field, name string) (p place, err error) {
	named := func(name string) func(arrow.Field) bool { return func(f arrow.Field) bool { return f.Name == name } }
	unique := func(i int) error {
		if slices.ContainsFunc(fields[i+1:], named(fields[i].Name)) {
			return fmt.Errorf("several fields are called %q", fields[i].Name)
		}
		return nil
	}
	if i := slices.IndexFunc(fields, named(name)); i >= 0 {
		return place{path: []string{name}, t: fields[i].Type}, unique(i)
	}
	err = &NoFieldError{name: name}
	for i, f := range fields {
		if strings.EqualFold(f.Name, name) {
			err = &NoFieldError{name, f.Name}
		}
		switch rest, ok := strings.CutPrefix(name, f.Name+"."); {
		case !ok:
		case schema.IsVariant(f.Type):
			return place{[]string{f.Name}, f.Type, strings.Split(rest, ".")}, unique(i)
		case !isStruct(f.Type):
			err = notStruct(f)
		default:
			if p, err = resolve(schema.Children(f.Type), rest); err == nil {
				p.path = slices.Insert(p.path, 0, f.Name)
				return p, unique(i)
			}
		}
	}
	return place{}, err
}
