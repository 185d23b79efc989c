package listing

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// table is a folder that a protocol's marker was found in, as one path sees it. That path may lie
// within the table, and spell its own folder in a way that the root's name does not start.
type table struct {
	*protocol
	root   string
	folder string // the root, or else the path's folder
	inside string // the latter's path from the root, or ""
	found  []File // by listing folders
}

// pathOf returns the path in the table of a name below its folder.
func (t *table) pathOf(name string) string { return t.inside + name[len(t.folder):] }

// nameOf returns the name of a path in the table, and whether that lies below its folder.
func (t *table) nameOf(path string) (name string, below bool) {
	if rest, ok := strings.CutPrefix(path, t.inside); ok {
		return t.folder + rest, true
	}
	return t.root + path, false
}

// around returns the tables that a selection may lie in, innermost first. The listing of a folder
// does not show them, nor that of a glob the markers in its own folder.
func (l *lister) around(ctx context.Context, s selection) ([]*table, error) {
	var tables []*table
	for _, place := range l.above(s.folder) {
		for _, p := range protocols {
			if t := (table{p, place.root, s.folder, place.inside, nil}); p.holds(t.inside) && (t.inside != "" || s.pattern != nil) {
				tables = append(tables, &t)
			}
		}
	}
	err := parallel.Waiting(ctx, len(tables), store.Requests, func(_ context.Context, i int) error {
		marked, err := l.isMarked(ctx, tables[i].protocol, tables[i].root) // not the loop's context: other paths share the answer
		if !marked {
			tables[i] = nil
		}
		return err
	})
	return slices.DeleteFunc(tables, func(t *table) bool { return t == nil }), err
}

type ancestor struct{ root, inside string }

// above returns a folder and those above it, innermost first. It stops at a hidden one, in which a
// table keeps no rows. On disk they may lie above the working directory, or where a link leads.
func (l *lister) above(folder string) []ancestor {
	ancestors := []ancestor{{root: folder}}
	spellings := []string{folder}
	if absolute, err := filepath.Abs(folder); err == nil && store.IsDisk(l.store) {
		spellings = []string{filepath.ToSlash(absolute) + "/"}
		if target, err := filepath.EvalSymlinks(absolute); err == nil && target != absolute {
			spellings = append(spellings, filepath.ToSlash(target)+"/")
		}
	}
	for _, name := range spellings {
		for root := name; strings.Trim(root, "/") != "" && !isHidden(path.Base(root), true); {
			root, _ = path.Split(strings.TrimRight(root, "/"))
			ancestors = append(ancestors, ancestor{root, name[len(root):]})
		}
	}
	return ancestors
}

// isMarked reports whether a folder has a protocol's marker. A caller may be allowed to see only some
// of a table's partitions, and then cannot know.
func (l *lister) isMarked(ctx context.Context, p *protocol, root string) (bool, error) {
	return l.marked.get(root+p.marker, func() (bool, error) {
		proves := func(name string, _ bool) bool { _, ok := p.rootOf(name); return ok }
		for object, err := range l.store.Walk(ctx, root+p.marker, "", func(name string, isFolder bool) bool {
			return p.proof != nil && proves(name, isFolder)
		}) {
			switch {
			case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.ENOTDIR):
				return false, nil
			case err != nil || proves(object.Name, false):
				return err == nil, err
			}
		}
		return false, nil
	})
}

// marks holds the tables that a listing shows, by their roots.
type marks map[string]*table

func (m marks) add(p *protocol, root string) {
	if t := m[root]; t == nil || slices.Index(protocols, p) < slices.Index(protocols, t.protocol) {
		m[root] = &table{protocol: p, root: root, folder: root}
	}
}

// note adds the table that a name is the marker of, if any.
func (m marks) note(name string, s selection) {
	for _, p := range protocols {
		if root, ok := p.rootOf(name); ok && s.reaches(root) {
			m.add(p, root)
		}
	}
	if folder, base := path.Split(name); strings.HasPrefix(base, hudiPartitionMarker) && s.reaches(folder) {
		m.add(hudi, folder)
	}
}

// holding returns the table that a file lies in, or nil: the innermost that can be followed, or else
// the outermost, since Hudi marks each partition too.
func (m marks) holding(name string, s selection, around []*table) (outer *table) {
	for root := name; len(m) > 0 && len(root) > len(s.folder); {
		root, _ = path.Split(strings.TrimSuffix(root, "/"))
		if t := m[root]; t != nil && t.holds(t.pathOf(name)) && (outer == nil || outer.follow == nil) {
			outer = t
		}
	}
	for _, t := range around {
		if t.holds(t.pathOf(name)) && (outer == nil || outer.follow == nil) {
			outer = t
		}
	}
	return outer
}
