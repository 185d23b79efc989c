package listing

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Databricks writes plain Parquet in transactions, each folder by itself. It puts _started_ID there,
// then files with -tid-ID- in their names, and then _committed_ID, which lists the files that count
// and those that they replace. VACUUM removes the markers, after the files that they hide.
const startedMarker, committedMarker = "_started_", "_committed_"

var transactionID = regexp.MustCompile(`-tid-(\d+)-`)

func isDatabricksMarker(base string) bool {
	return strings.HasPrefix(base, startedMarker) || strings.HasPrefix(base, committedMarker)
}

type databricksCommit struct {
	store.Object   `json:"-"`
	Added, Removed []string
}

// committed returns the files but for those that the markers among some objects show to be
// uncommitted or replaced.
func (l *lister) committed(ctx context.Context, files []File, objects []store.Object) ([]File, error) {
	markers, commits, err := l.databricksMarkers(ctx, files, objects)
	if err != nil || len(markers) == 0 {
		return files, err
	}
	added, removed, present := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, commit := range commits {
		folder, _ := path.Split(commit.Name)
		for _, base := range commit.Added {
			added[folder+base] = true
		}
		for _, base := range commit.Removed {
			removed[folder+base] = true
		}
	}
	for _, object := range objects {
		present[object.Name] = true
	}
	for _, commit := range commits {
		folder, _ := path.Split(commit.Name)
		// An overwrite's marker may be vacuumed before that of the files which it removed, so only a part
		// of a commit proves a loss.
		missing := slices.DeleteFunc(slices.Clone(commit.Added), func(base string) bool { return present[folder+base] || removed[folder+base] })
		if len(missing) > 0 && slices.ContainsFunc(commit.Added, func(base string) bool { return present[folder+base] }) {
			return nil, fmt.Errorf("the Databricks commit %s lists %s, which is not in the folder: %w", commit.Name, missing[0], fs.ErrNotExist)
		}
	}
	return slices.DeleteFunc(files, func(f File) bool {
		folder, base := path.Split(f.Name)
		id := transactionID.FindStringSubmatch(base)
		inTransaction := id != nil && (markers[folder+startedMarker+id[1]] || markers[folder+committedMarker+id[1]])
		return f.Folder != "" && (removed[f.Name] || inTransaction && !added[f.Name])
	}), nil
}

// databricksMarkers returns the names of the markers beside files that were found through folders, and what the commits say.
func (l *lister) databricksMarkers(ctx context.Context, files []File, objects []store.Object) (names map[string]bool, commits []databricksCommit, _ error) {
	folders, names := map[string]bool{}, map[string]bool{}
	for _, f := range files {
		if folder, _ := path.Split(f.Name); f.Folder != "" {
			folders[folder] = true
		}
	}
	for _, object := range objects {
		if folder, base := path.Split(object.Name); folders[folder] && isDatabricksMarker(base) {
			if names[object.Name] = true; strings.HasPrefix(base, committedMarker) {
				commits = append(commits, databricksCommit{Object: object})
			}
		}
	}
	return names, commits, parallel.Waiting(ctx, len(commits), store.Requests, func(ctx context.Context, i int) error {
		data, err := store.ReadAll(ctx, l.store, commits[i].Object)
		if err == nil {
			err = json.Unmarshal(data, &commits[i])
		}
		if err != nil {
			return fmt.Errorf("the Databricks commit %s cannot be read, so it is not known which files beside it count: %w", commits[i].Name, err)
		}
		return nil
	})
}
