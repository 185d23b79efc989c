package listing

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/predicate"
)

// followDelta returns the live files of a Delta table that a selection means: all, or those below a
// selected folder, or those whose partition values that folder's name spells, wherever they lie.
func (l *lister) followDelta(ctx context.Context, t *table, s selection) (Listing, error) {
	log, err := l.tables.get(t.root, func() (*deltalog.Table, error) { return l.logs.Read(ctx, t.root) })
	if err != nil {
		return Listing{}, err
	}
	part := Listing{Tables: []*deltalog.Table{log}}
	var folders []string // A table takes no keys from its own name.
	if t.folder != s.folder {
		folders = s.foldersOf(t.folder)
	}
	whole, byValues := "", newPartitionMatcher(log, t, s)
	if t.inside == "" {
		whole, part.Files = s.through(t.folder), make([]File, 0, len(log.Files))
	}
	for i := range log.Files {
		f := File{Object: log.Files[i].Object, Folder: whole, Logged: &log.Files[i], folders: folders}
		if path, ok := strings.CutPrefix(f.Name, t.root); ok && whole == "" {
			var below bool
			if f.Name, below = t.nameOf(path); below && s.has(f.Name, false) {
				if f.Folder = s.through(f.Name); f.Folder == "" {
					continue // The pattern matches the file itself, so it is listed already.
				}
			}
		}
		if f.Folder == "" {
			f.Folder = byValues.through(f.Logged)
		}
		if f.Folder != "" {
			part.Files = append(part.Files, f)
		}
	}
	switch {
	case whole != "" || len(part.Files) > 0:
	case t.found == nil:
		return Listing{}, nil
	case !inPartitions(t.pathOf(t.found[0].Name)) || len(log.Keys) == 0: // A partition may be emptied, but this is none.
		return Listing{}, fmt.Errorf("version %d has none of the files in %s, such as %s; the glob %s reads them regardless",
			log.Version, t.found[0].Folder, t.found[0].Name, Glob(t.found[0].Folder))
	}
	return part, nil
}

// partitionMatcher selects files by the names that their folders would have if those spelled their
// partition values. Under column mapping, and in a shallow clone, they do not.
type partitionMatcher struct {
	selection
	folder string
	none   bool
	fixed  map[string]func(text *string) bool // by key, for the folders from the root to the selection's
	free   []deltalog.Key
}

func newPartitionMatcher(log *deltalog.Table, t *table, s selection) *partitionMatcher {
	m := &partitionMatcher{selection: s, folder: t.folder, fixed: map[string]func(*string) bool{}, free: slices.Clone(log.Keys)}
	m.none = !strings.Contains(t.inside+strings.Join(s.pattern, "/"), "=")
	for folder := range strings.FieldsFuncSeq(t.inside, func(r rune) bool { return r == '/' }) {
		name, text, ok := splitPartition(folder)
		i := slices.IndexFunc(m.free, func(key deltalog.Key) bool { return key.Name == name || key.Stored == name })
		if m.none = m.none || !ok || i < 0; !m.none {
			m.fixed[m.free[i].Name] = equalTo(text, m.free[i])
			m.free = slices.Delete(m.free, i, i+1)
		}
	}
	return m
}

// equalTo returns a test of a key's values, which compares them as its type: 03 is 3.
func equalTo(text string, key deltalog.Key) func(*string) bool {
	want, err := predicate.ParseValue(text, key.Type)
	known := map[*string]bool{nil: text == hiveNull} // Files share their values.
	return func(value *string) bool {
		equal, ok := known[value]
		if !ok {
			have, unfit := predicate.ParseValue(*value, key.Type)
			equal = *value == text || err == nil && unfit == nil && bytes.Equal(have, want)
			known[value] = equal
		}
		return equal
	}
}

// through is selection.through for the file's partition.
func (m *partitionMatcher) through(f *deltalog.File) string {
	if m.none {
		return ""
	}
	for key, equal := range m.fixed {
		if !equal(f.Values[key]) {
			return ""
		}
	}
	name := m.folder
	for _, key := range m.free {
		text := hiveNull
		if value := f.Values[key.Name]; value != nil {
			text = strings.ReplaceAll(*value, "/", "%2F")
		}
		name += key.Name + "=" + text + "/"
	}
	return m.selection.through(name)
}
