package listing

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// throughLinks takes out of some plain files those below a symbolic link that leads into a table, and gives what
// the table says of those folders. Its marker lies above the link's target, where no listing has shown it.
func (l *lister) throughLinks(ctx context.Context, s selection, files []File) (plain []File, linked Listing, _ error) {
	if !store.IsDisk(l.store) {
		return files, linked, nil
	}
	inTable := map[string]bool{}
	for i := range files {
		f := &files[i]
		for end := len(s.folder); f.Folder != "" && strings.Contains(f.Name[end:], "/"); {
			end += strings.Index(f.Name[end:], "/") + 1
			link := f.Name[:end]
			if _, seen := inTable[link]; !seen {
				var err error
				if inTable[link], err = l.leadsIntoTable(ctx, link); err != nil {
					return nil, linked, err
				}
			}
			if inTable[link] {
				f.Name, f.Folder = "", inner(f.Folder, link)
			}
			if f.Name == "" {
				break
			}
		}
	}
	var done string
	for _, f := range files {
		if f.Name == "" && f.Folder != done {
			part, err := l.scan(ctx, selection{folder: f.Folder})
			if err != nil {
				return nil, linked, err
			}
			linked.add(part)
			done = f.Folder
		}
	}
	return slices.DeleteFunc(files, func(f File) bool { return f.Name == "" }), linked, nil
}

func (l *lister) leadsIntoTable(ctx context.Context, folder string) (bool, error) {
	info, err := os.Lstat(path.Clean(folder))
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false, err
	}
	tables, err := l.around(ctx, selection{folder: folder})
	return len(tables) > 0, err
}
