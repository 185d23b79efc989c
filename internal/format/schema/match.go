package schema

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Matching says how the fields of a caller's schema are found in files. With a nil one they are
// found by their exact names.
type Matching struct {
	IDs        []int // all of the schema's, sorted, whichever fields are selected
	IgnoreCase bool
	Names      map[int][]string // by id, in files without ids; if nil, each field's own name
}

// fieldID returns a negative number if a field has none.
func fieldID(f arrow.Field) (int, error) {
	text, ok := f.Metadata.GetValue(fieldIDKey)
	if !ok {
		return -1, nil
	}
	id, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("its %s is %q, which is not a 32-bit integer", fieldIDKey, text)
	}
	return int(id), nil
}

// pair returns for each wanted field the index of the file's, or -1. It renames the file's fields
// so that from then on the same ones, and no others, pair by name.
func (m *Matching) pair(wanted []arrow.Field, have []*field, parent string) ([]int, error) {
	if m == nil {
		return pair(wanted, len(have), func(j int) string { return have[j].name }), nil
	}
	in := m.index(have)
	pairs, names, pairedWith := make([]int, len(wanted)), make(map[string]bool, len(wanted)), make([]*arrow.Field, len(have))
	for i := range wanted {
		f := &wanted[i]
		pairs[i], names[f.Name] = -1, true
		switch found := in.find(*f); {
		case len(found) > 1:
			return nil, fmt.Errorf("column %q could be %q or %q in the file", below(parent, f.Name), have[found[0]].name, have[found[1]].name)
		case len(found) == 1 && pairedWith[found[0]] != nil:
			return nil, fmt.Errorf("columns %q and %q are both %q in the file",
				below(parent, pairedWith[found[0]].Name), below(parent, f.Name), have[found[0]].name)
		case len(found) == 1:
			pairs[i], pairedWith[found[0]] = found[0], f
		}
	}
	for j, f := range have {
		for pairedWith[j] == nil && names[f.name] {
			f.name += "'"
		}
		if pairedWith[j] != nil {
			f.name = pairedWith[j].Name
		}
	}
	return pairs, nil
}

// memberIndex finds the members of one of a file's structs.
type memberIndex struct {
	*Matching
	have   []*field
	byID   map[int][]int
	byName map[string][]int // folded
}

func (m *Matching) index(have []*field) memberIndex {
	in := memberIndex{m, have, map[int][]int{}, make(map[string][]int, len(have))}
	for j, f := range have {
		if f.id >= 0 {
			in.byID[int(f.id)] = append(in.byID[int(f.id)], j)
		}
		in.byName[m.Fold(f.name)] = append(in.byName[m.Fold(f.name)], j)
	}
	return in
}

// Fold returns the same text for all names that match.
func (m *Matching) Fold(name string) string {
	if m == nil || !m.IgnoreCase {
		return name
	}
	return strings.ToLower(name)
}

// find returns the members that a field could be. The answer does not depend on which others are selected.
func (in memberIndex) find(f arrow.Field) (found []int) {
	id, _ := fieldID(f) // The schema was checked.
	if found = in.byID[id]; found != nil {
		return found
	}
	names := []string{f.Name}
	if id >= 0 && in.Names != nil {
		names = in.Names[id]
	}
	for _, name := range names {
		for _, j := range in.byName[in.Fold(name)] {
			// A member with another id is another column, even if it once had this name.
			own := int(in.have[j].id)
			if _, taken := slices.BinarySearch(in.IDs, own); (own < 0 || id < 0 && !taken) && !slices.Contains(found, j) {
				found = append(found, j)
			}
		}
	}
	if exact := slices.DeleteFunc(slices.Clone(found), func(j int) bool { return !slices.Contains(names, in.have[j].name) }); len(exact) > 0 {
		return exact
	}
	return found
}

// Check refuses fields that no file could be read to, or that a file's could not be told apart by.
// It collects their ids, and calls visit with each field that is not nested.
func (m *Matching) Check(fields []arrow.Field, visit func(path string, f arrow.Field)) error {
	err := m.checkMembers(fields, "", visit)
	slices.Sort(m.IDs)
	return err
}

func (m *Matching) checkMembers(fields []arrow.Field, parent string, visit func(string, arrow.Field)) error {
	names, ids := map[string]bool{}, map[int]bool{}
	for _, f := range fields {
		path := below(parent, f.Name)
		id, err := fieldID(f)
		switch {
		case err != nil:
			return fmt.Errorf("field %q of the schema: %w", path, err)
		case names[m.Fold(f.Name)]:
			return fmt.Errorf("the schema has the name %q twice", path)
		case id >= 0 && ids[id]:
			return fmt.Errorf("the schema has the field id %d twice", id)
		case id >= 0:
			m.IDs = append(m.IDs, id)
		}
		names[m.Fold(f.Name)], ids[id] = true, true
		if err := m.checkType(f, path, visit); err != nil {
			return err
		}
	}
	return nil
}

func (m *Matching) checkType(f arrow.Field, path string, visit func(string, arrow.Field)) error {
	switch t := Storage(f.Type); {
	case t.ID() == arrow.STRUCT:
		return m.checkMembers(Children(t), path, visit)
	case isList(t) || t.ID() == arrow.MAP:
		return m.checkType(Children(t)[0], path, visit)
	case !isLeaf(t):
		return fmt.Errorf("field %q of the schema is %s, which no column is read as", path, f.Type)
	}
	visit(path, f)
	return nil
}

func isLeaf(t arrow.DataType) bool {
	switch t := Storage(t).(type) {
	case *arrow.DictionaryType:
		return t.IndexType.ID() == arrow.INT32 && t.ValueType.ID() != arrow.DICTIONARY && !IsView(t.ValueType) && isLeaf(t.ValueType)
	case arrow.FixedWidthDataType, arrow.BinaryDataType, *arrow.NullType:
		return true
	}
	return false
}
