package listing

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// scan returns the files of a selection. Those that it matches themselves count regardless, and
// those that it has through a folder only as any log says.
func (l *lister) scan(ctx context.Context, s selection) (all Listing, _ error) {
	var objects []store.Object
	var around []*table
	var group errgroup.Group
	group.Go(func() (err error) {
		objects, err = l.walk(ctx, s)
		return err
	})
	group.Go(func() (err error) {
		around, err = l.around(ctx, s)
		return err
	})
	if err := group.Wait(); err != nil {
		return all, err
	}
	sortByName(objects)
	plain, tables, err := sortOut(objects, s, around)
	if err != nil {
		return all, err
	}
	plain, linked, err := l.throughLinks(ctx, s, plain)
	if err != nil {
		return all, err
	}
	if err := l.checkDuckLake(ctx, s, plain); err != nil {
		return all, err
	}
	if plain, err = l.withoutDescriptions(ctx, plain); err != nil {
		return all, err
	}
	if all.Files, err = l.committed(ctx, plain, objects); err != nil {
		return all, err
	}
	all.add(linked)
	for _, t := range tables {
		part, err := t.follow(l, ctx, t, s)
		if err != nil {
			return Listing{}, &logError{t.root, t.table, err}
		}
		all.add(part)
	}
	slices.SortFunc(all.Files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	return all, nil
}

// walk returns the selected objects, and the markers among them. If the selection is one Delta
// table, whose files its log lists far sooner, it returns only that log's marker.
func (l *lister) walk(ctx context.Context, s selection) (objects []store.Object, _ error) {
	log := []store.Object{{Name: s.folder + deltalog.Folder}}
	if s.pattern == nil && store.IsDisk(l.store) { // It costs nothing to ask first.
		if marked, err := l.isMarked(ctx, delta, s.folder); marked || err != nil {
			return log, err
		}
	}
	wanted := func(name string, isFolder bool) bool {
		folder, base := path.Split(name)
		isMarker := isFolder && slices.ContainsFunc(protocols, func(p *protocol) bool { return p.marker == base+"/" }) ||
			!isFolder && (isDatabricksMarker(base) || strings.HasPrefix(base, hudiPartitionMarker))
		return s.has(name, isFolder) || isMarker && s.reaches(folder) || !isFolder && isProof(name)
	}
	for object, err := range l.store.Walk(ctx, s.folder, s.start(), wanted) {
		if err != nil {
			return nil, err
		}
		if s.pattern == nil && strings.HasPrefix(object.Name, log[0].Name) {
			return log, nil
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func isProof(name string) bool {
	return slices.ContainsFunc(protocols, func(p *protocol) bool { _, ok := p.rootOf(name); return ok && p.proof != nil })
}

// sortOut returns the selected data files that lie in no table, and the tables to follow.
func sortOut(objects []store.Object, s selection, around []*table) (plain []File, tables []*table, _ error) {
	marked := marks{}
	for _, object := range objects {
		marked.note(object.Name, s)
	}
	for _, object := range objects {
		if !s.has(object.Name, false) || !isData(object, objects) {
			continue
		}
		f := File{Object: object, Folder: s.through(object.Name), folders: s.foldersOf(object.Name)}
		var t *table
		if f.Folder != "" {
			t = cmp.Or(marked.holding(f.Name, s, around), acidTable(f))
		}
		switch {
		case t == nil:
			plain = append(plain, f)
		case t.follow == nil:
			return nil, nil, &RefusedError{Folder: inner(f.Folder, t.folder), table: t.table, root: t.root, advice: t.advice}
		default:
			t.found = append(t.found, f)
		}
	}
	for _, root := range slices.Sorted(maps.Keys(marked)) {
		tables = append(tables, marked[root])
	}
	if len(around) > 0 && marked[s.folder] == nil { // Otherwise the listing has shown a table that lies further in.
		tables = append(tables, around[0])
	}
	return plain, slices.DeleteFunc(tables, func(t *table) bool { return t.follow == nil || !t.isAskedFor(s, plain) }), nil
}

// inner returns the longer of two folders above one file.
func inner(a, b string) string {
	if a == "./" || len(b) > len(a) {
		return b
	}
	return a
}

// isAskedFor reports whether a selection means rows of a table. Their files may lie in other folders, or be missing.
func (t *table) isAskedFor(s selection, plain []File) bool {
	if t.found != nil || t.inside == "" && s.through(t.folder) != "" {
		return true
	}
	namesFiles := slices.ContainsFunc(plain, func(f File) bool { return strings.HasPrefix(f.Name, t.folder) })
	return !namesFiles && strings.Contains(t.inside+strings.Join(s.pattern, "/"), "=")
}

// acidTable returns the Hive ACID table that a file lies in, or nil.
func acidTable(f File) *table {
	if !strings.Contains(f.Name, "base_") && !strings.Contains(f.Name, "delta_") {
		return nil
	}
	outside, _ := path.Split(strings.TrimSuffix(f.Folder, "/")) // Folders further up are no part of the dataset.
	at := acidFolder.FindStringSubmatchIndex(f.Name[len(outside):])
	if at == nil {
		return nil
	}
	root := f.Name[:len(outside)+at[3]]
	return &table{protocol: hiveACID, root: root, folder: root}
}
