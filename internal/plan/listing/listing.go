// Package listing says what some paths stand for: which files count, and what their folders or
// their table's log say of them. It follows a log whole, or refuses the folder.
package listing

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/pqgpu/parquet-gpu/internal/host/parallel"
	"github.com/pqgpu/parquet-gpu/internal/plan/deltalog"
	"github.com/pqgpu/parquet-gpu/internal/plan/store"
)

// Listing is the files of a dataset.
type Listing struct {
	Files  []File
	Keys   []arrow.Field     // of the folders named key=value, but for those within Tables
	Tables []*deltalog.Table // even those that have no files
}

// File is a file of a dataset.
type File struct {
	store.Object
	Values store.Values
	// Folder is the outermost one above the file that a path names or matches. It is "./" for the
	// top of the store, and "" if a path names or matches only the file itself.
	Folder string
	Logged *deltalog.File // or nil outside a Delta table

	folders []string // those of its name that may be partitions
}

// List returns the files that some paths stand for: in the order of the paths, and for each in the
// order of their names. A path is a file, else a folder, else a glob.
func List(ctx context.Context, s store.Store, paths []string, logs deltalog.Reader) (*Listing, error) {
	if len(paths) == 0 {
		return nil, errors.New("a dataset needs at least one path")
	}
	l := &lister{store: s, logs: logs}
	parts := make([]Listing, len(paths))
	err := parallel.Waiting(ctx, len(paths), store.Requests, func(ctx context.Context, i int) (err error) {
		parts[i], err = l.path(ctx, paths[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	all := &parts[0]
	for _, part := range parts[1:] {
		all.add(part)
	}
	if logs.Version != deltalog.Latest && all.Tables == nil {
		return nil, fmt.Errorf("version %d is asked for, but no path is the folder of a Delta table", logs.Version)
	}
	return all, all.addKeys()
}

func (l *Listing) isEmpty() bool { return len(l.Files)+len(l.Tables) == 0 }

func (l *Listing) add(more Listing) {
	if l.Files == nil {
		l.Files = more.Files
	} else {
		l.Files = append(l.Files, more.Files...)
	}
	for _, table := range more.Tables {
		if !slices.Contains(l.Tables, table) {
			l.Tables = append(l.Tables, table)
		}
	}
}

// addKeys gives the files the values of their folders. What a log says wins.
func (l *Listing) addKeys() (err error) {
	var values []store.Values
	l.Keys, values, err = partitions(l.Files)
	for i := range values {
		switch f := &l.Files[i]; {
		case f.Logged == nil:
			f.Values = values[i]
		case values[i] == nil:
			f.Values = f.Logged.Values
		default:
			f.Values = maps.Clone(values[i])
			maps.Copy(f.Values, f.Logged.Values)
		}
	}
	return err
}

// lister makes one listing. Paths in one table share what it finds out about that.
type lister struct {
	store  store.Store
	logs   deltalog.Reader
	marked memo[bool]            // by the folder of a protocol's marker
	tables memo[*deltalog.Table] // by their folders
}

// memo does some work once for each name, for any number of goroutines.
type memo[T any] struct{ results sync.Map }

func (m *memo[T]) get(name string, work func() (T, error)) (T, error) {
	once, _ := m.results.LoadOrStore(name, sync.OnceValues(work))
	return once.(func() (T, error))()
}
