package listing

import (
	"context"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// throughLinks takes out of some plain files those below a symbolic link that leads into a table, and gives what
// the table says of those folders. Its marker lies above the link's target, where no listing has shown it.
func (l *lister) throughLinks(ctx context.Context, s selection, files []File) (plain []File, linked Listing, _ error) {
	if !store.IsDisk(l.store) {
		return files, linked, nil
	}
	var inTable memo[bool]
	var done string
	plain = files[:0]
	for _, f := range files {
		link, err := l.linkAbove(ctx, s, f, &inTable)
		if err != nil {
			return nil, linked, err
		}
		if link == "" {
			plain = append(plain, f)
		} else if folder := inner(f.Folder, link); folder != done {
			part, err := l.scan(ctx, selection{folder: folder})
			if err != nil {
				return nil, linked, err
			}
			linked.add(part)
			done = folder
		}
	}
	return plain, linked, nil
}

// linkAbove returns the outermost folder between a selection's and a file that is a link into a table, or "".
func (l *lister) linkAbove(ctx context.Context, s selection, f File, inTable *memo[bool]) (string, error) {
	for end := len(s.folder); f.Folder != "" && strings.Contains(f.Name[end:], "/"); {
		end += strings.Index(f.Name[end:], "/") + 1
		folder := f.Name[:end]
		if is, err := inTable.get(folder, func() (bool, error) { return l.leadsIntoTable(ctx, folder) }); is || err != nil {
			return folder, err
		}
	}
	return "", nil
}

func (l *lister) leadsIntoTable(ctx context.Context, folder string) (bool, error) {
	info, err := os.Lstat(path.Clean(folder))
	if err != nil || info.Mode()&fs.ModeSymlink == 0 {
		return false, err
	}
	tables, err := l.around(ctx, selection{folder: folder})
	return len(tables) > 0, err
}
