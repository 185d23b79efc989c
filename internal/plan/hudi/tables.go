package hudi

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

const metaFolder = ".hoodie/"

// table is what was found of one table.
type table struct {
	folder string          // "", or ends with a slash
	files  []string        // base files, and logs that are not hidden
	listed map[string]bool // the folders in it through which they were found
}

// tablesOf returns the tables that hold those of some files that are named as Hudi names them.
func tablesOf(ctx context.Context, s store.Store, found []store.Found) (tables []*table, _ error) {
	known := map[string]*table{} // by folder; nil for one that is not a table's own
	for _, f := range found {
		if name := path.Base(f.Name); !f.InFolder() || !baseName.MatchString(name) && !nativeLogName.MatchString(name) {
			continue
		}
		t, err := around(ctx, s, f.Name, known)
		if err != nil {
			return nil, err
		} else if t == nil {
			continue
		}
		if t.files = append(t.files, f.Name); len(t.files) == 1 {
			tables = append(tables, t)
		}
		t.listed[max(f.Source, t.folder)] = true // Both start the file's name, so this is the inner one.
	}
	return tables, nil
}

// around returns the table that holds a file, or nil. It looks from the top, so that no
// partition of a table costs a request.
func around(ctx context.Context, s store.Store, name string, known map[string]*table) (*table, error) {
	for folder := ""; ; {
		if _, ok := known[folder]; !ok {
			known[folder] = nil
			switch _, err := s.Stat(ctx, folder+metaFolder+"hoodie.properties"); {
			case err == nil:
				known[folder] = &table{folder: folder, listed: map[string]bool{}}
			case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
				return nil, err
			}
		}
		inner, _, more := strings.Cut(name[len(folder):], "/")
		if known[folder] != nil || !more {
			return known[folder], nil
		}
		folder += inner + "/"
	}
}
