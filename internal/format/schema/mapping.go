package schema

import (
	"errors"
	"slices"
	"strings"
)

// Mapping says how a table's files store its columns. A file's other columns are not the table's,
// whatever their names: they were dropped, or the log has their values.
type Mapping struct {
	ByID   bool // and not by name
	Fields []MappedField
}

// MappedField is a column, or a member of a struct.
type MappedField struct {
	Name    string // in the table
	Stored  string // in the files; an exact match wins over one in another case
	ID      int32
	Members []MappedField // of a struct, or of those in a list; a map has one for its keys and one for its values
}

// apply gives a file's fields the names that they have in the table. A nil Mapping changes nothing.
func (m *Mapping) apply(fields []*field) error {
	if m == nil {
		return nil
	}
	if m.ByID && !slices.ContainsFunc(fields, func(f *field) bool { return f.id >= 0 }) {
		return errors.New("its table finds columns by their field ids, and the file has none")
	}
	m.rename(fields, m.Fields)
	return nil
}

func (m *Mapping) rename(fields []*field, mapped []MappedField) {
	byID, byName, byFolded := map[int32]*field{}, map[string]*field{}, map[string]*field{}
	for _, f := range slices.Backward(fields) {
		byID[f.id], byName[f.name], byFolded[strings.ToLower(f.name)] = f, f, f
		f.name, f.id = "\x00"+f.name, -1 // No name in a table starts so.
	}
	for _, own := range mapped {
		f := byName[own.Stored]
		if m.ByID && own.ID >= 0 {
			f = byID[own.ID]
		} else if f == nil {
			f = byFolded[strings.ToLower(own.Stored)]
		}
		if f != nil {
			f.name = own.Name
			m.renameBelow(f, own.Members)
		}
	}
}

func (m *Mapping) renameBelow(f *field, members []MappedField) {
	switch f.kind {
	case structKind:
		m.rename(f.children, members)
	case listKind:
		m.renameBelow(f.children[0], members)
	case mapKind:
		for i, part := range f.children[0].children[:min(len(members), 2)] {
			m.renameBelow(part, members[i].Members)
		}
	}
}
