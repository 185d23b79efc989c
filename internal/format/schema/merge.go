package schema

import (
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// ConflictError reports a field that has two types.
type ConflictError struct {
	Path          string
	First, Second string // the types
}

func (e *ConflictError) Error() string {
	return fmt.Sprintf("column %q is both %s and %s", e.Path, e.First, e.Second)
}

// Merge returns the fields that can hold the rows of two files: the first's, and then
// those that only the second has. Fields match by name, in structs too, and one that
// either file lacks is nullable. Where types differ, one must hold all values of both.
func Merge(first, second []arrow.Field) ([]arrow.Field, *ConflictError) {
	return merger{}.fields(first, second)
}

// MergeSelections is Merge for what one selection finds in each of two files. Where a file
// has none of the fields selected in a map's values, it finds a list of the keys, so that
// matches a map. The result says what to read: pass it to Within, and Merge what that returns.
func MergeSelections(first, second []arrow.Field) ([]arrow.Field, *ConflictError) {
	return merger{keysMatchMaps: true}.fields(first, second)
}

type merger struct{ keysMatchMaps, firstWins bool }

func (m merger) fields(first, second []arrow.Field) ([]arrow.Field, *ConflictError) {
	merged, used := slices.Clone(first), make([]bool, len(second))
	for i, j := range pair(first, len(second), func(j int) string { return second[j].Name }) {
		if j < 0 {
			merged[i].Nullable = true
			continue
		}
		var conflict *ConflictError
		if merged[i], conflict = m.field(first[i], second[j]); conflict != nil && m.firstWins {
			merged[i] = first[i]
		} else if conflict != nil {
			return nil, conflict
		}
		used[j] = true
	}
	for j, f := range second {
		if f.Nullable = true; !used[j] {
			merged = append(merged, f)
		}
	}
	return merged, nil
}

// Extend returns some fields, and after them those of others that they lack in any case, in structs
// too. It is Merge for a file that has no rows, and so no value that a type must hold.
func Extend(fields, others []arrow.Field) []arrow.Field {
	fields = slices.Clone(fields)
	places := make(map[string]int, len(fields))
	for i, f := range fields {
		places[strings.ToLower(f.Name)] = i
	}
	for _, other := range others {
		switch i, has := places[strings.ToLower(other.Name)]; {
		case !has:
			other.Nullable = true
			fields = append(fields, other)
		case fields[i].Type.ID() == arrow.STRUCT && other.Type.ID() == arrow.STRUCT:
			fields[i].Type = arrow.StructOf(Extend(Children(fields[i].Type), Children(other.Type))...)
		}
	}
	return fields
}

// MergeNames is Merge for a caller who will choose some fields by name, and so must not fail by
// the others. A field whose types conflict keeps the first.
func MergeNames(first, second []arrow.Field) ([]arrow.Field, *ConflictError) {
	return merger{firstWins: true}.fields(first, second)
}

// pair returns for each field the index of its name among n, or -1. Fields that share
// a name pair up in order.
func pair(fields []arrow.Field, n int, name func(int) string) []int {
	indices := make(map[string][]int, n)
	for j := range n {
		indices[name(j)] = append(indices[name(j)], j)
	}
	pairs := make([]int, len(fields))
	for i, f := range fields {
		if pairs[i] = -1; len(indices[f.Name]) > 0 {
			pairs[i], indices[f.Name] = indices[f.Name][0], indices[f.Name][1:]
		}
	}
	return pairs
}

func (m merger) field(a, b arrow.Field) (_ arrow.Field, conflict *ConflictError) {
	a.Nullable = a.Nullable || b.Nullable
	switch {
	case otherCRS(a, b):
		conflict = &ConflictError{Path: a.Name, First: "a geometry in one CRS", Second: "a geometry in another"}
	case same(a.Type, b.Type) && IsInterval(a) != IsInterval(b):
		conflict = &ConflictError{Path: a.Name, First: "an INTERVAL in one file", Second: "plain bytes in another"}
	case same(a.Type, b.Type):
	case b.Type.ID() == arrow.NULL:
		a.Nullable = true
	case a.Type.ID() == arrow.NULL:
		a.Type, a.Metadata, a.Nullable = b.Type, b.Metadata, true
	default:
		if a.Type, conflict = m.types(a.Type, b.Type); conflict != nil && conflict.Path == "" {
			conflict.Path = a.Name
		} else if conflict != nil {
			conflict.Path = a.Name + "." + conflict.Path
		}
	}
	return a, conflict
}

func (m merger) types(a, b arrow.DataType) (arrow.DataType, *ConflictError) {
	switch {
	case IsVariant(a) && isPairOfBinaries(Storage(b)), IsVariant(b) && isPairOfBinaries(a):
		return VariantType(hasLargeBinaries(a) || hasLargeBinaries(b)), nil
	case arrow.TypeEqual(enlarged(a), enlarged(b)):
		return enlarged(a), nil
	case a.ID() == arrow.STRUCT && b.ID() == arrow.STRUCT:
		fields, conflict := m.fields(Children(a), Children(b))
		return arrow.StructOf(fields...), conflict
	case a.ID() == arrow.DICTIONARY && b.ID() == arrow.DICTIONARY:
		values, conflict := m.types(a.(*arrow.DictionaryType).ValueType, b.(*arrow.DictionaryType).ValueType)
		return &arrow.DictionaryType{IndexType: arrow.PrimitiveTypes.Int32, ValueType: values}, conflict
	case a.ID() == arrow.FIXED_SIZE_LIST && !sameKindOfList(a, b) && isList(b):
		return m.types(arrow.ListOfField(Children(a)[0]), b)
	case b.ID() == arrow.FIXED_SIZE_LIST && !sameKindOfList(a, b) && isList(a):
		return m.types(a, arrow.ListOfField(Children(b)[0]))
	case a.ID() != arrow.EXTENSION && sameKindOfList(a, b):
		element, conflict := m.field(Children(a)[0], Children(b)[0])
		if conflict != nil {
			return nil, conflict
		}
		if b.ID() == arrow.LARGE_LIST {
			a = b
		}
		return WithChildren(a, []arrow.Field{element}), nil
	case m.keysMatchMaps && a.ID() == arrow.MAP && isListOfKeys(b):
		return a, nil
	case m.keysMatchMaps && b.ID() == arrow.MAP && isListOfKeys(a):
		return b, nil
	}
	if t := wider(a, b); t != nil {
		return t, nil
	}
	return nil, &ConflictError{First: a.String(), Second: b.String()}
}

func isList(t arrow.DataType) bool {
	return t.ID() == arrow.LIST || t.ID() == arrow.LARGE_LIST || t.ID() == arrow.FIXED_SIZE_LIST
}

func isListOfKeys(t arrow.DataType) bool {
	if t.ID() != arrow.LIST && t.ID() != arrow.LARGE_LIST {
		return false
	}
	entry := Children(Children(t)[0].Type)
	return len(entry) == 1 && entry[0].Name == "key"
}

// same is arrow.TypeEqual, but for the names that writers give to UTC.
func same(a, b arrow.DataType) bool {
	switch a := a.(type) {
	case *arrow.TimestampType:
		if b, ok := b.(*arrow.TimestampType); ok && IsUTC(a.TimeZone) && IsUTC(b.TimeZone) {
			return a.Unit == b.Unit
		}
	case *arrow.DictionaryType:
		if b, ok := b.(*arrow.DictionaryType); ok {
			return arrow.TypeEqual(a.IndexType, b.IndexType) && same(a.ValueType, b.ValueType)
		}
	}
	return arrow.TypeEqual(a, b)
}

// IsUTC reports whether a timestamp's zone is one of the names of UTC.
func IsUTC(zone string) bool {
	return zone == "+00:00" || strings.EqualFold(strings.TrimPrefix(zone, "Etc/"), "UTC")
}

// enlarged gives 64-bit offsets to strings and binaries, and to dictionaries and extensions of them.
func enlarged(t arrow.DataType) arrow.DataType {
	switch t := t.(type) {
	case *arrow.DictionaryType:
		return &arrow.DictionaryType{IndexType: t.IndexType, ValueType: withLargeOffsets(t.ValueType)}
	case arrow.ExtensionType:
		if wide := extend(withLargeOffsets(t.StorageType()), t); wide.ID() == arrow.EXTENSION {
			return wide
		}
	}
	return withLargeOffsets(t)
}

func sameKindOfList(a, b arrow.DataType) bool {
	switch a := a.(type) {
	case *arrow.ListType, *arrow.LargeListType:
		return b.ID() == arrow.LIST || b.ID() == arrow.LARGE_LIST
	case *arrow.FixedSizeListType:
		b, ok := b.(*arrow.FixedSizeListType)
		return ok && a.Len() == b.Len()
	}
	return a.ID() == arrow.MAP && b.ID() == arrow.MAP
}

// Children returns a struct's fields, or the one field of a list's or a map's elements.
func Children(t arrow.DataType) []arrow.Field {
	if nested, ok := Storage(t).(arrow.NestedType); ok {
		return nested.Fields()
	}
	return nil
}
