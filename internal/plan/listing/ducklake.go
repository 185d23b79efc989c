package listing

import (
	"context"
	"path"
	"slices"
	"strings"
)

const duckLakePrefix, duckLakeDeletes = "ducklake-", "-delete.parquet"

// checkDuckLake refuses a partition of a DuckLake table that has files of deleted rows at its top.
// Those that lie among the selected files are known by their footers.
func (l *lister) checkDuckLake(ctx context.Context, s selection, files []File) error {
	partitions := trailingPartitions(s.folder)
	isTheirs := func(f File) bool { return f.Folder != "" && strings.HasPrefix(path.Base(f.Name), duckLakePrefix) }
	if len(partitions) == 0 || !slices.ContainsFunc(files, isTheirs) {
		return nil
	}
	root := strings.TrimSuffix(strings.TrimRight(s.folder, "/"), strings.Join(partitions, "/"))
	isDeletes := func(name string, isFolder bool) bool { return !isFolder && strings.HasSuffix(name, duckLakeDeletes) }
	for object, err := range l.store.Walk(ctx, root, duckLakePrefix, isDeletes) {
		if err != nil {
			return err
		} else if isDeletes(object.Name, false) {
			return &RefusedError{Folder: s.folder, table: "a DuckLake table with deleted rows", root: root, advice: "have DuckDB export its rows"}
		}
	}
	return nil
}
