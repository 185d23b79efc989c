// Package iceberg reads just enough of an Iceberg table's metadata to tell whether the files in
// its data folder are its rows. It opens no manifest, so it knows that some file is not the
// table's, but not which. See "Table Metadata" and "Snapshots" in Iceberg's specification.
package iceberg

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// uuid is in the name of each file of an Iceberg writer. It spares other folders named data a request.
var uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// listing is what was found in one data folder.
type listing struct {
	files map[string]bool // paths may overlap, and so give a file twice
	whole bool            // all of the folder was listed
	uuids bool            // some file has one in its name
}

// Check refuses files that were found through the data folder of a table, or through a folder
// in it, unless the table has all the rows in that data folder.
func Check(ctx context.Context, s store.Store, found []store.Found) error {
	listings := map[string]*listing{}
	for _, f := range found {
		at := strings.LastIndex("/"+f.Name, "/data/")
		if at < 0 || !f.InFolder() {
			continue
		}
		table := f.Name[:at]
		if listings[table] == nil {
			listings[table] = &listing{files: map[string]bool{}}
		}
		l := listings[table]
		l.files[f.Name] = true
		l.whole = l.whole || strings.HasPrefix(table+"data/", f.Source)
		l.uuids = l.uuids || uuid.MatchString(path.Base(f.Name))
	}
	maps.DeleteFunc(listings, func(_ string, l *listing) bool { return !l.uuids })
	tables := slices.Sorted(maps.Keys(listings))
	return parallel.Waiting(ctx, len(tables), store.Requests, func(ctx context.Context, i int) error {
		file, ok, err := latest(ctx, s, tables[i]+"metadata/")
		if err != nil || !ok {
			return err
		}
		m, err := read(ctx, s, file)
		if err != nil {
			err = fmt.Errorf("the table's metadata cannot be read: %s: %w", file.Name, err)
		} else if err = m.compare(listings[tables[i]]); err == nil {
			return nil
		}
		return store.TableError("the data of an Iceberg table", tables[i]+"data/", err)
	})
}

// compare returns the reason why the files of a listing may not be the table's.
func (m *metadata) compare(l *listing) error {
	others := map[int64]*snapshot{}
	for i := range m.Snapshots {
		others[m.Snapshots[i].ID] = &m.Snapshots[i]
	}
	current := others[m.Current]
	if current == nil {
		return errors.New("the table has no current snapshot, and so no rows")
	}
	if n, _ := current.count("total-delete-files"); n > 0 {
		return errors.New("the table has delete files")
	}
	if n, ok := current.count("total-data-files"); ok && l.whole && n != len(l.files) {
		return fmt.Errorf("the table has %d data files, where the folder has %d", n, len(l.files))
	} else if ok && l.whole {
		return nil
	}
	// The files that a snapshot removed stay until its parent expires.
	for s := current; s != nil; s = others[s.Parent] {
		if delete(others, s.ID); others[s.Parent] != nil && s.removesFiles() {
			return fmt.Errorf("the snapshot %d removed files that may still be there", s.ID)
		}
	}
	if len(others) > 0 {
		return errors.New("the table has snapshots that the current one does not build on, as of a branch or a rollback")
	}
	return nil
}
